"""Reading the start of a file's new side, where its patch cannot tell what kind of content that is.

git prints the same stub whichever side is binary, nothing for a pure rename, and a hunk may show only part of a Git LFS
pointer. Blobs are read by one git process, started at the first need, while git is busy with the diff.
"""

import os
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress

from evidence_server.capturing.base import blob_starts
from evidence_server.capturing.diff import FileDiff, is_stub
from evidence_server.capturing.labels import SUBMODULE_MODE, is_regular_file
from evidence_server.capturing.pointers import POINTER_SIZES, may_be_pointer
from evidence_server.capturing.screening import changes_excuse
from evidence_server.capturing.worktree import WorkingTree
from evidence_server.errors import EvidenceError
from evidence_server.git.rows import Row
from evidence_server.git.sandbox import SNIFF_BYTES, Sandbox
from evidence_server.limits import LIMITS

_IDS_A_WRITE = 16


class NewSides:
    """Call `ask` for each file as it arrives, and last `tell`. Closing `running` stops what this started."""

    def __init__(self, sandbox: Sandbox, tree: WorkingTree | None, running: ExitStack) -> None:
        self._sandbox = sandbox
        self._tree = tree
        self._running = running
        self._reading: tuple[subprocess.Popen[bytes], Future[list[bytes | None]]] | None = None
        self._asked: list[FileDiff] = []
        self._unsent: list[str] = []

    def ask(self, file: FileDiff, row: Row, size: int) -> None:
        """Have the new side read if it is in doubt. `row` is from the listing, and `size` is the new side's."""
        if not _is_in_doubt(file, size):
            return
        if row.new_id:
            self._asked.append(file)
            self._unsent.append(f"{row.new_id}\n")
            if len(self._unsent) == _IDS_A_WRITE:
                self._send()
        elif self._tree:
            file.new_start = _if_text(self._tree.start(row.path))

    def tell(self) -> None:
        """Wait for the answers, and set `new_start` where it is text. Raises `capture_failed` if one is missing."""
        if not self._asked:
            return
        self._send()
        assert self._reading is not None
        blobs, answers = self._reading
        assert blobs.stdin is not None
        blobs.stdin.close()
        starts = answers.result()
        if len(starts) < len(self._asked):
            path = self._asked[len(starts)].change.path
            raise EvidenceError("capture_failed", f"git could not read {path} as the change has it. Run `git fsck`")
        for file, start in zip(self._asked, starts, strict=True):
            file.new_start = start

    def _send(self) -> None:
        if self._reading is None:
            blobs = self._running.enter_context(self._sandbox.start_reading_blobs())
            thread = self._running.enter_context(ThreadPoolExecutor(max_workers=1))
            self._running.callback(blobs.kill)  # this ends the thread, if the diff failed
            self._reading = blobs, thread.submit(_read_starts, blobs)
        requests = self._reading[0].stdin
        assert requests is not None
        with suppress(BrokenPipeError):  # `tell` will find the answers missing
            os.write(requests.fileno(), "".join(self._unsent).encode())
        self._unsent.clear()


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


def _read_starts(blobs: subprocess.Popen[bytes]) -> list[bytes | None]:
    assert blobs.stdout is not None
    try:
        return [_if_text(start) for start in blob_starts(blobs.stdout, SNIFF_BYTES)]
    finally:
        blobs.kill()  # after a failure here, the caller must not wait on a git that nobody reads


def _if_text(start: bytes) -> bytes | None:
    """Enough of a text to tell whether it is a pointer, or None for binary content."""
    return None if b"\0" in start else start[: POINTER_SIZES.stop]
