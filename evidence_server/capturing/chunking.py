"""Cutting one file's hunks into chunks, sized by what they take in a reply.

A chunk ends at a line's end. Only a line that cannot fit a chunk by itself is split, between
characters. Lines are counted in bulk and never visited one by one.
"""

import re
from collections.abc import Iterator
from typing import Literal

from blake3 import blake3

from evidence_server.escapes import decode, show_text, size
from evidence_server.hunks import HUNK_HEADER
from evidence_server.limits import LIMITS
from evidence_server.manifest import Chunk

_HEADER = re.compile(b"\n" + HUNK_HEADER.pattern)
_PLAIN = bytes([9, 10, *range(32, 127)])
_MARKERS: dict[bytes, Literal[" ", "+", "-"]] = {b" ": " ", b"+": "+", b"-": "-"}


def cut(section: bytes) -> Iterator[Chunk]:
    """The chunks of a section's hunks, with offsets from the section's start."""
    start = section.find(b"\n@@ ") + 1 or len(section)
    old = new = 0
    continues: Literal["", " ", "+", "-"] = ""
    while start < len(section):
        piece, shown = _largest_piece(section, start, max(old, new))
        yield Chunk(start, len(piece), old, new, continues, shown, blake3(piece).hexdigest())
        start += len(piece)
        if not piece.endswith(b"\n"):
            continues = continues or _MARKERS[piece[:1]]
            continue
        lines = b"\n" + continues.encode() + piece
        continues = ""
        if header := _HEADER.match(lines, max(lines.rfind(b"\n@@ "), 0)):
            old, new, lines = int(header[1]), int(header[3]), lines[header.end() :]
        unchanged = lines.count(b"\n ")
        old += unchanged + lines.count(b"\n-")
        new += unchanged + lines.count(b"\n+")


def _largest_piece(section: bytes, start: int, line: int) -> tuple[bytes, int]:
    room = LIMITS.chunk_shown_bytes
    while True:
        piece = section[start : _boundary(section, start, start + room)]
        shown = _shown(piece, line)
        if shown <= LIMITS.chunk_shown_bytes:
            return piece, shown
        room = len(piece) * LIMITS.chunk_shown_bytes // shown


def _boundary(section: bytes, start: int, limit: int) -> int:
    if end := section.rfind(b"\n", start, limit) + 1:
        last = section.rfind(b"\n", start, end - 1) + 1
        # A hunk's header goes with its lines.
        return last if last and section.startswith(b"@@ ", last) else end
    return next((end for end in range(limit, limit - 4, -1) if section[end] & 0xC0 != 0x80), limit)


def _shown(piece: bytes, line: int) -> int:
    """An upper bound: every line is charged for the widest number that the piece can reach."""
    text = size(show_text(decode(piece))) if piece.translate(None, _PLAIN) else len(piece)
    lines = piece.count(b"\n") + (not piece.endswith(b"\n"))
    for header in _HEADER.finditer(b"\n" + piece):
        line = max(line, int(header[1]), int(header[3]))
    return text + lines * len(str(line + lines)) + len(">\n")
