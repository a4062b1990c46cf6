"""A private git directory, in which all comparing happens.

It borrows the repository's objects and has its own index and configuration. So git finds no program
to run, no display setting to obey and nothing of the user's to write to. No command here writes an
object: even writing one that exists would touch the repository's copy.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from evidence_server.errors import Code, EvidenceError
from evidence_server.filetypes.languages import SCRIPT_HEADINGS, SUFFIXES
from evidence_server.git.objects import CAT_FILE, Objects
from evidence_server.git.process import Git, fields, nul_joined
from evidence_server.git.repository import Repository, Settings
from evidence_server.git.rows import Row, claim_sections, parse_rows
from evidence_server.limits import LIMITS
from evidence_server.storing.store import scratch

_SETTINGS = (
    f"core.bigFileThreshold={LIMITS.text_file_bytes}",
    f"diff.script.xfuncname={SCRIPT_HEADINGS}",
    "core.safecrlf=false",
    "core.splitIndex=false",
    # Names that would be unsafe to check out are safe to list.
    "core.protectNTFS=false",
    "core.protectHFS=false",
    # Holds the memory that a huge packed file takes while its first bytes are read.
    "core.packedGitWindowSize=16m",
)
_RAW = ("-z", "--raw", "--no-abbrev", "--ignore-submodules=dirty")
_PATCH = ("-p", "--full-index", "--no-ext-diff", "--no-textconv", "--submodule=short")
_CACHED = ("--cached", "--ita-invisible-in-index")
# A sparse index ends with this empty extension, and at most an end marker and a checksum.
_SPARSE_EXTENSION = b"sdir\0\0\0\0"
_INDEX_TAIL = 128
# git's own rule: a file is binary if its first 8,000 bytes hold a NUL.
SNIFF_BYTES = 8000
# For `set_entries`: files that were only touched then no longer count as changed.
REFRESH = ("-q", "--unmerged", "--ignore-submodules", "--refresh")


class IndexEntry(NamedTuple):
    """A path for the private index. With no mode it is removed; with no blob git reads it from disk."""

    path: bytes
    mode: str | None = None
    blob: str | None = None


@contextmanager
def open_sandbox(
    repository: Repository, store: Path, *, on_disk: bool, failure: Code = "capture_failed"
) -> Iterator["Sandbox"]:
    """Give a sandbox in a scratch folder of the store. On leaving, end its processes and remove it.

    `failure` is the code of the errors of its `objects`. Raises `store_failed` if the store lies in the checkout.
    """
    repository.refuse_inside(store)
    with scratch(store) as folder:
        sandbox = Sandbox(repository, folder, on_disk, failure)
        with closing(sandbox.objects):
            yield sandbox


class Sandbox:
    """Compares a base tree with a commit, the private index or, if `on_disk`, the checkout's files."""

    def __init__(self, repository: Repository, folder: Path, on_disk: bool, failure: Code) -> None:
        self.repository = repository
        self._folder = folder
        self._on_disk = on_disk
        self._head: str | None = None
        env = _lay_out(repository, folder)
        for name in ("info/exclude", "info/attributes", "shallow"):
            self._copy(repository.common_dir / name, name)
        with (folder / "info/attributes").open("ab") as attributes:
            attributes.write(b"\n* !diff\n")  # or a change could mark its own text as binary
            for language, suffixes in SUFFIXES.items():
                attributes.writelines(f"*.{suffix} diff={language}\n".encode() for suffix in suffixes)
        # With an empty work tree git cannot take a filtered file on disk for the blob it stands for.
        self.root = repository.root if on_disk and repository.root else folder / "empty"
        self.settings = repository.settings() if on_disk else Settings()
        self.git = Git(self.root, env | {"GIT_WORK_TREE": str(self.root)}, (*self.settings.values, *_SETTINGS))
        self.objects = Objects(self.git, failure)

    def _copy(self, source: Path, name: str) -> None:
        """Copy a file into the private directory, if it exists.

        Keep the modification time: git tells by it which entries of an index are too fresh to trust.
        """
        with suppress(FileNotFoundError, NotADirectoryError):
            try:
                file = source.open("rb")
            except PermissionError as error:
                raise EvidenceError("capture_failed", f"cannot read {source}: {error.strerror}") from error
            with file, (self._folder / name).open("wb") as copy:
                status = os.fstat(file.fileno())
                shutil.copyfileobj(file, copy)
            os.utime(self._folder / name, ns=(status.st_atime_ns, status.st_mtime_ns))

    def load(self, commit: str | None = None) -> None:
        """Make a commit the new side or, with none, a copy of the user's index.

        A commit is read into the index only if a path must be hidden, since that visits every folder.
        """
        self._head = commit
        if commit:
            return
        self._copy(self.repository.index_file(), "index")
        for shared in self.repository.git_dir.glob("sharedindex.*"):
            self._copy(shared, shared.name)
        index = self._folder / "index"
        if index.exists() and _SPARSE_EXTENSION in index.read_bytes()[-_INDEX_TAIL:]:
            self._expand_sparse_index()

    def _expand_sparse_index(self) -> None:
        """Turn the private copy of a sparse index into a full one.

        Expanding writes tree objects unless the index has a conflict, so it is lent one meanwhile.
        """
        self._copy(self.repository.git_dir / "info/sparse-checkout", "info/sparse-checkout")
        sparse = ["-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=true", "-c", "index.sparse=true"]
        # Or a file on disk outside the cone would have git expand the index before it has the conflict.
        sparse += ["-c", "sparse.expectFilesOutsideOfPatterns=true"]
        entry = f"{self.repository.empty_id('blob')} 1\t.evidence-conflict\n"
        self.git.run(*sparse, "update-index", "--index-info", stdin=f"100644 {entry}".encode())
        self.git.run("update-index", "--index-info", stdin=f"0 {entry}".encode())
        self.git.warnings.clear()  # about that conflict

    def load_only(self, entries: Sequence[IndexEntry]) -> None:
        """Make these paths the whole new side."""
        self._head = None
        (self._folder / "index").unlink(missing_ok=True)
        self.set_entries(entries)
        self.keep_off_disk([entry.path for entry in entries if entry.blob])

    def keep_off_disk(self, paths: Sequence[bytes]) -> None:
        """Have git take these paths' blobs from the index, and never look at their files."""
        self.git.run("update-index", "--assume-unchanged", "-z", "--stdin", stdin=nul_joined(paths))

    def set_entries(self, entries: Sequence[IndexEntry], *first: str) -> None:
        """Put entries in the private index. `first` are options of `update-index` that act before that."""
        empty_blob = self.repository.empty_id("blob")
        lines = [f"{entry.mode or 0} {entry.blob or empty_blob}\t".encode() + entry.path for entry in entries]
        self.git.run("update-index", *first, "--add", "--replace", "-z", "--index-info", stdin=nul_joined(lines))

    def hide(self, rows: Sequence[Row], others: Sequence[Row]) -> None:
        """Make `rows` look unchanged, so that git neither reads nor diffs them. `others` stay changed."""
        if not rows:
            return
        if self._head:
            self.git.run("read-tree", self._head)
            self._head = None
        files = {row.path for row in others if row.new_mode}
        folders: set[bytes] = set()
        for path in files:
            folders.update(parents(path))
        restored = []
        for row in rows:
            # An old path cannot come back where a file has taken a folder's place, or the reverse.
            is_free = row.old_path not in folders and files.isdisjoint(parents(row.old_path))
            if row.old_mode and is_free:
                restored.append(IndexEntry(row.old_path, row.old_mode, row.old_id))
        removed = [IndexEntry(row.path) for row in rows]
        self.set_entries(removed + restored)
        self.keep_off_disk([entry.path for entry in restored])

    def _diff_command(self, base: str, *options: str, renames: bool, cached: bool = False) -> tuple[str, ...]:
        options += ("-M" if renames else "--no-renames",)
        if self._head:
            return ("diff-tree", "-r", *_RAW, *options, base, self._head, "--")
        if cached or not self._on_disk:
            options = (*_CACHED, *options)
        return ("diff-index", *_RAW, *options, base, "--")

    def rows(self, base: str, *, renames: bool = False, cached: bool = False) -> list[Row]:
        """The paths that may differ from `base`. With `cached`, the new side is the index even if `on_disk`."""
        return parse_rows(self.git.run(*self._diff_command(base, renames=renames, cached=cached)))

    @contextmanager
    def diff(self, base: str, context: int, *, renames: bool = False) -> Iterator[Iterator[tuple[Row, list[bytes]]]]:
        """Start the diff itself, and give each row that really changed with its sections, as git prints them."""
        command = self._diff_command(base, *_PATCH, f"-U{context}", renames=renames)
        with self.git.stream(*command, scratch=self._folder) as blocks:
            yield claim_sections(blocks)

    def submodule_moves(self, paths: Sequence[bytes]) -> bytes:
        """A patch that names the commit of each of these submodules that is not at the one in the index."""
        if not paths:
            return b""
        return self.git.run("--literal-pathspecs", "diff-files", *_RAW, *_PATCH, "--", *map(os.fsdecode, paths))

    def conflict_hashes(self) -> dict[bytes, str]:
        """For each path that the index holds in several versions, a hash of their modes and ids."""
        hashers: defaultdict[bytes, blake3] = defaultdict(blake3)
        for entry in fields(self.git.run("ls-files", "-z", "--unmerged")):
            version, _, path = entry.partition(b"\t")
            hashers[path].update(version)
        return {path: hasher.hexdigest() for path, hasher in hashers.items()}

    def blob_start(self, blob: str) -> bytes:
        """Return the blob's first bytes, enough to tell whether it is binary."""
        with self.git.stream(*CAT_FILE, "blob", blob, scratch=self._folder) as blocks:
            return next(blocks, b"")[:SNIFF_BYTES]

    def filtered(self, paths: Sequence[bytes]) -> set[bytes]:
        """The paths that git would pass through a configured program before comparing them."""
        if not self.settings.filters:
            return set()
        return {path for path, name in attribute(self.git, "filter", paths).items() if name in self.settings.filters}

    def attributes(self, paths: Sequence[bytes]) -> bytes:
        """Every attribute of these paths, wherever it is set, in a form that is only good for comparing."""
        return self.git.run("check-attr", "--all", "-z", "--stdin", stdin=nul_joined(paths))

    def has_trees(self, commit: str) -> bool:
        """Whether the repository holds every folder of a commit."""
        return self.git.attempt("ls-tree", "-r", "-d", commit).returncode == 0

    def isolated_git(self) -> Git:
        """Return git in a second private directory, in which no attribute of this clone, user or machine counts."""
        env = _lay_out(self.repository, self._folder / "base") | {"GIT_ATTR_NOSYSTEM": "1"}
        return Git(self._folder / "base/empty", env, (f"core.attributesFile={os.devnull}", *_SETTINGS))

    def notices(self) -> list[str]:
        """Return git's warnings as notices.

        git reports some gaps, such as an unreadable folder or the rename limit, only on stderr.
        """
        notices = []
        for warning in dict.fromkeys(self.git.warnings):
            for place, name in ((self._folder, ".git"), (self.root, "."), (Path.home(), "~")):
                warning = warning.replace(f"{place}/", f"{name}/").replace(f"{place.as_posix()}/", f"{name}/")
            if "diff.renameLimit" not in warning:  # advice that has no effect here
                notices.append(f"git said: {warning}")
        return notices


