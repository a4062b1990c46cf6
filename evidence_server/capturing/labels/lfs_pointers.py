"""Telling a Git LFS pointer, which stands for content that no capture holds, from text that only resembles one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evidence_server.capturing.chunks import hunk_lines
from evidence_server.hunks import HUNK_HEADER

# From less than the shortest pointer to the most that Git LFS reads as one.
POINTER_SIZES = range(100, 1025)
_VERSION = re.compile(rb"version (?:https://(?:git-lfs|hawser)\.github\.com/spec/v1|http://git-media\.io/v/2)")
_FIELD = re.compile(rb"(?:oid|ext-\d-\S+) sha256:[0-9a-f]{64}|size \d+")
_ID = b"oid sha256:"
# The version, ten extensions, the id and the size.
_MOST_LINES = 13
_TARGET = re.compile(rb"^oid sha256:([0-9a-f]{64})\s+size (\d+)", re.M)


class Target(NamedTuple):
    """The content that a pointer stands for."""

    sha256: str
    size: int


def pointer_target(content: bytes) -> Target | None:
    """What a blob points to, if it is a pointer."""
    found = _TARGET.search(content)
    if not found or not is_pointer(content):
        return None
    return Target(found[1].decode(), int(found[2]))


def is_pointer(content: bytes) -> bool:
    """Whether a file's whole content is a pointer. Like Git LFS, it passes over blank lines and CRLF."""
    lines = [line.strip() for line in content.split(b"\n") if line.strip()]
    return _ID in content and all(_fits(number, line) for number, line in enumerate(lines, 1))


def may_be_pointer(section: bytes) -> bool:
    """Whether no line that a section shows of the new side is foreign to a pointer."""
    return all(_VERSION.fullmatch(line) or _FIELD.fullmatch(line) for _, line in _shown_lines(section, b"+"))


def shows_pointer(section: bytes, marker: bytes) -> bool:
    """Whether a section shows a pointer's id on the side with this marker, and nothing out of place in a pointer."""
    if _ID not in section:
        return False
    has_id = False
    for number, line in _shown_lines(section, marker):
        if not _fits(number, line):
            return False
        has_id = has_id or line.startswith(_ID)
    return has_id


def _fits(number: int, line: bytes) -> bool:
    return number <= _MOST_LINES and bool((_VERSION if number == 1 else _FIELD).fullmatch(line))


def _shown_lines(section: bytes, marker: bytes) -> Iterator[tuple[int, bytes]]:
    """One side's lines, stripped and numbered. Blank ones are neither given nor counted."""
    number = 0
    for line in hunk_lines(section):
        if header := HUNK_HEADER.match(line):
            number = int(header[3 if marker == b"+" else 1])
        elif line.startswith((b" ", marker)) and (text := line[1:].strip()):
            yield number, text
            number += 1
