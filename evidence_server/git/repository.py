"""Finding the user's repository, and resolving its revisions, branches and settings.

Revisions are resolved to ids once, so a branch that moves during a capture changes nothing. No
command here compares files, writes or fetches.
"""

import hashlib
import os
import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from evidence_server import platforms
from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, decode, show_line
from evidence_server.git import fetch_commands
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
# Where a revision's name ends, as in `main~2`.
_SUFFIX = re.compile(r"[~^]|@\{")
_FETCH_THE_REST = "Fetch the rest with `{}` (in GitHub Actions: fetch-depth: 0)"
_NO_REMOTE = "There is no remote to fetch it from"
# Where the default branch is looked for, in order.
_DEFAULT_BRANCHES = (
    *("refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master"),
    *("refs/heads/main", "refs/heads/master"),
)
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[/\\]")


@dataclass(frozen=True)
class Settings:
    """The part of the user's configuration that a comparison with the files on disk needs."""

    values: list[str] = field(default_factory=list)  # each as `key=value`
    filters: set[bytes] = field(default_factory=set)  # the names of the filters that git would run


def _failed(message: str) -> EvidenceError:
    return EvidenceError("capture_failed", message)


def _broken_link(folder: Path) -> EvidenceError | None:
    """The error for a linked worktree or submodule whose `.git` file leads to no folder."""
    links = [place / ".git" for place in (folder, *folder.parents) if os.path.exists(place / ".git")]
    if not links or not links[0].is_file():
        return None
    link = links[0]
    target = os.fsdecode(link.read_bytes()).strip().removeprefix("gitdir: ")
    if os.path.exists(link.parent / target):
        return None
    cure = f"If the repository has moved, run `git worktree repair {shlex.quote(str(link.parent))}` in it"
    if _WINDOWS_PATH.match(target) and os.name != "nt":
        cure = "That is a Windows path. Run this from Windows, or make the path in that file relative, which suits both"
    return _failed(f"{link} points to {target}, which does not exist here. {cure}")


