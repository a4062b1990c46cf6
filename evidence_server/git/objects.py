"""Reading the repository's objects by id, through `git cat-file` in a private git directory.

That directory borrows the objects and nothing else. git finds no configuration, attribute, replacement
or remote there, so it runs no program, fetches nothing, and writes nothing into the repository.
"""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import compress, cycle

from evidence_server import platforms
from evidence_server.errors import Code, EvidenceError
from evidence_server.git.process import Git
from evidence_server.limits import KIB, MIB, mib

# Anything else that a manifest calls an id could be an option, a revision or a second request.
OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# The list of about a million files, which takes five times as much memory once it is parsed.
OUTPUT_BYTES = 128 * MIB
# The longest id, and a line feed.
_REQUEST_BYTES = 65
# Two batches of requests fit the smallest pipe, so writing never waits for git's answers to be read.
_BATCH = platforms.PIPE_BYTES // (2 * _REQUEST_BYTES)
# Up to so many ids, one process is done before others would have started.
_FEW_IDS = 120
# With more, the one thread that searches their output could not keep up.
_READERS = min(os.cpu_count() or 1, 4)
# Fewer wake git too often. Many more would leave it work to do after the last has been asked for.
_AHEAD_BATCH = 32
_SKIP_BYTES = 256 * KIB
# Or git would keep more of a pack mapped as the repository grows, and would load a large packed blob whole.
CAT_FILE = ("-c", "core.packedGitLimit=64m", "-c", "core.bigFileThreshold=1m", "cat-file")
# With --buffer, git need not wake us for each answer.
_SIZES = (*CAT_FILE, "--batch-check=%(objectsize)", "--buffer")
_CONTENTS = (*CAT_FILE, "--batch=%(objectsize)")

_Process = subprocess.Popen[bytes]
# An object's bytes, the size of one that is too large, or None for one that is missing.
_Answer = bytes | int | None


def unavailable(cause: str) -> EvidenceError:
    """The error for something that the repository should hold, but cannot give."""
    return EvidenceError("source_unavailable", cause)


