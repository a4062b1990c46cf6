"""Which files each side of the change has, and which of them a `path` argument names.

The old side is the base commit. The new side is the head commit, or the base with the captured changes.
An argument is only ever a key into these tables: it never reaches git or the file system.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from evidence_server.errors import EvidenceError
from evidence_server.escapes import decode, raw_path, show_path
from evidence_server.git.objects import Objects
from evidence_server.globs import compile_glob
from evidence_server.manifest import Change
from evidence_server.tools.source.hiding import HIDDEN, Hidden
from evidence_server.tools.wording import nearest_paths, short_path

_ROW = re.compile(r"(\d+) [a-z]+ ([0-9a-f]+)\t([^\0]+)\0")
_KINDS = {"120000": "link", "160000": "submodule"}


class Entry(NamedTuple):
    """A file, link, submodule or unreadable folder. With a `change` it is uncommitted, and may have no blob."""

    kind: str
    id: str
    change: Change | None = None


@dataclass(frozen=True)
class Selection:
    """The paths that an argument names, in order, and how many hidden ones it would name too."""

    paths: list[str]
    hidden: int


def committed(objects: Objects, commit: str) -> dict[str, Entry]:
    """Every entry of a commit, by its path as listed."""
    listing = objects.output(f"the file list of commit {commit[:12]}", "ls-tree", "-r", "-z", commit)
    entries = {}
    for mode, object_id, path in _ROW.findall(decode(listing)):
        if "\\" in path or not path.isprintable():  # nearly every path is listed as it is
            path = show_path(path.encode("utf-8", "surrogateescape"))
        entries[path] = Entry(_KINDS.get(mode, "file"), object_id)
    return entries


def with_changes(base: dict[str, Entry], changes: list[Change]) -> dict[str, Entry]:
    """The entries of `base` once uncommitted changes are made."""
    entries = dict(base)
    # Removals come first, since another file may have taken a renamed one's name.
    for change in changes:
        if change.old_path or change.status == "deleted":
            entries.pop(change.old_path or change.path, None)
    for change in changes:
        # A row with no mode and no gap only marks a conflict in a file that did not change.
        if change.status != "deleted" and (change.new_mode or change.left_out):
            kind = "folder" if change.path.endswith("/") else _KINDS.get(change.new_mode or "", "file")
            entries[change.path] = Entry(kind, change.new_id or "", change)
    return entries


def normal_name(argument: str) -> str:
    """A `path` argument in the form that paths are listed in. The root is empty."""
    name = show_path(raw_path(argument)).removeprefix("./").rstrip("/")
    return "" if name == "." else name


class Side:
    """One side's `entries` and their sorted `paths`. Neither holds a hidden path."""

    def __init__(self, name: str, entries: dict[str, Entry], hidden: Hidden) -> None:
        self.name = name
        self._hidden = hidden
        self._hidden_paths = sorted(path for path in entries if path in hidden)
        self.entries = entries
        for path in self._hidden_paths:
            del entries[path]
        self.paths = sorted(self.entries)

    def file(self, argument: str) -> str | None:
        """The listed path of the one file that `argument` spells, in full or shortened."""
        for name in (argument, normal_name(argument)):
            if name in self.entries:
                return name
        if "…" in argument:
            alike = [path for path in self.paths if short_path(path) == argument]
            if len(alike) == 1:
                return alike[0]
        return None

    def span(self, folder: str) -> range:
        """Where in `paths` the files under a folder are."""
        return _span(self.paths, folder)

    def hidden_under(self, folder: str) -> int:
        """How many hidden files a folder has, at any depth."""
        return len(_span(self._hidden_paths, folder))

    def select(self, argument: str) -> Selection:
        """A file, else a folder's files, else those that a glob matches. Raises if there are none."""
        if path := self.file(argument):
            return Selection([path], 0)
        name = normal_name(argument)
        span = self.span(name)
        found = Selection(self.paths[span.start : span.stop], self.hidden_under(name))
        if not found.paths and any(special in name for special in "*?["):
            matches = compile_glob(name).match
            found = Selection(list(filter(matches, self.paths)), len(list(filter(matches, self._hidden_paths))))
        if found.paths or not name:
            return found
        if found.hidden or name in self._hidden:
            raise EvidenceError("not_found", f"'{short_path(name)}' is {HIDDEN}, so no source tool reaches it")
        raise EvidenceError(
            "not_found", f"no path on the {self.name} side matches '{short_path(name)}'. {self._hint(name)}"
        )

    def _hint(self, name: str) -> str:
        for parent in _parents(name):
            if entry := self.entries.get(parent):
                return f"'{short_path(parent)}' is a {entry.kind}, and nothing behind it can be reached"
        return f"{nearest_paths(name, self.paths)}Ignored files are not in the source; source_list shows what is"


def _span(paths: list[str], folder: str) -> range:
    if not folder:
        return range(len(paths))
    # "0" is the character after "/".
    return range(bisect_left(paths, f"{folder}/"), bisect_left(paths, f"{folder}0"))


def _parents(name: str) -> Iterable[str]:
    while name := name.rpartition("/")[0]:
        yield name
