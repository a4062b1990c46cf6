"""Running git's diff for one change, in a number of processes that does not grow with the number of files.

Every source is the same comparison, of a base tree with a commit, with a copy of the user's index,
or with that copy standing for the files on disk.
"""

from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from evidence_server.capturing.assembly import Diff
from evidence_server.capturing.diff import FileDiff, check_path_count, file_of, notices_naming
from evidence_server.capturing.gitdiff.base_revision import declared_generated, look_for_mark
from evidence_server.capturing.gitdiff.filters import use_indexed_blobs
from evidence_server.capturing.gitdiff.new_sides import read_new_start, replace_stubs
from evidence_server.capturing.gitdiff.triage import Triage
from evidence_server.capturing.gitdiff.unreadable import unseen_files, unseen_folders
from evidence_server.capturing.gitdiff.worktree import WorkingTree
from evidence_server.capturing.privacy.ignore_file import with_ignore_files
from evidence_server.capturing.privacy.screen import Screen, moves_binary_across
from evidence_server.errors import EvidenceError
from evidence_server.escapes import raw_path, show_path
from evidence_server.filetypes.credentials import is_credential_name
from evidence_server.git.objects import ReadAhead
from evidence_server.git.repository import Repository
from evidence_server.git.rows import Row
from evidence_server.git.sandbox import SNIFF_BYTES, Sandbox, open_sandbox
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Source

_ATTEMPTS = 3


class _ChangedMeanwhile(Exception):
    """A file changed while git was reading, so text and ids may not belong together. Its argument is the raw path."""


def read_git(
    repository: Repository, source: Source, screen: Screen, context: int, store: Path, own_log: Path | None
) -> Diff:
    """The change that `source` names, as it stood at one moment. Only a scratch folder of `store` is written to."""
    for _ in range(_ATTEMPTS):
        with open_sandbox(repository, store, on_disk=source.kind == "worktree") as sandbox:
            try:
                return _Comparison(sandbox, source, screen, context).run(own_log)
            except _ChangedMeanwhile as changed:
                path = show_path(changed.args[0])
            except EvidenceError as error:
                if error.code == "capture_failed" and not all(map(sandbox.has_trees, source.commit_ids)):
                    raise repository.missing_objects("the folders (trees) of these commits", source) from error
                raise
    raise EvidenceError(
        "capture_failed",
        f"{path} changed during each of {_ATTEMPTS} attempts to capture it. "
        "Wait for whatever is writing it, leave it out with --exclude, or use --staged",
    )