class Objects:
    """A reader of git objects.

    Starts each git process on first use, and keeps those that answer requests. Thread-safe.
    """

    def __init__(self, git: Git, failure: Code) -> None:
        """`git` runs in a private directory. `failure` is the code of the error for what cannot be read."""
        self._git = git
        self._code = failure
        self._lock = threading.Lock()
        self._stopped = False
        self._processes: set[_Process] = set()
        self._idle: list[_Process] = []

    def sizes(self, ids: Sequence[str]) -> dict[str, int]:
        """The size of each object that the repository has. The others are absent from the answer."""
        valid = list(filter(OBJECT_ID.fullmatch, ids))
        if not valid:
            return {}
        done = self._git.attempt(*_SIZES, stdin=_requests(valid))
        lines = done.stdout.splitlines()
        if done.returncode != 0 or len(lines) != len(valid):
            raise self._failure("the sizes of the files")
        answers = zip(valid, lines, strict=True)
        return {object_id: int(line) for object_id, line in answers if not line.endswith(b" missing")}

    def contents(self, ids: Sequence[str], most: int) -> Iterator[bytes]:
        """Yield the first `most` bytes of each object, in order. A missing object is an error."""
        for data, object_id in zip(self._read(ids, most, largest=sys.maxsize), ids, strict=True):
            if not isinstance(data, bytes):
                raise self._failure(f"object {object_id}")
            yield data

    def small_contents(self, ids: Sequence[str], largest: int) -> Iterator[_Answer]:
        """The bytes of each object, in order; only the size of a larger one, and None for one that is missing.

        Text that is no id names a missing object.
        """
        return self._read(ids, largest, largest)

    def small_content(self, object_id: str, largest: int) -> _Answer:
        """Return one object as `small_contents` does."""
        (data,) = self.small_contents([object_id], largest)
        return data

    def output(self, what: str, *args: str) -> bytes:
        """All that a git command prints. `what` names its result, for the error."""
        process = self._start(args)
        assert process.stdout is not None
        try:
            printed = process.stdout.read(OUTPUT_BYTES + 1)
            if len(printed) > OUTPUT_BYTES:
                raise EvidenceError("too_large", f"git prints more than {mib(OUTPUT_BYTES)} for {what}")
            if process.wait() != 0:
                raise self._failure(what)
            return printed
        finally:
            self._end(process)

    def raise_if_stopped(self) -> None:
        """Raise if the reader was stopped, so that long work which needs no git ends promptly too."""
        if self._stopped:
            raise EvidenceError(self._code, "the source was closed")

    def stop(self) -> None:
        """Kill every process and start no more, so that whatever is reading fails now."""
        with self._lock:
            self._stopped = True
            for process in self._processes:
                platforms.kill(process)

    def close(self) -> None:
        """Stop, and wait for every process. Nothing may still be reading."""
        self.stop()
        for process in list(self._processes):
            self._end(process)

    def _read(self, ids: Sequence[str], most: int, largest: int) -> Iterator[_Answer]:
        """An answer for each id, in order. Many ids are dealt to several processes, which then unpack side by side."""
        are_ids = [bool(text and OBJECT_ID.fullmatch(text)) for text in ids]
        valid = list(compress(ids, are_ids))
        count = _READERS if len(valid) > _FEW_IDS else 1
        with ExitStack() as stack:
            shares = (self._read_share(valid[first::count], most, largest) for first in range(count))
            readers = [stack.enter_context(closing(share)) for share in shares]
            in_turn = cycle(readers)
            for is_id in are_ids:
                yield next(next(in_turn)) if is_id else None
            for reader in readers:
                next(reader, None)  # it ends, and gives its process back

    def _read_share(self, ids: Sequence[str], most: int, largest: int) -> Generator[_Answer]:
        """Read objects from one process, which is used again only if all its answers were read.

        git gives a size before it unpacks the object. So at one that is too large it is ended, and another goes on.
        """
        done = 0
        while done < len(ids):
            process = self._idle_process()
            try:
                for object_id in _request(process, ids[done:]):
                    answer = self._answer(process, object_id, most, largest)
                    done += 1
                    if isinstance(answer, int):
                        break
                    yield answer
                else:
                    self._idle.append(process)
                    return
            except BaseException:
                self._end(process)
                raise
            self._end(process)
            yield answer

    def _answer(self, process: _Process, object_id: str, most: int, largest: int) -> _Answer:
        assert process.stdout is not None
        line = process.stdout.readline()
        if line.endswith(b" missing\n"):
            return None
        if not line.endswith(b"\n"):
            raise self._failure(f"object {object_id}")
        size = int(line)
        if size > largest:
            return size
        data = process.stdout.read(min(size, most))
        for passed in range(len(data), size, _SKIP_BYTES):
            process.stdout.read(min(size - passed, _SKIP_BYTES))
        if process.stdout.read(1) != b"\n":
            raise self._failure(f"object {object_id}")
        return data

    def _idle_process(self) -> _Process:
        self.raise_if_stopped()
        with suppress(IndexError):
            return self._idle.pop()
        return self._start(_CONTENTS)

    def _start(self, args: tuple[str, ...]) -> _Process:
        with self._lock:
            self.raise_if_stopped()
            try:
                process = self._git.start(*args)
            except EvidenceError as error:
                raise EvidenceError(self._code, error.message) from error
            self._processes.add(process)
        return process

    def _end(self, process: _Process) -> None:
        with self._lock:
            self._processes.discard(process)
        with suppress(OSError), process:  # leaving it closes the pipes
            platforms.kill(process)
        process.wait()

    def _failure(self, what: str) -> EvidenceError:
        self.raise_if_stopped()
        return EvidenceError(
            self._code, f"git could not read {what}: objects are missing or damaged, and nothing is fetched"
        )


class ReadAhead:
    """Reads the first `most` bytes of blobs on a second thread, while the caller is busy. Close it afterwards."""

    def __init__(self, objects: Objects, most: int) -> None:
        self._objects = objects
        self._most = most
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._unsent: list[tuple[str, Callable[[bytes], None]]] = []
        self._batches: list[Future[None]] = []

    def ask(self, blob: str, use: Callable[[bytes], None]) -> None:
        """Have `use` called with the blob's start, on that thread, and in the order of asking."""
        self._unsent.append((blob, use))
        if len(self._unsent) == _AHEAD_BATCH:
            self._batches.append(self._thread.submit(self._read, self._unsent))
            self._unsent = []

    def wait(self) -> None:
        """Return once every blob has been used. Raises if one cannot be read."""
        for batch in self._batches:
            batch.result()
        self._read(self._unsent)

    def close(self) -> None:
        """Drop what has not been read."""
        self._thread.shutdown(cancel_futures=True)

    def _read(self, asked: list[tuple[str, Callable[[bytes], None]]]) -> None:
        starts = self._objects.contents([blob for blob, _ in asked], self._most)
        for start, (_, use) in zip(starts, asked, strict=True):
            use(start)


def _request(process: _Process, ids: Sequence[str]) -> Iterator[str]:
    """Each id, once git has been asked for it. git is asked a batch ahead, so that it never runs out of work."""
    assert process.stdin is not None
    asked = 0
    for start in range(0, len(ids), _BATCH):
        with suppress(OSError):  # git is gone, which reading its answer will show
            process.stdin.write(_requests(ids[asked : start + 2 * _BATCH]))
            process.stdin.flush()
        asked = start + 2 * _BATCH
        yield from ids[start : start + _BATCH]


def _requests(ids: Sequence[str]) -> bytes:
    return "\n".join([*ids, ""]).encode()
