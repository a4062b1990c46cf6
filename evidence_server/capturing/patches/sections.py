"""One file's part of a patch: git's form, or the plain unified form."""

import re

from evidence_server.capturing.diff import FileDiff
from evidence_server.capturing.patches.cursor import Cursor
from evidence_server.capturing.patches.names import NO_FILE, header_name, one_path, split_names
from evidence_server.capturing.quoting import binary_stub, unquote
from evidence_server.escapes import show_path
from evidence_server.globs import Exclusions
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Status

_FIELD = re.compile(
    rb"(old mode|new mode|new file mode|deleted file mode|(?:dis)?similarity index|index"
    rb"|(?:rename|copy) (?:from|to)) ([^\n]+?)\r?\n"
)
_INDEX = re.compile(rb"([0-9a-f]{4,64})\.\.([0-9a-f]{4,64})(?: ([0-7]{6}))?")
_MODE = re.compile(rb"[0-7]{6}")
_BINARY_DATA = re.compile(rb"GIT binary patch\n(?:(?:literal|delta) \d+\n(?:[A-Za-z][!-~]+\n)++(?:\n|\Z)){1,2}+")
# `diff -N` dates a missing file at the epoch, in local time.
_EPOCH = re.compile(rb"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00|\t\(nonexistent\)")
_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
_EMPTY_LINE = re.compile(rb"\n(?=\n)")
# Two names with every byte quoted.
_HEADER_BYTES = 8 * LIMITS.path_bytes + 100


def git_section(cursor: Cursor, exclude: Exclusions) -> FileDiff:
    """Read from a `diff --git` line."""
    start = cursor.at
    names = _header_line(cursor).removeprefix(b"diff --git ")
    fields: dict[bytes, bytes] = {}
    while field := _FIELD.match(cursor.data, cursor.at):
        fields[field[1]], cursor.at = field[2], field.end()
    body = cursor.at
    pair = (_header_line(cursor), _header_line(cursor)) if _sees_names(cursor) else None
    old = unquote(fields.get(b"rename from") or fields.get(b"copy from", b""))
    path = unquote(fields.get(b"rename to") or fields.get(b"copy to", b""))
    if bool(old) != bool(path):
        raise cursor.cut_short("a rename has only one of its names")
    if not path and (sides := split_names(names, b" ") or (pair and (header_name(pair[0]), header_name(pair[1])))):
        path = one_path(*sides)
    if not path:
        raise cursor.error("the file's name cannot be read from its header; make the patch again", start)
    file = FileDiff(_git_change(path, old, fields))
    if pair:
        if not fields:
            file.change.status = _plain_status(*pair, cursor)
        file.sections = [_with_hunks(cursor, start, file.change.path in exclude)]
    elif cursor.sees(b"GIT binary patch"):
        data = _BINARY_DATA.match(cursor.data, cursor.at)
        if not data:
            raise cursor.cut_short("the binary data is incomplete")
        cursor.at, status = data.end(), file.change.status
        stub = binary_stub(None if status == "added" else old or path, None if status == "deleted" else path)
        file.sections = [cursor.data[start:body] + stub]
    else:
        binary = cursor.sees(b"Binary files ")
        if binary:
            cursor.take()
        file.sections = [cursor.data[start : cursor.at]]
        if not binary:
            _check_textless(cursor, file, fields)
    return file


def plain_section(cursor: Cursor, exclude: Exclusions) -> FileDiff:
    """Read from a `---` line that a `+++` line follows."""
    start = cursor.at
    old, new = _header_line(cursor), _header_line(cursor)
    change = Change(_path(cursor, header_name(old), header_name(new)), _plain_status(old, new, cursor))
    return FileDiff(change, [_with_hunks(cursor, start, change.path in exclude)])


