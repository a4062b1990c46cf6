"""Filling in what an older release did not record, so that no other code need know of one.

Nothing that was stored is changed or dropped.
"""

from evidence_bridge.results.gaps import unseen
from evidence_bridge.results.outputs import Finding, Publication
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import LAST_RESORT, Anchor, Locations, Place, place_key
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
    anchor = next(iter(anchors), LAST_RESORT)
    places = [_guessed_place(finding, anchor) for finding in findings]
    return Locations(head=None, head_is_test_merge=False, anchor=anchor, places=places)


def _guessed_place(finding: Finding, anchor: Anchor) -> Place:
    """A place from the finding alone: its line on the new side, else line 1 of its file, else `anchor`."""
    # The path of a finding with no line is the model's word, and may be no path in a repository.
    if not {"", ".", ".."}.intersection(finding.path.split("/")):
        anchor = Anchor(finding.path, finding.line if finding.line and finding.side != "old" else 1)
    return Place(*place_key(finding), text_hash=None, in_github_diff=False, anchor=anchor)
