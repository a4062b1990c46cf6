"""Decides which file a reported finding means, and whether its line is in the diff or outside it, in the source.

A finding gets a `line` only in the diff. Outside it, it gets a `source_line` if the source confirms its place.
Otherwise it has neither. No finding is ever dropped here, or moved to another file.
"""

from collections.abc import Collection

from evidence_bridge.findings.record import Finding
from evidence_bridge.results.places import Diffs, NumberedLines, side_of
from evidence_bridge.reviewing.quotes import Match, QuoteFinder
from evidence_bridge.reviewing.suggestions import with_checked_range
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.host import LABEL_START, Line, Paths, Source, short_path

_DIFF_PREFIXES = ("a/", "b/")


class Placer:
    """Puts reported findings on their lines, reading each file once. It is for one thread at a time."""

    def __init__(self, diffs: Diffs, source: Source | None = None) -> None:
        self.diffs = diffs
        self._source = source
        self._in_diff: dict[str, QuoteFinder] = {}
        self._in_source: dict[str, QuoteFinder | None] = {}
        self._changed = Paths(diffs.changes)
        changes = diffs.changes.values()
        # The other names by which replies show a changed file.
        self._aliases = {change.old_path: change.path for change in changes if change.status == "renamed"}
        self._aliases |= {short_path(change.path): change.path for change in changes}

    def place(self, stated: Finding, masked: Collection[MaskedLine] = ()) -> Finding:
        """The finding on the line that holds its quote, with its range and suggestion only if they fit there."""
        path = self._path_meant(stated.path)
        quote = stated.quote and self.diffs.capture.secrets.hide(stated.quote, path)
        stated = stated.model_copy(update={"path": path, "quote": quote})
        own_masks = [line for line in masked if line.path == stated.path]
        return with_checked_range(self._checked(stated, own_masks), stated, self.diffs.of(stated.path), own_masks)

    def source_lines(self, path: str) -> NumberedLines | None:
        """A whole file of the new side, if the source shows it."""
        finder = self._source_file(path)
        return finder.file if finder else None

    def _path_meant(self, stated: str) -> str:
        typed = stated.removeprefix("/")
        path = self._changed.name(typed)
        # If it is not a changed file's very name, an unchanged file may have it.
        if typed not in self.diffs.changes and self._source:
            path = self._source.listed_name(typed) or path
        if path in self.diffs.changes:
            return path
        # `a/x` may be the model's habit, or a file in a folder `a`. Only the source can tell.
        if (
            path.startswith(_DIFF_PREFIXES)
            and path[2:] in self._aliases
            and self._source
            and not self._source_file(path)
        ):
            path = path[2:]
        return self._aliases.get(path, path)

    def _checked(self, stated: Finding, masked: Collection[MaskedLine]) -> Finding:
        path = stated.path
        diff = self.diffs.of(path)
        if path not in self._in_diff:
            self._in_diff[path] = QuoteFinder(diff)
        indices = (diff.index_of(line.side, line.line) for line in masked)
        inside = self._in_diff[path].find(stated, {index for index in indices if index is not None})

        # The same text can stand both in the diff and, nearer to the stated line, outside it.
        if (inside is None or inside.distance != 0) and stated.side != "old":
            file = self._source_file(path)
            outside = file.find(stated) if file else None
            if outside and diff.index_of("new", outside.index + 1) is None and _is_nearer(outside, inside):
                return stated.model_copy(update={"line": None, "source_line": outside.index + 1})
        if inside is None:
            return stated.model_copy(update={"line": None})
        line = diff.lines[inside.index]
        return stated.model_copy(update={"line": line.number, "side": side_of(line)})

    def _source_file(self, path: str) -> QuoteFinder | None:
        if path not in self._in_source:
            self._in_source[path] = None
            if self._source and (file := self._source.lines(path)):
                has_labels = any(LABEL_START in text for text in file)
                stored = self._source.lines(path, with_secrets=True) if has_labels else None
                self._in_source[path] = QuoteFinder(NumberedLines(_numbered(file), _numbered(stored or [])))
        return self._in_source[path]


def _numbered(file: list[str]) -> list[Line]:
    return [Line(b" ", text.encode(), number, number, False) for number, text in enumerate(file, 1)]


def _is_nearer(match: Match, other: Match | None) -> bool:
    if other is None:
        return True
    if match.distance is None:
        return False
    return other.distance is None or match.distance < other.distance
