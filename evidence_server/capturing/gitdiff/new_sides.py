"""Reading the start of a file's new side, where its patch cannot tell what kind of content that is.

git prints the same stub whichever side is binary, nothing for a pure rename, and a hunk may show only part of a Git LFS
pointer.
"""

from evidence_server.capturing.diff import FileDiff, is_stub
from evidence_server.capturing.gitdiff.worktree import WorkingTree
from evidence_server.capturing.labels.lfs_pointers import POINTER_SIZES, may_be_pointer
from evidence_server.capturing.labels.rules import SUBMODULE_MODE, is_regular_file
from evidence_server.capturing.privacy.screen import changes_excuse
from evidence_server.git.objects import ReadAhead
from evidence_server.git.rows import Row
from evidence_server.limits import LIMITS


def read_new_start(file: FileDiff, row: Row, size: int, blobs: ReadAhead, tree: WorkingTree | None) -> None:
    """Set the file's `new_start` if it is in doubt and is text: at the latest, once `blobs` has been waited for.

    `row` is from the listing, and `size` is the new side's.
    """

    def keep(start: bytes) -> None:
        if b"\0" not in start:
            file.new_start = start[: POINTER_SIZES.stop]  # enough to tell whether it is a pointer

    if not _is_in_doubt(file, size):
        return
    if row.new_id:
        blobs.ask(row.new_id, keep)
    elif tree:
        keep(tree.start(row.path))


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
