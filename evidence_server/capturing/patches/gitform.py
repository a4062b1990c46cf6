"""Reading one file's part of a patch in git's form, which starts with `diff --git`.

A header that promises text must be followed by it. Otherwise a cut patch would read as a smaller change.
"""

import re

from evidence_server.capturing.diff import FileDiff
from evidence_server.capturing.patches.cursor import Cursor
from evidence_server.capturing.patches.headers import take_header_line, take_name_lines
from evidence_server.capturing.patches.names import NO_FILE, Names, split_names, without_first_folder
from evidence_server.escapes import show_path
from evidence_server.git.quoted_paths import binary_stub, unquote
from evidence_server.git.rows import unless_zero
from evidence_server.manifest import EMPTY_BLOBS, Change

_FIELD = re.compile(
    rb"(old mode|new mode|new file mode|deleted file mode|(?:dis)?similarity index|index"
    rb"|(?:rename|copy) (?:from|to)) ([^\n]+?)\r?\n"
)
_INDEX = re.compile(rb"([0-9a-f]{4,64})\.\.([0-9a-f]{4,64})(?: ([0-7]{6}))?")
_MODE = re.compile(rb"[0-7]{6}")
_BINARY_DATA = re.compile(rb"GIT binary patch\n(?:(?:literal|delta) \d+\n(?:[A-Za-z][!-~]+\n)++(?:\n|\Z)){1,2}+")


def git_section(cursor: Cursor) -> FileDiff:
    """Read one file's part of the patch, from its `diff --git` line."""
    start = cursor.at
    first_line = split_names(take_header_line(cursor).removeprefix(b"diff --git "), b" ")
    fields = {}
    while field := cursor.take_match(_FIELD):
        fields[field[1]] = field[2]
    header_end = cursor.at
    name_lines = take_name_lines(cursor) if cursor.sees(b"--- ") else None
    names = name_lines.names if name_lines else None

    old_path = unquote(fields.get(b"rename from") or fields.get(b"copy from", b""))
    path = unquote(fields.get(b"rename to") or fields.get(b"copy to", b""))
    if bool(old_path) != bool(path):
        raise cursor.cut_short("a rename has only one of its names")
    if not path and (headed := first_line or names):
        path = headed.path()
    if not path:
        raise cursor.error("the file's name cannot be read from its header; make the patch again", start)

    change = _git_change(path, old_path, fields)
    if not _names_agree(change, Names(old_path, path), first_line, names):
        raise cursor.error("this file's headers name two different files; make the patch again", start)
    if name_lines:
        if not fields:
            change.status = name_lines.status
        return FileDiff(change, [cursor.take_section(start, change.path)], compared_with=name_lines.names.other_file())
    if cursor.sees(b"GIT binary patch"):
        if not cursor.take_match(_BINARY_DATA):
            raise cursor.cut_short("the binary data is incomplete")
        before = None if change.status == "added" else old_path or path
        after = None if change.status == "deleted" else path
        return FileDiff(change, [cursor.data[start:header_end] + binary_stub(before, after)])
    if cursor.sees(b"Binary files "):
        cursor.take()
        return FileDiff(change, [cursor.data[start : cursor.at]])
    return _header_alone(cursor, FileDiff(change, [cursor.data[start:header_end]]), fields)


def _names_agree(change: Change, paths: Names, first_line: Names | None, name_lines: Names | None) -> bool:
    """Whether all the headers mean the same file. Otherwise we could show one, and `git apply` change another."""
    has_one_side = change.status in ("added", "deleted") and not change.old_path
    if has_one_side and first_line and not first_line.shared_path() and NO_FILE not in first_line:
        return False
    if name_lines is None:
        return True
    old, new = name_lines
    if change.old_path:
        # Whatever the prefixes are, the first line has them too.
        if name_lines == first_line:
            return old.endswith(paths.old) and new.endswith(paths.new)
        return _same_file(old, paths.old) and _same_file(new, paths.new)
    if first_line is None:
        return True  # the path came from the `---` and `+++` lines
    return _same_file(old, first_line.old) and _same_file(new, first_line.new)


def _same_file(first: bytes, second: bytes) -> bool:
    """Whether two names for one side differ at most by a prefix on one of them."""
    if NO_FILE in (first, second):
        return True
    return first == second or without_first_folder(first) == second or first == without_first_folder(second)


def _git_change(path: bytes, old_path: bytes, fields: dict[bytes, bytes]) -> Change:
    change = Change(show_path(path), "modified", show_path(old_path) or None)
    if b"copy from" in fields:
        change.status = "added"
        change.labels = ["copied"]
    elif old_path:
        change.status = "renamed"
    elif b"new file mode" in fields:
        change.status = "added"
    elif b"deleted file mode" in fields:
        change.status = "deleted"
    same_mode = b""
    if index := _INDEX.fullmatch(fields.get(b"index", b"")):
        change.old_id = unless_zero(index[1])
        change.new_id = unless_zero(index[2])
        same_mode = index[3] or b""
    change.old_mode = _mode(fields.get(b"old mode") or fields.get(b"deleted file mode") or same_mode)
    change.new_mode = _mode(fields.get(b"new mode") or fields.get(b"new file mode") or same_mode)
    return change


def _mode(text: bytes) -> str | None:
    return text.decode() if _MODE.fullmatch(text) else None


def _header_alone(cursor: Cursor, file: FileDiff, fields: dict[bytes, bytes]) -> FileDiff:
    """Return a file that has a header and no hunks, or raise if text is missing.

    It is whole only if the header says that no text changed.
    """
    change = file.change
    blob = change.new_id or change.old_id
    if change.old_path:
        is_whole = not blob and fields.get(b"similarity index", b"100%") == b"100%"
    elif change.status == "modified":
        is_whole = not blob and bool(change.new_mode)
    elif blob:
        is_whole = any(empty.startswith(blob) for empty in EMPTY_BLOBS)
    else:
        is_whole = cursor.at < len(cursor.data)
    if is_whole:
        return file
    if blob and cursor.sees(b"diff --git "):
        return file.leave_out("withheld", "the patch omits its text")
    raise cursor.cut_short(f"the header of {change.path} has no hunk after it (git's -w and -D also do that)")
