"""A review's result, built with no model and no runtime, for the tests of what is done with one."""

from hashlib import sha256

from evidence_bridge import StageResult
from evidence_bridge.findings.record import Record
from evidence_bridge.results.coverage import measure
from evidence_bridge.results.gaps import Gap
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.state import ReviewState


def review_result(evidence, findings=(), *, summary="", gaps=(), error=None):
    """The result of a review of this capture. `findings` are the fields of each `Finding`, as once it is placed.

    A finding's id follows from those fields. Each text in `gaps` makes the review incomplete, and `error` fails it.
    """
    placed = []
    for fields in findings:
        name = sha256(repr(fields).encode()).hexdigest()[:8]
        placed.append(Record(**{"id": name, "side": "new" if fields["line"] else None} | fields))
    chunks = sum(len(change.chunks) for change in evidence.manifest.changes)
    result = StageResult(
        stage="review",
        manifest=evidence.token,
        outcome="failed" if error else "completed",
        error=error,
        coverage=measure(evidence.manifest, set(range(1, chunks + 1)), []),
        locations=Diffs(evidence).locations(placed),
    )
    lacking = [Gap(text) for text in gaps]
    return result.with_state(ReviewState(findings=placed, gaps=lacking, summary=summary))
