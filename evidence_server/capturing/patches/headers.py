"""Reading the `---` and `+++` lines that head one file's part of a patch."""

import re
from dataclasses import dataclass

from evidence_server.capturing.patches.cursor import Cursor
from evidence_server.capturing.patches.names import NO_FILE, Names, header_name
from evidence_server.escapes import show_path
from evidence_server.limits import LIMITS
from evidence_server.manifest import Status

# `diff -N` dates a missing file at the epoch, in local time. Subversion says so in a word.
_MISSING = re.compile(rb"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00|\t\(nonexistent\)")
# Two names with every byte quoted.
_HEADER_BYTES = 8 * LIMITS.path_bytes + 100


@dataclass(frozen=True)
class NameLines:
    """A `---` line and the `+++` line after it."""

    old: bytes
    new: bytes

    @property
    def names(self) -> Names:
        return Names(header_name(self.old), header_name(self.new))

    @property
    def compared_with(self) -> str | None:
        """The old side's path, if the two lines name two files."""
        other = self.names.other_file()
        return show_path(other) if other else None

    def status(self, cursor: Cursor) -> Status:
        """What the two lines say happened to the file. The cursor stands at its first hunk."""
        names = self.names
        if names.old == NO_FILE or (_MISSING.search(self.old) and cursor.sees(b"@@ -0,0 ")):
            return "added"
        if names.new == NO_FILE or (_MISSING.search(self.new) and sees_empty_new_side(cursor)):
            return "deleted"
        return "modified"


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
    return NameLines(old, new)
