"""Detecting that a capture is stale, because the repository has changed since.

`look` is quick, and goes by ids and file times: it notices every write, even one that changed nothing. A `Watcher` is
exact, and goes by content: it captures again, though only when `look` shows that something was written. `is_current`
asks less: only whether the captured content is still there, whatever has been committed or staged since.

git runs as it does for a capture, with a private directory in a scratch folder that is removed afterwards.
Nothing is written to the repository, none of its programs is run, and no capture is added to the store.
"""

import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from evidence_server.capturing.assembly import assemble
from evidence_server.capturing.capture import read_repository, resolve
from evidence_server.capturing.gitdiff.comparison import read_git
from evidence_server.capturing.gitdiff.worktree import WorkingTree
from evidence_server.capturing.options import SourceOptions
from evidence_server.capturing.privacy.ignore_file import movable_patterns
from evidence_server.capturing.privacy.screen import Screen
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_path
from evidence_server.git.objects import OBJECT_ID
from evidence_server.git.process import Git
from evidence_server.git.repository import Repository
from evidence_server.git.sandbox import REFRESH, open_sandbox
from evidence_server.manifest import Change, Manifest
from evidence_server.patterns.exclusions import Exclusions
from evidence_server.storing.evidence import Evidence
from evidence_server.storing.stamps import Stamp
from evidence_server.storing.store import StrPath

# The coarsest file times in use, FAT's. Two writes this close together can leave a file with the same times.
_FILE_TIME_STEP_NS = 2 * 10**9

State = dict[bytes, object]


def look(
    repository: Repository, store: Path, own_log: Path | None, *, on_disk: bool = True, rules: bool = False
) -> State:
    """Return a snapshot of HEAD, the index and, if `on_disk`, every file that git does not ignore.

    It maps each path to a value that changes with the file.

    `own_log` is the caller's event log, which is free to grow if it is untracked. `rules` adds what says how git reads
    those files, such as `core.autocrlf`, which can alter a capture with no file written.
    """
    head = repository.head()
    with open_sandbox(repository, store, on_disk=on_disk) as sandbox:
        sandbox.load()
        state: State = {b".git/HEAD": head, b".git/index": sandbox.rows(head, cached=True)}
        if not on_disk:
            return state
        tree = WorkingTree(sandbox, own_log)
        files = [*tree.tracked, *tree.untracked]
        state[b".git/modules"] = sandbox.submodule_moves(tree.checked_out_submodules())
        if rules:
            state[b".git/config"] = sandbox.settings
            state[b".git/info/attributes"] = sandbox.attributes(files)
    state.update(tree.stamps([*files, *tree.nested, *tree.unopened]))
    state[b".git/index flags"] = tree.unwatched
    return state


def disk_differs(repository: Repository, store: Path, commit: str | None) -> bool:
    """Whether any tracked file on disk differs from the commit or, with none, from the index."""
    with open_sandbox(repository, store, on_disk=True) as sandbox:
        sandbox.load()
        sandbox.set_entries([], *REFRESH)
        if commit is not None:
            return bool(sandbox.rows(commit))
        head = repository.head()
        return sandbox.rows(head) != sandbox.rows(head, cached=True)


def can_move(options: SourceOptions) -> bool:
    """Whether the options could come to name another change. They cannot if all its commits are named by full ids."""
    revisions = [options.base, options.head] if options.commit is None else [options.commit]
    return not all(revision and OBJECT_ID.fullmatch(revision.lower()) for revision in revisions)


