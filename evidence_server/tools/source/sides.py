"""Which files each side of the change has, and which of them a `path` argument names.

The old side is the base commit. The new side is the head commit, or the base with the captured changes.
"""

import re
from typing import NamedTuple

from evidence_server.errors import EvidenceError
from evidence_server.escapes import decode, show_path
from evidence_server.git.objects import Objects
from evidence_server.manifest import Change
from evidence_server.tools.descriptions import short_path
from evidence_server.tools.paths import Paths, normal_name
from evidence_server.tools.source.hidden_paths import HIDDEN, Hidden

_ROW = re.compile(r"(\d+) [a-z]+ ([0-9a-f]+)\t([^\0]+)\0")
_KINDS = {"120000": "link", "160000": "submodule"}


class Entry(NamedTuple):
    """A file, link, submodule or unreadable folder. With a `change` it is uncommitted, and may have no blob."""

    kind: str
    id: str
    change: Change | None = None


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


class Side:
    """One side's `entries` and their `paths`. Neither holds a hidden path."""

    def __init__(self, name: str, entries: dict[str, Entry], hidden: Hidden) -> None:
        self.name = name
        self._hidden = hidden
        self._hidden_paths = Paths({path for path in entries if path in hidden})
        self.entries = entries
        for path in self._hidden_paths.ordered:
            del entries[path]
        self.paths = Paths(entries)

    def count_hidden(self, argument: str) -> int:
        """How many hidden files a `path` argument would name too."""
        return len(self._hidden_paths.select(argument))

    def select(self, argument: str) -> list[str]:
        """The paths that an argument names. Raises `not_found` if there are none, unless it names the root."""
        name = normal_name(argument)
        found = self.paths.select(argument)
        if found or not name:
            return found
        if self.count_hidden(argument) or name in self._hidden:
            raise EvidenceError("not_found", f"'{short_path(name)}' is {HIDDEN}, so no source tool reaches it")
        raise EvidenceError(
            "not_found", f"no path on the {self.name} side matches '{short_path(name)}'. {self._hint(name)}"
        )

    def _hint(self, name: str) -> str:
        parent = name
        while parent := parent.rpartition("/")[0]:
            if entry := self.entries.get(parent):
                return f"'{short_path(parent)}' is a {entry.kind}, and nothing behind it can be reached"
        return f"{self.paths.nearest(name)}Ignored files are not in the source; source_list shows what is"
