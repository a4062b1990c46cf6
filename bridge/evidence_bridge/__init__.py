"""The evidence tools in GitHub Copilot sessions, in three layers: SDK tools, one turn, and the two stages."""

from evidence_bridge.reports.formats import report
from evidence_bridge.results.loading import load_result
from evidence_bridge.results.outputs import Finding, Publication, Review
from evidence_bridge.results.result import StageResult
from evidence_bridge.reviewing.review import review
from evidence_bridge.stages.draft import draft
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.tools.hosttools import Durability, HostTool, Image, ToolOutput
from evidence_bridge.tools.sdk import session_options
from evidence_bridge.turns.events import TurnEvent
from evidence_bridge.turns.lifecycle import TurnOptions
from evidence_bridge.turns.turn import TurnResult, run_turn

__all__ = [
    "Durability",
    "Finding",
    "HostTool",
    "Image",
    "Publication",
    "Review",
    "StageOptions",
    "StageResult",
    "ToolOutput",
    "TurnEvent",
    "TurnOptions",
    "TurnResult",
    "draft",
    "load_result",
    "report",
    "review",
    "run_turn",
    "session_options",
]
