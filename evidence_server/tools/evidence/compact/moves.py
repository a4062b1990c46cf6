"""Folding code that moved, so that a compact read shows it once.

Removed lines are folded if the same lines, byte for byte and in order, are added elsewhere. The added lines stay, under
a note of where they came from. A line that changed on the way, if only in its indentation, ends the block and shows on
both sides. An added line is the destination of one removed line at most, so a deleted second copy shows too.
Hand-written lines never lead into a generated file, which a reader may skip.

Blocks are found by looking up each window of three removed lines among the added ones, then comparing outward.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple

from evidence_server.tools.descriptions import short_path
from evidence_server.tools.evidence.compact.folds import Fold
from evidence_server.tools.evidence.compact.passages import Passage, Span, name_chunks, name_lines
from evidence_server.tools.pages import line_cost

# A reference and two notes, at their shortest. `_folds` asks that much of a block.
SMALLEST_BLOCK_BYTES = 110
# A shorter move only chops its hunk into notes.
_FEWEST_LINES = 8
# About 20 MiB of index. Past it only every Nth window is kept, so a block under N + 2 lines may stay unfolded.
_INDEXED_WINDOWS = 65_000
# How many places with the same window are compared. It keeps the time linear when many lines are equal.
_CANDIDATES = 4
# So much text is split into lines, or compared, at once.
_BATCH_BYTES = 64 * 1024


@dataclass(slots=True, eq=False)
class _AddedRun:
    """Consecutive added lines. `taken` has a byte for each of theirs, set where removed lines lead already."""

    span: Span
    taken: bytearray


class _Place(NamedTuple):
    """A position in a run of added lines."""

    run: _AddedRun
    offset: int  # in the passage's text

    @property
    def taken(self) -> bool:
        return bool(self.run.taken[self.offset - self.run.span.start])


class _Match(NamedTuple):
    """A block of removed lines, and the place where the same lines are added."""

    start: int  # in the removed run
    size: int
    place: _Place


def find_moves(spans: list[Span]) -> Iterator[Fold]:
    """The references and notes for blocks that are removed and added within `spans`."""
    removed = _runs(spans, b"-")
    if not removed:
        return
    index = _index(_runs(spans, b"+"))
    if not index:
        return
    for run in removed:
        yield from _moves_of(run, index)


def _runs(spans: list[Span], marker: bytes) -> list[Span]:
    """The runs of lines with this marker that are long enough to hold a move."""
    runs = (run for span in spans for run in span.runs(marker, _FEWEST_LINES))
    return [run for run in runs if run.stop - run.start >= SMALLEST_BLOCK_BYTES]


def _windows(text: bytes, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The hash and the offset of each three lines in a row. A hash only suggests where to compare."""
    while start < stop:
        end = text.find(b"\n", start + _BATCH_BYTES, stop) + 1 or stop
        lines = text[start : end - 1].split(b"\n")
        hashes = map(hash, zip(lines, lines[1:], lines[2:], strict=False))
        offsets = accumulate([len(line) + 1 for line in lines], initial=start)
        yield from zip(hashes, offsets, strict=False)
        start = end


def _index(added: list[Span]) -> dict[int, list[_Place]]:
    """The places of each window, the first one last."""
    lines = sum(passage.text.count(b"\n", start, stop) for passage, start, stop in added)
    step = lines // _INDEXED_WINDOWS + 1
    index = defaultdict(list)
    for span in added:
        run = _AddedRun(span, bytearray(span.stop - span.start))
        for window, offset in islice(_windows(span.passage.text, span.start, span.stop), 0, None, step):
            index[window].append(_Place(run, offset))
    for places in index.values():
        places.reverse()
    return index


def _moves_of(removed: Span, index: dict[int, list[_Place]]) -> Iterator[Fold]:
    passage = removed.passage
    # As they would be written if they were added, after the line feed that comes before them.
    origin = removed.start - 1
    lines = passage.text[origin : removed.stop].replace(b"\n-", b"\n+")
    folded = tried = 1  # how far into `lines` each has come
    for window, offset in _windows(lines, 1, len(lines)):
        if offset < tried or window not in index:
            continue
        match = _longest_match(lines, offset, folded, _candidates(index[window], passage))
        if match is None:
            continue
        start, size, place = match
        tried = start + size
        if size < SMALLEST_BLOCK_BYTES or lines.count(b"\n", start, tried) < _FEWEST_LINES:
            continue
        source = Span(passage, origin + start, origin + start + size)
        if folds := _folds(source, Span(place.run.span.passage, place.offset, place.offset + size)):
            first = place.offset - place.run.span.start
            place.run.taken[first : first + size] = b"\1" * size
            folded = tried
            yield from folds
        if tried == len(lines):
            return


