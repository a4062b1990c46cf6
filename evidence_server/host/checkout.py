"""A stage's questions about the user's checkout, above all whether it changed while the stage ran."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evidence_server import platforms
from evidence_server.capturing.watcher import look
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_path
from evidence_server.git.process import Git
from evidence_server.git.repository import Repository
from evidence_server.manifest import Source


@dataclass(frozen=True)
class Lineage:
    """Where a change lies in its repository's history. `commits` are its `head` and its own commits.

    `repository` is the folder that all its worktrees share. Uncommitted work has HEAD as its `head`.
    `kin` are the lines of work that it continues: its branch's former names, and the branches that it has grown from.
    """

    repository: str
    base: str | None
    head: str
    commits: set[str]
    kin: list[str]


class Checkout:
    """A checkout as it was when this was made: HEAD, the index, and every file that git does not ignore."""

    def __init__(self, repository: Repository, store: Path, own_file: Path) -> None:
        self._repository = repository
        self._store = store
        self._own_file = own_file
        self._state = look(repository, store, own_file)

    @classmethod
    def open(cls, folder: Path, store: Path, own_file: Path) -> Self | None:
        """Record the checkout that holds `folder`, or return None if there is none.

        `own_file` is the host's log, which may grow if it is untracked.
        """
        try:
            repository = Repository(folder)
        except EvidenceError:
            return None
        if repository.root is None:
            return None
        return cls(repository, store, own_file)

    def verify_unchanged(self) -> None:
        """Raise `checkout_changed`, naming the first path that differs."""
        now = look(self._repository, self._store, self._own_file)
        if now == self._state:
            return
        first = min(name for name in {*now, *self._state} if now.get(name) != self._state.get(name))
        raise EvidenceError(
            "checkout_changed",
            f"the checkout changed while the stage ran ({show_path(first)}), so the answer may not fit it. "
            "Run it again and leave the checkout alone, or give --keep-working",
        )

    @staticmethod
    def root_of(folder: Path) -> Path:
        """Return the top of the checkout that holds `folder`, or else the folder itself, with no link in its path."""
        try:
            return (Repository(folder).root or folder).resolve()
        except EvidenceError:
            return folder.resolve()

    @staticmethod
    def line_of_work(folder: Path, revision: str = "HEAD") -> str:
        """Return a name for the repository, worktree and branch that `folder` is on, or for its detached HEAD.

        The branch is the one that `revision` names, else the current one. Raises `capture_failed` outside a repository.
        """
        repository = Repository(folder)
        return f"{repository.git_dir}\0{repository.branch(revision) or repository.branch() or 'HEAD'}"

    @staticmethod
    def lineage(folder: Path, captured: Source) -> Lineage:
        """Return the lineage of a captured change. Raises `capture_failed` outside a repository."""
        repository = Repository(folder)
        head = captured.head or repository.head()

        git = Git(folder)
        own = git.ask("rev-list", f"--max-count={captured.commits}", head, f"^{captured.base}", "--").split()
        grown_from = (f"--merged={head}", f"--no-merged={captured.base}")
        names = git.ask("for-each-ref", "--format=%(refname)", *grown_from, "refs/heads").splitlines()
        if head == repository.head() and (branch := repository.branch()):
            names += re.findall(r"^Branch: renamed (\S+)", git.ask("log", "-g", "--format=%gs", branch, "--"), re.M)
        kin = [f"{repository.git_dir}\0{name}" for name in names]
        return Lineage(str(repository.common_dir), captured.base, head, {head, *own}, kin)

    @staticmethod
    def merge_base(folder: Path, base: str, head: str) -> str | None:
        """The merge base of two revisions, or None if `folder` is in no repository that can tell."""
        try:
            return Repository(folder).range(base, head).base
        except EvidenceError:
            return None

    @staticmethod
    def paths_at(folder: Path, revision: str) -> list[str] | None:
        """Every path of a revision, or None if `folder` is in no repository that has it."""
        try:
            return list(map(show_path, Repository(folder).paths_at(revision)))
        except EvidenceError:
            return None

    @staticmethod
    def could_supply(folder: Path, file: Path) -> bool:
        """Whether a change to the checkout that holds `folder` could have written `file`, or a link on the way to it.

        It could not if the file lies outside that checkout, or if git ignores it and does not track it.
        """
        try:
            repository = Repository(folder)
        except EvidenceError:
            # git may only be refusing to open it, as it does for another user's checkout.
            for place in (folder.resolve(), *folder.resolve().parents):
                if (place / ".git").exists():
                    return any(platforms.path_inside(place, step) for step in _steps_to(file))
            return False
        root = repository.root
        if root is None:
            return False
        for step in _steps_to(file):
            inside = platforms.path_inside(root, step)
            if inside is None or platforms.path_inside(repository.git_dir, step):
                continue
            # A tracked path does not count as ignored, and a path inside a submodule is an error.
            if Git(root).attempt("check-ignore", "--quiet", "--", f"./{inside.as_posix()}").returncode != 0:
                return True
        return False


def _steps_to(file: Path) -> list[Path]:
    """Where the file really lies, and where each link lies that its name goes through."""
    steps = [Path(os.path.realpath(file))]
    pending = [file.absolute()]
    while pending:
        name = pending.pop()
        for part in (name, *name.parents):
            link = Path(os.path.realpath(part.parent), part.name)
            if platforms.is_link(link) and link not in steps[1:]:
                steps.append(link)
                pending.append(link.parent / link.readlink())
    return steps
