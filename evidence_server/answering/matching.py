"""Finding a literal term in hunk lines, in time linear in the text.

The unit is a stretch: a chunk, with the later chunks that continue its split line. Counting looks at
only the stretches that hold the term; lines are numbered only for the page that is shown.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from evidence_server.escapes import decode
from evidence_server.hunks import Line, walk
from evidence_server.storing.evidence import Evidence

_FOLD_BLOCK = 4096
_MARKERS = {"all": b" +-", "added": b"+", "removed": b"-"}


@dataclass(frozen=True)
class Stretch:
    numbers: range
    start: int
    stop: int


@dataclass(frozen=True)
class Hit:
    line: Line
    column: int  # in bytes
    chunk: int


def stretches(evidence: Evidence, numbers: range) -> Iterator[Stretch]:
    first = numbers.start
    for number in numbers:
        if number + 1 == numbers.stop or not evidence.chunks[number].continues:
            last = evidence.chunks[number - 1]
            yield Stretch(range(first, number + 1), evidence.chunks[first - 1].offset, last.offset + last.size)
            first = number + 1


def _fold_unicode(data: bytes) -> bytes:
    return data.lower() if data.isascii() else decode(data).casefold().encode("utf-8", "surrogateescape")


class Matcher:
    def __init__(self, patch: bytes, term: str, lines: str, ignore_case: bool) -> None:
        self._patch, self._markers, self._ignore_case = patch, _MARKERS[lines], ignore_case
        self._fold: Callable[[bytes], bytes] = bytes
        if ignore_case:
            self._fold = bytes.lower if term.isascii() else _fold_unicode
        self._term = self._fold(term.encode())
        # On reversed text this runs from a line's last match to its marker, so it gives one marker for
        # each matching line, with no Python code run for a line. The marker is no part of a match.
        self._backwards = re.compile(re.escape(self._term[::-1]) + rb".*(.)")

    def counts(self, within: list[Stretch]) -> Iterator[tuple[Stretch, int]]:
        """Each stretch that has matching lines, with their number."""
        term, markers, index = self._term, self._markers, 0
        while index < len(within):
            stretch = within[index]
            if not self._ignore_case:
                found = self._patch.find(term, stretch.start, within[-1].stop)
                if found < 0:
                    return
                if found >= stretch.stop:
                    index = bisect_right(within, found, index, key=lambda later: later.stop)
                    stretch = within[index]
            text = self._fold(self._patch[stretch.start : stretch.stop])
            if text.find(term) >= 0:
                backwards = bytearray(text)
                backwards.reverse()  # several times faster than a slice
                found_markers = b"".join(self._backwards.findall(backwards))
                if count := len(found_markers) - len(found_markers.translate(None, markers)):
                    yield stretch, count
            index += 1

    def hits(self, evidence: Evidence, stretch: Stretch) -> Iterator[Hit]:
        offset = stretch.start
        for line in walk(evidence.chunks[stretch.numbers.start - 1], self._patch[stretch.start : stretch.stop]):
            if line.marker in self._markers and (column := self._column(line.text)) >= 0:
                at = offset + 1 + column
                later = bisect_right(stretch.numbers, at, key=lambda number: evidence.chunks[number - 1].offset)
                yield Hit(line, column, stretch.numbers[later - 1])
            offset += len(line.text) + 2

    def _column(self, text: bytes) -> int:
        folded = self._fold(text)
        column = folded.find(self._term)
        if column <= 0 or len(folded) == len(text):
            return column
        # Folding changed the length, so find the prefix that folds to this one: by blocks, then within one.
        characters, done = decode(text), 0
        for start in range(0, len(characters), _FOLD_BLOCK):
            block = characters[start : start + _FOLD_BLOCK].encode("utf-8", "surrogateescape")
            if column < (length := len(self._fold(block))):
                return done + bisect_left(range(len(block)), column, key=lambda n: len(self._fold(block[:n])))
            column, done = column - length, done + len(block)
        return done
