"""What every format says of a review, finished or not, so that none can look cleaner than another.

It all comes from the result. The capture only adds code excerpts.
Whether the review is complete is read here, never decided.
"""

from dataclasses import dataclass

from evidence_bridge.credentials import Credentials
from evidence_bridge.results.findings import own_summary
from evidence_bridge.results.gaps import notice_gaps
from evidence_bridge.results.outputs import Finding, Review
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import LAST_RESORT, Anchor, FileRecord, Locations, Place, place_key
from evidence_bridge.results.result import StageResult, all_findings
from evidence_server import Evidence
from evidence_server.host import Line, counted, show_line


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
        path = show_line(self.finding.path) or "no path"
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
    diffs = Diffs(evidence) if evidence else None
    locations = result.locations
    review = result.output if isinstance(result.output, Review) else None
    return Content(
        result=result,
        complete=review.complete if review else result.outcome == "no_changes",
        headline=_headline(result),
        summary=own_summary(review) if review else "",
        limitations=_limitations(result),
        items=_items(result, diffs, credentials),
        locations=locations,
        anchor=(locations and locations.anchor) or LAST_RESORT,
        files=_files(result, evidence),
    )


def _headline(result: StageResult) -> str:
    if result.outcome == "no_changes":
        return "Nothing to review: no changes"
    findings = all_findings(result)
    found = counted(len(findings), "finding")
    if isinstance(result.output, Review):
        state = "complete" if result.output.complete else "INCOMPLETE"
    else:
        state = f"INCOMPLETE ({result.outcome})"
        found += " so far"
    if repeated := sum(finding.repeated for finding in findings):
        found += f" ({repeated} reported before)"

    coverage = result.coverage
    read = f"{coverage.delivered} of {counted(coverage.chunks, 'chunk')} read"
    if coverage.carried:
        read += f" ({coverage.carried} by an earlier review)"
    return f"Review {state}: {found}, {read}"


def _limitations(result: StageResult) -> list[str]:
    if isinstance(result.output, Review):
        return result.output.limitations
    if result.error:
        return [f"The review did not finish: {result.error}", *result.partial_limitations]
    return [gap.text for gap in notice_gaps(result.notices)]


def _items(result: StageResult, diffs: Diffs | None, credentials: Credentials) -> list[Item]:
    places = {place_key(place): place for place in result.locations.places} if result.locations else {}
    items = []
    for finding in sorted(all_findings(result), key=lambda finding: (-finding.rank, finding.repeated)):
        code, own = diffs.around(finding) if diffs else ([], 0)
        code = [line._replace(text=credentials.hide(line.shown).encode()) for line in code]
        items.append(Item(finding, places[place_key(finding)], code, own))
    return items


def _files(result: StageResult, evidence: Evidence | None) -> list[FileRecord]:
    # A run that ended early hands on the saved review of another capture.
    if result.saved and result.saved.manifest == result.manifest:
        return result.saved.files
    if evidence is None:
        return []
    return [FileRecord.of(change) for change in evidence.manifest.changes]
