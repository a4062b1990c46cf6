"""A result's file and its locks. It is always whole, and never speaks for a change that it is not about.

One run at a time holds the file. Each write takes a second, brief lock, so that a dismissal can be made during a run.
Both locks and the temporary file lie in a folder beside it, which tells git to ignore all that it holds.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

from evidence_bridge.results.loader import NOT_SAVED, load_result
from evidence_bridge.results.result import StageResult, result_json
from evidence_server import EvidenceError
from evidence_server.host import platforms

# A write takes milliseconds, so a lock that is held for this long belongs to a stopped process.
_WRITE_WAIT_SECONDS = 60
_FINISHED = re.compile(rb'(?<="outcome": )"(?:completed|no_changes)"')
_OUTCOME_WITHIN_BYTES = 500


class ResultFile:
    """A file that holds a result, or will. Every failure to write is `not_saved`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.realpath(path))
        self._folder = self.path.with_name(f".{self.path.name}.evidence")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other runs out. If this one cannot save, the stored result is kept from passing for its own."""
        try:
            with self._locked("run.lock", 0, "another review is writing it. Wait for that one, or name another file"):
                yield
        except EvidenceError as error:
            if error.code == "not_saved" and not isinstance(error, _InUse):
                self._void_verdict()
            raise

    def writing(self) -> AbstractContextManager[None]:
        """Keep every other writer out, from reading the file until `save`."""
        return self._locked("write.lock", _WRITE_WAIT_SECONDS, "another process has it locked")

    def update(self, change: Callable[[StageResult], StageResult]) -> StageResult:
        """Replace the stored result by `change` of it, and return that. It is safe beside a running review."""
        load_result(self.path)  # so that nothing is made beside a file that is not ours
        with self.writing():
            stored = load_result(self.path)
            changed = change(stored)
            if changed != stored:
                self.save(changed)
        return changed

    def save(self, result: StageResult) -> None:
        """Replace the file in one step. Call it while `writing`."""
        temporary = self._folder / "next"
        try:
            temporary.unlink(missing_ok=True)
            with open(temporary, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.write(f"{result_json(result)}\n".encode("ascii"))
                file.flush()
                platforms.sync(file.fileno())
            platforms.replace(temporary, self.path)
        except OSError as error:
            with suppress(OSError):
                temporary.unlink()
            raise self._not_saved(error) from error

    def remove(self) -> bool:
        """Remove the file and its folder, unless a run holds it."""
        try:
            with self.held():
                self.path.unlink(missing_ok=True)
        except _InUse:
            return False
        platforms.remove_tree(self._folder)
        return True

    def _void_verdict(self) -> None:
        """Overwrite a finished review's outcome where it stands, which needs no free space."""
        try:
            with self.path.open("r+b", buffering=0) as file:
                found = _FINISHED.search(file.read(_OUTCOME_WITHIN_BYTES))
                if found:
                    file.seek(found.start())
                    file.write(f'"{NOT_SAVED}"'.ljust(len(found[0])).encode())
                    os.fsync(file.fileno())
        except OSError:
            # Some file systems copy on every write.
            with suppress(OSError):
                os.replace(self.path, self.path.with_name(f"{self.path.name}.earlier"))

    @contextmanager
    def _locked(self, name: str, seconds: float, if_held: str) -> Iterator[None]:
        from filelock import FileLock, Timeout  # its import takes as long as a small capture

        # A new object each time, so that two threads of one process keep each other out too.
        lock = FileLock(self._folder / name, timeout=seconds, thread_local=False)
        try:
            self._make_folder()
            lock.acquire()
        except Timeout:
            raise _InUse("not_saved", f"cannot save the result in {self.path}: {if_held}") from None
        except OSError as error:
            raise self._not_saved(error) from error
        try:
            yield
        finally:
            lock.release()

    def _make_folder(self) -> None:
        rules = self._folder / ".gitignore"
        if platforms.is_link(self._folder) or platforms.is_link(rules):
            raise EvidenceError("not_saved", f"{self._folder} must be a plain folder. Remove it")
        self._folder.mkdir(parents=True, exist_ok=True)
        if not rules.exists() or not rules.stat().st_size:
            rules.write_bytes(b"*\n")

    def _not_saved(self, error: OSError) -> EvidenceError:
        return EvidenceError("not_saved", f"cannot save the result in {self.path}: {error.strerror}")


class _InUse(EvidenceError):
    """The error for a file that another process has, and whose verdict is therefore not ours to void."""
