"""Reading one file's part of a patch with no `diff --git` line, as from `diff -u`, Subversion or `glab mr diff`.

Two different names can mean two things. diff compares two copies of one file, and shows that by dates,
by a `diff` or `Index:` line, or by usual names such as `a/x` and `b/x`. glab prints the bare paths
of a rename. It also heads an added or deleted file like an edited one, and prints no hunk where
GitLab has no text.
"""

import re

from evidence_server.capturing.diff import FileDiff
from evidence_server.capturing.patches.cursor import Cursor
from evidence_server.capturing.patches.headers import sees_empty_new_side, take_header_line, take_name_lines
from evidence_server.capturing.patches.names import NO_FILE, Names, split_names
from evidence_server.escapes import show_path
from evidence_server.manifest import Change

_END = re.compile(rb"\s*+(?:```\s*+)?\Z")
_BACKUP_ENDINGS = (b".orig", b".old", b".bak", b"~")
# The folders in which people and formatters keep the earlier copy.
_EARLIER_FOLDERS = {b"before", b"left", b"old", b"orig", b"original"}


def plain_section(cursor: Cursor) -> FileDiff:
    """Read one file's part of the patch, from its `---` line."""
    start = cursor.at
    names, status, has_dates = take_name_lines(cursor)
    if not has_dates and _are_bare_paths(cursor, names, start):
        return _bare_section(cursor, names, start)
    change = Change(_path(cursor, names), status)
    return FileDiff(change, [cursor.take_section(start, change.path)], compared_with=names.other_file())


def _are_bare_paths(cursor: Cursor, names: Names, start: int) -> bool:
    old, new = names
    if not old or not new or NO_FILE in names:
        return False
    line_before = cursor.data.rfind(b"\n", 0, max(start - 1, 0)) + 1
    if cursor.data.startswith((b"diff ", b"====="), line_before):
        return False
    if old.startswith(b"a/") and new.startswith(b"b/"):
        return False
    return old == new or cursor.has_no_prefixes or not _is_earlier_copy(names)


def _bare_section(cursor: Cursor, names: Names, start: int) -> FileDiff:
    change = Change(show_path(names.new), "modified")
    if names.old != names.new:
        change.status = "renamed"
        change.old_path = show_path(names.old)
        if names.shared_path() and not cursor.has_no_prefixes:
            cursor.add_gap("these are read as moved files, but their first folder may be a prefix", change.path)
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
    if cursor.sees(b"--- ") or (at_end and (change.old_path or cursor.has_no_prefixes)):
        if not change.old_path:
            # An empty file, a change of mode and a diff too large for GitLab all look like this.
            return FileDiff(change).leave_out("withheld", "the patch omits its text")
        if at_end:
            cursor.add_gap("the patch ends with a rename that has no text, so it may be cut short", change.path)
        else:
            cursor.add_gap("these renames have no text, and GitLab may have left out their edits", change.path)
        return FileDiff(change, [cursor.data[start : cursor.at]])
    return FileDiff(change, [cursor.take_section(start, change.path)])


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
    return FileDiff(Change(_path(cursor, names), names.status()), [line + b"\n"])


def _path(cursor: Cursor, names: Names) -> str:
    if path := names.path():
        return show_path(path)
    raise cursor.error("the header names no file; make the patch again", cursor.at - 1)
