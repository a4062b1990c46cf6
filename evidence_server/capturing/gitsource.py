"""One change from git, in a number of processes that does not grow with the number of files.

Every source is the same comparison, of a base tree with a commit, with a copy of the user's index,
or with that copy standing for the files on disk.
"""

from pathlib import Path

from evidence_server.capturing.base import BaseRevision
from evidence_server.capturing.diff import Diff, FileDiff, check_path_count, notices_naming
from evidence_server.capturing.repository import Repository
from evidence_server.capturing.rows import Row, claim_sections
from evidence_server.capturing.sandbox import Sandbox
from evidence_server.capturing.triage import Triage
from evidence_server.capturing.worktree import WorkingTree
from evidence_server.errors import EvidenceError
from evidence_server.escapes import raw_path, show_path
from evidence_server.globs import Exclusions
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Source

_ATTEMPTS = 3


class _Written(Exception):
    """A file changed while git was reading, so text and ids may not belong together."""


def read_git(repository: Repository, source: Source, exclude: Exclusions, context: int, scratch: Path) -> Diff:
    for attempt in range(_ATTEMPTS):
        sandbox = Sandbox(repository, scratch / str(attempt), on_disk=source.kind == "worktree")
        try:
            return _Comparison(sandbox, source, exclude, context).run()
        except _Written as written:
            path = show_path(written.args[0])
    raise EvidenceError(
        "capture_failed",
        f"{path} changed during each of {_ATTEMPTS} attempts to capture it. "
        "Wait for whatever is writing it, leave it out with --exclude, or use --staged",
    )


class _Comparison:
    def __init__(self, sandbox: Sandbox, source: Source, exclude: Exclusions, context: int) -> None:
        assert source.base is not None
        self._sandbox, self._source, self._base = sandbox, source, source.base
        self._exclude, self._context = exclude, context
        self._base_revision = BaseRevision(sandbox, source.base)

    def run(self) -> Diff:
        with self._base_revision:
            files, notices = self._compare()
            for file in files.values():
                file.base = self._base_revision.file(file.change)
        return Diff(self._source, list(files.values()), notices + self._sandbox.notices())

    def _compare(self) -> tuple[dict[bytes, FileDiff], list[str]]:
        sandbox = self._sandbox
        if self._source.head:
            sandbox.load_commit(self._source.head)
        else:
            sandbox.load_index()
        rows = sandbox.rows(self._base, cached=True)
        conflicts = {row.path for row in rows if row.letter == "U"}
        if self._source.kind == "worktree":
            staged = {row.path for row in rows} - conflicts
            if self._source.commits:
                # The base is older than HEAD, and what was committed since then is not staged.
                since_head = sandbox.rows(sandbox.repository.head(), cached=True)
                staged &= {row.path for row in since_head}
            files, notices = self._on_disk(staged)
        else:
            files, notices = self._files(rows, None), []
        base_name = "the merge base" if self._source.commits else "HEAD"
        for path in sorted(conflicts):
            unchanged = FileDiff(Change(show_path(path), "modified", reason=f"the same as {base_name}"))
            files.setdefault(path, unchanged).change.labels.append("conflicted")
        return files, notices + notices_naming("unresolved merge conflicts", map(show_path, conflicts))

    def _on_disk(self, staged: set[bytes]) -> tuple[dict[bytes, FileDiff], list[str]]:
        tree = WorkingTree(self._sandbox)
        before = tree.signatures(tree.untracked)
        tree.stage_everything()
        rows = self._sandbox.rows(self._base)
        before = tree.signatures(row.path for row in rows) | before
        before = {path: value for path, value in before.items() if show_path(path) not in self._exclude}
        try:
            files = self._files(rows, tree)
        finally:
            # Also when git failed: a file that shrinks under it kills it with SIGBUS.
            for path, signature in tree.signatures(before).items():
                if signature != before[path]:
                    raise _Written(path)
        covered = {*files, *(raw_path(f.change.old_path) for f in files.values() if f.change.old_path)}
        if late := covered - {row.path for row in rows}:
            raise _Written(min(late))
        unlisted = set(tree.untracked) - {row.path for row in rows}
        notices = notices_naming("untracked files that git could not list", map(show_path, unlisted))
        return files, tree.notices(staged - covered) + notices

    def _files(self, rows: list[Row], tree: WorkingTree | None) -> dict[bytes, FileDiff]:
        check_path_count(len(rows))
        triage = Triage(self._sandbox, tree, self._base, rows, self._exclude)
        files: dict[bytes, FileDiff] = {}
        room = LIMITS.capture_bytes
        with self._sandbox.rows_and_patch(self._base, self._context) as blocks:
            self._base_revision.ask([row.path for row in rows], triage.rows)
            for row, sections in claim_sections(blocks):
                # A deletion that could not be hidden from git is dropped here.
                if row.path in triage.aside and sum(map(len, sections)) <= LIMITS.capture_bytes:
                    continue
                files[row.path] = file = row.file()
                file.sections = sections
                if (room := room - file.size) < 0:
                    raise triage.too_large({file.change.path: file.size for file in files.values()})
                file.cut()  # now, while git works on the next file
        return files | triage.aside
