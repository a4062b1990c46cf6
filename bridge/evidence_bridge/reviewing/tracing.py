"""Finding where the findings of a saved review lie now, or that their lines are gone.

A line is known by its text. Where several have that text, the lines round them decide, and each takes the findings of
one earlier line. A finding is gone only if we can see that: one in a file that is now hidden stays, with no line.
So does one whose edit may only have left the diff by joining the base, as it does when uncommitted work is committed.
"""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cache

from evidence_bridge.results.findings import Marked
from evidence_bridge.results.marks import text_hash
from evidence_bridge.results.places import side_of
from evidence_bridge.reviewing.marking import Marker
from evidence_bridge.reviewing.placement import Placer
from evidence_server.host import Line

_NO_LINE = {"line": None, "source_line": None, "end_line": None, "suggestion": None}
# By the order of a mark's neighbours.
_NEIGHBOUR_WEIGHTS = (2, 2, 1, 1)
# Both of the nearest lines, or one of them and both of the next.
_SURE_LIKENESS = 4
_SOME_LIKENESS = 2
# How a line's text ends in a file with CRLF line endings.
_RETURN = "\\r"


@dataclass(frozen=True)
class Traced:
    """The findings as they now stand, in their order, and the ids of those whose line or file is gone."""

    findings: list[Marked]
    gone: set[str]


@dataclass(frozen=True)
class _Spot:
    path: str
    line: Line


