"""Finding a literal term in hunk lines, in time linear in the text.

The unit is a stretch: a chunk, with the later chunks that continue its split line. Counting looks at
only the stretches that hold the term; lines are numbered only for the page that is shown.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from evidence_server.escapes import decode
from evidence_server.hunks import Line, walk
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.terms import case_folder

_FOLD_BLOCK = 4096
_MARKERS = {"all": b" +-", "added": b"+", "removed": b"-"}


@dataclass(frozen=True)
class Stretch:
    """Chunks that hold whole lines between them, and their offsets in the patch."""

    numbers: range
    start: int
    stop: int


@dataclass(frozen=True)
class Hit:
    """A matching line, where its first match starts, and the chunk that holds that byte."""

    line: Line
    column: int  # in bytes
    chunk: int


def stretches(evidence: Evidence, numbers: range) -> Iterator[Stretch]:
    """The stretches of one file's chunks."""
    first = numbers.start
    for number in numbers:
        line_goes_on = number + 1 < numbers.stop and evidence.chunks[number].continues
        if not line_goes_on:
            start = evidence.chunks[first - 1].offset
            last = evidence.chunks[number - 1]
            yield Stretch(range(first, number + 1), start, last.offset + last.size)
            first = number + 1


class Matcher:
    """One term, sought in the lines of one kind (`all`, `added` or `removed`) of a verified patch."""

    def __init__(self, patch: bytes, term: str, lines: str, ignore_case: bool) -> None:
        self._patch = patch
        self._markers = _MARKERS[lines]
        self._ignore_case = ignore_case
        self._fold = case_folder(term, ignore_case)
        self._term = self._fold(term.encode())
        # On reversed text this runs from a line's last match to its marker, so it gives one marker for
        # each matching line, with no Python code run for a line. The marker is no part of a match.
        self._backwards = re.compile(re.escape(self._term[::-1]) + rb".*(.)")

    def counts(self, within: list[Stretch]) -> Iterator[tuple[Stretch, int]]:
        """Each stretch that has matching lines, with their number."""
        index = 0
        while index < len(within):
            if not self._ignore_case:
                # Skip straight to the next stretch that holds the term.
                found = self._patch.find(self._term, within[index].start, within[-1].stop)
                if found < 0:
                    return
                if found >= within[index].stop:
                    index = bisect_right(within, found, index, key=lambda later: later.stop)
            stretch = within[index]
            if count := self._count(stretch):
                yield stretch, count
            index += 1

    def _count(self, stretch: Stretch) -> int:
        text = self._fold(self._patch[stretch.start : stretch.stop])
        if text.find(self._term) < 0:
            return 0
        backwards = bytearray(text)
        backwards.reverse()  # several times faster than a slice
        markers = b"".join(self._backwards.findall(backwards))
        unwanted = markers.translate(None, self._markers)
        return len(markers) - len(unwanted)

    def hits(self, evidence: Evidence, stretch: Stretch) -> Iterator[Hit]:
        """The matching lines of one stretch, numbered."""
        offset = stretch.start  # of the line's marker
        for line in walk(evidence.chunks[stretch.numbers.start - 1], self._patch[stretch.start : stretch.stop]):
            column = self._column(line.text) if line.marker in self._markers else -1
            if column >= 0:
                match = offset + 1 + column
                later = bisect_right(stretch.numbers, match, key=lambda number: evidence.chunks[number - 1].offset)
                yield Hit(line, column, stretch.numbers[later - 1])
            offset += len(line.text) + 2  # with its marker and line feed

    def _column(self, text: bytes) -> int:
        """The byte at which a line's first match starts, or -1."""
        folded = self._fold(text)
        column = folded.find(self._term)
        if column <= 0 or len(folded) == len(text):
            return column
        # Folding changed the length, so find the prefix that folds to this one: by blocks, then within one.
        characters = decode(text)
        done = 0
        for start in range(0, len(characters), _FOLD_BLOCK):
            block = characters[start : start + _FOLD_BLOCK].encode("utf-8", "surrogateescape")
            length = len(self._fold(block))
            if column < length:
                return done + bisect_left(range(len(block)), column, key=lambda n: len(self._fold(block[:n])))
            column -= length
            done += len(block)
        return done
