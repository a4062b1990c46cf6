"""Fitting any number of changed paths on one page, each counted exactly once.

Paths fold into rows for their folders. Folders then open, level by level and the most changed first,
for as long as the page has room. If even the top level overflows, its smallest rows become one
counted remainder.
"""

import heapq
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from evidence_server.escapes import counted, size
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.chunk_runs import merge, show_run, show_runs
from evidence_server.tools.descriptions import describe, join_fields, kinds, line_counts, short_path, tally
from evidence_server.tools.evidence.ledger import Ledger

# The most that a row's last field takes, as in `unread 12-14,20`.
_STATE_CHARS = 24
# More than a remainder's row can take.
_REMAINDER_BYTES = 400


@dataclass(frozen=True)
class Row:
    """A line of a listing. Only its last field depends on the ledger, and room is kept for that."""

    text: str
    runs: list[range]

    @property
    def cost(self) -> int:
        """The most bytes that it takes in a reply, whatever has been read."""
        chunks = sum(map(len, self.runs))
        text = size(self.text) + 1
        if chunks == 0:
            return text
        if chunks == 1:
            return text + len(" | unread")
        return text + len(" | ") + _STATE_CHARS

    def show(self, ledger: Ledger) -> str:
        """The row, with which of its chunks are unread. Chunks outside the ledger's scope get no mark."""
        return join_fields(self.text, self._state(ledger))

    def _state(self, ledger: Ledger) -> str:
        unread = sum(map(ledger.count_unread, self.runs))
        if not unread:
            return "read" if any(map(ledger.count_read, self.runs)) else ""
        if unread == sum(map(len, self.runs)):
            return "unread"
        runs = (part for run in self.runs for part in ledger.unread(run))
        which = show_runs(runs, _STATE_CHARS - len("unread "))
        if which.endswith("..."):
            return f"{unread} unread"
        return f"unread {which}"


class _ClosedFolder(NamedTuple):
    """A folder's row that could be opened. The least in this order opens first."""

    depth: int
    negated_weight: int
    first_path: str
    changes: list[Change]


def file_row(evidence: Evidence, change: Change) -> Row:
    """The row of one changed path."""
    if not change.chunks:
        return Row(describe(change), [])
    numbers = evidence.numbers(change)
    return Row(describe(change, f"chunks {show_run(numbers)}"), [numbers])


def fold(evidence: Evidence, changes: list[Change], room: int, *, from_root: bool = False) -> tuple[list[Row], bool]:
    """Rows that fit `room`, and whether any stands for several paths.

    The top level is the inside of the folder that holds them all or, with `from_root`, of the repository.
    """
    unfolded = _rows_within(evidence, [[change] for change in changes], room)
    if unfolded is not None:
        return unfolded, False
    ordered = sorted(changes, key=lambda change: change.path)
    groups = _children(ordered, "" if from_root else _folder(ordered))
    top_level = _rows_within(evidence, groups, room)
    if top_level is None:
        return _with_remainder(evidence, groups, room), True
    return _open_folders(evidence, groups, top_level, room), True


def _open_folders(evidence: Evidence, groups: list[list[Change]], rows: list[Row], room: int) -> list[Row]:
    shown: dict[str, Row] = {}  # by each row's first path
    closed: list[_ClosedFolder] = []

    def place(groups: list[list[Change]], rows: list[Row], depth: int) -> None:
        nonlocal room
        for group, row in zip(groups, rows, strict=True):
            shown[group[0].path] = row
            room -= row.cost
            # Opening a folder that was only moved, or only generated, would tell little.
            weight = _weight(group)
            if len(group) > 1 and weight:
                heapq.heappush(closed, _ClosedFolder(depth, -weight, group[0].path, group))

    place(groups, rows, 0)
    while closed:
        folder = heapq.heappop(closed)
        freed = shown[folder.first_path].cost
        children = _children(folder.changes, _folder(folder.changes))
        opened = _rows_within(evidence, children, room + freed)
        if opened:
            room += freed
            place(children, opened, folder.depth + 1)
    return [shown[path] for path in sorted(shown)]


def _with_remainder(evidence: Evidence, groups: list[list[Change]], room: int) -> list[Row]:
    shown: dict[str, Row] = {}
    room -= _REMAINDER_BYTES
    for group in sorted(groups, key=lambda group: (-_weight(group), -len(group))):
        row = _row(evidence, group)
        room -= row.cost
        if room < 0:
            break
        shown[group[0].path] = row
    rest = [change for group in groups if group[0].path not in shown for change in group]
    return [shown[path] for path in sorted(shown)] + [_summary(evidence, "remainder", rest)]


def _rows_within(evidence: Evidence, groups: list[list[Change]], room: int) -> list[Row] | None:
    """A row for each group, or None if they overflow."""
    rows = []
    for group in groups:
        rows.append(_row(evidence, group))
        room -= rows[-1].cost
        if room < 0:
            return None
    return rows


def _folder(group: list[Change]) -> str:
    """The deepest folder that holds all of a sorted group, with its slash."""
    first = group[0].path.split("/")[:-1]
    last = group[-1].path.split("/")[:-1]
    folder = ""
    for name, other in zip(first, last, strict=False):
        if name != other:
            break
        folder += f"{name}/"
    return folder


def _children(group: list[Change], folder: str) -> list[list[Change]]:
    """A sorted group, divided by the files and folders directly in `folder`."""
    by_name = groupby(group, lambda change: change.path.removeprefix(folder).partition("/")[:2])
    return [list(members) for _, members in by_name]


def _weight(group: list[Change]) -> int:
    """The changed lines that were written by hand."""
    return sum(change.added + change.removed for change in group if not change.generated)


def _row(evidence: Evidence, group: list[Change]) -> Row:
    if len(group) == 1:
        return file_row(evidence, group[0])
    folder = _folder(group)
    return _summary(evidence, f"folder {short_path(folder)}", group, _origin(folder, group))


def _origin(folder: str, group: list[Change]) -> str:
    """Where most of a folder's renamed files came from, if they kept their paths within it."""
    origins: Counter[str] = Counter()
    for change in group:
        within = change.path.removeprefix(folder)
        if change.old_path and f"/{change.old_path}".endswith(f"/{within}"):
            origins[change.old_path.removesuffix(within)] += 1
    if not origins:
        return ""
    ((origin, count),) = origins.most_common(1)
    return f"{count} moved from {short_path(origin) or './'}"


def _summary(evidence: Evidence, name: str, changes: list[Change], origin: str = "") -> Row:
    runs = merge(map(evidence.numbers, changes))
    text = join_fields(
        f"{name} {counted(len(changes), 'file')} {line_counts(changes)}",
        tally([change.status for change in changes]),
        f"chunks {show_runs(runs, 40)}" if runs else "",
        kinds(changes),
        origin,
    )
    return Row(text, runs)
