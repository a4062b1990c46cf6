"""Folding an edit that is made many times, so that a compact read shows it only twice.

A hunk is folded if it equals two earlier hunks, byte for byte, from its first changed line to its last. That takes in
notes of a missing line feed, and the unchanged lines in between: two lines that wrap a check are another edit than two
that wrap nothing. It keeps its `@@` line, and in each of its chunks a reference names its own changed lines and the
place in the first hunk where they are shown. A hunk that the selection cuts is neither folded nor referred to.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from blake3 import blake3

from evidence_server.hunks import Position
from evidence_server.manifest import Marker
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.evidence.compact.folds import Fold
from evidence_server.tools.evidence.compact.passages import Folded, Passage, Span, name_chunks, name_lines

# The second copy lets a reader see the edit in other surroundings.
_SHOWN_IN_FULL = 2
# No reference is shorter than this, so a smaller hunk is not worth remembering.
_SMALLEST_HUNK_BYTES = 24
_CHANGED_LINE = re.compile(rb"\n[-+]")
# A note of a missing line feed belongs to the line above.
_LINE_WITH_NOTE = re.compile(rb".*\n?(?:\\.*\n)?")
_LINES_OF_ONE_KIND = re.compile(rb"(?:-.*\n)+|(?:\+.*\n)+|(?: .*\n)+|.*\n")


@dataclass
class _Copies:
    """The hunks seen so far that make one and the same edit: the first with its edit, and how many there are."""

    hunk: Span
    edit: Span
    count: int = 0

    @cached_property
    def target(self) -> tuple[str, range]:
        """Where the edit is shown, in words and as chunks. If it has a chunk to itself, that number says enough."""
        passage, start, stop = self.hunk
        index = passage.index_at(start)
        header = passage.text.rfind(b"\n", 0, start - 1) + 1
        fills_its_chunk = passage.starts[index : index + 2] == [header, stop]
        place = name_chunks(self.edit.chunks) if fills_its_chunk else self.edit.place
        return place, self.edit.chunks


class RepeatFinder:
    """Finds the hunks that repeat earlier ones.

    It remembers the hunks that it has seen, so it must be given passages in order.
    """

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._seen: dict[bytes, _Copies] = {}

    def find(self, lines: Span) -> Iterator[Folded]:
        """The hunks among a passage's whole lines that are shorter as references, in order."""
        for hunk in _whole_hunks(self._evidence, lines):
            edit = _edit_in(hunk)
            if edit is None:
                continue  # a patch file can hold a hunk that changes nothing
            digest = blake3(memoryview(lines.passage.text)[edit.start : edit.stop]).digest()
            copies = self._seen.setdefault(digest, _Copies(hunk, edit))
            copies.count += 1
            if copies.count > _SHOWN_IN_FULL:
                folds = list(_references(hunk, edit, copies))
                if sum([fold.saved - len(fold.text) - 1 for fold in folds]) > 0:
                    yield Folded([hunk], folds)


def _whole_hunks(evidence: Evidence, lines: Span) -> Iterator[Span]:
    """The lines after each `@@` line, for the hunks that end within the passage."""
    passage = lines.passage
    text = passage.text
    header = text.find(b"\n@@ ", lines.start - 1) + 1
    while header:
        start = text.find(b"\n", header) + 1 or len(text)
        header = text.find(b"\n@@ ", start - 1) + 1
        hunk = Span(passage, start, header or len(text))
        if hunk.size >= _SMALLEST_HUNK_BYTES and (header or _ends_with_a_hunk(evidence, passage)):
            yield hunk


def _ends_with_a_hunk(evidence: Evidence, passage: Passage) -> bool:
    following = passage.numbers.stop
    if following not in evidence.numbers(passage.change):
        return True
    (text,) = evidence.read([following])
    return not evidence.chunks[following - 1].continues and text.startswith(b"@@ ")


def _edit_in(span: Span, continues: Marker = "") -> Span | None:
    """Return a span from its first changed byte to its last. `continues` is the marker of a line that it starts in."""
    passage, start, stop = span
    text = passage.text
    if continues not in ("+", "-"):
        first = _CHANGED_LINE.search(text, start - 1, stop)
        if first is None:
            return None
        start = first.start() + 1
    last = max(text.rfind(b"\n+", start, stop) + 1, text.rfind(b"\n-", start, stop) + 1, start)
    return Span(passage, start, _LINE_WITH_NOTE.match(text, last, stop).end())  # type: ignore[union-attr]


def _references(hunk: Span, edit: Span, first: _Copies) -> Iterator[Fold]:
    """Yield a fold for each chunk of the hunk, so that each chunk can be read, and counted as read, by itself."""
    for portion in hunk.portions():
        passage, start, stop = portion
        # A note of a missing line feed stays if its line is in the chunk before.
        if passage.text.startswith(b"\n\\", start - 1):
            portion = Span(passage, passage.text.find(b"\n", start) + 1 or stop, stop)
        if portion.start == stop:
            continue
        position = portion.position
        lowest = min(position.old_line, position.new_line)
        own = edit if portion == hunk else _edit_in(portion, position.continues)
        if own is None:
            yield portion.fold("~ unchanged lines of a repeated hunk", lowest=lowest)
            continue
        place, chunks = first.target
        if own != edit:
            part = own.copy_in(edit, first.edit)
            place, chunks = part.place, part.chunks
        names = " ".join(_name_changes(position, portion.text))
        yield portion.fold(f"~ {names} repeats {place}", chunks, lowest=lowest)


def _name_changes(position: Position, text: bytes) -> Iterator[str]:
    """Yield the name of each run of removed or added lines."""
    old, new, continues = position
    for run in _LINES_OF_ONE_KIND.findall(continues.encode() + text.removesuffix(b"\n") + b"\n"):
        marker, count = run[:1], run.count(b"\n")
        if marker == b"-":
            yield name_lines("-", old, count)
            old += count
        elif marker == b"+":
            yield name_lines("+", new, count)
            new += count
        elif marker == b" ":
            old += count
            new += count
