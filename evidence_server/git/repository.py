"""The user's repository. Here git only answers questions: where things are, and what revisions mean.

Revisions are resolved to ids once, so a branch that moves during a capture changes nothing. No
command here compares files, writes or fetches.
"""

import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from evidence_server.errors import EvidenceError
from evidence_server.git.process import PRINT_VERSION, Git, fields, stderr_summary
from evidence_server.manifest import Kind, Source, source_subjects

# The settings that say what the files in a checkout mean. All others only change the display or run programs.
_CHECKOUT_SETTINGS = {
    *("core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode"),
    *("core.trustctime", "core.checkstat", "core.excludesfile", "core.attributesfile", "core.sparsecheckout"),
    "core.longpaths",
}
_LOCATE = (
    *("rev-parse", "--git-dir", "--git-common-dir", "--show-object-format"),
    *("--is-shallow-repository", "--is-inside-work-tree", "--show-cdup"),
)
_FOLLOW = (
    "for uncommitted work run `git diff HEAD | evidence capture --patch -`, "
    'and for commits give --repo "$GIT_DIR" with --commit or --base'
)
# What marks the top of a workspace, and the command that prints its change.
_OTHER_SYSTEMS = {".jj": "jj diff --git", ".sl": "sl diff --git", ".hg": "hg diff --git", ".svn": "svn diff --git"}
_DEEPEN = "Fetch the rest with `git fetch --unshallow` (in GitHub Actions: fetch-depth: 0)"


@dataclass(frozen=True)
class Settings:
    """The part of the user's configuration that a comparison with the files on disk needs."""

    values: list[str] = field(default_factory=list)  # each as `key=value`
    filters: set[bytes] = field(default_factory=set)  # the names of the filters that git would run


def _failed(message: str) -> EvidenceError:
    return EvidenceError("capture_failed", message)


def _cannot_open(folder: Path, stderr: bytes) -> EvidenceError:
    if b"not a git repository" not in stderr:
        return _failed(f"git cannot open {folder}: {stderr_summary(stderr)}")
    if os.environ.get("GIT_DIR") or os.environ.get("GIT_WORK_TREE"):
        return _failed(
            f"{folder} is not a git repository, and GIT_DIR and GIT_WORK_TREE are ignored. To follow them: {_FOLLOW}"
        )
    return _failed(
        f"{folder} is not a git repository. Run inside one, name one with --repo DIR, or give a patch file with --patch"
    )


