"""Filling in what an older release did not record, so that no other code need know of one.

Nothing that was stored is changed or dropped.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from evidence_bridge.results.findings import Marked, new_id, words_of
from evidence_bridge.results.gaps import Gap, GapKind
from evidence_bridge.results.marks import Mark, Version, digest
from evidence_bridge.results.outputs import SEVERITIES, Finding, Publication, Review
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import Anchor, Locations, SavedReview, SliceRecord, place_key
from evidence_bridge.results.result import StageResult, all_findings
from evidence_bridge.results.standing import Standing
from evidence_bridge.results.unseen import what_was_missed
from evidence_bridge.results.versions import version_of
from evidence_server import Evidence, EvidenceError, open_evidence


def with_ids(result: StageResult) -> StageResult:
    """A review of before release 0.3.0 with an id and a mark for each finding, and with typed gaps."""
    if result.kept is not None or (result.stage or _stage_of(result)) != "review":
        return result
    slices = result.saved.slices if result.saved else []
    places = [*(result.locations.places if result.locations else ()), *(p for each in slices for p in each.places)]
    texts = {place_key(place): place.text_hash for place in places}
    version, base = Version(), None
    if result.saved:
        files, base = result.saved.files, result.saved.settings.base
        version = Version(digest(file.fingerprint for file in files), paths=digest(sorted(file.path for file in files)))
    marks: dict[str, Mark] = {}
    equals: Counter[object] = Counter()

    def identified(findings: list[Finding]) -> list[Finding]:
        given = list(findings)
        for index, finding in sorted(enumerate(findings), key=lambda pair: pair[1].line or 0):
            marker = "-" if finding.line and finding.side == "old" else " "
            number = finding.line or finding.source_line or 0
            mark = Mark(version=version, base=base, text=texts.get(place_key(finding)), marker=marker, number=number)
            marked = Marked(finding, mark)
            kind = (*marked.identity, finding.rank)
            given[index] = finding.model_copy(update={"id": new_id(marked, marks, equals[kind])})
            equals[kind] += 1
            marks[given[index].id] = mark
        return given

    fields: dict[str, object] = {"partial": identified(result.partial)}
    gaps = [Gap(GapKind.NOT_REVIEWED, text) for text in result.partial_limitations]
    if isinstance(review := result.output, Review):
        lists = {"findings": identified(review.findings), "unplaced": identified(review.unplaced)}
        fields["output"] = review.model_copy(update=lists)
        gaps = [
            Gap(GapKind.LIMITATION if review.complete else GapKind.NOT_REVIEWED, text) for text in review.limitations
        ]
        if not review.complete and not gaps:
            gaps.append(Gap(GapKind.NOT_REVIEWED, "The review was incomplete"))
    fields["kept"] = Standing(findings=identified(_only_in_slices(result, slices)), marks=marks, gaps=gaps)
    if result.saved:
        fields["saved"] = _with_references(result.saved)
    return result.model_copy(update=fields)


def with_whole_versions(standing: Standing, saved: SavedReview | None, store: Path) -> Standing:
    """Release 0.2.0 kept too little to tell an edit from a rerun. Its capture tells, if the store still has it."""
    if saved is None or all(mark.version.view for mark in standing.marks.values()):
        return standing
    try:
        whole = version_of(Diffs(open_evidence(saved.manifest, store=store)))
    except EvidenceError:
        return standing
    marks = dict(standing.marks)
    for name, mark in marks.items():
        if mark.version.files == whole.files:
            marks[name] = replace(mark, version=whole)
    return replace(standing, marks=marks)


def _only_in_slices(result: StageResult, slices: list[SliceRecord]) -> list[Finding]:
    """What was handed on by a run that ended early, was never checked after a push, or could not be read."""
    shown = {(finding.path, words_of(finding)) for finding in all_findings(result)}
    found = {}
    for record in slices:
        unchecked = [] if record.finished else record.to_check
        claims = [_claimed(claim) for claim in record.unreadable if str(claim.get("body") or "").strip()]
        for finding in (*record.findings, *unchecked, *claims):
            if (finding.path, words_of(finding)) not in shown:
                found[place_key(finding), words_of(finding)] = finding
    return list(found.values())


def _claimed(claim: dict[str, Any]) -> Finding:
    severity = claim.get("severity") if claim.get("severity") in SEVERITIES else None
    return Finding(body=str(claim["body"]), path=str(claim.get("path") or ""), line=None, severity=severity)


def _with_references(saved: SavedReview) -> SavedReview:
    """Nothing says what a folded read referred to, so all the chunks of its slice stand or fall together."""
    slices = []
    for record in saved.slices:
        if record.folded or record.origin == "carried":
            following = [*record.delivered[1:], *record.delivered[:1]]
            record = replace(record, references={a: [b] for a, b in zip(record.delivered, following, strict=True)})
        slices.append(record)
    return replace(saved, slices=slices)


def upgraded(result: StageResult, evidence: Evidence | None) -> StageResult:
    """A result of any release as one of this release. `evidence` is its capture, if that is at hand."""
    result = with_ids(result)
    if result.stage:
        return result
    # Release 0.1.0 recorded neither its stage, nor where findings lie, nor all that a failed review lacks.
    lacking = what_was_missed(result.coverage, evidence.manifest if evidence else None, result.notices)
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
    return Locations(head=None, head_is_test_merge=False, anchor=next(iter(anchors), None), places=[])
