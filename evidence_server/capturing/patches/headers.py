"""Reading the `---` and `+++` lines that head one file's part of a patch."""

import re
from typing import NamedTuple

from evidence_server.capturing.patches.cursor import Cursor
from evidence_server.capturing.patches.names import Names, header_name
from evidence_server.limits import LIMITS
from evidence_server.manifest import Status

# `diff -N` dates a missing file at the epoch, in local time. Subversion says so in a word.
_MISSING = re.compile(rb"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00|\t\(nonexistent\)")
# Two names with every byte quoted.
_HEADER_BYTES = 8 * LIMITS.path_bytes + 100


class NameLines(NamedTuple):
    """What a `---` line and the `+++` line after it say. `has_dates` is whether a tab follows either name."""

    names: Names
    status: Status
    has_dates: bool


def sees_empty_new_side(cursor: Cursor) -> bool:
    """Whether the next line heads a hunk that leaves nothing before or in it."""
    hunk_header = cursor.data[cursor.at : cursor.at + 50].partition(b"\n")[0]
    return b" +0,0 @@" in hunk_header


def take_header_line(cursor: Cursor) -> bytes:
    """The next line, which must be no longer than two paths can make it."""
    start = cursor.at
    line = cursor.take()
    if len(line) > _HEADER_BYTES:
        raise cursor.error(f"a path is longer than {LIMITS.path_bytes} bytes", start)
    return line


def take_name_lines(cursor: Cursor) -> NameLines:
    """Read a `---` line and the `+++` line after it."""
    next_line = cursor.data.index(b"\n", cursor.at) + 1
    if not cursor.data.startswith(b"+++ ", next_line):
        raise cursor.cut_short("a `+++` line should follow this one")
    old = take_header_line(cursor)
    new = take_header_line(cursor)
    names = Names(header_name(old), header_name(new))
    status = names.status()
    if _MISSING.search(old) and cursor.sees(b"@@ -0,0 "):
        status = "added"
    elif status == "modified" and _MISSING.search(new) and sees_empty_new_side(cursor):
        status = "deleted"
    return NameLines(names, status, has_dates=b"\t" in old + new)