class _Comparison:
    """One attempt to read the change from git. Its steps fill in `_files`, by raw path, and `_notices`."""

    def __init__(self, sandbox: Sandbox, source: Source, screen: Screen, context: int) -> None:
        assert source.base is not None
        self._sandbox = sandbox
        self._source = source
        self._base = source.base
        self._screen = screen
        self._context = context
        self._files: dict[bytes, FileDiff] = {}
        self._notices: list[str] = []
        self._room = LIMITS.capture_bytes

    def run(self, own_log: Path | None) -> Diff:
        self._sandbox.load(self._source.head)
        rows = self._sandbox.rows(self._base, cached=True)
        if not self._screen.has_all_patterns:
            self._screen = with_ignore_files(self._screen, self._sandbox, self._source, rows)
        conflicts = {row.path for row in rows if row.letter == "U"}
        if self._source.kind == "worktree":
            tree = WorkingTree(self._sandbox, own_log)
            added = {row.path for row in rows if row.letter == "A"}
            self._compare_disk(tree, self._staged_paths(rows) - conflicts, maybe_new=added | conflicts)
        else:
            self._read_files(rows, tree=None)
        self._flag_conflicts(conflicts)
        files = list(self._files.values())
        self._screen.withhold_key_files(files)
        declared, unread_attributes = self._attributes.result()
        notices = self._notices + unread_attributes + self._sandbox.notices()
        return Diff(self._source, files, notices, self._screen, declared)

    def _committed(self, rows: list[Row], tree: WorkingTree | None) -> frozenset[str]:
        """Return the listed paths whose text is as HEAD has it."""
        since_head = self._sandbox.rows(self._sandbox.repository.head()) if self._source.commits else rows
        edited = set()
        for row in since_head:
            new_id = row.new_id
            if tree and row.is_only_on_disk and row.old_id and is_credential_name(show_path(row.path)):
                new_id = tree.blob_id(row.path)
            if row.letter != "M" or new_id != row.old_id:
                edited.add(row.path)
        return frozenset(show_path(row.path) for row in rows if row.path not in edited)

    def _staged_paths(self, index_rows: list[Row]) -> set[bytes]:
        staged = {row.path for row in index_rows}
        if self._source.commits:
            # The base is older than HEAD, and what was committed since then is not staged.
            since_head = self._sandbox.rows(self._sandbox.repository.head(), cached=True)
            staged &= {row.path for row in since_head}
        return staged

    def _flag_conflicts(self, conflicts: set[bytes]) -> None:
        """Label each path that has an unresolved merge conflict.

        A conflict gets a row even if its file on disk shows no change.
        """
        base_name = "the merge base" if self._source.commits else "HEAD"
        for path in sorted(conflicts):
            if path not in self._files:
                change = Change(show_path(path), "modified", reason=f"the same as {base_name}")
                self._files[path] = FileDiff(change, in_base=True)
            self._files[path].change.labels.append("conflicted")
        self._notices += notices_naming("unresolved merge conflicts", map(show_path, conflicts))

    def _compare_disk(self, tree: WorkingTree, staged: set[bytes], maybe_new: set[bytes]) -> None:
        untracked_before = tree.stamps(tree.untracked)
        tree.stage_everything()
        rows = self._sandbox.rows(self._base)
        before = tree.stamps(row.path for row in rows) | untracked_before
        if use_indexed_blobs(self._sandbox, tree, rows):
            rows = self._sandbox.rows(self._base)
            before = tree.stamps(row.path for row in rows) | before
        listed = {row.path for row in rows}
        watched = [path for path in before if show_path(path) not in self._screen.exclude]
        try:
            self._read_files(rows, tree)
        finally:
            # Also when git failed: a file that shrinks under it kills it with SIGBUS.
            for path, stamp in tree.stamps(watched).items():
                if stamp != before[path]:
                    raise _ChangedMeanwhile(path)
        covered = set(self._files)
        for file in self._files.values():
            if file.change.old_path:
                covered.add(raw_path(file.change.old_path))
        if changed_after_listing := covered - listed:
            raise _ChangedMeanwhile(min(changed_after_listing))
        self._files |= unseen_files(tree, maybe_new.union(tree.untracked, tree.empty) - listed, self._screen.exclude)
        self._files |= unseen_folders(tree, self._files, self._screen.exclude)
        self._notices += tree.notices(only_staged=staged - covered - self._files.keys())

    def _read_files(self, rows: list[Row], tree: WorkingTree | None) -> None:
        check_path_count(len(rows))
        if self._screen.credentials:
            self._screen = replace(self._screen, committed=self._committed(rows, tree))
        triage = Triage(self._sandbox, tree, self._source, rows, self._screen)
        # Other threads read git's other answers, so that the diff never waits for them.
        with ThreadPoolExecutor(1) as thread, closing(ReadAhead(self._sandbox.objects, SNIFF_BYTES)) as blobs:
            self._attributes = thread.submit(declared_generated, self._sandbox, self._base, list(triage.listed))
            for path, file in triage.aside.items():
                read_new_start(file, path, triage, blobs)
            self._diff(triage, blobs, hidden=triage.aside, renames=True)
            if crossing := self._drop_crossing_renames(triage):
                others = [row for row in triage.rows if row.path not in crossing]
                self._sandbox.hide(others, [triage.listed[path] for path in crossing])
                self._diff(triage, blobs, hidden=triage.listed.keys() - crossing, renames=False)
        self._files |= triage.aside
        with closing(replace_stubs(self._sandbox, self._files, triage.listed)) as replaced:
            for file in replaced:
                self._charge(file, triage)

    def _diff(self, triage: Triage, blobs: ReadAhead, hidden: Container[bytes], renames: bool) -> None:
        """Run git's diff, and keep each file with what its blobs add to the patch."""
        with self._sandbox.diff(self._base, self._context, renames=renames) as changed:
            for row, sections in changed:
                file = file_of(row)
                file.sections = sections
                # A deletion that could not be hidden from git is dropped here.
                if row.path in hidden and file.size <= LIMITS.capture_bytes:
                    continue
                self._files[row.path] = file
                self._charge(file, triage)
                file.cut()  # now, while git works on the next file
                look_for_mark(file, blobs)
                read_new_start(file, row.path, triage, blobs)
        blobs.wait()

    def _drop_crossing_renames(self, triage: Triage) -> set[bytes]:
        """Drop each rename that crosses a line, and return the paths to diff again as deletions and additions."""
        diffed = {row.path for row in triage.rows}
        crossing = set()
        for path, file in list(self._files.items()):
            old_path = raw_path(file.change.old_path or "")
            # git can pair a path that was set aside only if its deletion could not be hidden.
            if old_path and (old_path not in diffed or moves_binary_across(file)):
                crossing |= {path, old_path} & diffed
                self._room += self._files.pop(path).size
        return crossing

    def _charge(self, file: FileDiff, triage: Triage) -> None:
        self._room -= file.size
        if self._room < 0:
            raise triage.too_large({kept.change.path: kept.size for kept in self._files.values()})
