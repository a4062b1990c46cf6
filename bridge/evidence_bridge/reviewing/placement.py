"""Decides which file a reported finding means, and whether its line is in the diff or outside it, in the source.

A finding gets a `line` only in the diff. Outside it, it gets a `source_line` if the source confirms its place.
Otherwise it has neither. No finding is ever dropped here, or moved to another file.
"""

from collections.abc import Collection
from functools import cache

from evidence_bridge.findings.record import Finding
from evidence_bridge.results.places import Diffs, NumberedLines, side_of
from evidence_bridge.reviewing.quotes import QuoteFinder
from evidence_bridge.reviewing.suggestions import with_checked_range
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.host import Line, Paths, Source, short_path

_DIFF_PREFIXES = ("a/", "b/")


class Placer:
    """Puts reported findings on their lines, reading each file once. It is for one thread at a time."""

    def __init__(self, diffs: Diffs, source: Source | None = None) -> None:
        self.diffs = diffs
        self._source = source
        self._in_diff = cache(lambda path: QuoteFinder(diffs.of(path)))
        self.in_source = cache(lambda path: QuoteFinder(NumberedLines(source_lines(source, path))))
        self._changed = Paths(diffs.changes)
        changes = diffs.changes.values()
        # The other names by which replies show a changed file.
        self._aliases = {change.old_path: change.path for change in changes if change.status == "renamed"}
        self._aliases |= {short_path(change.path): change.path for change in changes}

    def place(self, stated: Finding, masked: Collection[MaskedLine] = ()) -> Finding:
        """The finding on the line that holds its quote, with its range and suggestion only if they fit there."""
        path = self._path_meant(stated.path)
        quote = stated.quote and self.diffs.capture.secrets.hide(stated.quote, path)
        stated = stated.but(path=path, quote=quote)
        own_masks = [line for line in masked if line.path == stated.path]
        return with_checked_range(self._checked(stated, own_masks), stated, self.diffs.of(stated.path), own_masks)

    def _path_meant(self, stated: str) -> str:
        typed = stated.removeprefix("/")
        path = self._changed.name(typed)
        # If it is not a changed file's very name, an unchanged file may have it.
        if typed not in self.diffs.changes and self._source:
            path = self._source.listed_name(typed) or path
        if path in self.diffs.changes:
            return path
        # `a/x` may be the model's habit, or a file in a folder `a`. Only the source can tell.
        may_have_a_prefix = path.startswith(_DIFF_PREFIXES) and path[2:] in self._aliases
        if may_have_a_prefix and self._source and not self.in_source(path).lines:
            path = path[2:]
        return self._aliases.get(path, path)

    def _checked(self, stated: Finding, masked: Collection[MaskedLine]) -> Finding:
        diff = self.diffs.of(stated.path)
        indices = (diff.index_of(line.side, line.line) for line in masked)
        inside = self._in_diff(stated.path).find(stated, {index for index in indices if index is not None})

        # The same text can stand both in the diff and, nearer to the stated line, outside it.
        if (inside is None or inside.distance > 0) and stated.side != "old":
            outside = self.in_source(stated.path).find(stated)
            is_nearer = outside and (inside is None or outside.distance < inside.distance)
            if outside and is_nearer and diff.index_of("new", outside.line.number) is None:
                return stated.but(line=None, source_line=outside.line.number)
        if inside is None:
            return stated.but(line=None)
        return stated.but(line=inside.line.number, side=side_of(inside.line))


def source_lines(source: Source | None, path: str, *, with_secrets: bool = False) -> list[Line]:
    """Return a whole file of the new side, or no lines if the source does not show it."""
    texts = source.lines(path, with_secrets=with_secrets) if source else None
    return [Line(b" ", text.encode(), 0, number, False) for number, text in enumerate(texts or [], 1)]