class Watcher:
    """Compares a capture with the source that `options` choose.

    A touched, ignored or excluded file does not count. Nor does `own_log`, or staging a file of the working tree.
    """

    def __init__(self, options: SourceOptions, evidence: Evidence, own_log: Path | None = None) -> None:
        self._options = options
        self._captured = evidence.manifest
        self._secrets = evidence.secrets
        self._store = evidence.folder.parent
        self._own_log = own_log
        self._unchanged: State | None = None

    def has_moved(self) -> bool:
        """Whether a new capture would differ. Raises if git cannot tell. Call it from one thread at a time."""
        repository = Repository(Path(self._options.repo or "."))
        if resolve(repository, self._options) != self._captured.source or self._holds_ignored_text(repository):
            return True
        if self._captured.source.head:
            return False
        settled = time.time_ns() - _FILE_TIME_STEP_NS
        state = self._look(repository)
        if state == self._unchanged:
            return False
        if self._new_capture_differs(repository):
            return True
        # The state stands for what was just captured only if nothing moved meanwhile, and the next write will show.
        is_settled = all(stamp.changed_ns < settled for stamp in state.values() if isinstance(stamp, Stamp))
        if is_settled and self._look(repository) == state:
            self._unchanged = state
        return False

    def _holds_ignored_text(self, repository: Repository) -> bool:
        """Whether `.evidenceignore` has come to name a path whose text was captured."""
        with open_sandbox(repository, self._store, on_disk=False) as sandbox:
            patterns = movable_patterns(sandbox, self._captured.source)
        added = Exclusions(recorded=patterns.difference(self._captured.private_patterns))
        return added.held_text(self._captured) is not None

    def _look(self, repository: Repository) -> State:
        return look(repository, self._store, self._own_log, on_disk=not self._options.staged, rules=True)

    def _new_capture_differs(self, repository: Repository) -> bool:
        new, _ = assemble(read_repository(repository, self._options, self._store, self._own_log))
        old = self._captured
        if new.source != old.source or list(map(self._secrets.hide, new.notices)) != old.notices:
            return True
        log = repository.path_of(self._own_log)
        return _watched_changes(new, log) != _watched_changes(old, log)


def is_current(evidence: Evidence, repo: StrPath = ".", *, own_log: Path | None = None) -> bool:
    """Whether what was captured (the working tree, the index, or HEAD) still holds that content in `repo`.

    Excluded and ignored files do not count, nor does `own_log`. Raises `invalid_arguments` for the capture of a patch
    file, and `capture_failed` if git cannot tell.
    """
    captured = evidence.manifest
    source = captured.source
    if source.base is None:
        raise EvidenceError("invalid_arguments", "this capture is of a patch file, which no repository holds")
    repository = Repository(Path(repo))
    if source.head:
        source = replace(source, head=repository.head())
        if source == captured.source:
            return True
    elif repository.root is None:
        return False
    if Git(Path(repo)).attempt("cat-file", "-e", str(source.base)).returncode != 0:
        return False

    exclusions = Exclusions(recorded=captured.exclude)
    credentials = any(change.is_credential for change in captured.changes)
    screen = Screen(exclusions, credentials, Exclusions(recorded=captured.withhold), has_all_patterns=True)
    try:
        now = read_git(repository, source, screen, 0, evidence.folder.parent, own_log)
    except EvidenceError as error:
        if error.code == "too_large":  # which the captured content was not
            return False
        raise
    differing = _contents(file.change for file in now.files) ^ _contents(captured.changes)
    log = show_path(repository.path_of(own_log))
    differing_paths = {path for path, _ in differing} - {log}
    return all(path in exclusions for path in differing_paths)


def _contents(changes: Iterable[Change]) -> set[tuple[str, str | None]]:
    """Each changed path with what it now holds, or None if it is gone. How renames were paired plays no part."""
    contents: set[tuple[str, str | None]] = set()
    for change in changes:
        if change.old_path:
            contents.add((change.old_path, None))
        if change.status == "deleted":
            contents.add((change.path, None))
        else:
            # The hash of a credential file's hunks also depends on their context, which a capture does not record.
            content = change.new_id if change.is_credential else change.content_id
            contents.add((change.path, f"{change.new_mode} {content}"))
    return contents


def _watched_changes(manifest: Manifest, log: bytes) -> list[Change]:
    """The changes that count, without their chunks: ids pin the content, whatever its place in the patch."""
    exclusions = Exclusions(manifest.exclude)
    changes = []
    for change in manifest.changes:
        if change.path != show_path(log) and change.path not in exclusions:
            changes.append(replace(change, chunks=[]))
    return changes
