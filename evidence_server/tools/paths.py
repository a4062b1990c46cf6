"""Resolving a tool's `path` argument: to a file, else a folder's files, else those that a glob matches.

An argument is only ever compared with the listed paths. It never reaches git or the file system.
"""

import difflib
from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import cached_property

from evidence_server.patterns.globs import compile_glob
from evidence_server.patterns.typed_paths import composed, readings
from evidence_server.tools.descriptions import short_path


def normal_name(argument: str) -> str:
    """A `path` argument in the form that paths are listed in. The root is empty."""
    return _names(argument)[0]


def _names(argument: str) -> list[str]:
    names = [reading.removeprefix("./").rstrip("/") for reading in readings(argument)]
    return ["" if name == "." else name for name in names]


class Paths:
    """Listed paths, such as the keys of a dictionary. `ordered` holds them sorted."""

    def __init__(self, paths: Collection[str]) -> None:
        self._known = paths
        self.ordered = sorted(paths)

    def name(self, argument: str) -> str:
        """The file or folder that `argument` spells, as it is listed. If there is none, its `normal_name`."""
        names = _names(argument)
        for name in names:
            if name in self._known or self.span(name):
                return name
        for name in names:
            alike = self._by_composed_name.get(composed(name), set())
            if len(alike) == 1:
                return min(alike)
        return names[0]

    @cached_property
    def _by_composed_name(self) -> dict[str, set[str]]:
        """The files and folders whose names can have another Unicode form."""
        found: dict[str, set[str]] = {}
        for path in self.ordered:
            name = path
            while not name.isascii():
                found.setdefault(composed(name), set()).add(name)
                name = name.rpartition("/")[0]
        return found

    def file(self, argument: str) -> str | None:
        """The one path that `argument` spells, in full or shortened as replies do."""
        name = self.name(argument)
        if argument in self._known:
            return argument
        # A change can put a folder in a file's place. A closing slash then means the folder.
        if name in self._known and not (argument.endswith(("/", "\\")) and self.span(name)):
            return name
        alike = self._shortened_to(argument)
        return alike[0] if len(alike) == 1 else None

    def span(self, folder: str) -> range:
        """Where in `ordered` the files under a folder are."""
        if not folder:
            return range(len(self.ordered))
        # "0" is the character after "/".
        return range(bisect_left(self.ordered, f"{folder}/"), bisect_left(self.ordered, f"{folder}0"))

    def select(self, argument: str) -> list[str]:
        """The paths that `argument` names, sorted. There may be none."""
        if path := self.file(argument):
            return [path]
        name = self.name(argument)
        if span := self.span(name):
            return self.ordered[span.start : span.stop]
        if any(special in name for special in "*?["):
            return self._shortened_to(argument) or self._matching(argument)
        return self._shortened_to(argument)

    def _matching(self, argument: str) -> list[str]:
        """The paths that fit the first reading of a glob that any fits."""
        for name in _names(argument):
            exact = compile_glob(name)
            in_any_form = compile_glob(composed(name))
            if found := [path for path in self.ordered if exact.match(path) or in_any_form.match(composed(path))]:
                return found
        return []

    def nearest(self, name: str, first: Sequence[str] = ()) -> str:
        """Return the hint `Nearest: a, b. ` for a name that is not listed, or nothing. `first` leads the list."""
        base = name.rpartition("/")[2].lower()
        alike = [path for path in self.ordered if base in path.lower()][:30]
        place = bisect_left(self.ordered, name)
        neighbours = self.ordered[max(place - 15, 0) : place + 15]
        # difflib is slow, so it ranks only these few.
        candidates = {short_path(path) for path in (*alike, *neighbours)}
        nearest = [*map(short_path, first), *difflib.get_close_matches(short_path(name), candidates, 4, 0)]
        if not nearest:
            return ""
        return f"Nearest: {', '.join(dict.fromkeys(nearest))}. "

    def _shortened_to(self, argument: str) -> list[str]:
        if "…" not in argument:
            return []
        return [path for path in self.ordered if short_path(path) == argument]
