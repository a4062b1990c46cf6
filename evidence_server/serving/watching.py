"""Finding out whether the source of a capture has moved on.

It has if capturing it again would give another change, apart from excluded paths and the server's own log.
So a touched, ignored or excluded file does not count, and neither does staging a file of the working tree.

Capturing again is exact but slow. So we keep a fingerprint, made of ids and file times, from the last time that
the source was found unchanged, and capture again only when the fingerprint differs.

git runs as it does for a capture, with a private directory in a scratch folder that is removed afterwards.
Nothing is written to the repository, none of its programs is run, and no capture is added to the store.
"""

import os
import re
import stat
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from evidence_server.capturing.capture import capture
from evidence_server.capturing.worktree import WorkingTree
from evidence_server.escapes import show_path
from evidence_server.exclusions import Exclusions
from evidence_server.git.repository import Repository
from evidence_server.git.rows import Row
from evidence_server.git.sandbox import Sandbox
from evidence_server.manifest import Change, Manifest, Source
from evidence_server.storing.evidence import Evidence, open_evidence
from evidence_server.storing.store import scratch

_FULL_COMMIT_ID = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")
# The coarsest file times in use, FAT's. Two writes this close together can leave a file with the same times.
_FILE_TIME_STEP_SECONDS = 2


@dataclass(frozen=True)
class GitSource:
    """The arguments of `capture` that chose a change in a repository."""

    repo: Path
    staged: bool
    uncommitted: bool
    commit: str | None
    base: str | None
    head: str | None
    exclude: tuple[str, ...]
    context: int | None
    include_credentials: bool = False

    @property
    def can_move(self) -> bool:
        """False if it is made of commits that are all named by their full ids."""
        revisions = [self.base, self.head] if self.commit is None else [self.commit]
        return not all(revision and _FULL_COMMIT_ID.fullmatch(revision) for revision in revisions)


@dataclass(frozen=True)
class _FileStamp:
    """What `lstat` says differently once a file has been written or replaced."""

    inode: int
    size: int
    modified: float
    changed: float
    is_folder: bool

    @classmethod
    def of(cls, path: bytes) -> Self:
        status = os.lstat(path)
        return cls(status.st_ino, status.st_size, status.st_mtime, status.st_ctime, stat.S_ISDIR(status.st_mode))


@dataclass(frozen=True)
class _Fingerprint:
    """What decides a capture of uncommitted work. The last three are empty for the staged changes."""

    commits: list[object]
    rows: list[Row]
    listing: bytes
    warnings: list[str]
    files: dict[bytes, _FileStamp]

    def is_settled(self, now: float) -> bool:
        """Whether any write after `now` is sure to give another fingerprint."""
        # A folder here is a changed submodule. Neither its row nor its stamp shows which commit it is at.
        if any(file.is_folder for file in self.files.values()):
            return False
        return all(now - file.changed > _FILE_TIME_STEP_SECONDS for file in self.files.values())


class Watcher:
    """Compares a capture with the source that it was made from. `own_log` is the server's event log, if any."""

    def __init__(self, source: GitSource, evidence: Evidence, own_log: Path | None) -> None:
        self._source = source
        self._evidence = evidence
        self._store = evidence.folder.parent
        self._exclusions = Exclusions(source.exclude)
        self._own_log = own_log
        self._own_log_in_checkout: str | None = None
        self._unchanged: _Fingerprint | None = None

    def has_moved(self) -> bool:
        """Whether a new capture would differ. Raises if git cannot tell. Call it from one thread at a time."""
        repository = Repository(self._source.repo)
        captured = self._evidence.manifest.source
        if captured.kind in ("commit", "range"):
            return self._resolve(repository) != captured

        self._find_own_log(repository)
        started = time.time()
        fingerprint = self._fingerprint(repository)
        if fingerprint == self._unchanged:
            return False
        if self._new_capture_differs(repository):
            return True
        # The fingerprint stands for what was just captured only if nothing moved meanwhile.
        if fingerprint.is_settled(started) and self._fingerprint(repository) == fingerprint:
            self._unchanged = fingerprint
        return False

    def _resolve(self, repository: Repository) -> Source | None:
        """The commits that the source's revisions name now, or None if it has no revisions."""
        source = self._source
        if source.commit is not None:
            return repository.commit(source.commit)
        if source.base is not None:
            return repository.range(source.base, source.head or "HEAD")
        return None

    def _find_own_log(self, repository: Repository) -> None:
        if self._own_log is None or repository.root is None:
            return
        log = self._own_log.resolve()
        if log.is_relative_to(repository.root):
            self._own_log_in_checkout = show_path(bytes(log.relative_to(repository.root)))

    def _is_watched(self, path: str) -> bool:
        return path != self._own_log_in_checkout and path not in self._exclusions

    def _fingerprint(self, repository: Repository) -> _Fingerprint:
        head = repository.head()
        commits: list[object] = [head, self._resolve(repository)]
        with scratch(self._store) as folder:
            sandbox = Sandbox(repository, folder, on_disk=not self._source.staged)
            sandbox.load_index()
            # On disk, these include every tracked file whose times differ from those in the index.
            rows = sandbox.rows(head)
            if self._source.staged:
                return _Fingerprint(commits, rows, listing=b"", warnings=[], files={})
            tree = WorkingTree(sandbox)

        files = {}
        for path in [*tree.untracked, *(row.path for row in rows)]:
            if self._is_watched(show_path(path)):
                with suppress(OSError):  # a file that is gone, or out of reach, has no stamp
                    files[path] = _FileStamp.of(bytes(sandbox.root) + b"/" + path)
        return _Fingerprint(commits, rows, tree.listing, [*sandbox.notices(), *map(show_path, tree.unopened)], files)

    def _new_capture_differs(self, repository: Repository) -> bool:
        # From the root, since a capture from an ignored folder warns each time, and refuses an empty change.
        source = replace(self._source, repo=repository.root or self._source.repo)
        with scratch(self._store) as folder:
            private_store = folder / "store"  # a store is locked to write in it, and `folder` is locked already
            token = capture(**asdict(source), store=private_store)
            if token == self._evidence.token:
                return False
            new = open_evidence(token, store=private_store).manifest
        old = self._evidence.manifest
        if new.source != old.source or new.notices != old.notices:
            return True
        return self._watched_changes(new) != self._watched_changes(old)

    def _watched_changes(self, manifest: Manifest) -> list[Change]:
        """The changes that count, without their places in the patch, which depend on those that do not."""
        changes = []
        for change in manifest.changes:
            if self._is_watched(change.path):
                chunks = [replace(chunk, offset=0) for chunk in change.chunks]
                changes.append(replace(change, chunks=chunks))
        return changes
