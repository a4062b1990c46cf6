"""Fitting any number of changed paths on one page, each counted exactly once.

Paths fold into rows for their folders. Folders then open, level by level and the most changed first,
for as long as the page has room. If even the top level overflows, its smallest rows become one
counted remainder.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from os.path import commonprefix

from evidence_server.escapes import size
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.chunk_runs import merge, show_run, show_runs
from evidence_server.tools.descriptions import describe, join_fields, short_path, totals
from evidence_server.tools.evidence.ledger import Ledger

# The most that a row's last field takes, as in `unread 12-14,20`.
_STATE_CHARS = 24
# More than a remainder's row can take.
_REMAINDER_BYTES = 400


@dataclass(frozen=True)
class Row:
    """A line of a listing. Only its last field depends on the ledger, and room is kept for that."""

    text: str
    runs: Sequence[range] = ()
    # The changes that it accounts for, sorted by path.
    group: Sequence[Change] = ()
    is_folded: bool = False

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


def file_row(evidence: Evidence, change: Change) -> Row:
    """The row of one changed path."""
    numbers = evidence.numbers(change)
    text = describe(change, f"chunks {show_run(numbers)}") if numbers else describe(change)
    return Row(text, [numbers], [change])


def fold(evidence: Evidence, changes: list[Change], room: int, *, from_root: bool = False) -> list[Row]:
    """Rows that account for the changes, and fit `room`.

    The top level is the inside of the folder that holds them all or, with `from_root`, of the repository.
    """
    unfolded = _rows_within(evidence, ([change] for change in changes), room)
    if len(unfolded) == len(changes):
        return unfolded
    ordered = sorted(changes, key=lambda change: change.path)
    groups = _children(ordered, "" if from_root else _folder(ordered))
    top_level = _rows_within(evidence, groups, room)
    if len(top_level) == len(groups):
        return _open_folders(evidence, top_level, room)
    groups.sort(key=lambda group: (-_weight(group), -len(group)))
    rows = _rows_within(evidence, groups, room - _REMAINDER_BYTES)
    rest = list(chain.from_iterable(groups[len(rows) :]))
    return [*sorted(rows, key=lambda row: row.group[0].path), _summary(evidence, "remainder", rest)]


def _open_folders(evidence: Evidence, top_level: list[Row], room: int) -> list[Row]:
    rows = list(top_level)
    level = top_level
    room -= sum(row.cost for row in rows)
    while level:
        # Opening a folder that was only moved, or only generated, would tell little.
        folders = [row for row in level if row.is_folded and _weight(row.group)]
        level = []
        for folder in sorted(folders, key=lambda row: (-_weight(row.group), row.group[0].path)):
            children = _children(folder.group, _folder(folder.group))
            opened = _rows_within(evidence, children, room + folder.cost)
            if len(opened) == len(children):
                room += folder.cost - sum(row.cost for row in opened)
                place = rows.index(folder)
                rows[place : place + 1] = opened
                level += opened
    return rows


def _rows_within(evidence: Evidence, groups: Iterable[list[Change]], room: int) -> list[Row]:
    """A row for each of the first groups, as far as they fit."""
    rows = []
    for group in groups:
        row = file_row(evidence, group[0]) if len(group) == 1 else _folder_row(evidence, group)
        room -= row.cost
        if room < 0:
            break
        rows.append(row)
    return rows


def _folder(group: Sequence[Change]) -> str:
    """The deepest folder that holds all of a sorted group, with its slash."""
    shared = commonprefix([group[0].path, group[-1].path])  # noqa: RUF071 - it is cut back to a slash
    return shared[: shared.rfind("/") + 1]


def _children(group: Sequence[Change], folder: str) -> list[list[Change]]:
    """A sorted group, divided by the files and folders directly in `folder`."""
    by_name = groupby(group, lambda change: change.path.removeprefix(folder).partition("/")[:2])
    return [list(members) for _, members in by_name]


def _weight(group: Sequence[Change]) -> int:
    """The changed lines that were written by hand."""
    return sum(change.added + change.removed for change in group if not change.generated)


def _folder_row(evidence: Evidence, group: list[Change]) -> Row:
    """Return a folder's row. It says where most of its renamed files came from, if they kept their paths within it."""
    folder = _folder(group)
    origins: Counter[str] = Counter()
    for change in group:
        within = change.path.removeprefix(folder)
        if change.old_path and f"/{change.old_path}".endswith(f"/{within}"):
            origins[change.old_path.removesuffix(within)] += 1
    moved = [f"{count} moved from {short_path(origin) or './'}" for origin, count in origins.most_common(1)]
    return _summary(evidence, f"folder {short_path(folder)}", group, *moved)


def _summary(evidence: Evidence, name: str, group: list[Change], *notes: str) -> Row:
    runs = merge(map(evidence.numbers, group))
    chunks = f"chunks {show_runs(runs, 40)}" if runs else ""
    return Row(join_fields(f"{name} {totals(group, chunks)}", *notes), runs, group, is_folded=True)
