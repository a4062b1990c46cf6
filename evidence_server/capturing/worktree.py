"""The files on disk: which exist, which cannot be read, and what a diff of them would not show."""

import os
import stat
from collections.abc import Iterable

from evidence_server.capturing.diff import check_path_count, notices_naming
from evidence_server.capturing.git import fields
from evidence_server.capturing.labels import SUBMODULE_MODE
from evidence_server.capturing.rows import Row
from evidence_server.capturing.sandbox import SNIFF_BYTES, Sandbox
from evidence_server.escapes import show_path


class WorkingTree:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._root = bytes(sandbox.root) + b"/"
        self.tracked: list[bytes] = []
        self.untracked: list[bytes] = []
        self.nested: list[bytes] = []
        self.submodules: list[bytes] = []
        self.unwatched: list[bytes] = []
        self.conflicts: dict[bytes, str] = {}  # each with a mode that it has in the index
        self.listing = sandbox.git.run("ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard")
        for entry in fields(self.listing):
            self._take(entry)

    def _take(self, entry: bytes) -> None:
        tag, rest = entry[:1], entry[2:]
        if tag == b"?":
            (self.nested if rest.endswith(b"/") else self.untracked).append(rest)
            return
        details, _, path = rest.partition(b"\t")
        mode = details[:6].decode()
        if not details.endswith(b"0"):
            self.conflicts[path] = mode
        if mode == SUBMODULE_MODE:
            self.submodules.append(path)
            return
        self.tracked.append(path)
        # A skipped file that is absent lies outside a sparse checkout, and hides nothing.
        if tag == b"h" or (tag in b"Ss" and os.path.lexists(self._root + path)):
            self.unwatched.append(path)

    def stage_everything(self) -> None:
        """Have the private index name every file, so that one diff covers them all."""
        check_path_count(len(self.untracked))
        entries = [(mode, None, path) for path, mode in self.conflicts.items() if mode != SUBMODULE_MODE]
        entries += [("100644", None, path) for path in self.untracked]
        # The refresh clears files that were only touched.
        self._sandbox.set_entries(entries, "-q", "--unmerged", "--ignore-submodules", "--refresh")

    def signatures(self, paths: Iterable[bytes]) -> dict[bytes, tuple[int | None, ...]]:
        """Values that differ once a file has been written, replaced or removed."""
        found: dict[bytes, tuple[int | None, ...]] = {}
        for path in paths:
            try:
                s = os.lstat(self._root + path)
            except OSError as error:
                found[path] = (error.errno,)
            else:
                folder = stat.S_ISDIR(s.st_mode)  # its times move with every ignored file inside
                found[path] = () if folder else (s.st_mode, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns)
        return found

    def inspect(self, row: Row) -> int | str:
        """The size of a row's file on disk, or why it cannot be read."""
        try:
            status = os.lstat(self._root + row.path)
            if not row.new_mode or stat.S_ISLNK(status.st_mode) or stat.S_ISDIR(status.st_mode):
                return 0
            if not stat.S_ISREG(status.st_mode):
                return "not a regular file"
            os.close(self._open(row.path))
        except (FileNotFoundError, NotADirectoryError):
            return 0
        except OSError as error:
            # git shows a file in a folder that it cannot enter as deleted.
            return str(error.strerror)
        return status.st_size

    def start(self, path: bytes) -> bytes:
        try:
            with open(self._open(path), "rb") as file:
                return file.read(SNIFF_BYTES)
        except OSError:
            return b""  # it changed since `inspect`, which the signatures will show

    def _open(self, path: bytes) -> int:
        return os.open(self._root + path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)

    def notices(self, only_staged: Iterable[bytes]) -> list[str]:
        # Asking a submodule whether it is dirty would run the programs that it configures.
        checked_out = [path for path in self.submodules if os.path.lexists(self._root + path + b"/.git")]
        gaps = {
            "uncommitted edits inside submodules, if any, are not covered": checked_out,
            "separate repositories are not covered": self.nested,
            "git was told not to look at these files (assume-unchanged or skip-worktree), "
            "so edits to them are not covered": self.unwatched,
            "the index holds a staged change that the files on disk undo (see it with --staged)": only_staged,
        }
        return [notice for text, paths in gaps.items() for notice in notices_naming(text, map(show_path, paths))]
