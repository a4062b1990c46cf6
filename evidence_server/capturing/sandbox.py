"""A private git directory, in which all comparing happens.

It borrows the repository's objects and has its own index and configuration. So git finds no program
to run, no display setting to obey and nothing of the user's to write to. No command here writes an
object: even writing one that exists would touch the repository's copy.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from evidence_server.capturing.git import Git, fields, nul_joined, widen_output
from evidence_server.capturing.repository import Repository
from evidence_server.capturing.rows import Row, parse_rows
from evidence_server.errors import EvidenceError
from evidence_server.limits import LIMITS

_SETTINGS = (
    f"core.bigFileThreshold={LIMITS.text_file_bytes}",
    "core.safecrlf=false",
    "core.splitIndex=false",
    # Names that would be unsafe to check out are safe to list.
    "core.protectNTFS=false",
    "core.protectHFS=false",
    # Holds the memory that a huge packed file takes while its first bytes are read.
    "core.packedGitWindowSize=16m",
)
_RAW = ("-z", "--raw", "--no-abbrev", "--ignore-submodules=dirty")
_PATCH = ("-p", "-M", "--full-index", "--no-ext-diff", "--no-textconv", "--submodule=short")
_CACHED = ("--cached", "--ita-invisible-in-index")
# Past the threshold git streams a packed blob, where it would otherwise load it whole.
_STREAMING = ("-c", "core.bigFileThreshold=1m")
# A sparse index ends with this empty extension, and at most an end marker and a checksum.
_SPARSE_EXTENSION = b"sdir\0\0\0\0"
_INDEX_TAIL = 128
# git's own rule: a file is binary if its first 8,000 bytes hold a NUL.
SNIFF_BYTES = 8000


class Sandbox:
    """Compares a base tree with a commit, the private index or, if `on_disk`, the checkout's files."""

    def __init__(self, repository: Repository, folder: Path, *, on_disk: bool) -> None:
        self.repository, self._folder, self._on_disk = repository, folder, on_disk
        self._head: str | None = None
        self._lay_out()
        # With an empty work tree git cannot take a filtered file on disk for the blob it stands for.
        self.root = repository.root if on_disk and repository.root else folder / "empty"
        settings, self._filters = repository.settings() if on_disk else ([], set())
        env = {
            "GIT_DIR": str(folder),
            "GIT_WORK_TREE": str(self.root),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.git = Git(self.root, env, (*settings, *_SETTINGS))
        self._base_git = Git(folder / "empty", env | {"GIT_INDEX_FILE": str(folder / "base")}, _SETTINGS)

    def _lay_out(self) -> None:
        folder, common = self._folder, self.repository.common_dir
        for name in ("objects/info", "refs", "info", "empty"):
            (folder / name).mkdir(parents=True)
        (folder / "HEAD").write_text("ref: refs/heads/none\n")
        (folder / "config").write_text(
            f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {self.repository.hash_name}\n"
        )
        (folder / "objects/info/alternates").write_bytes(bytes(common / "objects") + b"\n")
        for name in ("info/exclude", "info/attributes"):
            self._copy(common / name, name)
        with (folder / "info/attributes").open("ab") as attributes:
            attributes.write(b"\n* !diff\n")  # or a change could mark its own text as binary

    def _copy(self, source: Path, name: str) -> None:
        """Keep the modification time: git tells by it which entries of an index are too fresh to trust."""
        with suppress(FileNotFoundError, NotADirectoryError):
            try:
                file = source.open("rb")
            except PermissionError as error:
                raise EvidenceError("capture_failed", f"cannot read {source}: {error.strerror}") from error
            with file, (self._folder / name).open("wb") as copy:
                status = os.fstat(file.fileno())
                shutil.copyfileobj(file, copy)
            os.utime(self._folder / name, ns=(status.st_atime_ns, status.st_mtime_ns))

    def load_index(self) -> None:
        self._copy(self.repository.index_file(), "index")
        for shared in self.repository.git_dir.glob("sharedindex.*"):
            self._copy(shared, shared.name)
        index = self._folder / "index"
        if index.exists() and _SPARSE_EXTENSION in index.read_bytes()[-_INDEX_TAIL:]:
            self._expand_sparse_index()

    def _expand_sparse_index(self) -> None:
        """Expanding writes tree objects unless the index has a conflict, so it is lent one meanwhile."""
        self._copy(self.repository.git_dir / "info/sparse-checkout", "info/sparse-checkout")
        sparse = ("-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=true", "-c", "index.sparse=true")
        entry = f"{self.repository.empty_id('blob')} 1\t.evidence-conflict\n"
        self.git.run(*sparse, "update-index", "--index-info", stdin=f"100644 {entry}".encode())
        self.git.run("update-index", "--index-info", stdin=f"0 {entry}".encode())
        self.git.warnings.clear()  # about that conflict

    def load_commit(self, commit: str) -> None:
        """It is read into the index only if a path must be hidden, since that visits every folder."""
        self._head = commit

    def set_entries(self, entries: Sequence[tuple[str | None, str | None, bytes]], *first: str) -> None:
        """Put (mode, id, path) entries in the private index. One with no mode is removed."""
        absent = self.repository.empty_id("blob")
        lines = [f"{mode or 0} {blob or absent}\t".encode() + path for mode, blob, path in entries]
        self.git.run("update-index", *first, "--add", "--replace", "-z", "--index-info", stdin=nul_joined(lines))

    def hide(self, rows: Sequence[Row], others: Sequence[Row]) -> None:
        """Make `rows` look unchanged, so that git neither reads nor diffs them."""
        if not rows:
            return
        if self._head:
            self.git.run("read-tree", self._head)
            self._head = None
        files = {row.path for row in others if row.new_mode}
        folders = {folder for path in files for folder in _parents(path)}
        # An old path cannot come back where a file has taken a folder's place, or the reverse.
        restored = [
            (row.old_mode, row.old_id, row.old_path)
            for row in rows
            if row.old_mode and row.old_path not in folders and files.isdisjoint(_parents(row.old_path))
        ]
        self.set_entries([*((None, None, row.path) for row in rows), *restored])
        paths = nul_joined([path for _, _, path in restored])
        self.git.run("update-index", "--assume-unchanged", "-z", "--stdin", stdin=paths)

    def _diff(self, base: str, *options: str, cached: bool = False) -> tuple[str, ...]:
        if self._head:
            return ("diff-tree", "-r", *_RAW, *options, base, self._head, "--")
        return ("diff-index", *_RAW, *(_CACHED if cached or not self._on_disk else ()), *options, base, "--")

    def rows(self, base: str, *, renames: bool = False, cached: bool = False) -> list[Row]:
        return parse_rows(self.git.run(*self._diff(base, "-M" if renames else "--no-renames", cached=cached)))

    def rows_and_patch(self, base: str, context: int) -> AbstractContextManager[Iterator[bytes]]:
        return self.git.stream(*self._diff(base, *_PATCH, f"-U{context}"), scratch=self._folder)

    def blob_sizes(self, ids: Sequence[str]) -> dict[str, int]:
        """Blobs that the repository lacks are absent from the answer."""
        sizes = self.git.run("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin="\n".join(ids).encode())
        found = {blob: int(size) for blob, size in zip(ids, sizes.splitlines(), strict=True) if size.isdigit()}
        return found | {self.repository.empty_id("blob"): 0}

    def blob_start(self, blob: str) -> bytes:
        with self.git.stream(*_STREAMING, "cat-file", "blob", blob, scratch=self._folder) as blocks:
            return next(blocks, b"")[:SNIFF_BYTES]

    def filtered(self, paths: Sequence[bytes]) -> set[bytes]:
        """The paths that git would pass through a configured program before comparing them."""
        if not self._filters:
            return set()
        return {path for path, name in _attribute(self.git, "filter", paths).items() if name in self._filters}

    def blobs(self, ids: Sequence[str]) -> subprocess.Popen[bytes]:
        """Start git printing each blob in turn: its size on a line, its bytes, a line feed. The caller ends it."""
        with tempfile.TemporaryFile(dir=self._folder) as requests:
            requests.write("\n".join(ids).encode())
            requests.seek(0)
            process = self._base_git.start(*_STREAMING, "cat-file", "--batch=%(objectsize)", "--buffer", stdin=requests)
        widen_output(process)
        return process

    def read_base_tree(self, base: str) -> AbstractContextManager[Iterator[bytes]]:
        """Start git reading the base into an index of its own. It is done when its output ends."""
        return self._base_git.stream("read-tree", base, scratch=self._folder)

    def declared_generated(self, paths: Sequence[bytes]) -> dict[bytes, bool]:
        """What `linguist-generated` says of the paths that have it, once `read_base_tree` is done."""
        values = _attribute(self._base_git, "linguist-generated", paths, "--cached")
        return {path: value in (b"set", b"true") for path, value in values.items() if value != b"unspecified"}

    def notices(self) -> list[str]:
        """git reports some gaps, such as an unreadable folder or the rename limit, only on stderr."""
        notices = []
        for warning in dict.fromkeys(self.git.warnings):
            for place, name in ((self._folder, ".git"), (self.root, "."), (Path.home(), "~")):
                warning = warning.replace(f"{place}/", f"{name}/")
            if "diff.renameLimit" not in warning:  # advice that has no effect here
                notices.append(f"git said: {warning}")
        return notices


def _parents(path: bytes) -> list[bytes]:
    parts = path.split(b"/")
    return [b"/".join(parts[:count]) for count in range(1, len(parts))]


def _attribute(git: Git, name: str, paths: Sequence[bytes], *options: str) -> dict[bytes, bytes]:
    answer = fields(git.run("check-attr", *options, "-z", "--stdin", name, stdin=nul_joined(paths)))
    return dict(zip(answer[::3], answer[2::3], strict=True))
