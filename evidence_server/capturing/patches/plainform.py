"""Reading one file's part of a patch with no `diff --git` line, as from `diff -u`, Subversion or `glab mr diff`.

Two different names can mean two things. diff compares two copies of one file, and shows that by dates,
by a `diff` or `Index:` line, or by usual names such as `a/x` and `b/x`. glab prints the bare paths
of a rename. It also heads an added or deleted file like an edited one, and prints no hunk where
GitLab has no text.
"""

import re
from collections.abc import Callable
from functools import cached_property

from evidence_server.capturing.diff import FileDiff
from evidence_server.capturing.patches.cursor import Cursor
from evidence_server.capturing.patches.headers import NameLines, sees_empty_new_side, take_header_line, take_name_lines
from evidence_server.capturing.patches.names import NO_FILE, Names, split_names
from evidence_server.escapes import show_path
from evidence_server.manifest import Change, Status
from evidence_server.patterns.exclusions import Exclusions

_SAME_NAME_TWICE = re.compile(rb"^--- ([^\t\n]++)\n\+\+\+ \1\n@@ ", re.M)
_END = re.compile(rb"\s*+(?:```\s*+)?\Z")
_BACKUP_ENDINGS = (b".orig", b".old", b".bak", b"~")
# The folders in which people and formatters keep the earlier copy.
_EARLIER_FOLDERS = {b"before", b"left", b"old", b"orig", b"original"}


class PlainReader:
    """Reads the plain sections of one patch. `add_notice` takes a notice's text and the path that it names."""

    def __init__(self, cursor: Cursor, exclude: Exclusions, add_notice: Callable[[str, str], None]) -> None:
        self._cursor = cursor
        self._exclude = exclude
        self._add_notice = add_notice

    def section(self) -> FileDiff:
        """Read one file's part of the patch, from its `---` line."""
        cursor = self._cursor
        start = cursor.at
        lines = take_name_lines(cursor)
        if self._has_bare_paths(lines, start):
            return self._bare_section(lines.names, start)
        change = Change(_path(cursor, lines.names), lines.status(cursor))
        section = cursor.take_section(start, excluded=change.path in self._exclude)
        return FileDiff(change, [section], compared_with=lines.compared_with)

    @cached_property
    def _has_no_prefixes(self) -> bool:
        return _SAME_NAME_TWICE.search(self._cursor.data) is not None

    def _has_bare_paths(self, lines: NameLines, start: int) -> bool:
        data = self._cursor.data
        old, new = lines.names
        if b"\t" in lines.old + lines.new or not old or not new or NO_FILE in (old, new):
            return False
        line_before = data.rfind(b"\n", 0, max(start - 1, 0)) + 1
        if data.startswith((b"diff ", b"====="), line_before):
            return False
        if old.startswith(b"a/") and new.startswith(b"b/"):
            return False
        return old == new or self._has_no_prefixes or not _is_earlier_copy(lines.names)

    def _bare_section(self, names: Names, start: int) -> FileDiff:
        cursor = self._cursor
        change = Change(show_path(names.new), "modified")
        if names.old != names.new:
            change.status = "renamed"
            change.old_path = show_path(names.old)
            if names.shared_path() and not self._has_no_prefixes:
                self._add_notice("these are read as moved files, but their first folder may be a prefix", change.path)
        elif cursor.sees(b"@@ -0,0 "):
            change.status = "added"
        elif sees_empty_new_side(cursor):
            change.status = "deleted"

        if cursor.sees(b"Binary files "):
            binary = binary_line(cursor).change
            if not change.old_path:
                change.status = binary.status
            return FileDiff(change, [cursor.data[start : cursor.at]])
        at_end = _END.match(cursor.data, cursor.at)
        if cursor.sees(b"--- ") or (at_end and (change.old_path or self._has_no_prefixes)):
            file = FileDiff(change, [cursor.data[start : cursor.at]])
            if not change.old_path:
                # An empty file, a change of mode and a diff too large for GitLab all look like this.
                return file.leave_out("withheld", "the patch omits its text")
            if at_end:
                self._add_notice("the patch ends with a rename that has no text, so it may be cut short", change.path)
            else:
                self._add_notice("these renames have no text, and GitLab may have left out their edits", change.path)
            return file
        return FileDiff(change, [cursor.take_section(start, excluded=change.path in self._exclude)])


def _is_earlier_copy(names: Names) -> bool:
    """Whether the old name is a usual one for a copy of the new, as in `x.orig` or `old/x`."""
    if any(names.old == names.new + ending for ending in _BACKUP_ENDINGS):
        return True
    folder = names.old.partition(b"/")[0]
    return names.shared_path() is not None and (folder in _EARLIER_FOLDERS or folder.endswith(_BACKUP_ENDINGS))


def binary_line(cursor: Cursor) -> FileDiff:
    """Read diff's `Binary files A and B differ`."""
    line = take_header_line(cursor)
    names = split_names(line.removeprefix(b"Binary files ").removesuffix(b" differ"), b" and ")
    if not names:
        raise cursor.error("the binary file's name cannot be read; make the patch with git", cursor.at - 1)
    status: Status = "modified"
    if names.old == NO_FILE:
        status = "added"
    elif names.new == NO_FILE:
        status = "deleted"
    return FileDiff(Change(_path(cursor, names), status), [line + b"\n"])


def _path(cursor: Cursor, names: Names) -> str:
    if path := names.path():
        return show_path(path)
    raise cursor.error("the header names no file; make the patch again", cursor.at - 1)
