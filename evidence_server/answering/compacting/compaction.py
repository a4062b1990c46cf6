"""The folds of a set of chunks, and a chunk as it is shown with them.

Folds depend on nothing but the set, and refer only into it. They never overlap: a repeated hunk is folded whole,
moves are sought in what remains, and media in what remains after that. Nothing here is stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from evidence_server.answering.compacting.media import find_media
from evidence_server.answering.compacting.moves import find_moves
from evidence_server.answering.compacting.passages import Fold, Passage, Span, read_passages
from evidence_server.answering.compacting.repeats import find_repeats
from evidence_server.answering.paging import line_cost
from evidence_server.hunks import advance, walk
from evidence_server.manifest import Chunk
from evidence_server.storing.evidence import Evidence

# A hunk's header allows ten digits, and its lines can count past them.
_WIDEST_LINE_NUMBER = "9" * 11


def find_folds(evidence: Evidence, numbers: Iterable[int]) -> dict[int, list[Fold]]:
    """For each of these chunks that has any, its folds in order. The time is linear in their text."""
    selected = set(numbers)
    passages = read_passages(evidence, sorted(selected))
    folds: defaultdict[int, list[Fold]] = defaultdict(list)

    repeated: defaultdict[Passage, list[Span]] = defaultdict(list)
    for repeat in find_repeats(evidence, passages):
        repeated[repeat.hunk.passage].append(repeat.hunk)
        for fold in repeat.folds:
            folds[fold.chunk].append(fold)

    remaining = [span for passage in passages for span in _between(passage, repeated[passage])]
    for fold in find_moves(remaining):
        folds[fold.chunk].append(fold)

    # A run is judged whole, even if the selection has only a part of it.
    whole = _with_whole_lines(evidence, selected)
    if whole != selected:
        passages = read_passages(evidence, sorted(whole))
    for fold in chain.from_iterable(map(find_media, passages)):
        if fold.chunk in selected and not any(other.start <= fold.start < other.stop for other in folds[fold.chunk]):
            folds[fold.chunk].append(fold)

    return {number: sorted(of_chunk, key=lambda fold: (fold.start, fold.stop)) for number, of_chunk in folds.items()}


def compact_size(chunk: Chunk, folds: Sequence[Fold]) -> int:
    """At least the bytes that `compact_lines` gives, when the chunk before is shown just above."""
    texts = saved = replaced = 0
    for fold in folds:
        saved += fold.saved
        if not fold.continued:
            texts += line_cost(fold.text)
        # A label keeps its line's number, so it does not replace all of the chunk.
        if fold.continued or not fold.inline:
            replaced += fold.stop - fold.start
    if replaced == chunk.size:
        return texts
    return chunk.shown - saved + texts


def opening_size(folds: Sequence[Fold]) -> int:
    """At least the bytes that a chunk takes beyond `compact_size` when it is the first under a heading."""
    if folds and folds[0].continued:
        return line_cost(f"{_WIDEST_LINE_NUMBER}>{folds[0].text}")
    return 0


def compact_lines(chunk: Chunk, data: bytes, folds: Sequence[Fold], *, opens: bool) -> list[bytes]:
    """A chunk's lines, numbered but not yet escaped, with its folds in place.

    `opens` says that it is the first under a heading. If not, media that began above needs no second label.
    """
    lines: list[bytes] = []
    start = 0  # where the text since the last reference starts
    kept = b""  # that text, with labels for its media
    done = 0
    for fold in folds:
        kept += data[done : fold.start]
        done = fold.stop
        if not fold.inline:
            lines += _numbered(chunk, data[:start], kept)
            lines.append(fold.text.encode())
            start, kept = fold.stop, b""
        elif opens or not fold.continued:
            kept += fold.text.encode()
    return lines + _numbered(chunk, data[:start], kept + data[done:])


def _numbered(chunk: Chunk, before: bytes, kept: bytes) -> list[bytes]:
    if not kept:
        return []
    return [line.numbered() for line in walk(advance(chunk, before), kept)]


def _between(passage: Passage, hunks: list[Span]) -> list[Span]:
    """The passage's whole lines, without these hunks."""
    lines = passage.whole_lines()
    starts = [lines.start, *(hunk.stop for hunk in hunks)]
    stops = [*(hunk.start for hunk in hunks), lines.stop]
    return [Span(passage, start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]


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
