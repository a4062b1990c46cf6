"""Checking a finding's path, side, line and quote against the evidence, and then against the source.

A finding gets a `line` only in the diff. Outside it, it gets a `source_line` if the source confirms its place.
Otherwise it has neither. No finding is ever dropped here.
"""

import re
import threading
from collections.abc import Collection
from functools import cached_property

from evidence_bridge.results.findings import text_hash
from evidence_bridge.results.outputs import Finding
from evidence_bridge.results.records import Anchor, Locations, Place
from evidence_bridge.reviewing.quotes import FileLines, Match, side_of
from evidence_bridge.tools.masking import MaskedLine
from evidence_server import EvidenceError
from evidence_server.host import Capture, Change, Line, Source

# What GitHub shows round a change, whatever --context was.
GITHUB_CONTEXT = 3
# The subject of the commit that GitHub makes to test a pull request.
_TEST_MERGE = re.compile(r"Merge [0-9a-f]{40,64} into [0-9a-f]{40,64}")


class Placer:
    """Reads each file once, however many findings it has. Any thread may use it."""

    def __init__(self, capture: Capture, source: Source | None = None) -> None:
        self._capture = capture
        self._source = source
        self._diffs: dict[str, FileLines] = {}
        self._sources: dict[str, FileLines | None] = {}
        self._lock = threading.Lock()

    def place(self, stated: Finding, masked: Collection[MaskedLine] = ()) -> tuple[Finding, Place]:
        """The finding on the line that holds its quote, and what the formats need to know of that place."""
        with self._lock:
            finding = self._checked(stated, masked)
            return finding, self._describe(finding)

    def around(self, finding: Finding, reach: int) -> tuple[list[Line], int]:
        """The diff's lines round a placed finding's own, and its index among them. Damaged evidence gives none."""
        change = self._capture.find(finding.path)
        if change is None or finding.line is None:
            return [], 0
        try:
            diff = self._diff(change)
        except EvidenceError:
            return [], 0
        own = diff.index_of(finding.side or "new", finding.line)
        if own is None:
            return [], 0
        first = max(own - reach, 0)
        return list(diff.lines[first : own + reach + 1]), own - first

    def _checked(self, stated: Finding, masked: Collection[MaskedLine]) -> Finding:
        change = self._capture.find(stated.path)
        path = change.path if change else stated.path
        in_diff = None
        if change:
            diff = self._diff(change)
            indices = (diff.index_of(line.side, line.line) for line in masked if line.path == path)
            in_diff = diff.find(stated, {index for index in indices if index is not None})

        # The same text can stand both in the diff and, nearer to the stated line, outside it.
        if (in_diff is None or in_diff.distance != 0) and stated.side != "old":
            outside = self._in_source(stated, change)
            if outside and _is_nearer(outside[1], in_diff):
                source_path, match = outside
                return stated.model_copy(update={"path": source_path, "line": None, "source_line": match.index + 1})
        if change is None or in_diff is None:
            return stated.model_copy(update={"path": path, "line": None})
        line = self._diff(change).lines[in_diff.index]
        return stated.model_copy(update={"path": path, "line": line.number, "side": side_of(line)})

    def _in_source(self, stated: Finding, change: Change | None) -> tuple[str, Match] | None:
        """The finding's path and line in the source, if that line lies outside the diff."""
        for path in [change.path] if change else self._capture.spellings(stated.path):
            file = self._source_file(path)
            if file is None:
                continue
            match = file.find(stated)
            if match is None or (change and self._diff(change).index_of("new", match.index + 1) is not None):
                return None
            return path, match
        return None

    def _diff(self, change: Change) -> FileLines:
        if change.path not in self._diffs:
            self._diffs[change.path] = FileLines(self._capture.lines(change))
        return self._diffs[change.path]

    def _source_file(self, path: str) -> FileLines | None:
        if path not in self._sources:
            self._sources[path] = None
            if self._source and (file := self._source.lines(path)):
                lines = [Line(b" ", text.encode(), number, number, False) for number, text in enumerate(file.lines, 1)]
                self._sources[path] = FileLines(lines)
        return self._sources[path]

    def _describe(self, finding: Finding) -> Place:
        code, own = self.around(finding, GITHUB_CONTEXT)
        line = code[own] if code else None
        if finding.source_line and (file := self._source_file(finding.path)):
            line = file.lines[finding.source_line - 1]
        return Place(
            path=finding.path,
            side=finding.side,
            line=finding.line,
            source_line=finding.source_line,
            text_hash=text_hash(line.shown) if line else None,
            in_github_diff=any(near.marker != b" " for near in code),
            anchor=self._anchor(finding, line),
        )

    def _anchor(self, finding: Finding, line: Line | None) -> Anchor:
        if line and line.marker != b"-":
            return Anchor(finding.path, line.new)
        change = self._capture.find(finding.path)
        if change is None or change.status == "deleted":
            return self._first_anchor
        return Anchor(change.path, self._diff(change).nearest_on_new_side(line.new if line else 1))

    @cached_property
    def _first_anchor(self) -> Anchor:
        """The first added line of the change, else line 1 of a file that still exists, else of any."""
        changes = self._capture.manifest.changes
        for change in changes:
            if change.added:
                for number in self._capture.numbers(change):
                    for line in self._capture.chunk_lines(number):
                        if line.marker == b"+":
                            return Anchor(change.path, line.new)
        existing = next((change for change in changes if change.status != "deleted"), changes[0])
        return Anchor(existing.path, 1)

    def locations(self, places: list[Place]) -> Locations:
        """What every format needs of this capture, for findings with these places."""
        manifest = self._capture.manifest
        try:
            anchor = self._first_anchor if manifest.changes else None
        except EvidenceError:
            anchor = Anchor(manifest.changes[0].path, 1)
        newest_subject = manifest.source.subjects[-1] if manifest.source.subjects else ""
        return Locations(
            head=manifest.source.head,
            head_is_test_merge=bool(_TEST_MERGE.fullmatch(newest_subject)),
            anchor=anchor,
            places=list(dict.fromkeys(places)),
        )


def _is_nearer(match: Match, other: Match | None) -> bool:
    if other is None:
        return True
    if match.distance is None:
        return False
    return other.distance is None or match.distance < other.distance
