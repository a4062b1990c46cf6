"""What the formats need to know of where a finding lies, worked out from the captured diff."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from evidence_bridge.results.findings import text_hash
from evidence_bridge.results.outputs import Finding
from evidence_bridge.results.records import Anchor, Locations, Place, place_key
from evidence_bridge.tools.masking import Side
from evidence_server import Evidence, EvidenceError
from evidence_server.host import Line, file_lines

# The lines on each side of a change that GitHub shows, whatever --context was.
CONTEXT_LINES = 3
# The subject of the commit that GitHub makes to test a pull request.
_TEST_MERGE = re.compile(r"Merge [0-9a-f]{40,64} into [0-9a-f]{40,64}")


class NumberedLines:
    """The lines of a file's hunks, or of a whole source file, by their numbers."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self._indices: dict[Side, dict[int, int]] = {"new": {}, "old": {}}
        for index, line in enumerate(lines):
            if line.marker != b"-":
                self._indices["new"][line.new] = index
            if line.marker != b"+":
                self._indices["old"][line.old] = index

    def index_of(self, side: Side, number: int) -> int | None:
        return self._indices[side].get(number)

    def nearest_on_new_side(self, number: int) -> int:
        """The number of the nearest added line, else of the nearest unchanged one, else 1."""
        after = bisect_right(self._landmarks, number)
        neighbours = self._landmarks[max(after - 1, 0) : after + 1]
        return min(neighbours, key=lambda other: abs(other - number), default=1)

    @cached_property
    def _landmarks(self) -> list[int]:
        added = [line.new for line in self.lines if line.marker == b"+"]
        return sorted(added or self._indices["new"])


class Diffs:
    """Reads each file's diff once, however many findings it has. Damaged evidence has no lines."""

    def __init__(self, capture: Evidence) -> None:
        self._capture = capture
        self.changes = {change.path: change for change in capture.manifest.changes}
        self._read: dict[str, NumberedLines] = {}
        # It is held, so that findings can still be placed if the capture is then pruned.
        try:
            self._patch = capture.patch()
        except EvidenceError:
            self._patch = b""

    def of(self, path: str) -> NumberedLines:
        """The hunks of a path. One that did not change has none."""
        if path not in self._read:
            chunks = self.changes[path].chunks if path in self.changes else []
            text = b"".join(self._patch[chunk.offset : chunk.offset + chunk.size] for chunk in chunks)
            self._read[path] = NumberedLines(file_lines(chunks[0], text) if text else [])
        return self._read[path]

    def around(self, finding: Finding) -> tuple[list[Line], int]:
        """The diff's lines round a placed finding's own, and its index among them."""
        if finding.line is None:
            return [], 0
        diff = self.of(finding.path)
        own = diff.index_of(finding.side or "new", finding.line)
        if own is None:
            return [], 0
        first = max(own - CONTEXT_LINES, 0)
        return list(diff.lines[first : own + CONTEXT_LINES + 1]), own - first

    def place_of(self, finding: Finding, source_line: Line | None = None) -> Place:
        """The place of a finding that has been checked. `source_line` is its line, if that is outside the diff."""
        code, own = self.around(finding)
        line = code[own] if code else source_line
        return Place(
            *place_key(finding),
            text_hash=text_hash(line.shown) if line else None,
            in_github_diff=any(near.marker != b" " for near in code),
            anchor=self._anchor(finding, line),
        )

    def locations(self, places: list[Place]) -> Locations:
        """What every format needs of this capture, for findings with these places."""
        source = self._capture.manifest.source
        newest_subject = source.subjects[-1] if source.subjects else ""
        return Locations(
            head=source.head,
            head_is_test_merge=bool(_TEST_MERGE.fullmatch(newest_subject)),
            anchor=self._first_anchor if self.changes else None,
            places=list(dict.fromkeys(places)),
        )

    def _anchor(self, finding: Finding, line: Line | None) -> Anchor:
        if line and line.marker != b"-":
            return Anchor(finding.path, line.new)
        change = self.changes.get(finding.path)
        if change is None or change.status == "deleted":
            return self._first_anchor
        return Anchor(change.path, self.of(change.path).nearest_on_new_side(line.new if line else 1))

    @cached_property
    def _first_anchor(self) -> Anchor:
        """The first added line of the change, else line 1 of a file that still exists, else of any."""
        changes = list(self.changes.values())
        for change in changes:
            if change.added:
                return Anchor(change.path, self.of(change.path).nearest_on_new_side(1))
        existing = next((change for change in changes if change.status != "deleted"), changes[0])
        return Anchor(existing.path, 1)
