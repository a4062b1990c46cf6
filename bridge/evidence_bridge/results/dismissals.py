"""Recording people's decisions in a review's result, and taking them back. No model has a way to these functions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from evidence_bridge.results.outputs import Decision
from evidence_bridge.results.result import StageResult, standing_of, with_standing
from evidence_server import EvidenceError
from evidence_server.host import shorten, show_line

_SHOWN_ID_BYTES = 40


def dismissible(result: StageResult) -> set[str]:
    """The ids of its findings and unseen content, dismissed or not."""
    standing = standing_of(result)
    return {finding.id for finding in standing.findings} | {entry.id for entry in standing.unseen}


def dismiss(result: StageResult, decisions: Mapping[str, Decision]) -> StageResult:
    """The result with these decisions, by id, and its new verdict. Raises `invalid_arguments` for an unknown id."""
    standing = standing_of(result)
    for unknown in sorted(decisions.keys() - dismissible(result)):
        if any(finding.id == unknown for finding in standing.closed):
            raise _refused(unknown, "is closed already")
        raise _refused(unknown, "is not the id of a finding or of unseen content in this review")
    return with_standing(result, replace(standing, decisions=standing.decisions | dict(decisions)))


def undo(result: StageResult, ids: Iterable[str]) -> StageResult:
    """The result without the decisions on these ids. Raises `invalid_arguments` for one that has none."""
    standing = standing_of(result)
    decisions = dict(standing.decisions)
    for each in dict.fromkeys(ids):
        if decisions.pop(each, None) is None:
            raise _refused(each, "is not dismissed in this review")
    return with_standing(result, replace(standing, decisions=decisions))


def _refused(given: str, cause: str) -> EvidenceError:
    shown = shorten(show_line(given), _SHOWN_ID_BYTES)
    return EvidenceError(
        "invalid_arguments", f"{shown} {cause}, so nothing was changed. `evidence report` lists the ids"
    )
