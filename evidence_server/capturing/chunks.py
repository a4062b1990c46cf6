"""Cutting one file's hunks into chunks, sized by what they take in a reply.

A chunk ends at a line's end. Only a line that cannot fit a chunk by itself is split, between
characters. Lines are counted in bulk and never visited one by one.
"""

import io
import re
from collections.abc import Iterator

from blake3 import blake3

from evidence_server.escapes import decode, is_utf8, show_text, size
from evidence_server.hunks import HUNK_HEADER, Position, advance
from evidence_server.limits import LIMITS
from evidence_server.manifest import Chunk, Marker

_HEADER = re.compile(b"\n" + HUNK_HEADER.pattern)
# The bytes that a reply shows as they are.
_PLAIN = bytes([9, 10, *range(32, 127)])
_MARKERS: dict[bytes, Marker] = {b" ": " ", b"+": "+", b"-": "-"}


def first_hunk(section: bytes) -> int:
    """The offset of a section's first hunk, or of its end if it has none."""
    found = section.find(b"\n@@ ")
    return found + 1 if found >= 0 else len(section)


def hunk_lines(section: bytes) -> io.BytesIO:
    """Return a reader of the section's lines from its first hunk on. They are not copied."""
    lines = io.BytesIO(section)
    lines.seek(first_hunk(section))
    return lines


def cut(section: bytes) -> Iterator[Chunk]:
    """The chunks of a section's hunks, with offsets from the section's start."""
    start = first_hunk(section)
    at = Position(old_line=0, new_line=0, continues="")
    while start < len(section):
        piece, shown = _largest_piece(section, start, max(at.old_line, at.new_line))
        yield Chunk(start, len(piece), at.old_line, at.new_line, at.continues, shown, blake3(piece).hexdigest())
        start += len(piece)
        if piece.endswith(b"\n"):
            at = advance(at, piece)
        elif not at.continues:
            at = at._replace(continues=_MARKERS[piece[:1]])


def _largest_piece(section: bytes, start: int, line: int) -> tuple[bytes, int]:
    """The most text from `start` that fits a chunk, and its size as shown."""
    room = LIMITS.chunk_shown_bytes
    while True:
        piece = section[start : _boundary(section, start, start + room)]
        shown = _shown(piece, line)
        if shown <= LIMITS.chunk_shown_bytes:
            return piece, shown
        room = len(piece) * LIMITS.chunk_shown_bytes // shown


def _boundary(section: bytes, start: int, limit: int) -> int:
    """Where to end a piece: after the last whole line before `limit`, or else between two characters."""
    end = section.rfind(b"\n", start, limit) + 1
    if end:
        last_line = section.rfind(b"\n", start, end - 1) + 1
        # A hunk's header goes with its lines.
        if last_line and section.startswith(b"@@ ", last_line):
            return last_line
        return end
    for end in range(limit, limit - 4, -1):
        is_inside_character = section[end] & 0xC0 == 0x80
        if not is_inside_character:
            return end
    return limit


def _shown(piece: bytes, line: int) -> int:
    """Return at least the bytes that a piece takes in a reply, charging each line the widest number it can reach."""
    text = len(piece)
    if _may_be_escaped(piece):
        text = size(show_text(decode(piece)))
    lines = piece.count(b"\n")
    if not piece.endswith(b"\n"):
        lines += 1
    for header in _HEADER.finditer(b"\n" + piece):
        line = max(line, int(header[1]), int(header[3]))
    number_width = len(str(line + lines))
    return text + lines * number_width + len(">\n")


def _may_be_escaped(piece: bytes) -> bool:
    """Whether a reply may escape some of the piece.

    It looks only at what is not plain ASCII, which is much quicker than escaping a translated text.
    """
    others = piece.translate(None, delete=_PLAIN)
    if not others:
        return False
    return not is_utf8(piece) or not others.decode().isprintable()
