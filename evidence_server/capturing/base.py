"""Asking the base revision which files are generated or may hold a private key, while git is busy with the diff.

It takes three git processes, however many files changed. Nothing here reads the new side or the
checkout, so a change cannot vouch for itself.
"""

import os
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import IO

from evidence_server.capturing.diff import FileDiff
from evidence_server.capturing.firstlines import old_start, split_start, through_mark
from evidence_server.capturing.labels import BaseFile, is_regular_file
from evidence_server.capturing.marks import FIRST_BYTES, rules_out_mark
from evidence_server.credentials import KEY_WORDS
from evidence_server.errors import EvidenceError
from evidence_server.escapes import raw_path
from evidence_server.git.sandbox import Sandbox
from evidence_server.limits import KIB, LIMITS, MIB
from evidence_server.manifest import Change

# Enough for the most paths, each with two marked lines of its own. Equal headers, such as a licence, are
# kept once. Past this a file's mark goes unnoticed, and the file is read like a hand-written one.
KEPT_HEADER_BYTES = 16 * MIB
_SKIP_BYTES = 256 * KIB
# Fewer wake git too often. Many more would leave it work to do after the diff has ended.
_IDS_A_WRITE = 32


@dataclass(frozen=True)
class _Answers:
    declared: dict[bytes, bool]  # `linguist-generated`, for the paths that have it
    files: list[BaseFile]  # in the order asked, each with only its `header` and `text`


class BaseRevision:
    """Call `ask_attributes` once, then `ask_header` for each file as it arrives, and last `tell`.

    A second thread reads git's answers, so that neither git nor the caller waits for the other.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        tree_read: Iterator[bytes],
        blobs: subprocess.Popen[bytes],
        thread: ThreadPoolExecutor,
        find_keys: bool,
    ) -> None:
        self._find_keys = find_keys
        self._sandbox = sandbox
        self._tree_read = tree_read
        self._blobs = blobs
        self._thread = thread
        self._asked: list[Change] = []
        self._unsent: list[str] = []

    def ask_attributes(self, paths: Sequence[bytes]) -> None:
        """Start the look-up, given the old and new paths of every file."""
        self._answers = self._thread.submit(self._read_answers, paths)

    def ask_header(self, file: FileDiff) -> None:
        """Have the file's first lines read, unless its patch shows that no mark can excuse it."""
        change = file.change
        if not change.old_id or not is_regular_file(change.old_mode) or not any(file.cut()):
            return
        if not self._find_keys and rules_out_mark(change.path, split_start(old_start(file.sections[0]))):
            return
        self._asked.append(change)
        self._unsent.append(f"{change.old_id}\n")
        if len(self._unsent) == _IDS_A_WRITE:
            self._send()

    def tell(self, files: Sequence[FileDiff]) -> None:
        """Wait for the answers, and set each file's `base`. Raises `capture_failed` if one is missing."""
        assert self._blobs.stdin is not None
        self._send()
        self._blobs.stdin.close()
        answers = self._answers.result()
        if len(answers.files) < len(self._asked):
            path = self._asked[len(answers.files)].path
            raise EvidenceError("capture_failed", f"git could not read {path} as the base has it. Run `git fsck`")
        asked = [(change.path, change.old_id) for change in self._asked]
        read = dict(zip(asked, answers.files, strict=True))
        for file in files:
            change = file.change
            file.base = replace(
                read.get((change.path, change.old_id), file.base),
                exists=change.status != "added",
                old_path_declared=answers.declared.get(raw_path(change.old_path or change.path)),
                path_declared=answers.declared.get(raw_path(change.path)),
            )

    def _send(self) -> None:
        assert self._blobs.stdin is not None
        with suppress(BrokenPipeError):  # `tell` will find the answers missing
            os.write(self._blobs.stdin.fileno(), "".join(self._unsent).encode())
        self._unsent.clear()

    def _read_answers(self, paths: Sequence[bytes]) -> _Answers:
        try:
            for _ in self._tree_read:
                pass
            return _Answers(self._sandbox.declared_generated(paths), self._read_files())
        finally:
            self._blobs.kill()  # after a failure here, the caller must not wait on a git that nobody reads

    def _read_files(self) -> list[BaseFile]:
        assert self._blobs.stdout is not None
        files = []
        distinct = {b"": b""}
        room = KEPT_HEADER_BYTES
        wanted = LIMITS.text_file_bytes if self._find_keys else FIRST_BYTES
        for number, start in enumerate(blob_starts(self._blobs.stdout, wanted)):
            header = through_mark(self._asked[number].path, start[:FIRST_BYTES])
            if header not in distinct and len(header) <= room:
                distinct[header] = header
                room -= len(header)
            may_hold_key = self._find_keys and KEY_WORDS in start
            files.append(BaseFile(header=distinct.get(header, b""), text=start if may_hold_key else b""))
        return files


@contextmanager
def open_base(sandbox: Sandbox, base: str, *, find_keys: bool) -> Iterator[BaseRevision]:
    """Start git on the base's tree. Leaving stops whatever still runs."""
    with ExitStack() as running:
        tree_read = running.enter_context(sandbox.read_base_tree(base))
        blobs = running.enter_context(sandbox.start_reading_blobs())
        thread = running.enter_context(ThreadPoolExecutor(max_workers=1))
        running.callback(blobs.kill)  # this ends the thread, if the diff failed
        yield BaseRevision(sandbox, tree_read, blobs, thread, find_keys)


def blob_starts(output: IO[bytes], count: int) -> Iterator[bytes]:
    """The first `count` bytes of each blob that git prints, up to the first that it fails to print whole."""
    while (size := output.readline().strip()).isdigit():
        start = output.read(min(int(size), count))
        left = int(size) - len(start) + len(b"\n")
        while left > 0:
            skipped = output.read(min(left, _SKIP_BYTES))
            if not skipped:
                return
            left -= len(skipped)
        yield start
