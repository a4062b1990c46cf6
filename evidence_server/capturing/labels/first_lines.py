"""Whether a change keeps a file's generator mark, judged by its first lines on either side.

A list of lines here always starts at line 1 and has no gap: it ends where our knowledge does.
"""

from itertools import islice, takewhile

from evidence_server.capturing.chunks import hunk_lines
from evidence_server.capturing.labels.generator_marks import FIRST_BYTES, FIRST_LINES, mark_end
from evidence_server.hunks import apply_hunks
from evidence_server.manifest import Change

# So many lines of hunks, with their headers, are sure to pass the first lines of one side.
_PATCH_LINES = 5 * FIRST_LINES
_UNKNOWN_LINE = b"\0"


def keeps_mark(change: Change, section: bytes, start: bytes) -> bool:
    """Whether a file has a mark that the change keeps, or deletes with it. `start` is the old side's first bytes.

    The mark's words may differ: a new run often writes a new version or hash.
    """
    if b"generated" not in start.lower():  # this spares most files the search
        return False
    old_lines = _split_start(start)
    end = mark_end(change.path, old_lines)
    if end is None:
        return False
    if change.status == "deleted":
        return True
    new_lines = new_first_lines(old_lines[:end], section)
    return new_lines[:end] == old_lines[:end] or mark_end(change.path, new_lines) is not None


def _split_start(start: bytes) -> list[bytes]:
    """The first lines in a file's first bytes."""
    lines = start[:FIRST_BYTES].split(b"\n")
    if len(start) >= FIRST_BYTES or not lines[-1]:
        lines.pop()  # cut short, or the nothing after the last line feed
    return lines[:FIRST_LINES]


def old_start(section: bytes) -> bytes:
    """The old side's first bytes, if the section's first hunk starts at line 1."""
    patch = hunk_lines(section)
    if not patch.readline().startswith((b"@@ -1,", b"@@ -1 ")):
        return b""
    lines = []
    for line in islice(patch, 2 * FIRST_LINES):
        if line.startswith(b"@@ "):
            break
        if line.startswith((b" ", b"-")):
            lines.append(line[1 : FIRST_BYTES + 1])
    return b"".join(lines)[:FIRST_BYTES]


def new_first_lines(old_lines: list[bytes], section: bytes) -> list[bytes]:
    """The new side's first lines: the section applied to the old side's."""
    old = b"\n".join([*old_lines, *[_UNKNOWN_LINE] * _PATCH_LINES, b""])
    lines = _split_start(apply_hunks(old, b"".join(islice(hunk_lines(section), _PATCH_LINES))))
    return list(takewhile(lambda line: line != _UNKNOWN_LINE, lines))
