"""How a review concludes. `conclude` alone decides whether it is complete; the gates and formats only read that.

Everything here is a plain function of plain data. Two rules hold:

1. A finding once stated is never lost, whatever became of its session.
2. Code that the model never saw makes a review incomplete.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evidence_bridge.results import gaps as capture
from evidence_bridge.results.coverage import Coverage, chunk_numbers, masked_by_path, measure
from evidence_bridge.results.findings import distinct, mark_repeated, unplaced_paragraph
from evidence_bridge.results.gaps import Gap, GapKind, about_paths
from evidence_bridge.results.outputs import Finding, Review
from evidence_bridge.results.records import Reported, SliceRecord
from evidence_bridge.stages.conversation import NO_TOOL_CALLS, NO_TOOL_CALLS_CURE
from evidence_bridge.tools.masking import MaskedLine
from evidence_server.host import Manifest, show_numbers

_NAMED_EXCERPTS = 5
_NAMED_LINES_CHARS = 60
# The gaps that concern a whole slice, in the order in which they are listed.
_SLICE_GAPS = (
    Gap(GapKind.NOT_REVIEWED, "Not reviewed", "With --result and --since, the next run does the rest"),
    Gap(GapKind.NO_TOOL_CALLS, NO_TOOL_CALLS, NO_TOOL_CALLS_CURE),
    Gap(
        GapKind.HISTORY_SHORTENED,
        "The runtime shortened a session's history, so the model may have forgotten what it read",
        "Lower --max-prompt-tokens, so that slices are smaller",
    ),
    Gap(
        GapKind.PROMPT_CUT,
        "The provider cut the prompt, so the model did not see all that it was sent",
        "Raise the server's context size (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx; llama.cpp: --ctx-size), "
        "and give that size as --max-prompt-tokens",
    ),
    Gap(GapKind.MODEL_INCOMPLETE, "The model called its review incomplete", "Its reasons are among these limitations"),
)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What the plan holds a review to: the chunks that must be read, and how many sessions may run.

    `reported` are the findings of the last completed review, if it builds on one. `unlisted` are the paths with no text
    that no prompt had room to name.
    """

    required: frozenset[int]
    max_sessions: int
    reported: Sequence[Reported] = ()
    unlisted: Sequence[str] = ()


@dataclass(frozen=True)
class Conclusion:
    gaps: list[Gap]
    findings: list[Finding]
    summaries: list[str]
    coverage: Coverage

    @property
    def complete(self) -> bool:
        return not any(gap.makes_incomplete for gap in self.gaps)

    @property
    def limitations(self) -> list[str]:
        """Those that make the review incomplete come first."""
        ordered = sorted(self.gaps, key=lambda gap: not gap.makes_incomplete)
        return list(dict.fromkeys(gap.limitation for gap in ordered))

    def review(self) -> Review:
        unplaced = [finding for finding in self.findings if finding.line is None]
        paragraphs = dict.fromkeys([*self.summaries, *map(unplaced_paragraph, unplaced)])
        return Review(
            complete=self.complete,
            limitations=self.limitations,
            summary="\n\n".join(filter(None, paragraphs)),
            findings=[finding for finding in self.findings if finding.line is not None],
            unplaced=unplaced,
        )


