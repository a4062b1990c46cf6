"""The evidence tools in GitHub Copilot sessions, in three layers: SDK tools, one turn, and the two stages.

Each name is imported on first use, so that reporting a result or pruning does not load the stages.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_MODULES = {
    "Durability": "tools.calls",
    "Finding": "findings.record",
    "GUIDANCE": "tools.specs",
    "HostTool": "tools.hosttools",
    "Image": "tools.calls",
    "Publication": "results.outputs",
    "Review": "results.outputs",
    "StageOptions": "stages.options",
    "StageResult": "results.result",
    "ToolOutput": "tools.calls",
    "TurnEvent": "stages.events",
    "TurnOptions": "turns.options",
    "TurnResult": "turns.turn",
    "coverage": "results.coverage",
    "draft": "drafting.draft",
    "gate": "results.gate",
    "is_current": "stages.runner",
    "load_result": "results.loader",
    "report": "reports.formats",
    "review": "reviewing.review",
    "run_turn": "turns.turn",
    "session_options": "tools.sdk",
}

if TYPE_CHECKING:
    from evidence_bridge.drafting.draft import draft as draft
    from evidence_bridge.findings.record import Finding as Finding
    from evidence_bridge.reports.formats import report as report
    from evidence_bridge.results.coverage import coverage as coverage
    from evidence_bridge.results.gate import gate as gate
    from evidence_bridge.results.loader import load_result as load_result
    from evidence_bridge.results.outputs import Publication as Publication
    from evidence_bridge.results.outputs import Review as Review
    from evidence_bridge.results.result import StageResult as StageResult
    from evidence_bridge.reviewing.review import review as review
    from evidence_bridge.stages.events import TurnEvent as TurnEvent
    from evidence_bridge.stages.options import StageOptions as StageOptions
    from evidence_bridge.stages.runner import is_current as is_current
    from evidence_bridge.tools.calls import Durability as Durability
    from evidence_bridge.tools.calls import Image as Image
    from evidence_bridge.tools.calls import ToolOutput as ToolOutput
    from evidence_bridge.tools.hosttools import HostTool as HostTool
    from evidence_bridge.tools.sdk import session_options as session_options
    from evidence_bridge.tools.specs import GUIDANCE as GUIDANCE
    from evidence_bridge.turns.options import TurnOptions as TurnOptions
    from evidence_bridge.turns.turn import TurnResult as TurnResult
    from evidence_bridge.turns.turn import run_turn as run_turn
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
