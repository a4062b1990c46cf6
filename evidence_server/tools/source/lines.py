"""Finding lines in a file's bytes, by number or by a literal term.

Lines end at a line feed only. They are counted in bulk, a block at a time, so a file of millions of
lines never becomes millions of objects.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from evidence_server.limits import KIB
from evidence_server.tools.terms import case_folder

_BLOCK_BYTES = 256 * KIB


def _blocks(data: bytes) -> Iterator[bytes]:
    """Runs of whole lines."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        yield data[start:stop]
        start = stop


def count_lines(data: bytes) -> int:
    """The last line counts even without a line feed."""
    unfinished = bool(data) and not data.endswith(b"\n")
    return data.count(b"\n") + unfinished


def line_start(data: bytes, number: int) -> int:
    """Where a line starts, counting from 1; the file's size if it has no such line."""
    offset = 0
    to_skip = number - 1
    for block in _blocks(data):
        line_feeds = block.count(b"\n")
        if line_feeds >= to_skip:
            rest = block.split(b"\n", to_skip)[-1]
            return offset + len(block) - len(rest)
        offset += len(block)
        to_skip -= line_feeds
    return offset


class Hit(NamedTuple):
    """A matching line, and the byte at which its first match starts."""

    number: int
    text: bytes
    column: int


class Term:
    """A literal term. As in `evidence_search`, `ignore_case` folds ASCII for an ASCII term, and else all of Unicode."""

    def __init__(self, term: str, ignore_case: bool) -> None:
        self._fold = case_folder(term, ignore_case)
        self._term = self._fold(term.encode())
        # It takes the rest of the line, so a line counts once. The empty group saves copying the matches.
        self._once_a_line = re.compile(re.escape(self._term) + rb".*()")

    def count(self, data: bytes) -> int:
        """How many lines hold the term."""
        if len(data) <= _BLOCK_BYTES:
            return self._count_block(data)
        return sum(map(self._count_block, _blocks(data)))

    def hits(self, data: bytes, wanted: range) -> list[Hit]:
        """Those of the matching lines, counted from 0, that are in `wanted`."""
        hits = []
        passed = 0
        first_line = 1
        for block in _blocks(data):
            count = self._count_block(block)
            if count and passed + count > wanted.start:
                hits += self._block_hits(block, first_line, slice(max(wanted.start - passed, 0), wanted.stop - passed))
            passed += count
            if passed >= wanted.stop:
                break
            first_line += block.count(b"\n")
        return hits

    def _count_block(self, block: bytes) -> int:
        folded = self._fold(block)
        first = folded.find(self._term)
        if first < 0:
            return 0
        return len(self._once_a_line.findall(folded, first))

    def _block_hits(self, block: bytes, first_line: int, wanted: slice) -> list[Hit]:
        lines = block.split(b"\n")
        matching = [index for index, folded in enumerate(self._fold(block).split(b"\n")) if self._term in folded]
        return [Hit(first_line + index, lines[index], self._column(lines[index])) for index in matching[wanted]]

    def _column(self, line: bytes) -> int:
        folded = self._fold(line)
        column = folded.find(self._term)
        if len(folded) == len(line):
            return column
        # Folding changed the length, so look for the start of the line that folds to so many bytes.
        return bisect_left(range(len(line)), column, key=lambda length: len(self._fold(line[:length])))