def conclude(manifest: Manifest, terms: Terms, records: Sequence[SliceRecord]) -> Conclusion:
    """The gaps, findings and coverage of a review whose slices stand as in `records`, finished or not."""
    path_of = {number: path for path, numbers in chunk_numbers(manifest.changes).items() for number in numbers}

    def paths(numbers: Iterable[int]) -> list[str]:
        return [path_of[number] for number in sorted(numbers)]

    # After a push, a slice must also read the generated files that an earlier finding concerns.
    required = terms.required.union(*(record.required for record in records))
    coverage = _coverage(manifest, required, records)
    unread = {number for entry in coverage.unread for number in entry.chunks}
    carried = {number for record in records if record.origin == "carried" for number in record.delivered}
    # With no slice at all, nothing has been reviewed.
    records = records or [SliceRecord(required=sorted(required))]

    unfinished = {number for record in records if not record.finished for number in record.required}

    gaps = []
    for gap in _SLICE_GAPS:
        if having := [record for record in records if gap.kind in slice_gaps(record)]:
            named = paths(number for record in having for number in record.required)
            # A slice with nothing that it must read can still have a gap, which then names no path.
            gaps += about_paths(gap.kind, gap.text, named, gap.cure) or [gap]
    gaps += [
        *_session_cap(terms, records),
        *about_paths(
            GapKind.UNREAD,
            "Not read",
            paths((unread & required) - unfinished),
            "Run the review again, or choose a stronger model",
        ),
        *about_paths(
            GapKind.SWALLOWED_LINES,
            "A mask for possible secrets hid more than a plain value",
            _places([line for record in records for line in _swallowed(record)]),
            "Read those lines yourself, or --exclude the path. Such a mask starts at text like `password=`, "
            "and after an opening quote it runs to the next",
        ),
        *_missing_findings(records),
        *capture.unread_generated(paths(unread - required)),
        *about_paths(
            GapKind.LIMITATION, "Changes with no text that the model was shown only as a count", list(terms.unlisted)
        ),
        *capture.capture_gaps(manifest),
        *about_paths(
            GapKind.LIMITATION,
            "Embedded media was shown only as its kind and size",
            paths({number for record in records for number in record.media}),
        ),
        *capture.masked_values(coverage),
        *about_paths(
            GapKind.LIMITATION,
            "Skipped, as unchanged since an earlier review found them clean",
            paths(carried),
            "A later edit can break a file that was clean; leave out --since to review everything",
        ),
    ]

    summaries = []
    for verdict in filter(None, (record.verdict for record in records)):
        summaries.append(verdict.summary.strip())
        gaps += (Gap(GapKind.LIMITATION, text) for text in verdict.limitations)
    findings = distinct(finding for record in records for finding in record.findings)
    places = [place for record in records for place in record.places]
    return Conclusion(gaps, mark_repeated(findings, places, terms.reported), summaries, coverage)


def slice_gaps(record: SliceRecord) -> set[GapKind]:
    """What keeps one slice from being complete. A later review may skip only a slice that has nothing here."""
    unread = not set(record.required) <= set(record.delivered)
    tests = {
        GapKind.NOT_REVIEWED: not record.finished,
        GapKind.UNREAD: unread,
        GapKind.NO_TOOL_CALLS: record.finished and unread and not record.tool_calls,
        GapKind.SWALLOWED_LINES: bool(_swallowed(record)),
        GapKind.HISTORY_SHORTENED: bool({"truncated", "compacted"} & set(record.history_losses)),
        GapKind.PROMPT_CUT: "prompt_cut" in record.history_losses,
        GapKind.MISSING_FINDING: bool(record.rejected or record.unreported or record.unreadable),
        GapKind.MODEL_INCOMPLETE: record.verdict is not None and not record.verdict.complete,
    }
    return {kind for kind, found in tests.items() if found}


def _swallowed(record: SliceRecord) -> list[MaskedLine]:
    required = set(record.required)
    return [line for line in record.masked if line.swallowed and line.chunk in required]


def _places(lines: list[MaskedLine]) -> list[str]:
    """Each path with its lines, as `a.py:2-4,9`."""
    return [f"{entry.path}:{show_numbers(entry.lines, _NAMED_LINES_CHARS)}" for entry in masked_by_path(lines)]


def _coverage(manifest: Manifest, required: frozenset[int], records: Sequence[SliceRecord]) -> Coverage:
    delivered: set[int] = set()
    skipped: set[int] = set()
    masked: list[MaskedLine] = []
    for record in records:
        # A required chunk counts only for the session that answers for it, not for one that looked at it.
        of_others = required - set(record.required)
        own = set(record.delivered) - of_others
        delivered |= own
        masked += (line for line in record.masked if line.chunk not in of_others)
        if record.origin != "planned":
            skipped |= own
    return measure(manifest, delivered, masked, carried=len(skipped), folded=sum(record.folded for record in records))


def _session_cap(terms: Terms, records: Sequence[SliceRecord]) -> list[Gap]:
    planned = sum(record.origin == "planned" for record in records)
    if planned <= terms.max_sessions:
        return []
    return [
        Gap(GapKind.SESSION_CAP, f"--max-sessions allowed {terms.max_sessions} of the {planned} slices", "Raise it")
    ]


def _missing_findings(records: Sequence[SliceRecord]) -> list[Gap]:
    """What the model showed that it had found, and never reported properly."""
    cure = "Judge it yourself, or run the review again"
    gaps = []
    for record in records:
        if record.rejected:
            text = f"The model did not mend what was rejected: {' | '.join(record.rejected[:_NAMED_EXCERPTS])}"
            gaps.append(Gap(GapKind.MISSING_FINDING, text, cure))
        if record.unreported:
            text = f"The model said that it found a {record.unreported} defect, but reported none"
            gaps.append(Gap(GapKind.MISSING_FINDING, text, "Read its summary, or run the review again"))
    return gaps
