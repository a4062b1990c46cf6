"""Making the marks by which findings are found again in a later version of the change."""

import re
from functools import cached_property

from blake3 import blake3

from evidence_bridge.results.findings import Marked
from evidence_bridge.results.marks import Mark, Version, digest, text_hash
from evidence_bridge.results.outputs import Finding
from evidence_bridge.results.records import FileRecord
from evidence_bridge.reviewing.placing import Placer
from evidence_bridge.tools.masking import Side
from evidence_server.host import Line

# The nearest first.
NEIGHBOURS = (-1, 1, -2, 2)
_NEIGHBOUR_DIGITS = 4
_CHANGED_LINE = re.compile(rb"^[-+].*\n", re.M)


class Marker:
    """Marks places in one capture."""

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._diffs = placer.diffs

    @cached_property
    def version(self) -> Version:
        """It reads the whole patch, so only a review with a finding pays for it."""
        changes = list(self._diffs.changes.values())
        edits = blake3()
        for change in changes:
            facts = [change.path, change.old_path, change.new_mode, None if change.chunks else change.content_id]
            edits.update(digest(facts).encode())
            edits.update(b"".join(_CHANGED_LINE.findall(self._diffs.hunks(change.path))))
        files = digest(FileRecord.of(change).fingerprint for change in changes)
        # A patch file may name no blobs.
        if not all(change.content_id for change in changes):
            return Version(files, edits=edits.hexdigest(8))
        old = [(change.old_path or change.path, change.old_id) for change in changes]
        new = [(change.path, change.status, change.new_mode, change.new_id) for change in changes]
        return Version(files, digest([old, new]), digest(old), edits.hexdigest(8))

    def marked(self, finding: Finding) -> Marked:
        """A finding that has been placed, with its mark."""
        change = self._diffs.changes.get(finding.path)
        number = finding.line or finding.source_line or 0
        side: Side = "old" if finding.line and finding.side == "old" else "new"
        line = self._line(finding.path, side, number)
        mark = Mark(
            version=self.version,
            status=change.status if change else None,
            fingerprint=FileRecord.of(change).fingerprint if change else None,
            text=text_hash(line.shown) if line else None,
            marker=line.marker.decode() if line else " ",
            number=number,
            neighbours=self.neighbours(finding.path, side, number) if line else [],
        )
        return Marked(finding, mark)

    def neighbours(self, path: str, side: Side, number: int) -> list[str]:
        """A short hash for each of `NEIGHBOURS`, or an empty one where no line is known."""
        lines = (self._line(path, side, number + offset) for offset in NEIGHBOURS)
        return [text_hash(line.shown)[:_NEIGHBOUR_DIGITS] if line else "" for line in lines]

    def _line(self, path: str, side: Side, number: int) -> Line | None:
        if number < 1:
            return None
        line = self._diffs.of(path).line(side, number)
        if line is None and side == "new" and (file := self._placer.source_lines(path)):
            return file.line(side, number)
        return line
