"""Gathers what every format says of a review, finished or not, so that none can look cleaner than another.

It all comes from the result. The capture only adds code excerpts.
Whether the review is complete is read here, never decided.
"""

from dataclasses import dataclass

from evidence_bridge.credentials import MASK, Credentials
from evidence_bridge.findings.record import Decision, Finding
from evidence_bridge.results.gaps import notice_gaps
from evidence_bridge.results.outputs import Review, Unseen
from evidence_bridge.results.places import Diffs, guessed_place
from evidence_bridge.results.records import LAST_RESORT, FileRecord, Place, place_key
from evidence_bridge.results.result import StageResult, all_findings
from evidence_bridge.results.saved_words import fit_to_show
from evidence_bridge.results.state import ReviewState
from evidence_bridge.results.unseen import where_unseen
from evidence_bridge.results.upgrade import located
from evidence_bridge.turns.outcome import Totals
from evidence_server import Evidence
from evidence_server.host import Line, counted, shorten, show_line, show_text

# Enough of a closed or dismissed finding to know it by.
_ENTRY_BYTES = 300


class Item(Finding):
    """A finding with its place and code, ready to be shown.

    `code` is the diff round its line, which is `code[own]`, or empty. A dismissed one has a `decision`.
    """

    place: Place
    code: tuple[Line, ...] = ()
    own: int = 0
    decision: Decision | None = None

    @property
    def where(self) -> str:
        return _where(self)

    @property
    def offered(self) -> str | None:
        """Its suggestion, unless one of our own keys was masked in that, or a click could lose its CRLFs."""
        suggestion = self.suggestion
        return suggestion if suggestion and MASK not in suggestion and "\r" not in suggestion else None

    @property
    def suggestion_heading(self) -> str:
        """The words above its suggestion, which name the lines that it replaces."""
        lines = f"lines {self.line}-{self.end_line}" if self.end_line else f"line {self.line}"
        return f"Suggested for {lines}:"

    @property
    def as_text(self) -> str:
        """Its words and suggestion as plain text, after its real place if it is shown at another."""
        parts = [f"At {self.where}{self.remarks}:"] if self.remarks else []
        parts.append(self.all_words.replace("\r\n", "\n").strip())
        if self.offered:
            parts.append(f"{self.suggestion_heading}\n{self.offered}")
        return show_text("\n\n".join(parts))

    @property
    def remarks(self) -> str:
        """The notes that follow its place, such as ` (removed)`. Usually there are none."""
        remarks = []
        if self.source_line:
            remarks.append("outside the diff")
        elif not self.line:
            remarks.append("not tied to a line")
        elif self.side == "old":
            remarks.append("removed")
        if self.repeated:
            remarks.append("reported before")
        return f" ({', '.join(remarks)})" if remarks else ""


@dataclass(frozen=True)
class Entry:
    """One row in a list of what is unseen, dismissed or closed.

    Each part is one escaped line. `outcome` says who ended it, and why.
    """

    id: str
    where: str
    text: str
    outcome: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.id, f"{self.where}:", self.text, self.outcome)))


class Content:
    """What to say of a review's result, without secrets or our own keys, which the captured code may hold too.

    `evidence` is the result's own capture, if that is at hand, and `diffs` are its hunks.
    `items` holds every open finding, the gravest first.
    `lists` holds, by heading, what is unseen, dismissed or closed. `dismissed` has those findings again, in full.
    `anchor` is a line for what concerns the whole review. `locations` is None and `files` is empty if nothing tells.
    """

    def __init__(self, result: StageResult, evidence: Evidence | None) -> None:
        self.diffs = Diffs(evidence) if evidence else None
        self.result = result = located(fit_to_show(result, self.diffs), evidence)
        self.locations = locations = result.locations
        self.anchor = (locations and locations.anchor) or LAST_RESORT
        self._places = {place_key(place): place for place in locations.places} if locations else {}
        self._credentials = Credentials.of_process()

        review = result.output if isinstance(result.output, Review) else None
        state = (ReviewState() if result.outcome == "no_changes" else result.state).review()
        findings = sorted(all_findings(result), key=lambda finding: (-finding.rank, finding.repeated))
        self.complete = review.complete if review else result.outcome == "no_changes"
        self.headline = _headline(result, state)
        self.summary = result.state.summary.rstrip() if review else ""
        self.limitations = _limitations(result)
        self.items = [self._item(finding) for finding in findings]
        self.lists = _lists(state)
        self.dismissed = [self._item(each).but(decision=each) for each in state.dismissed if isinstance(each, Finding)]
        self.cost = cost_line(result.usage)
        self.files = _files(result, evidence)

    def _item(self, finding: Finding) -> Item:
        place = self._places.get(place_key(finding))
        if place is None or self.diffs is None:
            return Item(**dict(finding), place=place or guessed_place(finding, self.anchor))
        code, own = self.diffs.of(finding.path).around(finding.side or "new", finding.line or 0)
        without_keys = tuple(line._replace(text=self._credentials.hide(line.shown).encode()) for line in code)
        return Item(**dict(finding), place=place, code=without_keys, own=own)