def binary_line(cursor: Cursor) -> FileDiff:
    """Read diff's `Binary files A and B differ`."""
    line = _header_line(cursor)
    sides = split_names(line.removeprefix(b"Binary files ").removesuffix(b" differ"), b" and ")
    if not sides:
        raise cursor.error("the binary file's name cannot be read; make the patch with git", cursor.at - 1)
    status: Status = "added" if sides[0] == NO_FILE else "deleted" if sides[1] == NO_FILE else "modified"
    return FileDiff(Change(_path(cursor, *sides), status), [line + b"\n"])


def _path(cursor: Cursor, old: bytes, new: bytes) -> str:
    if path := one_path(old, new):
        return show_path(path)
    raise cursor.error("the header names no file; make the patch again", cursor.at - 1)


def _sees_names(cursor: Cursor) -> bool:
    if not cursor.sees(b"--- "):
        return False
    if not cursor.data.startswith(b"+++ ", cursor.data.index(b"\n", cursor.at) + 1):
        raise cursor.cut_short("a `+++` line should follow this one")
    return True


def _header_line(cursor: Cursor) -> bytes:
    start, line = cursor.at, cursor.take()
    if len(line) > _HEADER_BYTES:
        raise cursor.error(f"a path is longer than {LIMITS.path_bytes} bytes", start)
    return line


def _with_hunks(cursor: Cursor, start: int, excluded: bool) -> bytes:
    enough = start + LIMITS.capture_bytes + 1  # to have the section refused
    cursor.skip_hunks(give_up=len(cursor.data) if excluded else enough)
    section = cursor.data[start : min(cursor.at, enough)]
    return _EMPTY_LINE.sub(b"\n ", section) if b"\n\n" in section else section


def _plain_status(old: bytes, new: bytes, cursor: Cursor) -> Status:
    hunk = cursor.data[cursor.at : cursor.at + 50].partition(b"\n")[0]
    if header_name(old) == NO_FILE or (_EPOCH.search(old) and hunk.startswith(b"@@ -0,0 ")):
        return "added"
    if header_name(new) == NO_FILE or (_EPOCH.search(new) and b" +0,0 @@" in hunk):
        return "deleted"
    return "modified"


def _git_change(path: bytes, old: bytes, fields: dict[bytes, bytes]) -> Change:
    change = Change(show_path(path), "modified", show_path(old) or None)
    if b"copy from" in fields:
        change.status, change.labels = "added", ["copied"]
    elif old:
        change.status = "renamed"
    elif b"new file mode" in fields:
        change.status = "added"
    elif b"deleted file mode" in fields:
        change.status = "deleted"
    same_mode = b""
    if index := _INDEX.fullmatch(fields.get(b"index", b"")):
        change.old_id, change.new_id = (i.decode() if i.strip(b"0") else None for i in index.groups()[:2])
        same_mode = index[3] or b""
    change.old_mode = _mode(fields.get(b"old mode") or fields.get(b"deleted file mode") or same_mode)
    change.new_mode = _mode(fields.get(b"new mode") or fields.get(b"new file mode") or same_mode)
    return change


def _mode(text: bytes) -> str | None:
    return text.decode() if _MODE.fullmatch(text) else None


def _check_textless(cursor: Cursor, file: FileDiff, fields: dict[bytes, bytes]) -> None:
    """A header with no hunks is whole only if it says that no text changed."""
    change = file.change
    blob, more = change.new_id or change.old_id, cursor.sees(b"diff --git ")
    if change.status in ("added", "deleted") and not change.old_path:
        whole = any(empty.startswith(blob) for empty in _EMPTY_BLOBS) if blob else cursor.at < len(cursor.data)
    elif change.old_path:
        whole = not blob and fields.get(b"similarity index", b"100%") == b"100%"
    else:
        whole = not blob and bool(change.new_mode)
    if not whole and more and blob:
        file.leave_out("withheld", "the patch omits its text")
    elif not whole:
        raise cursor.cut_short(f"the header of {change.path} has no hunk after it (git's -w and -D also do that)")