def _cannot_open(folder: Path, stderr: bytes) -> EvidenceError:
    if b"not a git repository" not in stderr:
        return _failed(f"git cannot open {folder}: {stderr_summary(stderr)}")
    if error := _broken_link(folder):
        return error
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
    folder, and `common_dir` the one that holds the objects. `base_tip` is the commit that the base of the last range
    named, which may lie past the merge base. A `Source` leaves it out, or each commit there would change the token.
    """

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise _failed(f"{folder} is not a folder. Give --repo the path of a git repository")
        self._folder = folder.resolve()
        self._git = Git(folder)
        found = Git(folder, PRINT_VERSION).attempt(*_LOCATE)
        self._git.require_version(found.stderr)
        # Under `safe.bareRepository=explicit`, git opens a bare repository only if it is named.
        self._must_be_named = found.returncode != 0 and b"cannot use bare repository" in found.stderr
        if self._must_be_named:
            self._git = Git(folder, settings=["safe.bareRepository=all"])
            found = self._git.attempt(*_LOCATE)
        if found.returncode != 0:
            # Again, for git's own message without the trace around it.
            raise _cannot_open(folder.absolute(), self._git.attempt(*_LOCATE).stderr)
        git_dir, common_dir, hash_name, shallow, inside_tree, up = os.fsdecode(found.stdout).split("\n")[:6]
        self.git_dir = (folder / git_dir).resolve()
        self.common_dir = (folder / common_dir).resolve()
        self.hash_name = hash_name
        self.root = (folder / up).resolve() if inside_tree == "true" else None
        self.base_tip: str | None = None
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

    def refuse_unnamed(self) -> None:
        """Raise `capture_failed` if git would not open this repository merely because we stand in it.

        GIT_DIR or GIT_WORK_TREE may lead it elsewhere, though in a hook they lead here.
        """
        if variable := self._other_variable():
            raise _failed(
                f"{variable} names {os.environ[variable]}, but this folder is in {self.root or self.git_dir}. "
                f"To capture this one, give --repo {self.root or self.git_dir}. To follow {variable}: {_FOLLOW}"
            )
        if self._must_be_named and not os.environ.get("GIT_DIR"):
            raise _failed(
                f"{self.git_dir} is a bare repository, which safe.bareRepository lets git open only by name. "
                f"If you meant it, give --repo {self.git_dir}"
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
        if self._git.ask("ls-tree", "HEAD"):
            return None
        return self._folder

    def refuse_inside(self, store: Path) -> None:
        """Raise `store_failed` if the store lies in this repository or in any checkout of it that we know."""
        main_checkout = self.common_dir.parent if self.common_dir.name == ".git" else None
        for folder in (self.root, main_checkout, self.common_dir):
            if folder and platforms.path_inside(folder, store):
                raise EvidenceError(
                    "store_failed",
                    f"the store {store} is inside the checkout {folder}, and capturing writes nothing there. "
                    "Choose a folder outside it with --store or EVIDENCE_STORE",
                )

    def index_file(self) -> Path:
        """Return the path of the index to capture.

        In a commit hook, GIT_INDEX_FILE names the index being committed, but only this repository's.
        """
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
        attribute_tree = ""
        for entry in fields(self._git.run("config", "-z", "--list")):
            key, _, value = entry.partition(b"\n")
            if os.fsdecode(key) in _CHECKOUT_SETTINGS:
                settings.values.append(os.fsdecode(entry.replace(b"\n", b"=", 1)))
            elif key == b"attr.tree":
                attribute_tree = os.fsdecode(value)
            elif key.startswith(b"filter.") and key.endswith((b".clean", b".process")) and value:
                name, _, _ = key.removeprefix(b"filter.").rpartition(b".")
                settings.filters.add(name)
        # By id, since the private directory has no branches. git too ignores a name that leads nowhere.
        attribute_tree = os.environ.get("GIT_ATTR_SOURCE", attribute_tree)
        if attribute_tree and (tree := self._id_of(attribute_tree)):
            settings.values.append(f"attr.tree={tree}")
        return settings

    def empty_id(self, kind: str) -> str:
        """The id of the empty "blob" or "tree"."""
        return hashlib.new(self.hash_name, f"{kind} 0\0".encode()).hexdigest()

    def head(self) -> str:
        """HEAD's id, or the empty tree's on a branch with no commits yet."""
        if commit := self._id_of("HEAD"):
            return commit
        if not self._git.ask("symbolic-ref", "--quiet", "HEAD"):
            raise _failed("HEAD names a broken reference. Run `git fsck` to find the damage")
        return self.empty_id("tree")

    def branch(self, revision: str = "HEAD") -> str | None:
        """The full name of the branch that a revision names. None for a detached HEAD, or a commit's id."""
        if revision == "HEAD":  # it names a branch before the first commit too
            name = self._git.ask("symbolic-ref", "--quiet", "HEAD")
        else:
            name = self._git.ask("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision)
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

    def default_branch(self) -> str | None:
        """The short name of the branch that work is merged into, if one of the usual ones exists."""
        form = "--format=%(refname) %(if)%(symref)%(then)%(symref:short)%(else)%(refname:short)%(end)"
        names = dict(line.split(" ") for line in self._lines("for-each-ref", form, *_DEFAULT_BRANCHES))
        return next((names[ref] for ref in _DEFAULT_BRANCHES if ref in names), None)

    def branch_hint(self) -> str | None:
        """Return what to tell someone who found no uncommitted work, if HEAD is ahead of the default branch."""
        base = self.default_branch()
        ahead = int(self._git.ask("rev-list", "--count", f"{base}..HEAD", "--") or 0) if base else 0
        if not base or not ahead:
            return None
        return f"the working tree is clean, but HEAD is {counted(ahead, 'commit')} ahead of {base}: give --branch"

    def paths_at(self, revision: str) -> list[bytes]:
        """Every path of a commit or a tree."""
        return fields(self._git.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", "--end-of-options", revision))

    def path_of(self, file: Path | None) -> bytes:
        """The file's path as git lists it. Empty unless it lies in the checkout."""
        inside = file and self.root and platforms.path_inside(self.root, file.resolve())
        return os.fsencode(inside.as_posix()) if inside else b""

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

    def whole_branch(self) -> Source:
        """The working tree, against HEAD's merge base with the default branch."""
        base = self.default_branch()
        if base is None:
            raise _failed(
                "--branch finds no base: there is no origin/HEAD, origin/main, origin/master, main or master. "
                "In its place give --base REV --uncommitted, with the branch that yours grew from"
            )
        return replace(self.uncommitted("worktree", base=base), base_name=show_line(base))

    def commit(self, revision: str) -> Source:
        """One commit against its first parent, or against the empty tree if it has none."""
        head = self._resolve(revision)
        # The commit object itself: history walks call the edge of a shallow clone a root.
        second_line = self._git.run("cat-file", "commit", head).split(b"\n")[1].decode(errors="replace")
        base = self.empty_id("tree")
        if second_line.startswith("parent "):
            base = second_line.removeprefix("parent ")
            if self._git.attempt("cat-file", "-e", base).returncode != 0:
                cure = self._deepening_cure(revision)
                raise _failed(f"the history is too shallow to hold the parent of {revision}. {cure}")
        return self._with_subjects(Source("commit", base, head), "--max-count=1", head)

    def range(self, base: str, head: str) -> Source:
        """From the merge base of two revisions to `head`."""
        base_id = self.base_tip = self._resolve(base)
        head_id = self._resolve(head)
        found = self._git.attempt("merge-base", base_id, head_id)
        if found.returncode != 0:
            if self._shallow:
                cure = self._deepening_cure(base, head)
                raise _failed(f"the history is too shallow to find where {base} and {head} part. {cure}")
            cause = stderr_summary(found.stderr) or "they share no history"
            raise _failed(f"{base} and {head} have no merge base: {cause}. Choose a --base that {head} grew from")
        source = Source("range", found.stdout.decode().strip(), head_id)
        return self._with_subjects(source, f"{base_id}..{head_id}")

    def stale_base_notices(self, base: str, source: Source) -> list[str]:
        """Return a notice if `base` is a local branch that is behind, so the change takes in its upstream's commits."""
        if not source.commits or not fetch_commands.is_plain(base):
            return []
        branch = base.removeprefix("refs/heads/")
        local = self._lines("for-each-ref", "--format=%(refname) %(upstream:short)", f"refs/heads/{branch}")
        upstreams = dict(line.split(" ") for line in local)
        if f"refs/heads/{branch}" not in upstreams:
            return []
        upstream = upstreams[f"refs/heads/{branch}"] or self._on_a_remote(branch)
        upstream_id = upstream and self._id_of(upstream)
        if not upstream_id:
            return []
        (own,) = self._lines(
            "rev-list", "--count", source.head or "HEAD", "--not", f"refs/heads/{branch}", upstream_id, "--"
        )
        others = source.commits - int(own)
        if others <= 0:
            return []
        cause = f"{branch} is behind {upstream}, so this change takes in {counted(others, 'commit')}"
        return [show_line(f"{cause} that {upstream} already has. For the rest alone, give --base {upstream}")]

    def missing_objects(self, what: str, source: Source) -> EvidenceError:
        """The error for trees or blobs that a capture of `source` needs. `what` says whose they are."""
        cure = "Run `git fsck` to find the damage"
        if self._git.ask("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"):
            fetch = fetch_commands.fetch_change(self._git_command(), source, self.base_tip, self.empty_id("tree"))
            cure = f"This is a partial clone, made with --filter. Fetch them with `{fetch}`"
        return _failed(f"objects are missing for {what}, and nothing is fetched here. {cure}")

    def _resolve(self, revision: str) -> str:
        is_search = revision.startswith(":/")  # which takes no suffix
        if commit := self._id_of(revision if is_search else f"{revision}^{{commit}}"):
            return commit
        raise _failed(f"the revision '{revision}' names no commit in this repository. {self._revision_cure(revision)}")

    def _id_of(self, revision: str) -> str | None:
        object_id = self._git.ask("rev-parse", "--quiet", "--verify", "--end-of-options", revision)
        return object_id if object_id.isalnum() else None

    def _revision_cure(self, revision: str) -> str:
        if ".." in revision:
            return "Give a range as --base A --head B"
        name = _SUFFIX.split(revision)[0] or "HEAD"
        if self._id_of(f"{name}^{{object}}"):
            return f"This clone is shallow. {self._deepening_cure(name)}" if self._shallow else "Check its spelling"
        if remote_name := self._on_a_remote(name):
            return f"There is no local branch {name}, so give {remote_name}{revision.removeprefix(name)} in its place"
        shallow = "This clone is shallow. " if self._shallow else ""
        return f"{shallow}Check its spelling. {self._fetch_cure(name)}"

    def _on_a_remote(self, branch: str) -> str | None:
        """The name of a remote's branch of this name, if we have fetched one."""
        for remote in self._remotes():
            if self._id_of(f"refs/remotes/{remote}/{branch}"):
                return f"{remote}/{branch}"
        return None

    def _fetch_cure(self, name: str) -> str:
        """How to get the whole history, and with it a `name` that this clone lacks."""
        remotes = self._remotes()
        if not remotes:
            return _NO_REMOTE
        wanted = fetch_commands.fetch_name(name, remotes)
        if not self._shallow:
            return f"Fetch it with `{self._git_command()} fetch {wanted}`"
        return _FETCH_THE_REST.format(f"{self._git_command()} fetch --unshallow {wanted}")

    def _deepening_cure(self, *revisions: str) -> str:
        """How to get the history behind revisions that this shallow clone has."""
        remotes = self._remotes()
        if not remotes:
            return _NO_REMOTE
        return _FETCH_THE_REST.format(fetch_commands.fetch_history(self._git_command(), revisions, remotes))

    def _remotes(self) -> list[str]:
        return sorted(filter(fetch_commands.is_plain, self._lines("remote")), key=lambda remote: remote != "origin")

    def _git_command(self) -> str:
        """What starts git on this repository from the current folder."""
        if self.root is None:
            return f"git --git-dir {shlex.quote(str(self.git_dir))}"
        if self._folder == Path.cwd():
            return "git"
        return f"git -C {shlex.quote(str(self.root))}"

    def _lines(self, *args: str) -> list[str]:
        return decode(self._git.run(*args)).split("\n")[:-1]

    def _with_subjects(self, source: Source, *walk: str) -> Source:
        lines = self._git.run("rev-list", "--reverse", "--encoding=UTF-8", "--format=>%s", *walk, "--")
        subjects = [line[1:] for line in lines.split(b"\n") if line.startswith(b">")]
        return replace(source, commits=len(subjects), subjects=source_subjects(subjects))
