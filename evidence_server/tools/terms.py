"""Finding a literal term in lines, in time linear in the text.

Lines end at a line feed only. They are counted in bulk, a block at a time, and only the blocks whose hits are shown
are split. So a file of millions of lines never becomes millions of objects.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from evidence_server.errors import EvidenceError
from evidence_server.escapes import decode
from evidence_server.limits import KIB

BLOCK_BYTES = 256 * KIB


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

    Or, with `markers`, each line starts with a marker, which is no part of a match, and only lines with one of
    these count. Raises `invalid_arguments` for a term that no line can hold.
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
        # Each takes the rest of its line, so it finds a line once, with no Python code run for a line.
        self._forwards = re.compile(_pattern(self._term, word, after_marker=bool(markers)) + rb".*()")
        # On reversed text the rest of a line ends in its marker.
        self._backwards = re.compile(re.escape(self._term[::-1]) + rb".*(.)")
        self._other_bytes = b""  # for a term of one byte, those that neither match it nor end a line
        if len(text.encode()) == 1 and not word and not markers:
            kept = (self._term, b"\n")
            self._other_bytes = bytes(byte for byte in range(256) if self._fold(bytes([byte])) not in kept)

    def may_be_in(self, text: bytearray, start: int, stop: int) -> bool:
        """Whether that part of the text may hold the term. It copies nothing, so most files are ruled out quickly."""
        return self._fold is not bytes or text.find(self._term, start, stop) >= 0

    def is_in(self, text: bytes) -> bool:
        """Whether the text holds the term anywhere, as a whole word or not."""
        if self._fold is bytes:
            return self._term in text
        return any(self._term in self._fold(block) for block in in_blocks(text))

    def count(self, text: bytes) -> int:
        """How many of these lines hold the term."""
        if self._other_bytes:
            # One letter may be on every line. With all else deleted, it stands last on each of those.
            return self._fold(text.translate(None, self._other_bytes) + b"\n").count(self._term + b"\n")
        folded = self._fold(text)
        if folded.find(self._term) < 0:
            return 0
        if not self._markers:
            return len(self._forwards.findall(folded))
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
                yield block, list(islice(self._hits_in(block), max(wanted.start - passed, 0), wanted.stop - passed))
            passed += count
            if passed >= wanted.stop:
                return

    def hits_in_file(self, data: bytes, wanted: range) -> Iterator[tuple[int, Hit]]:
        """Yield a file's matching lines whose indices are in `wanted`, each with its number."""
        firsts = accumulate((text.count(b"\n") for text in in_blocks(data)), initial=1)
        for block, hits in self.hits(map(Block, firsts, in_blocks(data)), wanted):
            yield from ((block.first + hit.row, hit) for hit in hits)

    def _hits_in(self, block: Block) -> Iterator[Hit]:
        width = 1 if self._markers else 0
        lines = block.text.split(b"\n")
        folded = self._fold(block.text)
        row = done = 0
        for found in self._forwards.finditer(folded):
            start = folded.rfind(b"\n", 0, found.start()) + 1
            row += folded.count(b"\n", done, start)
            done = start
            line, column = lines[row], found.start() - start
            if found.end() - start != len(line):
                column = _unfolded(line, column)
            if line[:width] in self._markers:
                yield Hit(row, line[width:], column - width)


def in_blocks(data: bytes) -> Iterator[bytes]:
    """Yield a file in large blocks of whole lines."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        yield data[start:stop]
        start = stop


def _pattern(term: bytes, word: bool, *, after_marker: bool) -> bytes:
    """Return a regular expression for the term.

    Only an end of the term that is part of a word needs a boundary. The term comes first, so it is found fast.
    """
    pattern = literal = re.escape(term)
    if after_marker:
        pattern += rb"(?<=.%b)" % literal
    if word and re.match(rb"\w", term):
        pattern += rb"(?<!\w%b)" % literal
    if word and re.match(rb"\w", term[-1:]):
        pattern += rb"(?!\w)"
    return pattern


def _unfolded(line: bytes, column: int) -> int:
    """Return where a byte of the folded line lies in the line itself, by halving it down to one character."""
    characters = decode(line)
    passed = 0
    while half := len(characters) // 2:
        first_half = characters[:half].encode("utf-8", "surrogateescape")
        length = len(_fold_unicode(first_half))
        if column < length:
            characters = characters[:half]
        else:
            characters = characters[half:]
            column -= length
            passed += len(first_half)
    return passed


def _fold_unicode(data: bytes) -> bytes:
    if data.isascii():
        return data.lower()
    return decode(data).casefold().encode("utf-8", "surrogateescape")
