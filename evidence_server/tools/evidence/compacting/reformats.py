"""Lines that were replaced in their place by the same text, but for their ending or their indentation.

Where only the ending changed, both sides fold. Where the indentation did, the new lines stay, since it can change what
they mean, and the old ones fold only as far as all were shifted alike.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from evidence_server.escapes import counted
from evidence_server.limits import MIB
from evidence_server.tools.evidence.compacting.folds import Fold
from evidence_server.tools.evidence.compacting.passages import Passage, Span, name_lines

# Each side from the line feed before it, which is found fast, to the one that ends it.
_REPLACED = re.compile(rb"(?P<old>\n-.*(?:\n-.*){3,}+)(?:\n\\.*)?(?P<new>(?:\n\+.*)*+)")
# Each line becomes an object, so a larger replacement is shown as it is.
_MAX_BYTES = 8 * MIB
# Fewer lines, or bytes, do not pay for a note.
_FEWEST_LINES = 4
_FEWEST_BYTES = 130
# New lines that stay on each side of a real edit.
_CONTEXT_LINES = 3
_TO_CRLF, _TO_LF = "LF to CRLF", "CRLF to LF"


class Reformat(NamedTuple):
    """The old and the new lines of one stretch, and the folds that stand for them."""

    old: Span
    new: Span
    folds: list[Fold]


class _Run:
    """Consecutive removed, or added, lines."""

    def __init__(self, passage: Passage, found: re.Match[bytes], side: str) -> None:
        self.passage = passage
        self.lines = [line[1:] for line in found[side].split(b"\n")[1:]]
        self.words = [line.lstrip(b" \t").removesuffix(b"\r") for line in self.lines]
        self.offsets = list(accumulate((len(line) + 2 for line in self.lines), initial=found.start(side) + 1))

    def span(self, rows: range) -> Span:
        return Span(self.passage, self.offsets[rows.start], self.offsets[rows.stop])

    def name(self, marker: str, rows: range) -> str:
        first = self.passage.line_number(self.offsets[rows.start])
        return name_lines(marker, first, first + len(rows) - 1)


def find_reformats(span: Span) -> Iterator[Reformat]:
    """In the order of the file."""
    for found in _REPLACED.finditer(span.passage.text, span.start - 1, span.stop):
        sizes = [found.end(side) - found.start(side) for side in ("old", "new")]
        if min(sizes) < _FEWEST_BYTES or sum(sizes) > _MAX_BYTES:
            continue
        old, new = _Run(span.passage, found, "old"), _Run(span.passage, found, "new")
        if set(old.words).isdisjoint(filter(None, new.words)):
            continue
        for how, old_rows, new_rows in _stretches(old, new):
            if _pays(old, old_rows):
                yield Reformat(old.span(old_rows), new.span(new_rows), _folds(how, old, old_rows, new, new_rows))


def _pays(run: _Run, rows: range) -> bool:
    return len(rows) >= _FEWEST_LINES and run.offsets[rows.stop] - run.offsets[rows.start] >= _FEWEST_BYTES


def _paired(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int]]:
    """Equal lines, in order. After a difference, the two sides meet again at a line that each has once."""
    counts = Counter(old) + Counter(new)
    places = {words: row for row, words in enumerate(new) if counts[words] == 2}
    old_next = new_next = 0  # past the last pair
    for row, words in enumerate(old):
        goes_on = row == old_next and new[new_next : new_next + 1] == [words]
        place = new_next if goes_on else places.get(words, -1)
        if place < new_next:
            continue
        back = 0
        while back < min(row - old_next, place - new_next) and old[row - back - 1] == new[place - back - 1]:
            back += 1
        yield from zip(range(row - back, row + 1), range(place - back, place + 1), strict=True)
        old_next, new_next = row + 1, place + 1


def _stretches(old: _Run, new: _Run) -> Iterator[tuple[str, range, range]]:
    """Consecutive pairs that differ in one and the same way, and that way."""
    ways = []
    how = None
    for index, (row, place) in enumerate(_paired(old.words, new.words)):
        if old.words[row] or how in (None, _TO_CRLF, _TO_LF):  # else it is a blank line in a shifted block
            how = _difference(old.lines[row], new.lines[place])
        ways.append((how, row - index, place - index, row, place))
    for (way, _, _), group in groupby(ways, lambda each: each[:3]):
        pairs = list(group)
        if way:
            yield way, range(pairs[0][3], pairs[-1][3] + 1), range(pairs[0][4], pairs[-1][4] + 1)


def _difference(old: bytes, new: bytes) -> str | None:
    if new == old + b"\r":
        return _TO_CRLF
    if old == new + b"\r":
        return _TO_LF
    for longer, shorter, way in ((new, old, "more"), (old, new, "less")):
        for blank, noun in ((b" ", "space"), (b"\t", "tab")):
            amount = len(longer) - len(shorter)
            if amount > 0 and longer == blank * amount + shorter:
                return f"{counted(amount, noun)} {way}"
    return None


def _folds(how: str, old: _Run, old_rows: range, new: _Run, new_rows: range) -> list[Fold]:
    same = f"~ {old.name('-', old_rows)} are {new.name('+', new_rows)}"
    if how not in (_TO_CRLF, _TO_LF):
        shown = new.span(new_rows)
        needs = shown.passage.chunks_of(shown.start, shown.stop)
        return list(_covering(old.span(old_rows), f"{same}, now indented {how}", needs))
    folds = list(_covering(old.span(old_rows), f"{same}, but for line endings: {how}"))
    after_edit = _CONTEXT_LINES if old_rows.start or new_rows.start else 0
    before_edit = _CONTEXT_LINES if (old_rows.stop, new_rows.stop) != (len(old.lines), len(new.lines)) else 0
    hidden = range(new_rows.start + after_edit, new_rows.stop - before_edit)
    if _pays(new, hidden):
        folds += _covering(new.span(hidden), f"~ {new.name('+', hidden)} are as before, but for line endings: {how}")
    return folds


def _covering(span: Span, text: str, needs: range = range(0)) -> Iterator[Fold]:
    """A fold in each chunk of the span. The note is shown once on a page."""
    passage = span.passage
    for chunk, start, stop in passage.portions(span.start, span.stop):
        lines = passage.text.count(b"\n", start - 1, stop - 1)
        base = passage.start_of(chunk)
        yield Fold(
            chunk, start - base, stop - base, text, stop - start + lines, lines, needs, continued=start > span.start
        )
