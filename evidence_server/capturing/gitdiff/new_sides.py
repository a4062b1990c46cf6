"""What git's patch does not tell of a file's new side: whether it is text or a pointer, and the text behind a stub.

git prints the same stub whichever side is binary, nothing for a pure rename, and a hunk may show only part of a Git LFS
pointer. So the new side's start is read. A file whose text replaced binary content then gets two sections, as one that
changes its type does: the binary's deletion and the text's addition.
"""

from collections.abc import Generator

from evidence_server.capturing.diff import FileDiff, is_stub
from evidence_server.capturing.gitdiff.triage import Triage
from evidence_server.capturing.labels.lfs_pointers import POINTER_SIZES, may_be_pointer
from evidence_server.capturing.labels.rules import SUBMODULE_MODE, is_regular_file
from evidence_server.capturing.privacy.screen import changes_excuse
from evidence_server.escapes import raw_path
from evidence_server.git.objects import ReadAhead
from evidence_server.git.quoted_paths import binary_stub, git_header
from evidence_server.git.rows import Row
from evidence_server.git.sandbox import IndexEntry, Sandbox
from evidence_server.limits import LIMITS


def read_new_start(file: FileDiff, path: bytes, triage: Triage, blobs: ReadAhead) -> None:
    """Read the start of the file's new side into `new_start`, if it is in doubt and is text.

    That is done, at the latest, once `blobs` has been waited for.
    """

    def keep(start: bytes) -> None:
        if b"\0" not in start:
            file.new_start = start[: POINTER_SIZES.stop]  # enough to tell whether it is a pointer

    row = triage.listed.get(path)  # else it changed since the listing, which the caller notices
    if not row or not file.sections or not _is_in_doubt(file, triage.sizes(row)[1]):
        return
    if row.new_id:
        blobs.ask(row.new_id, keep)
    elif triage.tree:
        keep(triage.tree.start(row.path))


def _is_in_doubt(file: FileDiff, size: int) -> bool:
    change = file.change
    if changes_excuse(change) and change.new_mode != SUBMODULE_MODE and not any(file.cut()):
        return True
    # An added file's patch tells all. Text past the limit could not be captured, so it stays a stub.
    if not change.old_mode or change.new_mode in (None, SUBMODULE_MODE) or size > LIMITS.capture_bytes:
        return False
    section = file.sections[-1]
    if not file.cut()[-1]:
        return is_stub(section)
    return size in POINTER_SIZES and is_regular_file(change.new_mode) and may_be_pointer(section)


def replace_stubs(
    sandbox: Sandbox, files: dict[bytes, FileDiff], listed: dict[bytes, Row]
) -> Generator[FileDiff, None, None]:
    """Put the text in each file whose stub hides a new side of text, and yield it. It uses up the private index."""
    entries = []
    for path, file in files.items():
        stub_hides_text = file.new_start is not None and is_stub(file.sections[-1])
        if stub_hides_text:
            entries.append(IndexEntry(path, file.change.new_mode, listed[path].new_id))
    if not entries:
        return
    sandbox.load_only(entries)
    with sandbox.diff(sandbox.repository.empty_id("tree"), context=0) as changed:
        for row, (addition,) in changed:
            file = files[row.path]
            # git has the last word on what is text, and the text must be that of the first diff.
            if is_stub(addition) or file.change.new_id not in (None, row.new_id):
                continue
            file.change.new_id = row.new_id
            file.change.reason = "the old content is binary"
            file.set_sections([_deletion(file), addition])
            yield file


def _deletion(file: FileDiff) -> bytes:
    change = file.change
    assert change.old_id is not None
    path = raw_path(change.old_path or change.path)
    fields = f"deleted file mode {change.old_mode}\nindex {change.old_id}..{'0' * len(change.old_id)}\n"
    return git_header(path, path) + fields.encode() + binary_stub(path, None)
