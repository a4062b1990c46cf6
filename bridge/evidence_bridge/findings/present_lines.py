"""Where saved findings lie in the present version of the change.

This is a guess, so it decides only where a finding is shown. One for which no line fits has none, and still counts.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from evidence_bridge.findings.record import Mark, Patch, Record


class Spot(NamedTuple):
    """A line of the present version, in its diff or else in its source."""

    path: str
    mark: Mark
    in_diff: bool


class Version(Protocol):
    """The version of the change that a run reviews."""

    @property
    def patch(self) -> Patch: ...

    def patch_of(self, path: str) -> Patch:
        """Return one file's part of the patch, which is empty if the file did not change."""

    def new_name(self, path: str) -> str:
        """Return the name that the change gives a file, which is usually the same."""

    def is_hidden(self, path: str) -> bool:
        """Return whether no model may be shown this file."""

    def lines_with(self, text: str, path: str | None) -> Sequence[Spot]:
        """Return a file's lines whose hash is `text`, in order. With no path, the added ones of other files."""


# How a line can resemble a finding's old one, the surest first.
_LIKENESSES: tuple[Callable[[Mark], Hashable], ...] = (
    lambda mark: (mark.neighbours, mark.marker),
    lambda mark: mark.neighbours[:4],
    lambda mark: mark.neighbours[:2],
    lambda mark: mark.neighbours[:1],
    lambda mark: mark.neighbours[1:2],
    lambda mark: mark.number,
    lambda mark: mark.marker,
)


def on_present_lines(records: Sequence[Record], version: Version) -> list[Record]:
    """Return the records in their order, each on its present line or on none."""
    renamed = [_renamed(record, version) for record in records]
    spots: dict[str, Spot] = {}
    # Within each state a line takes the findings of only one old line.
    for state in ("open", "dismissed", "closed"):
        visible = [each for each in renamed if each.state == state and not any(map(version.is_hidden, each.paths))]
        # A line that another finding has had all along is no closed one's line that has come back.
        held = {spots[each.id] for each in renamed if state == "closed" and each.number and each.id in spots}
        spots |= _spots(visible, version, held, in_any_file=state == "open")
    return [_moved(record, spots.get(record.id), version) for record in renamed]


def _renamed(record: Record, version: Version) -> Record:
    moved_from = record.moved_from and version.new_name(record.moved_from)
    return record.but(path=version.new_name(record.path), moved_from=moved_from)


def _spots(records: list[Record], version: Version, held: set[Spot], *, in_any_file: bool) -> dict[str, Spot]:
    """Return the present line of each finding that has one, by id. None is given a line that is `held`."""
    searches: list[Callable[[Record], str | None]] = [lambda record: record.paths[0], lambda record: record.path]
    if in_any_file:
        searches.append(lambda record: None)
    found: dict[tuple[str, Mark], Spot] = {}  # by old line
    taken = set(held)
    for file_of in searches:
        groups = defaultdict(set)
        for record in records:
            if record.mark and (record.path, record.mark) not in found:
                groups[record.mark.text, record.mark.marker == "-", file_of(record)].add((record.path, record.mark))
        for (text, is_removed, path), old_lines in groups.items():
            same_side = [spot for spot in version.lines_with(text, path) if (spot.mark.marker == "-") == is_removed]
            pairs = _best_pairs(old_lines, [spot for spot in same_side if spot not in taken])
            found |= pairs
            taken.update(pairs.values())
    placed = [record for record in records if (record.path, record.mark) in found]
    return {record.id: found[record.path, record.mark] for record in placed if record.mark}


def _best_pairs(old_lines: set[tuple[str, Mark]], spots: list[Spot]) -> dict[tuple[str, Mark], Spot]:
    """Pair old lines with new ones of the same text: by their surroundings, and then each with the nearest."""
    pairs: dict[tuple[str, Mark], Spot] = {}
    for likeness in _LIKENESSES:
        taken = set(pairs.values())
        free = defaultdict(list)
        for spot in sorted(spots, key=_number):
            if spot not in taken:
                free[likeness(spot.mark)].append(spot)
        for path, mark in sorted(old_lines - pairs.keys(), key=lambda line: (line[1].number, line[0])):
            if alike := free[likeness(mark)]:
                after = bisect_left(alike, mark.number, key=_number)
                either_side = range(max(after - 1, 0), min(after + 1, len(alike)))
                nearest = min(either_side, key=lambda index: abs(_number(alike[index]) - mark.number))
                pairs[path, mark] = alike.pop(nearest)
    return pairs


def _number(spot: Spot) -> int:
    return spot.mark.number


def _moved(record: Record, spot: Spot | None, version: Version) -> Record:
    if spot is None or record.mark is None:
        is_as_dismissed = record.mark is None
        return record.but(line=None, source_line=None, end_line=None, suggestion=None, is_as_dismissed=is_as_dismissed)

    mark = spot.mark
    # Earlier releases kept fewer neighbours.
    has_its_neighbours = mark.neighbours[: len(record.mark.neighbours)] == record.mark.neighbours
    is_as_dismissed = has_its_neighbours or record.state != "dismissed"
    if not is_as_dismissed:
        mark = replace(mark, neighbours=record.mark.neighbours)
    first_path = record.paths[0]
    moved = record.but(
        path=spot.path,
        moved_from=None if spot.path == first_path else first_path,
        line=mark.number if spot.in_diff else None,
        source_line=None if spot.in_diff else mark.number,
        side="old" if mark.marker == "-" else "new",
        mark=mark,
        is_as_dismissed=is_as_dismissed,
    )
    file_patch = version.patch_of(spot.path)
    file_is_the_same = version.patch.is_identical(record.judged) or file_patch.is_identical(record.judged_file)
    if file_is_the_same and moved.line == record.line:
        return moved
    return moved.but(end_line=None, suggestion=None)
