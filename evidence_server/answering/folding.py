"""Fitting any number of changed paths on one page, each counted exactly once.

Paths fold into rows for their folders. Folders then open, level by level and the most changed first,
for as long as the page has room. If even the top level overflows, its smallest rows become one
counted remainder.
"""

import heapq
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, takewhile

from evidence_server.answering.ledger import Ledger
from evidence_server.answering.runs import merge, show_runs
from evidence_server.answering.wording import describe, kinds, line_counts, short_path, tally
from evidence_server.escapes import counted, size
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence

_STATE_CHARS = 24
_REMAINDER_BYTES = 400


@dataclass(frozen=True)
class Row:
    """A line of a listing. Only its last field depends on the ledger, and room is kept for that."""

    text: str
    runs: list[range]

    @property
    def cost(self) -> int:
        chunks = sum(map(len, self.runs))
        return size(self.text) + 1 + (0 if not chunks else len(" | unread") if chunks == 1 else _STATE_CHARS + 3)

    def show(self, ledger: Ledger) -> str:
        unread = sum(map(ledger.count_unread, self.runs))
        if not unread:
            return f"{self.text} | read" if any(map(ledger.count_read, self.runs)) else self.text
        if unread == sum(map(len, self.runs)):
            return f"{self.text} | unread"
        which = show_runs((part for run in self.runs for part in ledger.unread(run)), _STATE_CHARS - 7)
        return f"{self.text} | {f'{unread} unread' if which.endswith('...') else f'unread {which}'}"


def file_row(evidence: Evidence, change: Change) -> Row:
    if not change.chunks:
        return Row(describe(change), [])
    numbers = evidence.numbers(change)
    return Row(describe(change, f"chunks {show_runs([numbers])}"), [numbers])


def fold(evidence: Evidence, changes: list[Change], room: int) -> tuple[list[Row], bool]:
    """Rows that fit `room`, and whether any stands for several paths."""
    if whole := _rows_within(evidence, [[change] for change in changes], room):
        return whole, False
    if not changes:
        return [], False
    groups = _children(sorted(changes, key=lambda change: change.path))
    rows = _rows_within(evidence, groups, room)
    return (_open_folders(evidence, groups, rows, room) if rows else _with_remainder(evidence, groups, room)), True


def _open_folders(evidence: Evidence, groups: list[list[Change]], rows: list[Row], room: int) -> list[Row]:
    shown: dict[str, Row] = {}
    closed: list[tuple[int, int, str, list[Change]]] = []

    def place(groups: list[list[Change]], rows: list[Row], depth: int) -> None:
        nonlocal room
        for group, row in zip(groups, rows, strict=True):
            shown[group[0].path] = row
            room -= row.cost
            # Opening a folder that was only moved, or only generated, would tell little.
            if len(group) > 1 and (weight := _weight(group)):
                heapq.heappush(closed, (depth, -weight, group[0].path, group))

    place(groups, rows, 0)
    while closed:
        depth, _, key, group = heapq.heappop(closed)
        children = _children(group)
        if opened := _rows_within(evidence, children, room + shown[key].cost):
            room += shown[key].cost
            place(children, opened, depth + 1)
    return [shown[key] for key in sorted(shown)]


def _with_remainder(evidence: Evidence, groups: list[list[Change]], room: int) -> list[Row]:
    shown: dict[str, Row] = {}
    room -= _REMAINDER_BYTES
    for group in sorted(groups, key=lambda group: (-_weight(group), -len(group))):
        row = _row(evidence, group)
        if (room := room - row.cost) < 0:
            break
        shown[group[0].path] = row
    rest = [change for group in groups if group[0].path not in shown for change in group]
    return [*(shown[key] for key in sorted(shown)), _summary(evidence, "remainder", rest)]


def _rows_within(evidence: Evidence, groups: list[list[Change]], room: int) -> list[Row] | None:
    rows = []
    for group in groups:
        rows.append(_row(evidence, group))
        if (room := room - rows[-1].cost) < 0:
            return None
    return rows


def _folder(group: list[Change]) -> str:
    """The deepest folder that holds all of a sorted group, with its slash."""
    first, last = (change.path.split("/")[:-1] for change in (group[0], group[-1]))
    return "".join(f"{name}/" for name, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False)))


def _children(group: list[Change]) -> list[list[Change]]:
    depth = len(_folder(group))
    by_name = groupby(group, lambda change: change.path[depth:].partition("/")[:2])
    return [list(members) for _, members in by_name]


def _weight(group: list[Change]) -> int:
    return sum(change.added + change.removed for change in group if not change.generated)


def _row(evidence: Evidence, group: list[Change]) -> Row:
    if len(group) == 1:
        return file_row(evidence, group[0])
    folder = _folder(group)
    origins = Counter(
        change.old_path.removesuffix(change.path[len(folder) :])
        for change in group
        if change.old_path and f"/{change.old_path}".endswith(change.path[len(folder) - 1 :])
    )
    moves = [f"{count} moved from {short_path(origin) or './'}" for origin, count in origins.most_common(1)]
    return _summary(evidence, f"folder {short_path(folder)}", group, *moves)


def _summary(evidence: Evidence, name: str, changes: list[Change], *details: str) -> Row:
    runs = merge(map(evidence.numbers, changes))
    parts = [
        f"{name} {counted(len(changes), 'file')} {line_counts(changes)}",
        tally([change.status for change in changes]),
        f"chunks {show_runs(runs, 40)}" if runs else "",
        kinds(changes),
    ]
    return Row(" | ".join(filter(None, (*parts, *details))), runs)
