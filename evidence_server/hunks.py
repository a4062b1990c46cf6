"""Numbering the lines of a patch's hunks, and applying hunks to a file.

A removed line has its old number, and any other its new one. Lines end at a line feed only.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from evidence_server.escapes import decode, show_text
from evidence_server.manifest import Chunk, Marker

HUNK_HEADER = re.compile(rb"@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@")
FILE_LINES = (b" ", b"+", b"-")


class Position(NamedTuple):
    """A place in a file's hunks, with the fields that say where a `Chunk` starts."""

    old_line: int
    new_line: int
    continues: Marker


class Line(NamedTuple):
    """One line of a hunk, or the part of it that lies in one chunk."""

    marker: bytes  # one of FILE_LINES, or the first byte of a hunk header or a no-newline note
    text: bytes
    old: int
    new: int
    continued: bool  # whether it started in an earlier chunk

    @property
    def number(self) -> int:
        """Return the line number that replies show: the old one for a removed line, else the new one."""
        return self.old if self.marker == b"-" else self.new

    @property
    def shown(self) -> str:
        """The text as replies show it, with its escapes."""
        return show_text(decode(self.text))

    def numbered(self) -> bytes:
        """The line as a read gives it, before escaping."""
        marker, text, old, new, continued = self  # faster than attributes, and a read does this for every line
        if marker not in FILE_LINES:
            return marker + text
        number = old if marker == b"-" else new
        return b"%d%b%b" % (number, b">" if continued else marker, text)


def walk(chunk: Chunk | Position, data: bytes) -> Iterator[Line]:
    """The lines of `data`, which starts where `chunk` does and may run on into later chunks."""
    old, new, continued = chunk.old_line, chunk.new_line, bool(chunk.continues)
    for raw in (chunk.continues.encode() + data).removesuffix(b"\n").split(b"\n"):
        marker = raw[:1]
        yield Line(marker, raw[1:], old, new, continued)
        continued = False
        if marker in FILE_LINES:
            old += marker != b"+"
            new += marker != b"-"
        elif header := HUNK_HEADER.match(raw):
            old, new = int(header[1]), int(header[3])


def file_lines(chunk: Chunk, data: bytes) -> list[Line]:
    """The added, removed and unchanged lines among those that `walk` gives."""
    return [line for line in walk(chunk, data) if line.marker in FILE_LINES]


def advance(chunk: Chunk | Position, data: bytes) -> Position:
    """The position after `data`, which starts where `chunk` does and is empty or ends a line. It counts in bulk."""
    if not data:
        return Position(chunk.old_line, chunk.new_line, chunk.continues)
    old, new = chunk.old_line, chunk.new_line
    lines = b"\n" + chunk.continues.encode() + data
    if header := HUNK_HEADER.match(lines, lines.rfind(b"\n@@ ") + 1):
        old, new, lines = int(header[1]), int(header[3]), lines[header.end() :]
    unchanged = lines.count(b"\n ")
    return Position(old + unchanged + lines.count(b"\n-"), new + unchanged + lines.count(b"\n+"), "")


def apply_hunks(old: bytes, hunks: bytes) -> bytes:
    """Return the file `old` as changed by `hunks`, which are one file's chunks joined. They need no context."""
    old_lines = io.BytesIO(old)
    new = io.BytesIO()
    passed = 0  # how many old lines have been copied or dropped
    marker = b""
    for line in io.BytesIO(hunks):
        previous, marker = marker, line[:1]
        if header := HUNK_HEADER.match(line):
            # A hunk with no old lines names the line before it, and any other its own first line.
            before = int(header[1]) if header[2] == b"0" else int(header[1]) - 1
            new.writelines(islice(old_lines, max(before - passed, 0)))
            passed = before
        elif marker in FILE_LINES:
            if marker != b"-":
                new.write(line[1:])
            if marker != b"+":
                old_lines.readline()
                passed += 1
        elif marker == b"\\" and previous != b"-":  # "No newline at end of file"
            new.truncate(new.tell() - 1)
    return new.getvalue() + old_lines.read()
