"""Dividing chunks into slices that each fit one session, keeping folders and files together where they fit.

A chunk's cost depends on its slice, since a compact read folds only what that same slice shows elsewhere. So a first
division is only a guess. Each slice is then measured by itself, and what does not fit is divided again.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from evidence_bridge.stages.pages import page_bytes_at
from evidence_bridge.tools.window import CALL_TOKENS, estimate_tokens
from evidence_server import Evidence
from evidence_server.host import LIMITS, chunk_texts, pack

# A page's first and last lines, and the call that asked for it.
_PAGE_TOKENS = 50 + CALL_TOKENS
# What a page leaves unused: the room kept for those lines, and about a third of a chunk.
_UNUSED_BYTES = LIMITS.frame_bytes + LIMITS.chunk_shown_bytes // 3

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
        """A chunk's own tokens, and its share of its page's."""
        tokens = estimate_tokens(text)
        size = len(text.encode())
        page = page_bytes_at(self._limit, size / max(tokens, 1))
        return tokens + _PAGE_TOKENS * size // (page - _UNUSED_BYTES)


def divide(costs: Mapping[int, int], paths: Mapping[int, str], room: int) -> list[list[int]]:
    """Put whole folders, else whole files, else runs of chunks into the first slice that has room."""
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
    """The largest groups that fit a slice, in order. A group that does not is opened one folder deeper."""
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
                parts[_part_of(paths[number], depth)].append(number)
            pending += ((part, depth + 1) for part in reversed(parts.values()))


def _part_of(path: str, depth: int) -> tuple[str, ...]:
    """The subfolder that a path lies in at this depth. A folder's own files stay one part for one depth more."""
    names = tuple(path.split("/"))
    return names[:-1] if len(names) == depth else names[:depth]
