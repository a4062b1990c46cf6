"""Filling in what an older release did not record, so that no other code need know of one.

Nothing that was stored is changed or dropped.
"""

from evidence_bridge.results.gaps import unseen
from evidence_bridge.results.outputs import Publication
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import Anchor, Locations
from evidence_bridge.results.result import StageResult, all_findings
from evidence_server import Evidence


def upgraded(result: StageResult, evidence: Evidence | None) -> StageResult:
    """A result of any release as one of this release. `evidence` is its capture, if that is at hand."""
    if result.stage:
        return result
    # Release 0.1.0 recorded neither its stage, nor where findings lie, nor all that a failed review lacks.
    lacking = unseen(result.coverage, evidence.manifest if evidence else None, result.notices)
    fields = {
        "stage": _stage_of(result),
        "locations": _locations(result, evidence),
        "partial_limitations": list(dict.fromkeys([*result.partial_limitations, *lacking])),
    }
    return result.model_copy(update=fields)


def _stage_of(result: StageResult) -> str | None:
    if isinstance(result.output, Publication):
        return "draft"
    if result.output or result.partial or result.partial_limitations:
        return "review"
    return None


def _locations(result: StageResult, evidence: Evidence | None) -> Locations:
    findings = all_findings(result)
    if evidence:
        diffs = Diffs(evidence)
        return diffs.locations([diffs.place_of(finding) for finding in findings])
    anchors = [Anchor(finding.path, finding.line) for finding in findings if finding.line and finding.side != "old"]
    anchors += [Anchor(entry.path, 1) for entry in result.coverage.unread]
    return Locations(head=None, head_is_test_merge=False, anchor=anchors[0] if anchors else None, places=[])
