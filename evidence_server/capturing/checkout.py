"""What a stage needs to know of a checkout: whether it holds a capture's new side, and whether it changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evidence_server.capturing.git import fields, nul_joined
from evidence_server.capturing.repository import Repository
from evidence_server.capturing.sandbox import Sandbox
from evidence_server.capturing.worktree import WorkingTree
from evidence_server.errors import EvidenceError
from evidence_server.escapes import raw_path, show_path
from evidence_server.manifest import Manifest
from evidence_server.storing.store import scratch

_Side = dict[bytes, tuple[str | None, str | None]]  # mode and id by path; neither, if it is deleted


class Checkout:
    """A checkout as it was when this was made. `own_file` is our log, which may grow if untracked."""

    def __init__(self, repository: Repository, store: Path, manifest: Manifest | None, own_file: Path) -> None:
        assert repository.root is not None
        repository.refuse_inside(store)
        self.root, self._repository, self._store = repository.root, repository, store
        self._own = bytes(own_file.resolve()).removeprefix(bytes(self.root) + b"/")
        with self._look() as (sandbox, tree):
            self._state = self._state_of(tree)
            # The files that provably are the new side of `manifest`; None if the checkout is not that side.
            self.source = self._prove(sandbox, tree, manifest) if manifest else None

    def verify_unchanged(self) -> None:
        with self._look() as (_, tree):
            now = self._state_of(tree)
        if now != self._state:
            first = min(name for name in {*now, *self._state} if now.get(name) != self._state.get(name))
            raise EvidenceError(
                "checkout_changed",
                f"the checkout changed while the stage ran ({show_path(first)}), so the answer may not fit it. "
                "Run it again and leave the checkout alone, or capture first and use --manifest without --repo",
            )

    @contextmanager
    def _look(self) -> Iterator[tuple[Sandbox, WorkingTree]]:
        with scratch(self._store) as work:
            sandbox = Sandbox(self._repository, work, on_disk=True)
            sandbox.load_index()
            yield sandbox, WorkingTree(sandbox)

    def _state_of(self, tree: WorkingTree) -> dict[bytes, object]:
        files = tree.signatures([*tree.tracked, *tree.nested, *(path for path in tree.untracked if path != self._own)])
        index = [entry for entry in fields(tree.listing) if not entry.startswith(b"?")]
        return {**files, b".git/HEAD": self._repository.head(), b".git/index": index}

    def _prove(self, sandbox: Sandbox, tree: WorkingTree, manifest: Manifest) -> frozenset[bytes] | None:
        against = manifest.source.head or manifest.source.base
        if against is None:
            return None  # a patch file says nothing of the files that it does not touch
        files = [*tree.tracked, *tree.untracked]
        expected, unproven = _new_side(manifest)
        unproven |= {self._own, *tree.unwatched, *sandbox.filtered(files)}
        if manifest.source.head:
            expected = {}
        try:
            tree.stage_everything()
            rows = [row for row in sandbox.rows(against) if row.path not in unproven]
            if any(row.letter == "A" and row.path not in expected for row in rows):
                return None
            unhashed = nul_joined([row.path for row in rows if row.new_mode and not row.new_id])
            sandbox.git.run("update-index", "--info-only", "-z", "--stdin", stdin=unhashed)
            rows = sandbox.rows(against)
        except EvidenceError:
            return None  # the commit is not in this repository, or a file cannot be read
        actual = {row.path: (row.new_mode, row.new_id) for row in rows}
        if any(actual.get(path) != expected.get(path) for path in {*actual, *expected} - unproven):
            return None
        ignored = fields(sandbox.git.run("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
        return frozenset(files) - unproven - set(ignored)


def _new_side(manifest: Manifest) -> tuple[_Side, set[bytes]]:
    """What the change does to its base, and the paths of which the capture holds no proof."""
    side: _Side = {}
    unproven = set()
    for change in manifest.changes:
        if change.old_path:
            side.setdefault(raw_path(change.old_path), (None, None))
        side[raw_path(change.path)] = (change.new_mode, change.new_id)
        if change.left_out not in (None, "binary") or (change.status != "deleted" and not change.new_id):
            unproven.add(raw_path(change.path))
    return side, unproven
