"""`conclude`, which works out a review's gaps, coverage and summary from the records of its slices.

Everything here is a plain function of plain data. Code that the model never saw makes a review incomplete.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from evidence_bridge.results.coverage import Coverage, measure
from evidence_bridge.results.gaps import MASKED, UNREAD, UNREAD_GENERATED, Gap, capture_gaps, limitation
from evidence_bridge.results.records import SliceRecord
from evidence_bridge.reviewing.scope import Scope
from evidence_bridge.stages.conversation import NO_TOOL_CALLS, PROMPT_CUT
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.host import counted, paragraphs

_OVER_BUDGET = Gap("The token budget ran out", "Raise --token-budget")
_NOT_REVIEWED = Gap("Not reviewed", "With --remember, or --result and --since, the next run does the rest")
_HISTORY_SHORTENED = Gap(
    "The runtime shortened a session's history, so the model may have forgotten what it read",
    "Lower --max-prompt-tokens, so that slices are smaller",
)
_MODEL_INCOMPLETE = Gap("The model called its review incomplete", "Its reasons are among these limitations")
_MEDIA = limitation("Embedded media was shown only as its kind and size")
_SKIPPED = limitation(
    "Skipped, as unchanged since an earlier review read them",
    "A later edit can break such a file. To read all, leave out --since or --remember, or give `ci --reread`",
)


@dataclass(frozen=True)
class Conclusion:
    """What a review's slices add up to. `swallowed` are the required lines that a mask took, for a person to clear."""

    gaps: list[Gap]
    swallowed: list[MaskedLine]
    summary: str
    coverage: Coverage


def conclude(scope: Scope, records: Sequence[SliceRecord]) -> Conclusion:
    """Return the gaps and coverage of a review whose slices stand as in `records`, finished or not."""
    path_of = {number: path for path, numbers in scope.numbers.items() for number in numbers}

    def paths(numbers: Iterable[int]) -> list[str]:
        return [path_of[number] for number in sorted(numbers)]

    required = scope.required.union(*(record.required for record in records))
    coverage = _coverage(scope, required, records)
    unread = {number for entry in coverage.unread for number in entry.chunks}
    if not records and not scope.nothing_to_read:
        records = [SliceRecord(required=sorted(required))]  # nothing has been reviewed

    chunks_by_gap: defaultdict[Gap, list[int]] = defaultdict(list)
    for record in records:
        for gap in slice_gaps(record):
            chunks_by_gap[gap] += record.required
    # That one is of single chunks, even of any that no slice was given.
    chunks_by_gap.pop(UNREAD, None)
    gaps = []
    for gap, chunks in chunks_by_gap.items():
        gaps += gap.about(paths(chunks)) or [gap]  # a slice may have nothing that it must read
    gaps += UNREAD.about(paths((unread & required).difference(chunks_by_gap[_NOT_REVIEWED])))

    if scope.only:
        others = counted(len(scope.whole.changes) - len(scope.manifest.changes), "other changed path")
        gaps.append(limitation(f"Only {', '.join(scope.only)} was to be reviewed, which leaves out {others}"))
    gaps += UNREAD_GENERATED.about(paths((unread & scope.chunks) - required))
    gaps += capture_gaps(scope.manifest)
    gaps += _MEDIA.about(paths(number for record in records for number in record.media))
    gaps += MASKED.about(entry.path for entry in coverage.masked)
    # A review of this very version, however often it is resumed, lacks nothing.
    if any(record.origin == "carried" for record in records):
        gaps += _SKIPPED.about(paths(skipped_chunks(required, records)))
    verdicts = [record.verdict for record in records if record.verdict]
    gaps += (limitation(text) for verdict in verdicts for text in verdict.limitations)

    swallowed = [line for record in records for line in _swallowed(record)]
    summaries = dict.fromkeys(verdict.summary.strip() for verdict in verdicts)
    return Conclusion(gaps, swallowed, paragraphs(*summaries), coverage)


def slice_gaps(record: SliceRecord) -> list[Gap]:
    """Return the gaps that a slice has. Only one with none can close a finding, or be skipped later."""
    unread = not set(record.required) <= set(record.delivered)
    stopped_early = unread or record.verdict is None or not record.verdict.complete
    tests = {
        _OVER_BUDGET: record.ran_short and stopped_early,
        _NOT_REVIEWED: not record.finished,
        UNREAD: unread,
        NO_TOOL_CALLS: record.finished and unread and not record.tool_calls,
        _HISTORY_SHORTENED: bool({"truncated", "compacted"} & set(record.history_losses)),
        PROMPT_CUT: "prompt_cut" in record.history_losses,
        _MODEL_INCOMPLETE: record.verdict is not None and not record.verdict.complete,
    }
    return [gap for gap, found in tests.items() if found]


def skipped_chunks(required: frozenset[int], records: Sequence[SliceRecord]) -> set[int]:
    """Return the chunks that a saved review answers for: its slices' own, and the optional ones that they read."""
    skipped: set[int] = set()
    for record in records:
        if record.origin != "planned":
            skipped |= record.answers_for(required)
    return skipped


def _swallowed(record: SliceRecord) -> list[MaskedLine]:
    required = set(record.required)
    return [line for line in record.masked if line.swallowed and line.chunk in required]


def _coverage(scope: Scope, required: frozenset[int], records: Sequence[SliceRecord]) -> Coverage:
    delivered: set[int] = set()
    masked: list[MaskedLine] = []
    for record in records:
        delivered |= record.answers_for(required)
        of_others = required - set(record.required)
        masked += (line for line in record.masked if line.chunk not in of_others)
    skipped = skipped_chunks(required, records)
    coverage = measure(scope.whole, delivered, masked, folded=sum(record.folded for record in records))
    nothing_to_read = None if records else scope.nothing_to_read
    return replace(coverage, carried=len(skipped), only=scope.only, nothing_to_read=nothing_to_read)