def _candidates(places: list[_Place], source: Passage) -> list[_Place]:
    """The first few of a window's places that lines of `source` may lead to. Taken ones leave `places` for good."""
    free: list[_Place] = []
    while places and len(free) < _CANDIDATES:
        place = places.pop()
        if not place.taken:
            free.append(place)
    places.extend(reversed(free))
    if source.change.generated:
        return free
    return [place for place in free if not place.run.span.passage.change.generated]


def _longest_match(lines: bytes, offset: int, earliest: int, places: list[_Place]) -> _Match | None:
    """The most whole lines around `offset`, from `earliest` on, that equal free lines around one of the places."""
    longest = None
    for place in places:
        shift = place.offset - offset
        start = _extend_backward(lines, offset, earliest, place.run, shift)
        stop = _extend_forward(lines, offset, place.run, shift)
        if longest is None or stop - start > longest.size:
            longest = _Match(start, stop - start, _Place(place.run, start + shift))
    return longest


def _extend_forward(lines: bytes, offset: int, run: _AddedRun, shift: int) -> int:
    """Where the match ends. Adding `shift` to an offset in `lines` gives one in the run's passage."""
    passage, run_start, run_stop = run.span
    stride = 0  # it doubles while lines match, so that a long block takes few steps
    while offset < len(lines):
        end = lines.find(b"\n", offset + stride) + 1 or len(lines)
        equal = passage.text.startswith(lines[offset:end], offset + shift, run_stop)
        if equal and run.taken.find(1, offset + shift - run_start, end + shift - run_start) < 0:
            stride = min(2 * (end - offset), _BATCH_BYTES)
            offset = end
        elif stride:
            stride = 0
        else:
            break
    return offset


def _extend_backward(lines: bytes, offset: int, earliest: int, run: _AddedRun, shift: int) -> int:
    """Where the match starts."""
    passage, run_start, _ = run.span
    while offset > earliest:
        previous = lines.rfind(b"\n", 0, offset - 1) + 1
        # With the line feed before it, so that the tail of a longer line is no match.
        equal = passage.text.endswith(lines[previous - 1 : offset], run_start - 1, offset + shift)
        if not equal or run.taken[previous + shift - run_start]:
            break
        offset = previous
    return offset


def _folds(source: Span, destination: Span) -> list[Fold]:
    """A reference in each chunk of the source and a note at the destination, or nothing if the block is too small."""
    removed, added = source.passage, destination.passage
    shift = destination.start - source.start
    first_old = removed.line_number(source.start)
    first_new = added.line_number(destination.start)
    references = []
    passed = 0  # lines of the block that earlier chunks ended
    for chunk, start, stop in removed.portions(source.start, source.stop):
        last = passed + removed.text.count(b"\n", start, stop - 1)
        needs = added.chunks_of(start + shift, stop + shift)
        own = name_lines("-", first_old + passed, first_old + last)
        text = f"~ {own} moved to {name_chunks(needs)} line {first_new + passed}{_other_file(added, removed)}"
        lines = removed.text.count(b"\n", start - 1, stop - 1)
        saved = stop - start + lines * len(str(first_old))
        base = removed.start_of(chunk)
        references.append(Fold(chunk, start - base, stop - base, text, saved, lines, needs))
        passed += removed.text.count(b"\n", start, stop)

    own = name_lines("+", first_new, first_new + passed - 1)
    origin = name_chunks(removed.chunks_of(source.start, source.stop))
    text = f"~ {own} moved from {origin} line {first_old}{_other_file(removed, added)}"
    # The note counts twice, so that notes make a chunk at most half as large again, and it still fits a page.
    if source.stop - source.start < sum(line_cost(fold.text) for fold in references) + 2 * line_cost(text):
        return []
    chunk = added.chunk_at(destination.start)
    offset = destination.start - added.start_of(chunk)
    return [*references, Fold(chunk, offset, offset, text)]


def _other_file(there: Passage, here: Passage) -> str:
    if there.change is here.change:
        return ""
    return f" in {short_path(there.change.path)}"
