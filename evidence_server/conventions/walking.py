"""The base commit, a folder at a time, so that finding a few files costs the same in a repository of any size.

A link is followed by looking its target up in the same commit. So it can lead neither out of the
commit nor, since every step is checked, to a hidden path.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from evidence_server.escapes import raw_path, show_path
from evidence_server.git.objects import Objects
from evidence_server.limits import LIMITS
from evidence_server.tools.source.hiding import HIDDEN, Hidden
from evidence_server.tools.source.texts import NoText

# As many as Linux follows in one path.
_LINKS = 40
_FOLDER, _LINK, _SUBMODULE = 0o040000, 0o120000, 0o160000


class Unusable(Exception):
    """A path is there, but leads to nothing that may be read. Its text is the reason."""


class Node(NamedTuple):
    """An entry of a folder, with its own path as listed."""

    path: str
    mode: int
    id: str

    @property
    def is_folder(self) -> bool:
        return self.mode == _FOLDER


class Walker:
    """Looks up paths in one commit, and reads each of its folders at most once."""

    def __init__(self, objects: Objects, commit: str, hidden: Hidden) -> None:
        self._objects = objects
        self._hidden = hidden
        self._row = re.compile(rb"([0-7]+) ([^\0]+)\0(.{%d})" % (len(commit) // 2), re.S)
        self._folders: dict[str, dict[bytes, tuple[bytes, bytes]]] = {}
        self.root = Node("", _FOLDER, f"{commit}^{{tree}}")

    def load(self, nodes: Iterable[Node]) -> None:
        """Read these folders now, which is faster than one at a time when they are needed."""
        ids = list({node.id for node in nodes if node.is_folder and node.id not in self._folders})
        for data, folder_id in zip(self._objects.contents(ids), ids, strict=True):
            self._folders[folder_id] = {name: (mode, object_id) for mode, name, object_id in self._row.findall(data)}

    def names(self, folder: Node) -> list[str]:
        """The names in a folder, in git's order."""
        return list(map(show_path, self._rows(folder)))

    def child(self, folder: Node, name: str) -> Node | None:
        """A folder's entry, without following it."""
        row = self._rows(folder).get(raw_path(name))
        if row is None:
            return None
        mode, object_id = row
        return Node(f"{folder.path}/{name}" if folder.path else name, int(mode, 8), object_id.hex())

    def resolve(self, path: str) -> Node:
        """What a path leads to through any links. Raises `Unusable`."""
        trail = [self.root]
        names = path.split("/")
        links = 0
        while names:
            name = names.pop(0)
            if name in ("", "."):
                continue
            if name == "..":
                trail.pop()
                if not trail:
                    raise Unusable("a link that leaves the repository")
                continue
            node = self.child(trail[-1], name)
            if node is None:
                raise Unusable("a link to nothing in the base commit")
            if not node.is_folder and node.path in self._hidden:
                raise Unusable(HIDDEN)
            if node.mode != _LINK:
                trail.append(node)
                continue
            links += 1
            if links > _LINKS:
                raise Unusable("a loop of links")
            target = show_path(self.read(node, LIMITS.path_bytes))
            if target.startswith("/"):
                raise Unusable("a link that leaves the repository")
            names = target.split("/") + names
        return trail[-1]

    def read(self, node: Node, max_bytes: int) -> bytes:
        """The bytes of a file that `resolve` gave. Raises `Unusable`."""
        if node.mode in (_FOLDER, _SUBMODULE):
            raise Unusable("not a file")
        size = self._objects.sizes([node.id]).get(node.id)
        if size is None:
            raise Unusable(NoText.MISSING.value)
        if size > max_bytes:
            raise Unusable(f"too large: over {max_bytes} bytes")
        return self._objects.content(node.id)

    def _rows(self, folder: Node) -> dict[bytes, tuple[bytes, bytes]]:
        """The mode and id of each name. Whatever is no folder has none."""
        if not folder.is_folder:
            return {}
        if folder.id not in self._folders:
            self.load([folder])
        return self._folders[folder.id]
