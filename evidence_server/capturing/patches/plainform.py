"""One file's part of a patch that has no `diff --git` line, as from `diff -u` or Subversion."""

from evidence_server.capturing.diff import FileDiff
from evidence_server.capturing.patches.cursor import Cursor
from evidence_server.capturing.patches.headers import take_header_line, take_name_lines
from evidence_server.capturing.patches.names import NO_FILE, Names, split_names
from evidence_server.escapes import show_path
from evidence_server.globs import Exclusions
from evidence_server.manifest import Change, Status


def plain_section(cursor: Cursor, exclude: Exclusions) -> FileDiff:
    """Read from a `---` line that a `+++` line follows."""
    start = cursor.at
    lines = take_name_lines(cursor)
    change = Change(_path(cursor, lines.names), lines.status(cursor))
    return FileDiff(change, [cursor.take_section(start, excluded=change.path in exclude)])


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
