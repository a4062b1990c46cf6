"""People's dismissals, recorded in a review's result or taken back. No model has a way to these functions."""

from collections.abc import Iterable, Mapping

from evidence_bridge.findings.record import Decision
from evidence_bridge.results.result import StageResult
from evidence_server import EvidenceError
from evidence_server.host import shorten, show_line

_SHOWN_ID_BYTES = 40


def dismissible(result: StageResult) -> set[str]:
    """Return the ids of its unseen content and of the findings that are not closed, dismissed or not."""
    state = result.state
    return {record.id for record in state.findings if not record.closing} | {entry.id for entry in state.unseen}


def dismiss(result: StageResult, decisions: Mapping[str, Decision]) -> StageResult:
    """Return the result with these decisions too, by id. Raises `invalid_arguments` for an unknown id."""
    state = result.state
    for unknown in sorted(decisions.keys() - dismissible(result)):
        if unknown in state.by_id.records:
            raise _refused(unknown, "is closed already")
        raise _refused(unknown, "is not the id of a finding or of unseen content in this review")
    return result.with_state(state.with_decisions(state.decisions | dict(decisions)))


def undo(result: StageResult, ids: Iterable[str]) -> StageResult:
    """Return the result without the decisions on these ids. Raises `invalid_arguments` for one that has none."""
    decisions = result.state.decisions
    for each in dict.fromkeys(ids):
        if decisions.pop(each, None) is None:
            raise _refused(each, "is not dismissed in this review")
    return result.with_state(result.state.with_decisions(decisions))


def _refused(given: str, cause: str) -> EvidenceError:
    shown = shorten(show_line(given), _SHOWN_ID_BYTES)
    return EvidenceError(
        "invalid_arguments", f"{shown} {cause}, so nothing was changed. `evidence report` lists the ids"
    )
