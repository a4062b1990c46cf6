"""The one upgrade of a result that an earlier release stored, so that no other code need know of those.

Before release 0.4.0 a result had no `state`. Its findings lay in `output`, `partial`, `kept` and the saved slices.
"""

from dataclasses import replace
from typing import Any

from evidence_bridge.findings.record import SEVERITIES, Closing, Decision, Finding, Ids, Mark, Patch, Record, words_of
from evidence_bridge.results.gaps import Gap
from evidence_bridge.results.outputs import DismissedFinding, Publication, Review, Unseen
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import Anchor, Locations, SavedReview, place_key
from evidence_bridge.results.result import StageResult, all_findings
from evidence_bridge.results.state import ReviewState, unplaced_paragraphs
from evidence_server import Evidence

Stored = dict[str, Any]


def upgraded(result: StageResult, stored: Stored) -> StageResult:
    """Return a result that has no state with its stage and, for a review, its state. `stored` is its JSON."""
    result = result.but(stage=result.stage or _stage_of(result))
    if result.stage != "review":
        return result
    slices = stored["saved"]["slices"] if result.saved else []
    kept = stored.get("kept")
    state = _state_of_0_3(result, kept) if kept else _state_before_0_3(result, slices)
    if isinstance(review := result.output, Review):
        state = replace(state, summary=review.summary.removesuffix(unplaced_paragraphs(review.unplaced)).rstrip())
    if result.saved:
        head = result.locations.head if result.locations else None
        state = replace(state, head=head or result.saved.settings.base)
        result = result.but(saved=_saved(result.saved, slices))
    return result.but(state=state)


def located(result: StageResult, evidence: Evidence | None) -> StageResult:
    """Return the result with what release 0.1.0 left to its capture: the findings' places."""
    if result.locations or result.manifest is None:
        return result
    if evidence:
        return result.but(locations=Diffs(evidence).locations(result.state.findings))
    anchors = [Anchor(each.path, each.line) for each in all_findings(result) if each.line and each.side != "old"]
    anchors += [Anchor(entry.path, 1) for entry in result.coverage.unread]
    return result.but(locations=Locations(anchor=next(iter(anchors), None)))


def _stage_of(result: StageResult) -> str | None:
    """Return the stage that a result's content shows, since release 0.1.0 did not record it."""
    if isinstance(result.output, Publication):
        return "draft"
    if result.output or result.partial or result.partial_limitations:
        return "review"
    return None


def _state_of_0_3(result: StageResult, kept: Stored) -> ReviewState:
    findings = [*all_findings(result), *map(Finding.model_validate, kept["findings"])]
    closed = list(kept["closed"])
    unseen = list(map(Unseen.model_validate, kept["unseen"]))
    decisions = {name: Decision.model_validate(fields) for name, fields in kept["decisions"].items()}
    if isinstance(review := result.output, Review):
        closed += map(dict, review.closed)
        unseen += review.unseen
        for entry in review.dismissed:
            decisions[entry.id] = Decision(**entry.fields(Decision))
            if isinstance(entry, DismissedFinding):
                findings.append(entry)
            else:
                unseen.append(Unseen(**entry.fields(Unseen)))

    records = [Record(**finding.fields(Finding), **_marked(kept["marks"].get(finding.id))) for finding in findings]
    records += (Record(**fields, closing=Closing(fields["reason"])) for fields in closed)
    gaps = [Gap(gap["text"], gap["cure"], gap["kind"] != "limitation") for gap in kept["gaps"]]
    state = ReviewState(findings=records, unseen=unseen, gaps=gaps, summary=kept["summary"])
    return state.with_decisions(decisions)


def _marked(mark: Stored | None) -> Stored:
    """Return the fields of a record that release 0.3.0 kept in a mark."""
    fields: Stored = {}
    if mark and mark["text"]:
        fields["mark"] = {name: mark[name] for name in ("text", "marker", "number", "neighbours")}
    if mark and mark["version"]["edits"]:
        version = mark["version"]
        fields["judged"] = Patch(version["edits"], version["base"], version["blobs"])
    return fields


def _state_before_0_3(result: StageResult, slices: list[Stored]) -> ReviewState:
    """Return the state of a result of the first two releases, which had no ids and no typed gaps."""
    places = [vars(place) for place in result.locations.places] if result.locations else []
    places += (place for each in slices for place in each["places"])
    texts = {(at["path"], at["side"], at["line"], at["source_line"]): at["text_hash"] for at in places}
    records: dict[str, Record] = {}
    ids = Ids(records)
    for group in (all_findings(result), _only_in_slices(result, slices)):
        for finding in sorted(group, key=lambda finding: finding.line or 0):
            record = Record(**dict(finding))
            if text := texts.get(place_key(finding)):
                marker = "-" if finding.line and finding.side == "old" else " "
                record = record.but(mark=Mark(text, marker, finding.number or 0))
            name = ids.new(record)
            records[name] = record.but(id=name)

    gaps = [Gap(text) for text in result.partial_limitations]
    if isinstance(review := result.output, Review):
        gaps = [Gap(text, makes_incomplete=not review.complete) for text in review.limitations]
        if not review.complete and not gaps:
            gaps.append(Gap("The review was incomplete"))
    return ReviewState(findings=list(records.values()), gaps=gaps)


def _only_in_slices(result: StageResult, slices: list[Stored]) -> list[Finding]:
    """Return what a run that ended early handed on, what was never checked after a push, and what could not be read."""
    shown = {(finding.path, words_of(finding.body)) for finding in all_findings(result)}
    found = {}
    for each in slices:
        is_finished = each["verdict"] and not each["fault"]
        stored = each["findings"] if is_finished else [*each["findings"], *each["to_check"]]
        claims = [_claimed(claim) for claim in each["unreadable"] if str(claim.get("body") or "").strip()]
        for finding in (*map(Finding.model_validate, stored), *claims):
            if (finding.path, words_of(finding.body)) not in shown:
                found[place_key(finding), words_of(finding.body)] = finding
    return list(found.values())


def _claimed(claim: Stored) -> Finding:
    severity = claim.get("severity") if claim.get("severity") in SEVERITIES else None
    return Finding(body=str(claim["body"]), path=str(claim.get("path") or ""), line=None, severity=severity)


def _saved(saved: SavedReview, slices: list[Stored]) -> SavedReview:
    """Return the reading that a later review may skip."""
    records = []
    for record, stored in zip(saved.slices, slices, strict=True):
        # A slice whose model did not report all that it had found is read again too.
        record = replace(record, failed=any(map(stored.get, ("fault", "rejected", "unreported", "unreadable"))))
        # If nothing says what a folded read referred to, all the chunks of its slice stand or fall together.
        if "references" not in stored and (record.folded or record.origin == "carried"):
            following = [*record.delivered[1:], *record.delivered[:1]]
            record = replace(record, references={a: [b] for a, b in zip(record.delivered, following, strict=True)})
        records.append(record)
    return replace(saved, slices=records)
