"""What was read, by our own count. The model's word plays no part in it."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import groupby

from evidence_bridge.tools.masking import MaskedLine
from evidence_server.host import Change, Manifest


@dataclass(frozen=True)
class Unread:
    """The chunks of one path that were not delivered."""

    path: str
    chunks: list[int]
    generated: bool


@dataclass(frozen=True)
class Masked:
    """`lines` are numbered as replies show them; `removed_lines` are those of them that are on the old side."""

    path: str
    lines: list[int]
    removed_lines: list[int]


@dataclass(frozen=True)
class Coverage:
    """Of the `delivered` chunks, `carried` were read by a saved review and skipped by this run.

    `folded` counts the changed lines that compact reading gave as a reference, or with an embedded file left out.
    """

    chunks: int
    delivered: int
    unread: list[Unread]
    masked: list[Masked]
    carried: int = 0
    folded: int = 0


def numbered_changes(manifest: Manifest) -> Iterator[tuple[Change, range]]:
    """Each change with the numbers of its chunks."""
    first = 1
    for change in manifest.changes:
        yield change, range(first, first + len(change.chunks))
        first += len(change.chunks)


def measure(
    manifest: Manifest, delivered: Set[int], masked: Iterable[MaskedLine], *, carried: int = 0, folded: int = 0
) -> Coverage:
    """The coverage of a stage that was delivered these chunks, with these lines masked."""
    total = 0
    unread = []
    for change, numbers in numbered_changes(manifest):
        total += len(numbers)
        if missed := [number for number in numbers if number not in delivered]:
            unread.append(Unread(change.path, missed, change.generated))
    return Coverage(total, len(delivered), unread, masked_by_path(masked), carried, folded)


def masked_by_path(masked: Iterable[MaskedLine]) -> list[Masked]:
    """The lines of each path, in order."""
    entries = []
    for path, group in groupby(sorted(masked), lambda line: line.path):
        lines = list(group)
        numbers = {line.line for line in lines}
        removed = {line.line for line in lines if line.side == "old"}
        entries.append(Masked(path, sorted(numbers), sorted(removed)))
    return entries
