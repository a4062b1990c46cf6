"""Rows for work on disk that git's diff passes over: new files that it cannot reach, and folders that it cannot list.

Without a row such work would look like no change at all.
"""

from collections.abc import Iterable

from evidence_server.capturing.diff import EXCLUDED, FileDiff
from evidence_server.capturing.gitdiff.worktree import WorkingTree
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_path
from evidence_server.git.sandbox import parents
from evidence_server.manifest import Change
from evidence_server.patterns.exclusions import Exclusions


def unreadable(file: FileDiff, problem: str, exclude: Exclusions) -> FileDiff:
    """Leave a file out as unreadable, or as excluded if nobody was going to read it. Returns it."""
    if file.change.path in exclude:
        return file.leave_out("excluded", EXCLUDED)
    return file.leave_out("unreadable", f"unreadable: {problem}")


def unseen_files(tree: WorkingTree, unlisted: Iterable[bytes], exclude: Exclusions) -> dict[bytes, FileDiff]:
    """Return a row for each possibly new file in `unlisted` that the diff lacks because git could not look at it."""
    untracked = set(tree.untracked)
    files = {}
    for path in unlisted:
        problem = tree.out_of_reach(path)
        if not problem and path in untracked and tree.exists(path):
            problem = "git refuses its name"
        if problem:
            files[path] = unreadable(FileDiff(Change(show_path(path), "added")), problem, exclude)
    return files


def unseen_folders(tree: WorkingTree, files: dict[bytes, FileDiff], exclude: Exclusions) -> dict[bytes, FileDiff]:
    """A row for each folder that cannot be listed, unless one of `files` in it is left out for the same cause.

    Its path ends in a slash, so it is never that of a file whose place the folder took.
    """
    if not tree.unopened:
        return {}
    if problem := tree.unopened.get(b"./"):
        raise EvidenceError("capture_failed", f"git cannot list the checkout's top folder: {problem}")
    tracked = {folder for path in tree.tracked for folder in parents(path)} | set(tree.submodules)
    told = {(folder, file.change.left_out) for path, file in files.items() for folder in parents(path)}
    folders = {}
    for path, problem in tree.unopened.items():
        name = path.removesuffix(b"/")
        change = Change(show_path(path), "modified" if name in tracked else "added")
        file = unreadable(FileDiff(change), problem, exclude)
        if (name, change.left_out) not in told:
            folders[path] = file
    return folders