class Tracer:
    """`earlier_paths` are those of the change as the saved review had it."""

    def __init__(self, placer: Placer, marker: Marker, earlier_paths: Set[str]) -> None:
        self._placer = placer
        self._marker = marker
        self._diffs = placer.diffs
        changes = self._diffs.changes
        self._renamed = {change.old_path: path for path, change in changes.items() if change.old_path}
        self._arrived = [path for path, change in changes.items() if change.chunks and path not in earlier_paths]
        self._lines_by_text = cache(self._index)

    def trace(self, known: Sequence[Marked], dismissed: Set[str]) -> Traced:
        """Each keeps the version in its mark, which says when it was last judged."""
        spots = self._spots(known, dismissed)
        findings = []
        gone = set()
        for index, old in enumerate(known):
            if index in spots:
                findings.append(self._moved(old, spots[index]))
                continue
            path = self._renamed.get(old.finding.path, old.finding.path)
            if old.finding.path in self._diffs.changes:
                path = old.finding.path  # another file has taken the renamed one's name
            findings.append(Marked(old.finding.model_copy(update=_NO_LINE | {"path": path}), old.mark))
            if self._is_gone(old, path) and not old.mark.version.is_same_patch(self._marker.version):
                gone.add(old.finding.id)
        return Traced(findings, gone)

    def _spots(self, known: Sequence[Marked], dismissed: Set[str]) -> dict[int, _Spot]:
        """By the index of each finding that still has a line. The best fits are given first."""
        fits = []
        for index, old in enumerate(known):
            is_dismissed = old.finding.id in dismissed
            candidates = self._candidates(old)
            for spot in candidates:
                likeness = self._likeness(old, spot)
                if likeness >= self._least_likeness(old, spot, is_dismissed, is_alone=len(candidates) == 1):
                    other_kind = spot.line.marker.decode() != old.mark.marker
                    distance = abs(spot.line.number - old.mark.number)
                    fits.append(((-likeness, other_kind, is_dismissed, distance), index, spot))

        spots: dict[int, _Spot] = {}
        taken_by: dict[_Spot, tuple[str, int]] = {}
        for _, index, spot in sorted(fits, key=lambda fit: fit[0]):
            earlier_line = known[index].finding.path, known[index].mark.number
            if index not in spots and taken_by.setdefault(spot, earlier_line) == earlier_line:
                spots[index] = spot
        return spots

    def _least_likeness(self, old: Marked, spot: _Spot, is_dismissed: bool, *, is_alone: bool) -> int:
        """How alike its surroundings must be for a line with the same text to be the same line."""
        if spot.path not in (old.finding.path, self._renamed.get(old.finding.path)):
            return _SURE_LIKENESS if is_dismissed else _SOME_LIKENESS
        if old.mark.marker != "+" or spot.line.marker == b"+":
            return 0
        # It was added and is now unchanged. On the same base, it may be a namesake that was always there.
        if not self._base_moved(old):
            return _SURE_LIKENESS
        return 0 if is_alone else _SOME_LIKENESS

    def _base_moved(self, old: Marked) -> bool:
        return old.mark.base != self._diffs.manifest.source.base

    def _candidates(self, old: Marked) -> list[_Spot]:
        if old.mark.text is None:
            return []
        path = old.finding.path
        paths = [path]
        if path in self._renamed:
            paths.append(self._renamed[path])
        elif path not in self._diffs.changes and old.mark.status in ("added", "renamed"):
            # To git, a file that the change itself added and then renamed is only a new one.
            paths += self._arrived
        is_removed = old.mark.marker == "-"
        return [_Spot(each, line) for each in paths for line in self._lines_by_text(each)[is_removed, old.mark.text]]

    def _index(self, path: str) -> dict[tuple[bool, str], list[Line]]:
        """A file's lines, in the diff or else in the source, by whether they are removed and by their text."""
        diff = self._diffs.of(path)
        lines = list(diff.lines)
        if file := self._placer.source_lines(path):
            lines += (line for line in file.lines if diff.index_of("new", line.new) is None)
        index = defaultdict(list)
        for line in lines:
            text = line.shown.removesuffix(_RETURN)
            for ending in ("", _RETURN):
                index[line.marker == b"-", text_hash(text + ending)].append(line)
        return index

    def _likeness(self, old: Marked, spot: _Spot) -> int:
        now = self._marker.neighbours(spot.path, side_of(spot.line), spot.line.number)
        pairs = zip(_NEIGHBOUR_WEIGHTS, old.mark.neighbours, now, strict=False)
        return sum(weight for weight, then, here in pairs if then == here)

    def _moved(self, old: Marked, spot: _Spot) -> Marked:
        side, number = side_of(spot.line), spot.line.number
        place: dict[str, object] = {"path": spot.path, "line": None, "source_line": number}
        if self._diffs.of(spot.path).index_of(side, number) is not None:
            place |= {"line": number, "side": side, "source_line": None}
        now = self._marker.marked(old.finding.model_copy(update=place))
        finding = now.finding
        if now.mark.fingerprint != old.mark.fingerprint or finding.line != old.finding.line:
            finding = finding.model_copy(update={"end_line": None, "suggestion": None})
        return Marked(finding, replace(now.mark, version=old.mark.version))

    def _is_gone(self, old: Marked, path: str) -> bool:
        """For a finding that no line fits."""
        change = self._diffs.changes.get(path)
        if change and change.status == "deleted" and old.mark.status != "deleted":
            return True
        if change and change.left_out:
            return False
        if self._base_moved(old):
            return self._is_seen_gone(old, path)
        if old.mark.marker != " " or self._placer.source_lines(path):
            return old.mark.text is not None
        return change is None and old.mark.status == "added"

    def _is_seen_gone(self, old: Marked, path: str) -> bool:
        """The same where leaving the diff proves nothing. A removed line is gone once it is back in its place."""
        if old.mark.marker == "-":
            restored = self._lines_by_text(path)[False, old.mark.text or ""]
            return any(self._likeness(old, _Spot(path, line)) >= _SOME_LIKENESS for line in restored)
        if self._placer.is_absent(path):
            return old.mark.text is not None or old.mark.status == "added"
        if old.mark.text is None:
            return False
        change = self._diffs.changes.get(path)
        is_shown_whole = self._placer.source_lines(path) or (change and change.status == "added")
        return bool(is_shown_whole or self._lines_by_text(path)[True, old.mark.text])
