"""The captured version of a change, as findings are matched against it: its digests, and its lines by their text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from itertools import product

from blake3 import blake3

from evidence_bridge.findings.digests import digest, text_hash
from evidence_bridge.findings.present_lines import Spot
from evidence_bridge.findings.record import Finding, Mark, Patch, Record
from evidence_bridge.results.places import Diffs, NumberedLines, side_of
from evidence_bridge.results.records import FileRecord, SavedReview
from evidence_bridge.reviewing.placement import Placer, source_lines
from evidence_bridge.tools.masks import MaskedLine, Side
from evidence_server.host import Change, Exclusions, Line, Source

_CHANGED_LINE = re.compile(rb"^[-+].*\n", re.M)
_NEIGHBOURS = (-1, 1, -2, 2, -3, 3)
_NEIGHBOUR_DIGITS = 4
# As much of a blob's id as a patch file gives.
_BLOB_DIGITS = 7
# How a line's text ends in a file with CRLF line endings.
_RETURN = "\\r"


class CapturedVersion:
    """A capture and its source, as the `Version` that `findings` needs. It is for one thread at a time.

    It reads only what it is asked about, so a review with no finding pays nothing for it. No code can have moved into a
    file that is as the `saved` review had it.
    """

    def __init__(
        self, diffs: Diffs, source: Source | None = None, exclude: Sequence[str] = (), saved: SavedReview | None = None
    ) -> None:
        self.diffs = diffs
        self.placer = Placer(diffs, source)
        self._source = source
        self._saved_files = set(saved.files if saved else ())
        self._excluded = Exclusions(exclude, recorded=diffs.manifest.private_patterns)
        self._new_names = {change.old_path: path for path, change in diffs.changes.items() if change.old_path}
        self._files = cache(self._whole_file)
        self._lines_by_text = cache(self._index)
        self._file_patches = cache(lambda path: self._patch([diffs.changes[path]] if path in diffs.changes else []))

    @cached_property
    def patch(self) -> Patch:
        return self._patch(self.diffs.manifest.changes)

    def patch_of(self, path: str) -> Patch:
        return self._file_patches(path)

    def new_name(self, path: str) -> str:
        # Another file may have taken the renamed one's name.
        return path if path in self.diffs.changes else self._new_names.get(path, path)

    def is_hidden(self, path: str) -> bool:
        if change := self.diffs.changes.get(path):
            return change.left_out not in (None, "binary")
        return path in self._excluded or (self._source is not None and self._source.hides(path))

    def lines_with(self, text: str, path: str | None) -> list[Spot]:
        return [self._spot(*found) for found in self._lines_by_text(path)[text]]

    def record_of(self, stated: Finding, masked: Collection[MaskedLine] = ()) -> Record:
        """Return a reported finding as a record, on its line and with the mark of that."""
        placed = self.placer.place(stated, masked)
        side: Side = "old" if placed.line and placed.side == "old" else "new"
        line = self._files(placed.path).line(side, placed.number) if placed.number else None
        return Record(**dict(placed), mark=self._spot(placed.path, line).mark if line else None)

    def _patch(self, changes: list[Change]) -> Patch:
        edits = blake3()
        for change in changes:
            # A rebase can alter the content of a file that is only renamed.
            content = [part[:_BLOB_DIGITS] for part in (change.content_id or "").split()] if change.left_out else None
            edits.update(digest([change.path, change.old_path, change.new_mode, content]).encode())
            edits.update(b"".join(_CHANGED_LINE.findall(self.diffs.hunks(change.path))))
        old = [(change.old_path or change.path, change.old_id) for change in changes]
        new = [(change.path, change.status, change.new_mode, change.new_id) for change in changes]
        names_blobs = all(change.content_id for change in changes if change.chunks or change.left_out)
        hidden = digest(change.path for change in changes if self.is_hidden(change.path))
        return Patch(edits.hexdigest(8), digest(old), digest([old, new]) if names_blobs else None, hidden)

    def _whole_file(self, path: str) -> NumberedLines:
        """Return a file's lines in the diff, and its others in the source.

        They have their secrets. So a new password is a new line, and a mark outlasts a new rule of what is secret.
        """
        diff = self.diffs.of(path, with_secrets=True)
        in_source = source_lines(self._source, path, with_secrets=True)
        return NumberedLines([*diff.lines, *(line for line in in_source if diff.index_of("new", line.new) is None)])

    def _index(self, path: str | None) -> dict[str, list[tuple[str, Line]]]:
        index = defaultdict(list)
        for name, line in self._added_lines() if path is None else product([path], self._files(path).lines):
            for ending in ("", _RETURN):
                index[text_hash(line.shown.removesuffix(_RETURN) + ending)].append((name, line))
        return index

    def _added_lines(self) -> Iterator[tuple[str, Line]]:
        for path, change in self.diffs.changes.items():
            if FileRecord.of(change) not in self._saved_files:
                lines = self.diffs.of(path, with_secrets=True).lines
                yield from ((path, line) for line in lines if line.marker == b"+")

    def _spot(self, path: str, line: Line) -> Spot:
        side = side_of(line)
        around = (self._files(path).line(side, line.number + offset) for offset in _NEIGHBOURS)
        neighbours = tuple(text_hash(near.shown)[:_NEIGHBOUR_DIGITS] if near else "" for near in around)
        mark = Mark(text_hash(line.shown), line.marker.decode(), line.number, neighbours)
        return Spot(path, mark, in_diff=self.diffs.of(path).index_of(side, line.number) is not None)