def _lay_out(repository: Repository, folder: Path) -> dict[str, str]:
    """Make a git directory that borrows the repository's objects, and return the variables that choose it."""
    for name in ("objects/info", "refs", "info", "empty"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text("ref: refs/heads/none\n")
    (folder / "config").write_text(
        f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {repository.hash_name}\n"
    )
    (folder / "objects/info/alternates").write_bytes(
        os.fsencode((repository.common_dir / "objects").as_posix()) + b"\n"
    )
    return {
        "GIT_DIR": str(folder),
        "GIT_WORK_TREE": str(folder / "empty"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def parents(path: bytes) -> list[bytes]:
    """The folders that a path lies in, outermost first."""
    parts = path.split(b"/")
    return [b"/".join(parts[:count]) for count in range(1, len(parts))]


def index_entries(git: Git, *patterns: str) -> list[IndexEntry]:
    """Return all that a private index holds, or what matches the patterns."""
    entries = []
    for line in fields(git.run("ls-files", "-z", "--stage", "--", *patterns)):
        details, _, path = line.partition(b"\t")
        mode, blob, _ = details.decode().split()
        entries.append(IndexEntry(path, mode, blob))
    return entries


def attribute(git: Git, name: str, paths: Sequence[bytes], *options: str) -> dict[bytes, bytes]:
    """An attribute's value for each path. git answers with three fields a path: itself, the name and the value."""
    # On Windows a bare `a:b.txt` would be taken for a file on another drive.
    relative = [b"./" + path for path in paths]
    answer = fields(git.run("check-attr", *options, "-z", "--stdin", name, stdin=nul_joined(relative)))
    return dict(zip(paths, answer[2::3], strict=True))
