"""The lines of a chunk, each with the number it has in its file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evidence_server.escapes import decode, show_text
from evidence_server.manifest import Chunk

HUNK_HEADER = re.compile(rb"@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@")
FILE_LINES = (b" ", b"+", b"-")


class Line(NamedTuple):
    marker: bytes  # one of FILE_LINES, or the first byte of a hunk header or a no-newline note
    text: bytes
    old: int
    new: int
    continued: bool

    @property
    def number(self) -> int:
        return self.old if self.marker == b"-" else self.new

    @property
    def shown(self) -> str:
        """The text as replies show it, with its escapes."""
        return show_text(decode(self.text))

    def numbered(self) -> bytes:
        if self.marker not in FILE_LINES:
            return self.marker + self.text
        return b"%d%b%b" % (self.number, b">" if self.continued else self.marker, self.text)


def walk(chunk: Chunk, data: bytes) -> Iterator[Line]:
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
