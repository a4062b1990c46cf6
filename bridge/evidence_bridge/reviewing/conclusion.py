"""`conclude`, which works out a review's gaps, coverage and summary from the records of its slices.

Everything here is a plain function of plain data. Code that the model never saw makes a review incomplete.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from evidence_bridge.results import gaps as capture
from evidence_bridge.results.coverage import Coverage, chunk_numbers, measure
from evidence_bridge.results.gaps import Gap, GapKind, about_paths
from evidence_bridge.results.records import SliceRecord
from evidence_bridge.reviewing.scope import Scope
from evidence_bridge.stages.conversation import NO_TOOL_CALLS, NO_TOOL_CALLS_CURE, PROMPT_CUT, PROMPT_CUT_CURE
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.host import Manifest, counted

# The gaps that concern a whole slice, in the order in which they are listed.
_SLICE_GAPS = (
    Gap(GapKind.TOKEN_BUDGET, "The token budget ran out", "Raise --token-budget"),
    Gap(GapKind.NOT_REVIEWED, "Not reviewed", "With --remember, or --result and --since, the next run does the rest"),
    Gap(GapKind.NO_TOOL_CALLS, NO_TOOL_CALLS, NO_TOOL_CALLS_CURE),
    Gap(
        GapKind.HISTORY_SHORTENED,
        "The runtime shortened a session's history, so the model may have forgotten what it read",
        "Lower --max-prompt-tokens, so that slices are smaller",
    ),
    Gap(GapKind.PROMPT_CUT, PROMPT_CUT, PROMPT_CUT_CURE),
    Gap(GapKind.MODEL_INCOMPLETE, "The model called its review incomplete", "Its reasons are among these limitations"),
)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What the plan holds a review to: its scope, and how many sessions may run.

    `unlisted` are the paths with no text that no prompt had room to name. `not_given` are the ids of the open
    findings that no session may close. `limitations` are those of its repository.
    """

    scope: Scope
    max_sessions: int
    unlisted: Sequence[str] = ()
    not_given: Sequence[str] = ()
    limitations: Sequence[str] = ()


@dataclass(frozen=True)
class Conclusion:
    """What a review's slices add up to. `swallowed` are the required lines that a mask took, for a person to clear."""

    gaps: list[Gap]
    swallowed: list[MaskedLine]
    summary: str
    coverage: Coverage


def conclude(manifest: Manifest, terms: Terms, records: Sequence[SliceRecord]) -> Conclusion:
    """The gaps and coverage of a review whose slices stand as in `records`, finished or not."""
    path_of = {number: path for path, numbers in chunk_numbers(manifest.changes).items() for number in numbers}

    def paths(numbers: Iterable[int]) -> list[str]:
        return [path_of[number] for number in sorted(numbers)]

    scope = terms.scope
    required = scope.required.union(*(record.required for record in records))
    coverage = replace(_coverage(manifest, required, records), only=scope.only)
    unread = {number for entry in coverage.unread for number in entry.chunks}
    # A review of this very version, however often it is resumed, lacks nothing.
    builds_on_another_version = any(record.origin == "carried" for record in records)
    if not records and scope.nothing_to_read:
        coverage = replace(coverage, nothing_to_read=scope.nothing_to_read)
    elif not records:
        records = [SliceRecord(required=sorted(required))]  # nothing has been reviewed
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
        *_narrowed(manifest, scope),
        *_not_given(terms.not_given),
        *capture.unread_generated(paths((unread & scope.chunks) - required)),
        *about_paths(
            GapKind.LIMITATION, "Changes with no text that the model was shown only as a count", list(terms.unlisted)
        ),
        *capture.capture_gaps(scope.manifest),
        *about_paths(
            GapKind.LIMITATION,
            "Embedded media was shown only as its kind and size",
            paths({number for record in records for number in record.media}),
        ),
        *capture.masked_values(coverage),
        *about_paths(
            GapKind.LIMITATION,
            "Skipped, as unchanged since an earlier review read them",
            paths(skipped_chunks(required, records) if builds_on_another_version else ()),
            "A later edit can break such a file. To read all, leave out --since or --remember, or give `ci --reread`",
        ),
    ]
    verdicts = [record.verdict for record in records if record.verdict]
    others = [*terms.limitations, *(text for verdict in verdicts for text in verdict.limitations)]
    summaries = dict.fromkeys(verdict.summary.strip() for verdict in verdicts)
    return Conclusion(
        gaps=gaps + [Gap(GapKind.LIMITATION, text) for text in others],
        swallowed=[line for record in records for line in _swallowed(record)],
        summary="\n\n".join(filter(None, summaries)),
        coverage=coverage,
    )


def slice_gaps(record: SliceRecord) -> set[GapKind]:
    """Return the kinds of gap that a slice has. Only one with none can close a finding, or be skipped later."""
    unread = not set(record.required) <= set(record.delivered)
    stopped_early = unread or record.verdict is None or not record.verdict.complete
    tests = {
        GapKind.TOKEN_BUDGET: record.ran_short and stopped_early,
        GapKind.NOT_REVIEWED: not record.finished,
        GapKind.UNREAD: unread,
        GapKind.NO_TOOL_CALLS: record.finished and unread and not record.tool_calls,
        GapKind.HISTORY_SHORTENED: bool({"truncated", "compacted"} & set(record.history_losses)),
        GapKind.PROMPT_CUT: "prompt_cut" in record.history_losses,
        GapKind.MODEL_INCOMPLETE: record.verdict is not None and not record.verdict.complete,
    }
    return {kind for kind, found in tests.items() if found}


def skipped_chunks(required: frozenset[int], records: Sequence[SliceRecord]) -> set[int]:
    """Return the chunks that a saved review answers for: its slices' own, and the optional ones that they read."""
    skipped: set[int] = set()
    for record in records:
        if record.origin != "planned":
            skipped |= set(record.delivered) - (required - set(record.required))
    return skipped


def _swallowed(record: SliceRecord) -> list[MaskedLine]:
    required = set(record.required)
    return [line for line in record.masked if line.swallowed and line.chunk in required]


def _narrowed(manifest: Manifest, scope: Scope) -> list[Gap]:
    if not scope.only:
        return []
    others = counted(len(manifest.changes) - len(scope.manifest.changes), "other changed path")
    return [Gap(GapKind.LIMITATION, f"Only {', '.join(scope.only)} was to be reviewed, which leaves out {others}")]


def _not_given(ids: Sequence[str]) -> list[Gap]:
    text = f"Not given to the model, so still open: {', '.join(ids)}"
    cause = "The file of each is hidden or outside --only, or the prompt had no room. Run again, or dismiss it"
    return [Gap(GapKind.LIMITATION, text, cause)] if ids else []


def _coverage(manifest: Manifest, required: frozenset[int], records: Sequence[SliceRecord]) -> Coverage:
    delivered: set[int] = set()
    masked: list[MaskedLine] = []
    for record in records:
        # A required chunk counts only for the session that answers for it, not for one that looked at it.
        of_others = required - set(record.required)
        delivered |= set(record.delivered) - of_others
        masked += (line for line in record.masked if line.chunk not in of_others)
    skipped = skipped_chunks(required, records)
    return measure(manifest, delivered, masked, carried=len(skipped), folded=sum(record.folded for record in records))


def _session_cap(terms: Terms, records: Sequence[SliceRecord]) -> list[Gap]:
    planned = sum(record.origin == "planned" for record in records)
    if planned <= terms.max_sessions:
        return []
    return [
        Gap(GapKind.SESSION_CAP, f"--max-sessions allowed {terms.max_sessions} of the {planned} slices", "Raise it")
    ]