class Repository:
    """The repository that holds a folder. Raises `capture_failed` if there is none, or git is too old.

    `root` is the top of the working tree, or None if there is none. `git_dir` is this worktree's own
    folder, and `common_dir` the one that holds the objects.
    """

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise _failed(f"{folder} is not a folder. Give --repo the path of a git repository")
        self._folder = folder.resolve()
        self._git = Git(folder)
        found = Git(folder, PRINT_VERSION).attempt(*_LOCATE)
        self._git.require_version(found.stderr)
        if found.returncode != 0:
            # Again, for git's own message without the trace around it.
            raise _cannot_open(folder.absolute(), self._git.attempt(*_LOCATE).stderr)
        git_dir, common_dir, hash_name, shallow, inside_tree, up = os.fsdecode(found.stdout).split("\n")[:6]
        self.git_dir = (folder / git_dir).resolve()
        self.common_dir = (folder / common_dir).resolve()
        self.hash_name = hash_name
        self.root = (folder / up).resolve() if inside_tree == "true" else None
        self._shallow = shallow == "true"

    def refuse_other_workspace(self) -> None:
        """Raise `capture_failed` if the folder lies in another system's workspace, which git looks straight past."""
        for folder in (self._folder, *self._folder.parents):
            if self.root is None or folder == self.root or not folder.is_relative_to(self.root):
                return
            for marker, diff in _OTHER_SYSTEMS.items():
                if (folder / marker).exists():
                    raise _failed(
                        f"{folder} is a workspace of its own ({marker}), and git sees only the repository around it. "
                        f"For the workspace, run `{diff} | evidence capture --patch -`. "
                        f"For the git repository, give --repo {self.root}"
                    )

    def refuse_other_variables(self) -> None:
        """Raise `capture_failed` if GIT_DIR or GIT_WORK_TREE would lead git elsewhere. A hook's name this place."""
        if variable := self._other_variable():
            raise _failed(
                f"{variable} names {os.environ[variable]}, but this folder is in {self.root or self.git_dir}. "
                f"To capture this one, give --repo {self.root or self.git_dir}. To follow {variable}: {_FOLLOW}"
            )

    def _other_variable(self) -> str | None:
        # In a linked worktree, `.git` is a file that leads to the git directory.
        own = {"GIT_DIR": (self.git_dir, self.root and self.root / ".git"), "GIT_WORK_TREE": (self.root,)}
        for variable, places in own.items():
            if os.environ.get(variable) and Path(os.environ[variable]).resolve() not in places:
                return variable
        return None

    def ignored_folder(self) -> Path | None:
        """The folder that we were given, if git ignores it and has nothing committed in it."""
        if self.root is None or self._folder == self.root:
            return None
        # "./" also matches the rules for all of a folder's contents: `ws/*`, or `*` in its own .gitignore.
        # The index is left alone, since git writes objects when it expands a sparse one.
        if self._git.attempt("check-ignore", "--no-index", ".", "./").returncode != 0:
            return None
        if self._git.attempt("ls-tree", "HEAD").stdout:
            return None
        return self._folder

    def refuse_inside(self, store: Path) -> None:
        """Raise `store_failed` if the store lies in this repository or in any checkout of it that we know."""
        main_checkout = self.common_dir.parent if self.common_dir.name == ".git" else None
        for folder in (self.root, main_checkout, self.common_dir):
            if folder and store.is_relative_to(folder):
                raise EvidenceError(
                    "store_failed",
                    f"the store {store} is inside the checkout {folder}, and capturing writes nothing there. "
                    "Choose a folder outside it with --store or EVIDENCE_STORE",
                )

    def index_file(self) -> Path:
        """In a commit hook, GIT_INDEX_FILE names the index being committed, but only this repository's."""
        name = os.environ.get("GIT_INDEX_FILE")
        if name and self._other_variable() != "GIT_DIR":
            if self.root is not None and Path.cwd().is_relative_to(self.root):
                return self.root / name
            if Path(name).resolve().is_relative_to(self.git_dir):
                return Path(name)
        return self.git_dir / "index"

    def settings(self) -> Settings:
        """Read the user's configuration, at all its levels."""
        settings = Settings()
        for entry in fields(self._git.run("config", "-z", "--list")):
            key, _, value = entry.partition(b"\n")
            if os.fsdecode(key) in _CHECKOUT_SETTINGS:
                settings.values.append(os.fsdecode(entry.replace(b"\n", b"=", 1)))
            elif key.startswith(b"filter.") and key.endswith((b".clean", b".process")) and value:
                name, _, _ = key.removeprefix(b"filter.").rpartition(b".")
                settings.filters.add(name)
        return settings

    def empty_id(self, kind: str) -> str:
        """The id of the empty "blob" or "tree"."""
        return hashlib.new(self.hash_name, f"{kind} 0\0".encode()).hexdigest()

    def head(self) -> str:
        """HEAD's id, or the empty tree's on a branch with no commits yet."""
        found = self._git.attempt("rev-parse", "--quiet", "--verify", "HEAD")
        if found.returncode == 0:
            return found.stdout.decode().strip()
        if self._git.attempt("symbolic-ref", "--quiet", "HEAD").returncode != 0:
            raise _failed("HEAD names a broken reference. Run `git fsck` to find the damage")
        return self.empty_id("tree")

    def branch(self, revision: str = "HEAD") -> str | None:
        """The full name of the branch that a revision names. None for a detached HEAD, or a commit's id."""
        if revision == "HEAD":  # it names a branch before the first commit too
            found = self._git.attempt("symbolic-ref", "--quiet", "HEAD")
        else:
            found = self._git.attempt("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision)
        name = os.fsdecode(found.stdout).strip()
        return name if name.startswith(("refs/heads/", "refs/remotes/")) else None

    def branch_at(self, commit: str) -> str | None:
        """The short name of the branch that ends at a commit: the current one, else the only one, local or remote."""
        current = self.branch()
        if current and self.head() == commit:
            return current.removeprefix("refs/heads/")
        for folder, prefix_parts in (("refs/heads", 2), ("refs/remotes", 3)):
            form = f"--format=%(refname:lstrip={prefix_parts})"
            names = set(self._git.run("for-each-ref", f"--points-at={commit}", form, folder).split()) - {b"HEAD"}
            if len(names) == 1:
                return os.fsdecode(names.pop())
        return None

    def path_of(self, file: Path | None) -> bytes:
        """The file's path as git lists it. Empty unless it lies in the checkout."""
        if file and self.root and file.resolve().is_relative_to(self.root):
            return os.fsencode(file.resolve().relative_to(self.root).as_posix())
        return b""

    def uncommitted(self, kind: Kind, *, base: str | None = None) -> Source:
        """The working tree or the index, against HEAD or else against HEAD's merge base with `base`."""
        if self.root is None:
            raise _failed(
                f"{self.git_dir} is a bare repository or a .git folder, with no working tree. "
                "Choose a change with --commit REV or --base REV alone"
            )
        if base is None:
            return Source(kind, self.head())
        return replace(self.range(base, "HEAD"), kind=kind, head=None)

    def commit(self, revision: str) -> Source:
        """One commit against its first parent, or against the empty tree if it has none."""
        head = self._resolve(revision)
        # The commit object itself: history walks call the edge of a shallow clone a root.
        second_line = self._git.run("cat-file", "commit", head).split(b"\n")[1].decode(errors="replace")
        base = self.empty_id("tree")
        if second_line.startswith("parent "):
            base = second_line.removeprefix("parent ")
            if self._git.attempt("cat-file", "-e", base).returncode != 0:
                raise _failed(f"the history is too shallow to hold the parent of {revision}. {_DEEPEN}")
        return self._with_subjects(Source("commit", base, head), "--max-count=1", head)

    def range(self, base: str, head: str) -> Source:
        """From the merge base of two revisions to `head`."""
        base_id = self._resolve(base)
        head_id = self._resolve(head)
        found = self._git.attempt("merge-base", base_id, head_id)
        if found.returncode != 0:
            if self._shallow:
                raise _failed(f"the history is too shallow to find where {base} and {head} part. {_DEEPEN}")
            cause = stderr_summary(found.stderr) or "they share no history"
            raise _failed(f"{base} and {head} have no merge base: {cause}. Choose a --base that {head} grew from")
        source = Source("range", found.stdout.decode().strip(), head_id)
        return self._with_subjects(source, f"{base_id}..{head_id}")

    def _resolve(self, revision: str) -> str:
        name = revision if revision.startswith(":/") else f"{revision}^{{commit}}"  # a search takes no suffix
        found = self._git.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", name)
        commit = found.stdout.decode().strip()
        if found.returncode != 0 or not commit.isalnum():
            if ".." in revision:
                cure = "Give a range as --base A --head B"
            elif self._shallow:
                cure = f"This clone is shallow. {_DEEPEN}"
            else:
                cure = "Check its spelling, or fetch it"
            raise _failed(f"the revision '{revision}' names no commit in this repository. {cure}")
        return commit

    def _with_subjects(self, source: Source, *walk: str) -> Source:
        lines = self._git.run("rev-list", "--reverse", "--encoding=UTF-8", "--format=>%s", *walk, "--")
        subjects = [line[1:] for line in lines.split(b"\n") if line.startswith(b">")]
        return replace(source, commits=len(subjects), subjects=source_subjects(subjects))
