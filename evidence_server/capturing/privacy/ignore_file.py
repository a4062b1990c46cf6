"""Reading `.evidenceignore`, which holds a repository's own `--exclude` patterns.

Only the base's copy, at the merge base or at its tip, can excuse a path from review. The change's own copy and the
checkout's can only withhold one.
A line that is misread would leak, so whatever a line may mean is hidden, or else it is an error.
"""

import os
import re
from dataclasses import replace

from evidence_server import platforms
from evidence_server.capturing.labels.rules import is_regular_file
from evidence_server.capturing.privacy.screen import Screen
from evidence_server.errors import EvidenceError
from evidence_server.escapes import shorten, show_line
from evidence_server.filetypes.byte_order import marked_encoding
from evidence_server.git.rows import Row
from evidence_server.git.sandbox import Sandbox
from evidence_server.limits import MIB, mib
from evidence_server.manifest import Source
from evidence_server.patterns.exclusions import Exclusions

NAME = ".evidenceignore"
# Tens of thousands of patterns.
_LARGEST_BYTES = MIB
_COMMENT = re.compile(r"(?:^|\s)#.*")
# What no editor shows: marks that joined files leave, and the other half of UTF-16 without a mark.
_INVISIBLE = re.compile("[\0\x1a\u200b\u2060\ufeff]")


def with_ignore_files(screen: Screen, sandbox: Sandbox, source: Source, index_rows: list[Row]) -> Screen:
    """Return the screen with the patterns of every copy of the file. Raises `capture_failed`.

    A fault that only the base has is no error, so that the change which mends it can be captured.
    """
    assert source.base is not None
    mode, blob = _entry(sandbox, source.base)
    base = own = _stored(sandbox, mode, blob)
    for row in index_rows:
        if row.path == NAME.encode():
            mode = row.new_mode
            own = _stored(sandbox, mode, row.new_id)
    on_disk = _on_disk(sandbox)
    if source.kind == "worktree" and on_disk is not None:
        own = on_disk
    elif mode and not is_regular_file(mode):
        raise _unusable("is not a regular file")
    vouched = base | _at_tip(sandbox, source)
    added = (own | (on_disk or set())) - vouched
    for pattern in sorted(own | added):
        if pattern.startswith("!"):
            line = shorten(show_line(pattern), 200)
            raise _unusable(f"has the line `{line}`, but nothing can be taken back with `!`. Use narrower patterns")
    exclude = Exclusions(recorded=[*screen.exclude.patterns, *vouched])
    return replace(screen, exclude=exclude, withhold=Exclusions(recorded=added), ignored=Exclusions(recorded=vouched))


def movable_patterns(sandbox: Sandbox, source: Source) -> set[str]:
    """Return the patterns that can change while `source` stays the same: the checkout's, and the base's at its tip."""
    return (_on_disk(sandbox) or set()) | _at_tip(sandbox, source)


def patterns_in(data: bytes) -> list[str]:
    """Return the patterns in the file's bytes. A `*` stands for what is not valid in its encoding."""
    text = data.decode(marked_encoding(data) or "utf-8", errors="replace").replace("\ufffd", "*")
    patterns = []
    for line in map(str.strip, _INVISIBLE.sub("", text).splitlines()):
        patterns.append(_COMMENT.sub("", line).strip().strip("\"'"))
        if not line.startswith("#") and re.search(r"\s#\S", line):
            patterns.append(line)  # the mark may be part of a name
    # As in `.gitignore`, a backslash can stand before these.
    return [each.replace("\\ ", " ").replace("\\#", "#").replace("\\!", "?") for each in patterns if each]


def _entry(sandbox: Sandbox, commit: str) -> tuple[str | None, str | None]:
    """Return the mode and the blob of a commit's copy."""
    listed = sandbox.git.run("ls-tree", commit, "--", NAME).decode().split()
    return (listed[0], listed[2]) if listed else (None, None)


def _at_tip(sandbox: Sandbox, source: Source) -> set[str]:
    tip = sandbox.repository.base_tip
    if tip is None or tip == source.base:
        return set()
    try:
        mode, blob = _entry(sandbox, tip)
    except EvidenceError as error:
        raise sandbox.repository.missing_objects(f"the base's tip, which may hold {NAME}", source) from error
    return _stored(sandbox, mode, blob)


def _stored(sandbox: Sandbox, mode: str | None, blob: str | None) -> set[str]:
    if blob is None or not is_regular_file(mode):
        return set()
    data = sandbox.objects.small_content(blob, _LARGEST_BYTES)
    if data is None:
        raise _unusable(f"is missing from this clone. Fetch it with `git cat-file -e {blob}`")
    if isinstance(data, int):
        raise _unusable(f"is larger than {mib(_LARGEST_BYTES)}")
    return set(patterns_in(data))


def _on_disk(sandbox: Sandbox) -> set[str] | None:
    """Return the patterns of the checkout's copy, or None if there is none."""
    root = sandbox.repository.root
    if root is None or not os.path.lexists(root / NAME):
        return None
    path = root / NAME
    if platforms.is_link(path) or not path.is_file():
        raise _unusable("is not a regular file")
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise _unusable(f"is larger than {mib(_LARGEST_BYTES)}")
        return set(patterns_in(path.read_bytes()))
    except OSError as error:
        raise _unusable(f"cannot be read: {error.strerror}") from error


def _unusable(cause: str) -> EvidenceError:
    return EvidenceError("capture_failed", f"nothing was captured, since {NAME} {cause}")
