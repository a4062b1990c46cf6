"""The working tree's files: which exist, which cannot be read, and what a diff of them would not show.

Nothing here follows a link or waits on a FIFO.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from evidence_server import platforms
from evidence_server.capturing.diff import check_path_count, notices_naming
from evidence_server.capturing.labels.rules import SUBMODULE_MODE
from evidence_server.escapes import decode, show_line, show_path
from evidence_server.git.process import fields
from evidence_server.git.rows import Row
from evidence_server.git.sandbox import REFRESH, SNIFF_BYTES, IndexEntry, Sandbox
from evidence_server.limits import LIMITS
from evidence_server.storing.stamps import Stamp

# A name may hold quotes and line feeds. git cuts a message at 4 KiB, so a very long one has no cause.
_UNOPENED = re.compile(
    rb"^warning: could not open directory '(.*?)(?:': ([^/\n]*))?\n(?=warning: |error: |\Z)", re.M | re.S
)
_GONE = (b"No such file or directory", b"Not a directory")
# Every folder has this stamp, since its own times move with each ignored file inside.
_FOLDER = Stamp(stat.S_IFDIR, inode=0, size=0, modified_ns=0, changed_ns=0)


class OnDisk(NamedTuple):
    """A file's size, or why it cannot be read. A link, a folder or a missing file has size 0."""

    size: int = 0
    problem: str = ""


