"""What every format says of a review, finished or not, so that none can look cleaner than another.

It all comes from the result. The capture adds code excerpts, and fills in what an older result did not record.
Whether the review is complete is read here, never decided.
"""

from dataclasses import dataclass

from evidence_bridge.credentials import Credentials
from evidence_bridge.reports.locating import general_anchor, guessed_place, locations_of
from evidence_bridge.results.findings import own_summary
from evidence_bridge.results.gaps import unseen
from evidence_bridge.results.outputs import Finding, Review
from evidence_bridge.results.records import Anchor, FileRecord, Locations, Place, place_key
from evidence_bridge.results.result import StageResult, all_findings
from evidence_bridge.reviewing.placing import Placer
from evidence_server import Evidence
from evidence_server.host import Capture, Line, escapes

# The lines on each side of a finding's own, as many as a diff usually shows.
_EXCERPT_REACH = 3


@dataclass(frozen=True)
class Item:
    """A finding as it is shown. `code` is the diff round its line, which is `code[own]`, or empty."""

    finding: Finding
    place: Place
    code: list[Line]
    own: int

    @property
    def severity(self) -> str:
        return self.finding.severity or "unrated"

    @property
    def where(self) -> str:
        """`PATH:LINE`, or the path alone, on one line."""
        path = escapes.show_line(self.finding.path) or "no path"
        line = self.finding.line or self.finding.source_line
        return f"{path}:{line}" if line else path

    @property
    def remarks(self) -> str:
        """What follows `where`, such as ` (removed)`. Usually nothing."""
        finding = self.finding
        remarks = []
        if finding.source_line:
            remarks.append("outside the diff")
        elif not finding.line:
            remarks.append("not tied to a line")
        elif finding.side == "old":
            remarks.append("removed")
        if finding.repeated:
            remarks.append("reported before")
        return f" ({', '.join(remarks)})" if remarks else ""


@dataclass(frozen=True, kw_only=True)
class Content:
    """A review, ready to be laid out. `items` holds every finding, the gravest first.

    `anchor` is a line for what concerns the whole review. `locations` is None and `files` is empty if nothing tells.
    """

    result: StageResult
    complete: bool
    headline: str
    summary: str
    limitations: list[str]
    items: list[Item]
    locations: Locations | None
    anchor: Anchor
    files: list[FileRecord]


def content_of(result: StageResult, evidence: Evidence | None, credentials: Credentials) -> Content:
    """What to say of a review's result. `evidence` is its own capture, if that is at hand."""
    placer = Placer(Capture(evidence)) if evidence else None
    locations = locations_of(result, placer)
    anchor = general_anchor(result, locations)
    review = result.output if isinstance(result.output, Review) else None
    return Content(
        result=result,
        complete=review.complete if review else result.outcome == "no_changes",
        headline=_headline(result),
        summary=own_summary(review) if review else "",
        limitations=_limitations(result, evidence),
        items=_items(result, locations, anchor, placer, credentials),
        locations=locations,
        anchor=anchor,
        files=_files(result, evidence),
    )


def _headline(result: StageResult) -> str:
    if result.outcome == "no_changes":
        return "Nothing to review: no changes"
    findings = all_findings(result)
    found = escapes.counted(len(findings), "finding")
    if isinstance(result.output, Review):
        state = "complete" if result.output.complete else "INCOMPLETE"
    else:
        state = f"INCOMPLETE ({result.outcome})"
        found += " so far"
    if repeated := sum(finding.repeated for finding in findings):
        found += f" ({repeated} reported before)"

    coverage = result.coverage
    read = f"{coverage.delivered} of {escapes.counted(coverage.chunks, 'chunk')} read"
    if coverage.carried:
        read += f" ({coverage.carried} by an earlier review)"
    return f"Review {state}: {found}, {read}"


def _limitations(result: StageResult, evidence: Evidence | None) -> list[str]:
    if isinstance(result.output, Review):
        return result.output.limitations
    limitations = []
    if result.error:
        limitations += [f"The review did not finish: {result.error}", *result.partial_limitations]
    # A failed review that names its stage has every gap in `partial_limitations`. An older one has only some.
    if not (result.error and result.stage):
        limitations += unseen(result.coverage, evidence.manifest if evidence else None, result.notices)
    return list(dict.fromkeys(limitations))


def _items(
    result: StageResult, locations: Locations | None, anchor: Anchor, placer: Placer | None, credentials: Credentials
) -> list[Item]:
    places = {place_key(place): place for place in locations.places} if locations else {}
    items = []
    for finding in sorted(all_findings(result), key=lambda finding: (-finding.rank, finding.repeated)):
        place = places.get(place_key(finding)) or guessed_place(finding, anchor)
        code, own = placer.around(finding, _EXCERPT_REACH) if placer else ([], 0)
        code = [line._replace(text=credentials.hide(line.shown).encode()) for line in code]
        items.append(Item(finding, place, code, own))
    return items


def _files(result: StageResult, evidence: Evidence | None) -> list[FileRecord]:
    # A run that ended early hands on the saved review of another capture.
    if result.saved and result.saved.manifest == result.manifest:
        return result.saved.files
    if evidence is None:
        return []
    return [
        FileRecord(change.path, len(change.chunks), Capture.fingerprint(change), change.generated, change.left_out)
        for change in evidence.manifest.changes
    ]