def cost_line(usage: Totals) -> str:
    """Return the line that says how many requests and tokens a run spent."""
    tokens = f"{usage.input_tokens} tokens in ({usage.cached_tokens} cached), {usage.output_tokens} out"
    return f"Cost: {counted(usage.calls, 'request')}, {tokens}" + (", by our estimate" if usage.estimated else "")


def _where(entry: Finding | Unseen) -> str:
    """Return `PATH:LINE`, or the path alone, on one line."""
    if isinstance(entry, Unseen):
        return show_line(where_unseen(entry))
    path = show_line(entry.path) or "no path"
    return f"{path}:{entry.number}" if entry.number else path


def _lists(state: Review) -> dict[str, list[Entry]]:
    def entry(about: Finding | Unseen, outcome: str = "") -> Entry:
        text = about.text if isinstance(about, Unseen) else f"({about.rating}) {about.all_words}"
        words = shorten(show_line(" ".join(text.split())), _ENTRY_BYTES)
        return Entry(about.id, _where(about), words if words.endswith(".") else f"{words}.", show_line(outcome))

    lists = {
        "Unseen, for a person to check": [entry(each) for each in state.unseen],
        "Dismissed": [entry(each, dismissal(each)) for each in state.dismissed],
        "Closed": [entry(each, f"Closed: {each.reason}") for each in state.closed],
    }
    return {heading: entries for heading, entries in lists.items() if entries}


def dismissal(decision: Decision) -> str:
    return f"Dismissed by {decision.by}: {decision.reason}"


def _headline(result: StageResult, state: Review) -> str:
    coverage = result.coverage
    only = show_line(", ".join(coverage.only))
    if result.outcome == "no_changes":
        return f"Nothing to review: no changes in {only}" if only else "Nothing to review: no changes"
    findings = all_findings(result)
    found = counted(len(findings), "finding")
    if isinstance(result.output, Review):
        verdict = "complete" if result.output.complete else "INCOMPLETE"
    else:
        verdict = f"INCOMPLETE ({result.outcome})"
        found += " so far"
    if repeated := sum(finding.repeated for finding in findings):
        found += f" ({repeated} reported before)"
    if state.closed:
        found += f", {len(state.closed)} closed"
    if state.dismissed:
        found += f", {len(state.dismissed)} dismissed"

    read = f"{coverage.delivered} of {counted(coverage.chunks, 'chunk')} read"
    if coverage.carried:
        read += f" ({coverage.carried} by an earlier review)"
    if coverage.nothing_to_read:
        read = f"nothing was read, since {coverage.nothing_to_read}"
    return f"Review {verdict}: {found}, {read}" + (f"; only {only} was to be reviewed" if only else "")


def _limitations(result: StageResult) -> list[str]:
    if isinstance(result.output, Review):
        return result.output.limitations
    if result.error:
        return [f"The review did not finish: {result.error}", *result.partial_limitations]
    return [gap.text for gap in notice_gaps(result.notices)]


def _files(result: StageResult, evidence: Evidence | None) -> list[FileRecord]:
    # A run that ended early hands on the saved review of another capture.
    if result.saved and result.saved.manifest == result.manifest:
        return result.saved.files
    if evidence is None:
        return []
    return [FileRecord.of(change) for change in evidence.manifest.changes]
