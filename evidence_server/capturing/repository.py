"""The user's repository. Here git only answers questions: where things are, and what revisions mean."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from evidence_server.capturing.diff import source_subjects
from evidence_server.capturing.git import Git, fields, said
from evidence_server.errors import EvidenceError
from evidence_server.manifest import Kind, Source

# The settings that say what the files in a checkout mean. All others only change the display or run programs.
_MEANING = {
    f"core.{name}"
    for name in (
        *("autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode", "trustctime"),
        *("checkstat", "excludesfile", "attributesfile", "sparsecheckout", "longpaths"),
    )
}
_DEEPEN = "Fetch the rest with `git fetch --unshallow` (in GitHub Actions: fetch-depth: 0)"


def _failed(message: str) -> EvidenceError:
    return EvidenceError("capture_failed", message)


class Repository:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise _failed(f"{folder} is not a folder. Give --repo the path of a git repository")
        self._git = Git(folder)
        found = self._git.attempt(
            *("rev-parse", "--git-dir", "--git-common-dir", "--show-object-format"),
            *("--is-shallow-repository", "--is-inside-work-tree", "--show-cdup"),
        )
        if b"not a git repository" in found.stderr:
            raise _failed(
                f"{folder.absolute()} is not a git repository. Run inside one, name one with --repo DIR, "
                "or give a patch file with --patch"
            )
        if found.returncode != 0:
            raise _failed(f"git cannot open {folder.absolute()}: {said(found.stderr)}")
        git_dir, common, self.hash_name, shallow, inside, up = os.fsdecode(found.stdout).split("\n")[:6]
        self.git_dir, self.common_dir = (folder / git_dir).resolve(), (folder / common).resolve()
        self.root = (folder / up).resolve() if inside == "true" else None
        self._shallow = shallow == "true"

    def refuse_inside(self, store: Path) -> None:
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
        if name := os.environ.get("GIT_INDEX_FILE"):
            here = self.root is not None and Path.cwd().is_relative_to(self.root)
            index = Path(self.root or "", name) if here else Path(name)
            if here or index.resolve().is_relative_to(self.git_dir):
                return index
        return self.git_dir / "index"

    def settings(self) -> tuple[list[str], set[bytes]]:
        """The settings worth keeping, and the names of the filters that git would run."""
        settings, filters = [], set()
        for entry in fields(self._git.run("config", "-z", "--list")):
            key, _, value = entry.partition(b"\n")
            if os.fsdecode(key) in _MEANING:
                settings.append(os.fsdecode(entry.replace(b"\n", b"=", 1)))
            elif key.startswith(b"filter.") and key.endswith((b".clean", b".process")) and value:
                filters.add(key.removeprefix(b"filter.").rpartition(b".")[0])
        return settings, filters

    def empty_id(self, kind: str) -> str:
        return hashlib.new(self.hash_name, f"{kind} 0\0".encode()).hexdigest()

    def head(self) -> str:
        """HEAD's id, or the empty tree's on a branch with no commits yet."""
        found = self._git.attempt("rev-parse", "--quiet", "--verify", "HEAD")
        if found.returncode == 0:
            return found.stdout.decode().strip()
        if self._git.attempt("symbolic-ref", "--quiet", "HEAD").returncode != 0:
            raise _failed("HEAD names a broken reference. Run `git fsck` to find the damage")
        return self.empty_id("tree")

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
        base_id, head_id = self._resolve(base), self._resolve(head)
        found = self._git.attempt("merge-base", base_id, head_id)
        if found.returncode != 0:
            if self._shallow:
                raise _failed(f"the history is too shallow to find where {base} and {head} part. {_DEEPEN}")
            cause = said(found.stderr) or "they share no history"
            raise _failed(f"{base} and {head} have no merge base: {cause}. Choose a --base that {head} grew from")
        source = Source("range", found.stdout.decode().strip(), head_id)
        return self._with_subjects(source, f"{base_id}..{head_id}")

    def _resolve(self, revision: str) -> str:
        name = revision if revision.startswith(":/") else f"{revision}^{{commit}}"  # a search takes no suffix
        found = self._git.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", name)
        commit = found.stdout.decode().strip()
        if found.returncode != 0 or not commit.isalnum():
            cure = f"This clone is shallow. {_DEEPEN}" if self._shallow else "Check its spelling, or fetch it"
            if ".." in revision:
                cure = "Give a range as --base A --head B"
            raise _failed(f"the revision '{revision}' names no commit in this repository. {cure}")
        return commit

    def _with_subjects(self, source: Source, *walk: str) -> Source:
        lines = self._git.run("rev-list", "--reverse", "--encoding=UTF-8", "--format=>%s", *walk, "--")
        subjects = [line[1:] for line in lines.split(b"\n") if line.startswith(b">")]
        source.commits, source.subjects = len(subjects), source_subjects(subjects)
        return source
