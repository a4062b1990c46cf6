"""The base commit's files, reached through any symbolic links.

A link is followed by looking its target up in the same commit. So it can lead neither out of the
commit nor, since every step is checked, to a hidden path.
"""

from bisect import bisect_left

from evidence_server.escapes import show_path
from evidence_server.git.objects import Objects
from evidence_server.limits import LIMITS
from evidence_server.tools.source.hidden_paths import HIDDEN, Hidden
from evidence_server.tools.source.sides import committed
from evidence_server.tools.source.texts import NoText

# As many as Linux follows in one path.
_LINKS = 40


class Unusable(Exception):
    """A path leads to nothing that may be read. Its text is the reason."""


class BaseFiles:
    """The files of the base commit. `entries` are the commit's files, links and submodules, hidden or not."""

    def __init__(self, objects: Objects, commit: str, hidden: Hidden) -> None:
        self._objects = objects
        self._hidden = hidden
        self.entries = committed(objects, commit)
        self._paths = sorted(self.entries)

    def under(self, folder: str) -> list[str]:
        """The paths in a folder that is no link, at any depth."""
        # "0" is the character after "/".
        return self._paths[bisect_left(self._paths, f"{folder}/") : bisect_left(self._paths, f"{folder}0")]

    def resolve(self, path: str) -> str:
        """The path of the file or folder that a path leads to. Raises `Unusable`."""
        reached = ""
        names = path.split("/")
        links = 0
        while names:
            name = names.pop(0)
            if name in ("", "."):
                continue
            if name == "..":
                if not reached:
                    raise Unusable("a link that leaves the repository")
                reached = reached.rpartition("/")[0]
                continue
            step = f"{reached}/{name}".lstrip("/")
            entry = self.entries.get(step)
            if not entry and not self.under(step):
                raise Unusable("a link to nothing in the base commit")
            if entry and step in self._hidden:
                raise Unusable(HIDDEN)
            if not entry or entry.kind != "link":
                reached = step
                continue
            links += 1
            if links > _LINKS:
                raise Unusable("a loop of links")
            target = show_path(self.read(step, LIMITS.path_bytes))
            if target.startswith("/"):
                raise Unusable("a link that leaves the repository")
            names = target.split("/") + names
        return reached

    def read(self, path: str, max_bytes: int) -> bytes:
        """The bytes at a path that `resolve` gave. Raises `Unusable`."""
        entry = self.entries.get(path)
        if entry is None or entry.kind == "submodule":
            raise Unusable("not a file")
        data = self._objects.small_content(entry.id, max_bytes)
        if data is None:
            raise Unusable(NoText.MISSING.value)
        if isinstance(data, int):
            raise Unusable(f"too large: over {max_bytes} bytes")
        return data

    def names_in(self, folder: str) -> list[str]:
        """What a folder holds at any depth, named from there. The folder may be a link. Raises `Unusable`."""
        if not folder:
            return self._paths
        if not self.has(folder):
            return []
        target = self.resolve(folder)
        return [path.removeprefix(f"{target}/") for path in self.under(target)]

    def has_file(self, path: str) -> bool:
        """Whether a file or a link is there. The folders on the way may be links."""
        return self._last_step(path) in self.entries

    def has(self, path: str) -> bool:
        """Whether anything is there, even a broken link. The folders on the way may be links."""
        step = self._last_step(path)
        return step is not None and (step in self.entries or bool(self.under(step)))

    def _last_step(self, path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        try:
            return f"{self.resolve(folder)}/{name}".lstrip("/")
        except Unusable:
            return None
