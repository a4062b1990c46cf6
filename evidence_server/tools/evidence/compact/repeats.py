"""Folding an edit that is made many times, so that a compact read shows it only twice.

A hunk is folded if it equals two earlier hunks, byte for byte, from its first changed line to its last. That takes in
notes of a missing line feed, and the unchanged lines in between: two lines that wrap a check are another edit than two
that wrap nothing. It keeps its `@@` line, and in each of its chunks a reference names its own changed lines and the
place in the first hunk where they are shown. A hunk that the selection cuts is neither folded nor referred to.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from blake3 import blake3

from evidence_server.hunks import Position
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.evidence.compact.folds import Fold
from evidence_server.tools.evidence.compact.passages import Passage, Portion, Span, name_chunks, name_lines

# The second copy lets a reader see the edit in other surroundings.
_SHOWN_IN_FULL = 2
# No reference is shorter than this, so a smaller hunk is not worth remembering.
_SMALLEST_HUNK_BYTES = 24
_CHANGED_LINE = re.compile(rb"\n[-+].*(?:\n\\.*)?")
# From the line feed before it. A note of a missing line feed belongs to the line above.
_CHANGED_RUN = re.compile(rb"\n[-+].*(?:\n[-+\\].*)*+")
_LINES_OF_ONE_KIND = re.compile(rb"(?:-.*\n)+|(?:\+.*\n)+|(?: .*\n)+|.*\n")


class Repeat(NamedTuple):
    """A hunk without its `@@` line, and the folds that stand for it."""

    hunk: Span
    folds: list[Fold]


class _Target(NamedTuple):
    """Where a repeated edit is shown: the words that name the place, and its chunks."""

    name: str
    chunks: range


class _Edit:
    """A hunk's changed lines. An *index* counts their bytes alone, so it means the same in every copy."""

    def __init__(self, hunk: Span) -> None:
        self.hunk = hunk
        self._runs = list(_changed_runs(hunk))
        self._starts = [run.start for run in self._runs]
        self._indices = list(accumulate(map(len, self._runs), initial=0))
        self._targets: dict[range, _Target] = {}
        self.all = range(self._indices[-1])

    def index(self, offset: int) -> int:
        """How many changed bytes come before this place in the passage."""
        run = bisect_right(self._starts, offset) - 1
        if run < 0:
            return 0
        return min(self._indices[run] + offset - self._starts[run], self._indices[run + 1])

    def target(self, indices: range) -> _Target:
        """Where a read shows these changed bytes."""
        if indices not in self._targets:
            passage = self.hunk.passage
            start = self._offset(indices.start)
            chunks = passage.chunks_of(start, self._offset(indices[-1]) + 1)
            name = name_chunks(chunks)
            if not self._fills_its_chunk(indices):
                name += f" line {passage.line_number(start)}"
            self._targets[indices] = _Target(name, chunks)
        return self._targets[indices]

    def _offset(self, index: int) -> int:
        run = bisect_right(self._indices, index) - 1
        return self._starts[run] + index - self._indices[run]

    def _fills_its_chunk(self, indices: range) -> bool:
        """Whether these are all the changed lines of one chunk, so that its number alone is a clear reference."""
        passage, start, stop = self.hunk
        number = passage.chunk_at(start)
        header = passage.text.rfind(b"\n", 0, start - 1) + 1
        alone = header == passage.start_of(number) and stop == passage.start_of(number + 1)
        return alone and indices == self.all


@dataclass(slots=True)
class _Copies:
    """The hunks seen so far that make one and the same edit."""

    first: Span
    count: int = 0
    edit: _Edit | None = None  # of the first, made once something refers to it


class RepeatFinder:
    """Finds the hunks that repeat earlier ones.

    It remembers the hunks that it has seen, so it must be given passages in order.
    """

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._seen: dict[bytes, _Copies] = {}

    def find(self, passage: Passage) -> Iterator[Repeat]:
        """The passage's hunks that are shorter as references, in order."""
        for hunk in _whole_hunks(self._evidence, passage):
            digest = _hash_edit(hunk)
            copies = self._seen.get(digest)
            if copies is None:
                copies = self._seen[digest] = _Copies(hunk)
            copies.count += 1
            if copies.count <= _SHOWN_IN_FULL:
                continue
            copies.edit = copies.edit or _Edit(copies.first)
            if not copies.edit.all:
                continue  # a patch file can hold a hunk that changes nothing
            folds = _references(hunk, copies.edit)
            if sum([fold.saved - len(fold.text) - 1 for fold in folds]) > 0:
                yield Repeat(hunk, folds)


