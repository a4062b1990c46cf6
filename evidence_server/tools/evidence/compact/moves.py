"""Folding code that moved, so that a compact read shows it once.

Removed lines are folded if the same lines, byte for byte and in order, are added elsewhere. The added lines stay, under
a note of where they came from. A line that changed on the way, if only in its indentation, ends the block and shows on
both sides. An added line is the destination of one removed line at most, so a deleted second copy shows too.
Hand-written lines never lead into a generated file, which a reader may skip.

Blocks are found by looking up each window of three removed lines among the added ones, then comparing outward.
"""

from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from itertools import accumulate, islice
from typing import NamedTuple

from evidence_server.tools.descriptions import short_path
from evidence_server.tools.evidence.compact.folds import Fold
from evidence_server.tools.evidence.compact.passages import Passage, Span
from evidence_server.tools.pages import line_cost

# A reference and two notes, at their shortest. `_folds` asks that much of a block.
SMALLEST_BLOCK_BYTES = 110
# A shorter move only chops its hunk into notes.
_FEWEST_LINES = 8
# About 20 MiB of index. Past it only every Nth window is kept, so a block under N + 2 lines may stay unfolded.
_INDEXED_WINDOWS = 65_000
# How many places with the same window are compared. It keeps the time linear when many lines are equal.
_CANDIDATES = 4
# So much text is compared at once.
_BATCH_BYTES = 64 * 1024


class _Place(NamedTuple):
    """A line in a run of added lines.

    `free` is a line feed and the run's text. Lines that removed ones lead to already are wiped from it, so that they
    match no others.
    """

    run: Span
    free: bytearray
    offset: int  # in `free`


def find_moves(spans: list[Span]) -> Iterator[Fold]:
    """The references and notes for blocks that are removed and added within `spans`."""
    removed = _runs(spans, b"-")
    if removed and (index := _index(_runs(spans, b"+"))):
        for run in removed:
            yield from _moves_of(run, index)


def _runs(spans: list[Span], marker: bytes) -> list[Span]:
    """The runs of lines with this marker that are long enough to hold a move."""
    runs = (run for span in spans for run in span.runs(marker, _FEWEST_LINES))
    return [run for run in runs if run.size >= SMALLEST_BLOCK_BYTES]


def _windows(text: bytes) -> Iterator[tuple[int, int]]:
    """The hash and the offset of each three lines in a row, after a first line feed. A hash only suggests a match."""
    from_each = (islice(BytesIO(text), first, None) for first in (1, 2, 3))
    hashes = map(hash, zip(*from_each, strict=False))
    return zip(hashes, accumulate(map(len, BytesIO(text))), strict=False)


def _index(added: list[Span]) -> dict[int, list[_Place]]:
    """The places of each window, the first one last."""
    step = sum(run.count_lines() for run in added) // _INDEXED_WINDOWS + 1
    index = defaultdict(list)
    for run in added:
        text = run.passage.text[run.start - 1 : run.stop]
        free = bytearray(text)
        for window, offset in islice(_windows(text), 0, None, step):
            index[window].append(_Place(run, free, offset))
    for places in index.values():
        places.reverse()
    return index


def _moves_of(removed: Span, index: dict[int, list[_Place]]) -> Iterator[Fold]:
    passage = removed.passage
    # As they would be written if they were added, after the line feed that comes before them.
    origin = removed.start - 1
    lines = passage.text[origin : removed.stop].replace(b"\n-", b"\n+")
    folded = tried = 1  # how far into `lines` each has come
    for window, offset in _windows(lines):
        if offset < tried or window not in index:
            continue
        matches = [(_match(lines, offset, folded, place), place) for place in _candidates(index[window], passage)]
        if not matches:
            continue
        block, place = max(matches, key=lambda match: len(match[0]))
        tried = block.stop
        source = Span(passage, origin + block.start, origin + block.stop)
        if source.size < SMALLEST_BLOCK_BYTES or source.count_lines() < _FEWEST_LINES:
            continue
        first = place.offset - (offset - block.start)
        start = place.run.start - 1 + first
        if folds := _folds(source, Span(place.run.passage, start, start + source.size)):
            place.free[first : first + source.size - 1] = bytes(source.size - 1)  # the next line keeps its line feed
            folded = tried
            yield from folds
        if tried == len(lines):
            return


def _candidates(places: list[_Place], source: Passage) -> list[_Place]:
    """The first few of a window's places that lines of `source` may lead to. Wiped ones leave `places` for good."""
    free: list[_Place] = []
    while places and len(free) < _CANDIDATES:
        place = places.pop()
        if place.free[place.offset]:
            free.append(place)
    places.extend(reversed(free))
    return [place for place in free if source.change.generated or not place.run.passage.change.generated]


def _match(lines: bytes, offset: int, earliest: int, place: _Place) -> range:
    """Return where the whole lines around `offset`, from `earliest` on, equal the free ones around the place."""
    shift = place.offset - offset
    start = stop = offset
    while start > earliest:
        line_feed = lines.rfind(b"\n", 0, start - 1)  # compared too, so that the tail of a longer line is no match
        if not place.free.endswith(lines[line_feed:start], 0, start + shift):
            break
        start = line_feed + 1
    stride = 0  # it doubles while lines match, so that a long block takes few steps
    while stop < len(lines):
        end = lines.find(b"\n", stop + stride) + 1 or len(lines)
        if place.free.startswith(lines[stop:end], stop + shift):
            stride = min(2 * (end - stop), _BATCH_BYTES)
            stop = end
        elif stride:
            stride = 0
        else:
            break
    return range(start, stop)


def _folds(source: Span, destination: Span) -> list[Fold]:
    """A reference in each chunk of the source and a note at the destination, or nothing if the block is too small."""
    references = []
    for portion in source.portions():
        there = portion.copy_in(source, destination)
        text = f"~ {portion.name('-')} moved to {_name_place(there, source)}"
        references.append(portion.fold(text, there.chunks, lowest=source.line_number))
    text = f"~ {destination.name('+')} moved from {_name_place(source, destination)}"
    # The note counts twice, so that notes make a chunk at most half as large again, and it still fits a page.
    if source.size < sum(line_cost(fold.text) for fold in references) + 2 * line_cost(text):
        return []
    return [*references, destination._replace(stop=destination.start).fold(text)]


def _name_place(there: Span, here: Span) -> str:
    if there.passage.change is here.passage.change:
        return there.place
    return f"{there.place} in {short_path(there.passage.change.path)}"
