"""Finding a literal term in lines, in time linear in the text.

Lines end at a line feed only. They are counted in bulk, a block at a time, and only the blocks whose hits are shown
are split. So a file of millions of lines never becomes millions of objects.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from evidence_server.errors import EvidenceError
from evidence_server.escapes import decode

_FOLDED_AT_ONCE = 4096


class Block(NamedTuple):
    """Whole lines, with the number of their first line in a file, or of their first chunk in a patch."""

    first: int
    text: bytes


class Hit(NamedTuple):
    """A matching line without its marker: its place among a block's lines, and the byte at which it first matches."""

    row: int
    text: bytes
    column: int


class Term:
    """A literal search term.

    `ignore_case` folds ASCII for an ASCII term, and else all of Unicode. `word` asks for whole words.

    With `markers`, each line starts with a marker, which is no part of a match, and only lines with one of these
    count. Raises `invalid_arguments` for a term that no line can hold.
    """

    def __init__(self, text: str, *, ignore_case: bool, word: bool = False, markers: bytes = b"") -> None:
        if "\n" in text:
            raise EvidenceError("invalid_arguments", "term must lie within one line; search for one of its lines")
        self.text = text
        self._fold: Callable[[bytes], bytes] = bytes
        if ignore_case:
            self._fold = bytes.lower if text.isascii() else _fold_unicode
        self._term = self._fold(text.encode())
        self._markers = markers
        # On reversed text this runs from a line's last match to its start, so it gives each matching line's marker
        # once, with no Python code run for a line.
        self._backwards = re.compile(_pattern(self._term[::-1], word) + (rb".*(.)" if markers else rb".*()"))
        self._forwards = re.compile(_pattern(self._term, word))

    def may_be_in(self, text: bytes | bytearray, start: int, stop: int) -> bool:
        """Whether that part of the text may hold the term. It copies nothing, so most files are ruled out quickly."""
        return self._fold is not bytes or text.find(self._term, start, stop) >= 0

    def count(self, text: bytes) -> int:
        """How many of these lines hold the term."""
        folded = self._fold(text)
        if folded.find(self._term) < 0:
            return 0
        backwards = bytearray(folded)
        backwards.reverse()  # several times faster than a slice
        markers = self._backwards.findall(backwards)
        unwanted = b"".join(markers).translate(None, self._markers)
        return len(markers) - len(unwanted)

    def hits(self, blocks: Iterable[Block], wanted: range) -> Iterator[tuple[Block, list[Hit]]]:
        """Yield the matching lines whose indices, counted from 0, are in `wanted`, block by block."""
        passed = 0
        for block in blocks:
            count = self.count(block.text)
            if count and passed + count > wanted.start:
                lines = self._matching(block)[max(wanted.start - passed, 0) : wanted.stop - passed]
                yield block, [Hit(row, line, self._column(line)) for row, line in lines]
            passed += count
            if passed >= wanted.stop:
                return

    def _matching(self, block: Block) -> list[tuple[int, bytes]]:
        width = 1 if self._markers else 0
        lines = block.text.split(b"\n")
        found = []
        for row in self._rows_with_term(self._fold(block.text)):
            marker, text = lines[row][:width], lines[row][width:]
            if marker in self._markers and self._forwards.search(self._fold(text)):
                found.append((row, text))
        return found

    def _rows_with_term(self, folded: bytes) -> Iterator[int]:
        row = start = 0
        while (found := folded.find(self._term, start)) >= 0:
            row += folded.count(b"\n", start, found)
            yield row
            start = folded.find(b"\n", found) + 1 or len(folded)
            row += 1

    def _column(self, text: bytes) -> int:
        folded = self._fold(text)
        column = next(self._forwards.finditer(folded)).start()
        if len(folded) == len(text):
            return column
        # Folding changed the length, so find the prefix that folds to this one: by pieces, then within one.
        characters = decode(text)
        done = 0
        for start in range(0, len(characters), _FOLDED_AT_ONCE):
            piece = characters[start : start + _FOLDED_AT_ONCE].encode("utf-8", "surrogateescape")
            length = len(self._fold(piece))
            if column < length:
                return done + bisect_left(range(len(piece)), column, key=lambda n: len(self._fold(piece[:n])))
            column -= length
            done += len(piece)
        return done


def _pattern(term: bytes, word: bool) -> bytes:
    """Return a regular expression for the term.

    Only an end of the term that is part of a word needs a boundary. The term comes first, so it is found fast.
    """
    literal = re.escape(term)
    before = rb"(?<!\w%b)" % literal if word and re.match(rb"\w", term) else b""
    after = rb"(?!\w)" if word and re.match(rb"\w", term[-1:]) else b""
    return literal + before + after


def _fold_unicode(data: bytes) -> bytes:
    if data.isascii():
        return data.lower()
    return decode(data).casefold().encode("utf-8", "surrogateescape")