class WorkingTree:
    """The checkout's paths by kind, from the sandbox's index and the disk. Ignored files are not among them.

    Nor is `own_log`, the caller's event log, unless git tracks it.
    """

    def __init__(self, sandbox: Sandbox, own_log: Path | None = None) -> None:
        self._sandbox = sandbox
        self._own_log = sandbox.repository.path_of(own_log)
        self._locate = platforms.locator(sandbox.root)
        self.tracked: list[bytes] = []
        self.untracked: list[bytes] = []
        self.nested: list[bytes] = []  # repositories that are not submodules
        self.submodules: list[bytes] = []
        self.unwatched: list[bytes] = []  # marked assume-unchanged or skip-worktree
        self.conflicts: dict[bytes, str] = {}  # each with a mode that it has in the index
        self.empty: list[bytes] = []  # in the index with no content, as `git add -N` leaves a new file
        self._empty_id = sandbox.repository.empty_id("blob").encode()
        listed = sandbox.git.complete("ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard")
        for entry in fields(listed.stdout):
            self._classify(entry)
        self.unopened = self._unopened(listed.stderr)

    def _unopened(self, warnings: bytes) -> dict[bytes, str]:
        """The folders that git could not look into, each with a last slash and the cause."""
        folders = {}
        for name, cause in _UNOPENED.findall(warnings):
            if cause not in _GONE:
                folders[name.removesuffix(b"/") + b"/"] = show_line(decode(cause)) or "its path is too long"
        # git takes a submodule that it cannot enter for unchanged, and says nothing.
        for path in self.submodules:
            if problem := self.out_of_reach(path + b"/.git"):
                folders[path + b"/"] = problem
        return folders

    def _classify(self, entry: bytes) -> None:
        tag, rest = entry[:1], entry[2:]
        if tag == b"?":
            if rest.endswith(b"/"):
                self.nested.append(rest)
            elif rest != self._own_log:
                self.untracked.append(rest)
            return
        details, _, path = rest.partition(b"\t")
        mode = details[:6].decode()
        if not details.endswith(b"0"):  # the merge stage
            self.conflicts[path] = mode
        if mode == SUBMODULE_MODE:
            self.submodules.append(path)
            return
        self.tracked.append(path)
        if details.startswith(self._empty_id, 7):
            self.empty.append(path)
        # A skipped file that is absent lies outside a sparse checkout, and hides nothing.
        is_skipped = tag in b"Ss" and self.exists(path)
        is_assumed_unchanged = tag == b"h"
        if is_skipped or is_assumed_unchanged:
            self.unwatched.append(path)

    def stage_everything(self) -> None:
        """Have the private index name every file, so that one diff covers them all."""
        check_path_count(len(self.untracked))
        entries = [IndexEntry(path, mode) for path, mode in self.conflicts.items() if mode != SUBMODULE_MODE]
        entries += [IndexEntry(path, "100644") for path in self.untracked]
        self._sandbox.set_entries(entries, *REFRESH)

    def stamps(self, paths: Iterable[bytes]) -> dict[bytes, Stamp | str]:
        """For each path, a value that differs once its file has been written, replaced or removed."""
        return {path: self._stamp(path) for path in paths}

    def _stamp(self, path: bytes) -> Stamp | str:
        """Return the file's stamp, or else the error that keeps us from it, which is empty if nothing is there."""
        try:
            status = os.lstat(self._locate(path))
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except OSError as error:
            return str(error.strerror)
        return _FOLDER if stat.S_ISDIR(status.st_mode) else Stamp.of(status)

    def checked_out_submodules(self) -> list[bytes]:
        """The submodules that have files on disk."""
        return [path for path in self.submodules if self.exists(path + b"/.git")]

    def exists(self, path: bytes) -> bool:
        """Whether anything is known to lie at the path."""
        return os.path.lexists(self._locate(path))

    def out_of_reach(self, path: bytes) -> str:
        """Return the error that keeps us from telling whether anything lies at the path, if there is one."""
        stamp = self._stamp(path)
        return stamp if isinstance(stamp, str) else ""

    def inspect(self, row: Row) -> OnDisk:
        """Whether git will be able to read a row's file, and how large it is."""
        stamp = self._stamp(row.path)
        if not isinstance(stamp, Stamp):
            return OnDisk(problem=stamp)  # git shows a file in a folder that it cannot enter as deleted
        if not row.new_mode or stamp == _FOLDER or stat.S_ISLNK(stamp.mode):
            return OnDisk()
        if not stat.S_ISREG(stamp.mode):
            return OnDisk(problem="not a regular file")
        try:
            self._open(row.path).close()
        except OSError as error:
            return OnDisk(problem=str(error.strerror))
        return OnDisk(stamp.size)

    def start(self, path: bytes) -> bytes:
        """Return the file's first bytes, enough to tell whether it is binary."""
        with suppress(OSError), self._open(path) as file:
            return file.read(SNIFF_BYTES)
        return b""  # it changed since `inspect`, which the stamps will show

    def blob_id(self, path: bytes) -> str | None:
        """The id of a file's bytes as they are on disk. None for a link, and for a file too large to hash quickly."""
        with suppress(OSError), self._open(path) as file:
            size = os.fstat(file.fileno()).st_size
            if size <= LIMITS.text_file_bytes:
                hasher = hashlib.new(self._sandbox.repository.hash_name, b"blob %d\0" % size)
                return hashlib.file_digest(file, lambda: hasher).hexdigest()
        return None

    def sha256(self, path: bytes) -> str | None:
        """The hash by which Git LFS knows a file's bytes. None if they cannot be read."""
        with suppress(OSError), self._open(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return None

    def _open(self, path: bytes) -> BufferedReader:
        return open(self._locate(path), "rb", opener=platforms.open_in_place)

    def notices(self, only_staged: Iterable[bytes]) -> list[str]:
        """Return notices of what a diff of these files leaves out.

        `only_staged` are changed in the index but not on disk.
        """
        # Asking a submodule whether it is dirty would run the programs that it configures.
        gaps = {
            "uncommitted edits inside submodules, if any, are not covered": self.checked_out_submodules(),
            "separate repositories are not covered": self.nested,
            "git was told not to look at these files (assume-unchanged or skip-worktree), "
            "so edits to them are not covered": self.unwatched,
            "the index holds a staged change that the files on disk undo (see it with --staged)": only_staged,
        }
        notices = []
        for text, paths in gaps.items():
            notices += notices_naming(text, map(show_path, paths))
        return notices
