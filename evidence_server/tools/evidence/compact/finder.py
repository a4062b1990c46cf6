"""Finding the folds of a set of chunks.

Folds depend on nothing but the set, and refer only into it. They never overlap: a repeated hunk is folded whole,
and reformatted lines, moves and media are each sought in what then remains. Nothing here is stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from evidence_server.storing.evidence import Evidence
from evidence_server.tools.chunk_runs import runs_by_file
from evidence_server.tools.evidence.compact.folds import Fold
from evidence_server.tools.evidence.compact.media import find_media
from evidence_server.tools.evidence.compact.moves import SMALLEST_BLOCK_BYTES, find_moves
from evidence_server.tools.evidence.compact.passages import Passage, Span, read_passages
from evidence_server.tools.evidence.compact.reformats import find_reformats
from evidence_server.tools.evidence.compact.repeats import RepeatFinder


def find_folds(evidence: Evidence, numbers: Iterable[int]) -> dict[int, list[Fold]]:
    """For each of these chunks that has any, its folds in order. The time is linear in their text."""
    selected = set(numbers)
    # Lines with labels can look the same and differ, so no reference stands for them or points to them.
    unlabelled = {number for number in selected if number not in evidence.redacted}
    folds: defaultdict[int, list[Fold]] = defaultdict(list)
    passages = list(read_passages(evidence, sorted(unlabelled)))
    for fold in _of_whole_lines(evidence, passages):
        folds[fold.chunk].append(fold)

    # A run of base64 is judged whole, even if the selection has only a part of it.
    runs = set(runs_by_file(evidence, sorted(_with_whole_lines(evidence, selected))))
    passages = [passage for passage in passages if passage.numbers in runs]
    unread = runs.difference(passage.numbers for passage in passages)
    passages += read_passages(evidence, sorted(chain(*unread)))
    for fold in chain.from_iterable(map(find_media, passages)):
        if fold.chunk not in selected:
            continue
        is_already_folded = any(other.start <= fold.start < other.stop for other in folds[fold.chunk])
        if fold.continued and fold.stop == evidence.redacted.chunks[fold.chunk - 1].size:
            folds[fold.chunk] = [fold]  # nothing but media, so even a reference would say too much
        elif not is_already_folded:
            folds[fold.chunk].append(fold)

    return {number: sorted(of_chunk, key=lambda fold: (fold.start, fold.stop)) for number, of_chunk in folds.items()}


def _of_whole_lines(evidence: Evidence, passages: list[Passage]) -> Iterator[Fold]:
    spans = [passage.whole_lines() for passage in passages]
    for find in (RepeatFinder(evidence).find, find_reformats):
        rest: list[Span] = []
        for span in spans:
            taken = []
            for found in find(span):
                yield from found.folds
                taken += found.spans
            rest += (part for part in _without(span, taken) if part.size >= SMALLEST_BLOCK_BYTES)
        spans = rest
    yield from find_moves(spans)


def _without(span: Span, parts: list[Span]) -> Iterator[Span]:
    start = span.start
    for part in sorted(parts, key=lambda part: part.start):
        yield Span(span.passage, start, part.start)
        start = part.stop
    yield Span(span.passage, start, span.stop)


def _with_whole_lines(evidence: Evidence, numbers: set[int]) -> set[int]:
    """These chunks, and those that hold the rest of their split lines."""
    whole = set(numbers)
    for number in numbers:
        first = last = number
        while evidence.chunks[first - 1].continues and first - 1 not in whole:
            first -= 1
        while last < len(evidence.chunks) and evidence.chunks[last].continues and last + 1 not in whole:
            last += 1
        whole.update(range(first, last + 1))
    return whole
