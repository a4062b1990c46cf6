"""People's dismissals, recorded in a review's result or taken back. No model has a way to do that."""

from collections.abc import Mapping

from evidence_bridge.findings.record import Decision
from evidence_bridge.results.result import StageResult
from evidence_bridge.results.state import ReviewState
from evidence_server import EvidenceError
from evidence_server.host import shorten, show_line

_SHOWN_ID_BYTES = 40


def dismiss(result: StageResult, decisions: Mapping[str, Decision | None]) -> StageResult:
    """Return the result with these decisions too, by id. None takes one back.

    Raises `invalid_arguments` for an id that cannot be given its decision.
    """
    state = result.state
    for name, decision in decisions.items():
        if cause := _objection(state, name, decision):
            shown = shorten(show_line(name), _SHOWN_ID_BYTES)
            advice = "so nothing was changed. `evidence report` lists the ids"
            raise EvidenceError("invalid_arguments", f"{shown} {cause}, {advice}")
    standing = {name: decision for name, decision in {**state.decisions, **decisions}.items() if decision}
    return result.with_state(state.with_decisions(standing))


def _objection(state: ReviewState, name: str, decision: Decision | None) -> str | None:
    if decision is None:
        return None if name in state.decisions else "is not dismissed in this review"
    if name not in state.ids:
        return "is not the id of a finding or of unseen content in this review"
    return "is closed already" if any(record.id == name and record.closing for record in state.findings) else None
