"""The coverage of a stage: which chunks reached the model, by our own count. The model's word plays no part in it."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from itertools import groupby

from evidence_bridge.results.records import FileRecord
from evidence_bridge.tools.delivery import shown_through
from evidence_bridge.tools.masks import MaskedLine, lasting_masks
from evidence_server import Tools
from evidence_server.host import Change, Manifest


@dataclass(frozen=True)
class Unread:
    """The chunks of one path that were not delivered."""

    path: str
    chunks: list[int]
    generated: bool


@dataclass(frozen=True)
class Masked:
    """The lines of one path that the runtime masked.

    `lines` are numbered as replies show them; `removed_lines` are those of them that are on the old side.
    """

    path: str
    lines: list[int]
    removed_lines: list[int]


@dataclass(frozen=True)
class Coverage:
    """How much of a capture reached the model.

    Of the `delivered` chunks, `carried` were read by a saved review and skipped by this run.

    `folded` counts the changed lines that compact reading gave as a reference, or with an embedded file left out.
    `nothing_to_read` says why no model was called, if the change holds nothing for one. `only` holds the patterns to
    which the required reading was narrowed.
    """

    chunks: int
    delivered: int
    unread: list[Unread]
    masked: list[Masked]
    carried: int = 0
    folded: int = 0
    nothing_to_read: str | None = None
    only: list[str] = field(default_factory=list)


def chunk_numbers(files: Iterable[FileRecord | Change]) -> dict[str, range]:
    """Return the numbers of each path's chunks."""
    numbers = {}
    first = 1
    for file in files:
        count = file.chunks if isinstance(file, FileRecord) else len(file.chunks)
        numbers[file.path] = range(first, first + count)
        first += count
    return numbers


def measure(manifest: Manifest, delivered: Set[int], masked: Iterable[MaskedLine], *, folded: int = 0) -> Coverage:
    """The coverage of a stage that was delivered these chunks, with these lines masked."""
    numbers = chunk_numbers(manifest.changes)
    unread = []
    for change in manifest.changes:
        if missed := [number for number in numbers[change.path] if number not in delivered]:
            unread.append(Unread(change.path, missed, change.generated))
    total = sum(map(len, numbers.values()))
    return Coverage(total, len(delivered), unread, masked_by_path(masked), folded=folded)


def coverage(tools: Tools) -> Coverage:
    """What the sessions and turns on these tools have been shown so far, all together."""
    shown = shown_through(tools)
    return measure(tools.view.evidence.manifest, shown.chunks, lasting_masks(shown.arrivals))


def masked_by_path(masked: Iterable[MaskedLine]) -> list[Masked]:
    """Group masked lines by their path, in order."""
    entries = []
    for path, group in groupby(sorted(masked), lambda line: line.path):
        lines = list(group)
        numbers = {line.line for line in lines}
        removed = {line.line for line in lines if line.side == "old"}
        entries.append(Masked(path, sorted(numbers), sorted(removed)))
    return entries
