"""The comparison that finds which lines of a page the runtime masked as secrets. No event says so.

A mask usually ends with its line. After an opening quote, as in `password="`, it runs to the next quote, across
lines and files. A line is *swallowed* if such a mask reached it from an earlier line and took some of its text, or if
a mask took more of it than a plain value. We test for the value, since code has too many forms to test for.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from evidence_server import Evidence, Reply
from evidence_server.host import LABEL, Line, ShownChunk, file_lines

# Code has stars of its own, which may adjoin a mask.
_STARS = re.compile(r"(\*{6,})")
_WORD = r"\$?[\w.:+%{}-]*+"
_PLAIN_VALUE = re.compile(
    rf"""
    (?: [\w+.-]+ :// [^\s@&;|<>()`]* @                          # a URL's login
      | (?i:bearer) (?: \s+ [^\s&;|(`]*+ (?: \( [\w.]* )? )?    # one word
      | (?: [\w.-]++ \s* [=:]+ \s* )?                           # a name, unless the mask left it
        (?: " (?: (?! [\w$]\( ) [^"`] )* "                      # a string with no call in it
          | " [^\W_] (?: (?! \$\( ) [^\s"`{{] )* "              # or of one word, as a password is
          | "? \$\( \w+ \)
          | < [\w-]+ >
          | {_WORD} [\[(]?
        )
    )
    (?: [\s)\]}},.:;!?"'`] | \\r )*                             # closing punctuation
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"\d+[-+ >]")

Side = Literal["new", "old"]


@dataclass(frozen=True, order=True)
class MaskedLine:
    """A line that did not arrive as it is. It is `swallowed` only if it is also changed and not blank."""

    path: str
    side: Side
    line: int
    chunk: int
    swallowed: bool


@dataclass(frozen=True)
class ChunkArrival:
    """What the masks did to one chunk. If one from before it took its start, it has not `arrived`."""

    shown: ShownChunk
    arrived: bool
    masked: frozenset[MaskedLine] = frozenset()


def compare(capture: Evidence, reply: Reply, received: str) -> list[ChunkArrival]:
    """Return what arrived of each chunk of a reply; nothing, unless `received` is the reply or a masked copy of it."""
    spans = _masked_spans(reply.text, received)
    if spans is None:
        return []
    page = _MaskedPage(reply.text, spans)
    return [page.arrival(capture, shown) for shown in reply.shown]


def lasting_masks(arrivals: Iterable[ChunkArrival]) -> list[MaskedLine]:
    """Return the lines that were masked in every arrival of their chunk. One is swallowed only if it always was."""
    by_chunk: dict[int, frozenset[MaskedLine]] = {}
    for arrival in arrivals:
        # A line that was swallowed was masked too.
        masked = arrival.masked | {replace(line, swallowed=False) for line in arrival.masked}
        by_chunk[arrival.shown.number] = masked & by_chunk.get(arrival.shown.number, masked)
    lines: set[MaskedLine] = set().union(*by_chunk.values())
    return sorted(lines - {replace(line, swallowed=False) for line in lines if line.swallowed})


def _masked_spans(sent: str, received: str) -> list[range] | None:
    """Return the parts of `sent` that masks stand for in `received`. None if the two differ in any other way."""
    if received == sent:
        return []
    first, *rest = _STARS.split(received)
    pieces = list(zip(rest[::2], rest[1::2], strict=True))  # each run of stars, with the text after it
    if not pieces or not sent.startswith(first):
        return None
    spans = []
    position = len(first)
    for count, (stars, piece) in enumerate(pieces, 1):
        if count == len(pieces):
            start = len(sent) - len(piece) if sent.endswith(piece) else -1
        elif sent.startswith(stars + piece, position):
            start = position + len(stars)
        else:
            start = sent.find(piece, position)
        if start < position:
            return None
        if sent[position:start] != stars:
            spans.append(range(position, start))
        position = start + len(piece)
    return spans


class _MaskedPage:
    """A page's lines, by their index in its text, with what the masks took of each."""

    def __init__(self, text: str, spans: list[range]) -> None:
        self._lines = text.split("\n")
        # For each line whose start a mask took, the text that it took.
        self._lost_start: dict[int, str] = {}
        # For each line, the pieces that masks took of it.
        self._taken: defaultdict[int, list[str]] = defaultdict(list)
        starts = list(accumulate((len(line) + 1 for line in self._lines), initial=0))
        for span in filter(None, spans):
            first = bisect_right(starts, span.start) - 1
            last = bisect_right(starts, span.stop - 1) - 1
            for index in range(first, last + 1):
                taken = self._lines[index][max(span.start - starts[index], 0) : span.stop - starts[index]]
                self._taken[index].append(taken)
                if span.start <= starts[index]:
                    self._lost_start[index] = taken

    def arrival(self, capture: Evidence, shown: ShownChunk) -> ChunkArrival:
        # Without its heading, a chunk would seem to belong to the file before it.
        before = shown.lines.start - 1
        lost_heading = before in self._lost_start and self._lines[before].startswith("## ")
        arrived = not lost_heading and shown.lines.start not in self._lost_start
        if self._taken.keys().isdisjoint(shown.lines):
            return ChunkArrival(shown, arrived)

        path = capture.owner(shown.number).path
        [text] = capture.redacted.read([shown.number])
        unmatched = {_prefix(line): line for line in file_lines(capture.chunks[shown.number - 1], text)}
        masked = set()
        lost_reference = False
        for index in shown.lines:
            number = _NUMBER.match(self._lines[index])
            line = unmatched.pop(number[0], None) if number else None
            if number is None or line is None:
                lost_reference |= index in self._lost_start
            elif index in self._taken:
                masked.add(_masked_line(path, shown.number, line, lost=self._is_lost(index, number.end())))
        if lost_reference:
            # What a compact read folded is known only through its reference.
            masked.update(_masked_line(path, shown.number, line, lost=True) for line in unmatched.values())
        return ChunkArrival(shown, arrived, frozenset(masked))

    def _is_lost(self, index: int, text_start: int) -> bool:
        """Return whether a numbered line lost more than a value."""
        if index in self._lost_start:
            return bool(self._lost_start[index][text_start:].strip()) or not _are_plain(self._taken[index][1:])
        return not _are_plain(self._taken[index])


def _are_plain(pieces: list[str]) -> bool:
    """Return whether each piece that a mask took is a plain value, as one of our labels is.

    Stars that adjoin a mask cannot be told from it.
    """
    return all(_PLAIN_VALUE.fullmatch(LABEL.sub("x", piece).strip("*")) for piece in pieces)


def _prefix(line: Line) -> str:
    """Return what a reply puts before the line's text."""
    return line._replace(text=b"").numbered().decode()


def _masked_line(path: str, chunk: int, line: Line, *, lost: bool) -> MaskedLine:
    side: Side = "old" if line.marker == b"-" else "new"
    matters = line.marker != b" " and bool(line.text.strip())
    return MaskedLine(path, side, line.number, chunk, swallowed=lost and matters)
