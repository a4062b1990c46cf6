"""Asking the base revision which files are generated, while git is busy with the diff.

It takes three git processes, however many files changed. Nothing here reads the new side or the
checkout, so a change cannot vouch for itself.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Self

from evidence_server.capturing.firstlines import split_start
from evidence_server.capturing.labels import BaseFile, is_regular_file
from evidence_server.capturing.marks import FIRST_BYTES, mark_end, may_hold_mark
from evidence_server.capturing.rows import Row
from evidence_server.capturing.sandbox import Sandbox
from evidence_server.errors import EvidenceError
from evidence_server.escapes import raw_path, show_path
from evidence_server.limits import KIB, MIB
from evidence_server.manifest import Change

# The most paths, each with two marked lines of its own. Equal headers, such as a licence, are kept once.
# Past this a file's mark goes unnoticed, and the file is read like a hand-written one.
KEPT_HEADER_BYTES = 16 * MIB
_SKIP_BYTES = 256 * KIB


@dataclass(frozen=True)
class _Answers:
    declared: dict[bytes, bool]  # `linguist-generated`, for the paths that have it
    headers: dict[bytes, bytes]  # each marked file's text up to the end of its mark


class BaseRevision:
    """A context manager. Entering starts git on the base's tree; leaving stops whatever still runs."""

    def __init__(self, sandbox: Sandbox, base: str) -> None:
        self._sandbox = sandbox
        self._base = base
        self._running = ExitStack()
        self._answers: Future[_Answers] | None = None

    def __enter__(self) -> Self:
        self._tree_read = self._running.enter_context(self._sandbox.read_base_tree(self._base))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def ask(self, paths: Sequence[bytes], diffed: Sequence[Row]) -> None:
        """Start looking up the attribute of all `paths`, and the marks of the rows that git will diff."""
        # A file that only moves or changes mode has no text to excuse, and git never opens it.
        unchanged_ids = {row.new_id for row in diffed if row.letter == "A" or row.new_id == row.old_id}
        rows = [row for row in diffed if row.old_id and row.old_id not in unchanged_ids]
        rows = [row for row in rows if is_regular_file(row.old_mode)]
        blobs = self._running.enter_context(self._sandbox.blobs([row.old_id or "" for row in rows]))
        assert blobs.stdout is not None
        thread = self._running.enter_context(ThreadPoolExecutor(max_workers=1))
        # Runs first on leaving, so that the thread does not read on after a failed diff.
        self._running.callback(blobs.kill)
        self._answers = thread.submit(self._look_up, paths, rows, blobs.stdout)

    def file(self, change: Change) -> BaseFile:
        """What the base says of a changed file. It waits for the look-up, and raises its failure."""
        assert self._answers is not None
        answers = self._answers.result()
        path = raw_path(change.path)
        old_path = raw_path(change.old_path) if change.old_path else path
        return BaseFile(
            exists=change.status != "added",
            header=answers.headers.get(old_path, b""),
            old_path_declared=answers.declared.get(old_path),
            path_declared=answers.declared.get(path),
        )

    def _look_up(self, paths: Sequence[bytes], rows: Sequence[Row], blobs: IO[bytes]) -> _Answers:
        headers = _marked_headers(rows, blobs)
        _wait_for(self._tree_read)
        return _Answers(self._sandbox.declared_generated(paths), headers)


def _wait_for(output: Iterator[bytes]) -> None:
    for _ in output:
        pass


def _marked_headers(rows: Sequence[Row], blobs: IO[bytes]) -> dict[bytes, bytes]:
    """For each row whose old blob has a mark, its text up to the end of that mark."""
    headers: dict[bytes, bytes] = {}
    distinct: dict[bytes, bytes] = {}
    room = KEPT_HEADER_BYTES
    for row in rows:
        start = _next_blob_start(blobs, row)
        if not may_hold_mark(start):
            continue
        lines = split_start(start)
        end = mark_end(show_path(row.path), lines)
        if end is None:
            continue
        header = b"\n".join(lines[:end]) + b"\n"
        if header not in distinct:
            if len(header) > room:
                continue
            room -= len(header)
        headers[row.path] = distinct.setdefault(header, header)
    return headers


def _next_blob_start(blobs: IO[bytes], row: Row) -> bytes:
    """Read one answer of `Sandbox.blobs`, and keep only its first bytes."""
    size = blobs.readline().strip()
    if not size.isdigit():
        raise _unreadable(row)
    start = blobs.read(min(int(size), FIRST_BYTES))
    left = int(size) - len(start) + len(b"\n")
    while left > 0:
        skipped = blobs.read(min(left, _SKIP_BYTES))
        if not skipped:
            raise _unreadable(row)
        left -= len(skipped)
    return start


def _unreadable(row: Row) -> EvidenceError:
    return EvidenceError(
        "capture_failed", f"git could not read {show_path(row.path)} as the base has it. Run `git fsck`"
    )
