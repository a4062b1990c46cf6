"""Dividing chunks into slices that each fit one session, keeping together what belongs together, where it fits.

That is a folder, else the files of one stem, such as `x.h` and `x.c` or `x.py` and `test_x.py`, else a file.

A chunk's cost depends on its slice, since a compact read folds only what that same slice shows elsewhere. So a first
division is only a guess. Each slice is then measured by itself, and what does not fit is divided again.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from evidence_bridge.stages.pages import page_bytes_at
from evidence_bridge.tools.window import CALL_TOKENS, estimate_tokens
from evidence_server import Evidence
from evidence_server.host import LIMITS, chunk_texts, pack

# A page's first and last lines, and the call that asked for it.
_PAGE_TOKENS = 50 + CALL_TOKENS
# What a page leaves unused: the room kept for those lines, and about a third of a chunk.
_UNUSED_BYTES = LIMITS.frame_bytes + LIMITS.chunk_shown_bytes // 3
# What a test's name adds to the stem of the file that it tests.
_TEST_MARK = re.compile(r"^test[_-]|[_-](?:tests?|spec|unittest)$|(?<=[a-z0-9])Tests?$")

Costs = dict[int, int]  # tokens by chunk number


class Slicer:
    """Divides a capture's chunks for sessions that have `room` to read so many tokens, of a window of `limit`."""

    def __init__(self, capture: Evidence, room: int, limit: int) -> None:
        self._capture = capture
        self._room = room
        self._limit = limit
        self._estimates: dict[int, int] = {}  # by the hash of a text, which most chunks keep in any slice

    def slices(self, numbers: Sequence[int]) -> list[Costs]:
        """The slices, each with its chunks in order. With no chunks there is one empty slice."""
        slices: list[Costs] = []
        pending = sorted(numbers)
        while pending:
            costs = self._measure(pending)
            groups = self._divide(costs)
            if len(groups) == 1:
                return [*slices, costs]
            slices += map(self._fitting_part, groups)
            placed = {number for part in slices for number in part}
            pending = [number for number in pending if number not in placed]
        return slices or [{}]

    def _fitting_part(self, group: list[int]) -> Costs:
        while True:
            costs = self._measure(sorted(group))
            group, *rest = self._divide(costs)
            if not rest:
                return costs

    def _divide(self, costs: Costs) -> list[list[int]]:
        paths = {number: self._capture.owner(number).path for number in costs}
        return divide(costs, paths, self._room)

    def _measure(self, numbers: list[int]) -> Costs:
        costs = {}
        for number, text in chunk_texts(self._capture, numbers, compact=True):
            key = hash(text)
            if key not in self._estimates:
                self._estimates[key] = self._cost(text)
            costs[number] = self._estimates[key]
        return costs

    def _cost(self, text: str) -> int:
        """A chunk's own tokens, its share of its page's, and with a file's heading that file's row in the overview."""
        tokens = estimate_tokens(text)
        size = len(text.encode())
        page = page_bytes_at(self._limit, size / max(tokens, 1))
        row = text.partition("\n")[0] if text.startswith("## ") else ""
        return tokens + estimate_tokens(row) + _PAGE_TOKENS * size // (page - _UNUSED_BYTES)


def divide(costs: Mapping[int, int], paths: Mapping[int, str], room: int) -> list[list[int]]:
    """Put whole folders, else whole stems, else whole files, else runs of chunks into the first slice that has room."""
    slices: list[list[int]] = []
    free: list[int] = []
    for unit in _units(costs, paths, room):
        cost = sum(costs[number] for number in unit)
        place = next((index for index, left in enumerate(free) if cost <= left), None)
        if place is None:
            slices.append(unit)
            free.append(room - cost)
        else:
            slices[place] += unit
            free[place] -= cost
    return slices


def _units(costs: Mapping[int, int], paths: Mapping[int, str], room: int) -> Iterator[list[int]]:
    """The largest groups that fit a slice, in order. A group that does not is opened one level deeper."""
    levels = _levels(dict.fromkeys(paths.values()))
    pending = [(list(costs), 1)]
    while pending:
        group, depth = pending.pop()
        if sum(costs[number] for number in group) <= room:
            yield group
        elif paths[group[0]] == paths[group[-1]]:
            yield from pack(group, costs.__getitem__, room)
        else:
            parts: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
            for number in group:
                parts[levels[paths[number]][:depth]].append(number)
            pending += ((part, depth + 1) for part in reversed(parts.values()))


def _levels(paths: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return the ever smaller groups that each path is in. Files of one stem count as in the folder of the first."""
    levels = {}
    for family in _families(paths):
        folders = family[0].split("/")[:-1]
        for path in family:
            # The empty name stands for a folder's own files, which stay together when its subfolders part.
            levels[path] = (*folders, "", family[0], path.rpartition("/")[0], path)
    return levels


def _families(paths: Iterable[str]) -> Iterator[list[str]]:
    """Yield the paths in groups of one stem. If several have one name, as with `index.ts`, the folder's name counts."""
    by_stem: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        stem = path.rpartition("/")[2].lstrip(".").partition(".")[0]
        by_stem[_TEST_MARK.sub("", stem)].append(path)
    for family in by_stem.values():
        names = {path.rpartition("/")[2] for path in family}
        if len(names) == len(family):
            yield family
            continue
        by_folder: defaultdict[str, list[str]] = defaultdict(list)
        for path in family:
            by_folder[PurePosixPath(path).parent.name].append(path)
        yield from by_folder.values()
