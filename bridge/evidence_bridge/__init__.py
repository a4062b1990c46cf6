"""The evidence tools in GitHub Copilot sessions, in three layers: SDK tools, one turn, and the two stages."""

from evidence_bridge.sdk_tools import session_options
from evidence_bridge.stages.outputs import Finding, Publication, Review
from evidence_bridge.stages.result import StageResult
from evidence_bridge.stages.stage import StageOptions, draft, review
from evidence_bridge.turns.events import TurnEvent
from evidence_bridge.turns.hosttools import Durability, HostTool, Image, ToolOutput
from evidence_bridge.turns.turn import TurnOptions, TurnResult, run_turn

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
    "review",
    "run_turn",
    "session_options",
]
