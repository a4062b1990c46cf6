"""Making the marks by which findings are found again in a later version of the change."""

from functools import cache, cached_property

from evidence_bridge.results.findings import Marked
from evidence_bridge.results.marks import Mark, Version, text_hash
from evidence_bridge.results.outputs import Finding
from evidence_bridge.results.records import FileRecord
from evidence_bridge.results.versions import version_of
from evidence_bridge.reviewing.placement import Placer
from evidence_bridge.tools.masks import Side
from evidence_server.host import Line

# The nearest first.
NEIGHBOURS = (-1, 1, -2, 2)
_NEIGHBOUR_DIGITS = 4


class Marker:
    """Marks places in one capture."""

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._diffs = placer.diffs
        self._fingerprint = cache(lambda path: FileRecord.of(self._diffs.changes[path]).fingerprint)

    @cached_property
    def version(self) -> Version:
        """Only a review with a finding pays for it."""
        return version_of(self._diffs)

    def marked(self, finding: Finding) -> Marked:
        """A finding that has been placed, with its mark."""
        change = self._diffs.changes.get(finding.path)
        number = finding.line or finding.source_line or 0
        side: Side = "old" if finding.line and finding.side == "old" else "new"
        line = self._line(finding.path, side, number)
        mark = Mark(
            version=self.version,
            base=self._diffs.manifest.source.base,
            status=change.status if change else None,
            fingerprint=self._fingerprint(change.path) if change else None,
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