def _whole_hunks(evidence: Evidence, passage: Passage) -> Iterator[Span]:
    """The lines after each `@@` line, for the hunks that end within the passage."""
    text = passage.text
    header = text.find(b"\n@@ ", passage.whole_lines().start - 1) + 1
    while header:
        start = text.find(b"\n", header) + 1 or len(text)
        header = text.find(b"\n@@ ", start - 1) + 1
        stop = header or len(text)
        if stop - start >= _SMALLEST_HUNK_BYTES and (header or _ends_with_a_hunk(evidence, passage)):
            yield Span(passage, start, stop)


def _ends_with_a_hunk(evidence: Evidence, passage: Passage) -> bool:
    following = passage.numbers.stop
    if following not in evidence.numbers(passage.change):
        return True
    if evidence.chunks[following - 1].continues:
        return False
    (text,) = evidence.read([following])
    return text.startswith(b"@@ ")


def _changed_runs(hunk: Span) -> Iterator[range]:
    for run in _CHANGED_RUN.finditer(hunk.passage.text, hunk.start - 1, hunk.stop):
        yield range(run.start() + 1, min(run.end() + 1, hunk.stop))


def _hash_edit(hunk: Span) -> bytes:
    text = hunk.passage.text
    start = hunk.start - 1  # the line feed before its first line
    first = _CHANGED_LINE.search(text, start, hunk.stop)
    if first is None:
        return b""
    last_start = max(text.rfind(b"\n+", start, hunk.stop), text.rfind(b"\n-", start, hunk.stop))
    last = _CHANGED_LINE.match(text, last_start, hunk.stop)
    assert last is not None
    return blake3(memoryview(text)[first.start() : last.end()]).digest()


def _references(hunk: Span, first: _Edit) -> list[Fold]:
    """Return a fold for each chunk of the hunk, so that each chunk can be read, and counted as read, by itself."""
    passage = hunk.passage
    portions = list(passage.portions(hunk.start, hunk.stop))
    if len(portions) == 1:
        return [_reference(passage, portions[0], first.target(first.all))]
    folds = []
    own = _Edit(hunk)
    for chunk, start, stop in portions:
        # A note of a missing line feed stays if its line is in the chunk before.
        if passage.text.startswith(b"\n\\", start - 1):
            start = passage.text.find(b"\n", start) + 1 or stop
        if start < stop:
            indices = range(own.index(start), own.index(stop))
            target = first.target(indices) if indices else None
            folds.append(_reference(passage, Portion(chunk, start, stop), target))
    return folds


def _reference(passage: Passage, portion: Portion, target: _Target | None) -> Fold:
    chunk, start, stop = portion
    position = passage.position(start)
    lines = _count_lines(position, passage.text[start:stop])
    digits = len(str(min(position.old_line, position.new_line)))
    saved = stop - start + lines.numbered * digits
    base = passage.start_of(chunk)
    if target is None:
        return Fold(chunk, start - base, stop - base, "~ unchanged lines of a repeated hunk", saved)
    text = f"~ {' '.join(lines.names)} repeats {target.name}"
    return Fold(chunk, start - base, stop - base, text, saved, lines.changed, target.chunks)


class _Lines(NamedTuple):
    """The names and counts of the lines that one reference stands for."""

    names: list[str]  # of each run of removed or added lines
    changed: int  # without a line that started in an earlier chunk
    numbered: int


def _count_lines(position: Position, text: bytes) -> _Lines:
    old, new, continues = position
    names = []
    changed = -1 if continues in ("-", "+") else 0
    unchanged = 0
    for run in _LINES_OF_ONE_KIND.findall(continues.encode() + text.removesuffix(b"\n") + b"\n"):
        marker, count = run[:1], run.count(b"\n")
        if marker == b"-":
            names.append(name_lines("-", old, old + count - 1))
            old += count
            changed += count
        elif marker == b"+":
            names.append(name_lines("+", new, new + count - 1))
            new += count
            changed += count
        elif marker == b" ":
            old += count
            new += count
            unchanged += count
    return _Lines(names, changed, changed + unchanged)
