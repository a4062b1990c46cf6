"""Folding lines that changed only in their line ending or their indentation.

Where only the ending changed, both sides fold. Where the indentation did, the new lines stay, since it can change what
they mean, and the old ones fold only as far as all were shifted alike.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, groupby

from evidence_server.escapes import counted
from evidence_server.limits import MIB
from evidence_server.tools.evidence.compact.folds import Fold
from evidence_server.tools.evidence.compact.passages import Folded, Span

# Each line becomes an object, so a larger hunk is shown as it is.
_MAX_BYTES = 8 * MIB
# Fewer lines, or bytes, do not pay for a note.
_FEWEST_LINES = 4
_FEWEST_BYTES = 130
# New lines that stay on each side of a real edit.
_CONTEXT_LINES = 3
# At most a note of a missing line feed.
_NOTHING_BETWEEN = re.compile(rb"(?:\\.*\n)?")
_TO_CRLF, _TO_LF = "LF to CRLF", "CRLF to LF"


class _Side:
    """The removed, or the added, lines of some runs of one hunk. `runs` has each line's own."""

    def __init__(self, runs: list[Span]) -> None:
        self.lines: list[bytes] = []
        self.runs: list[Span] = []
        self._starts: list[int] = []
        for run in runs:
            lines = run.text[:-1].split(b"\n")
            self.lines += (line[1:] for line in lines)
            self.runs += [run] * len(lines)
            self._starts += accumulate((len(line) + 1 for line in lines[:-1]), initial=run.start)
        self.words = [line.lstrip(b" \t").removesuffix(b"\r") for line in self.lines]

    def span(self, rows: range) -> Span:
        """Return where some rows lie in the passage. The rows must lie in one run."""
        stop = self._starts[rows[-1]] + len(self.lines[rows[-1]]) + len(b"+\n")
        return Span(self.runs[0].passage, self._starts[rows.start], stop)


def _pays(span: Span) -> bool:
    return span.size >= _FEWEST_BYTES and span.count_lines() >= _FEWEST_LINES


def find_reformats(span: Span) -> Iterator[Folded]:
    """Yield the reformatted stretches of a span, in the order of the file.

    A whole hunk is compared, since git splits a block at any line that it can match.
    """
    for removed, added in _runs_by_hunk(span):
        if sum(run.size for run in (*removed, *added)) > _MAX_BYTES:
            continue
        old, new = _Side(removed), _Side(added)
        for how, old_rows, new_rows in _stretches(old, new):
            if _pays(old.span(old_rows)) and (folds := _folds(how, old, old_rows, new, new_rows)):
                yield Folded([old.span(old_rows), new.span(new_rows)], folds)


def _runs_by_hunk(span: Span) -> Iterator[tuple[list[Span], list[Span]]]:
    """The removed and the added runs that are long enough, of each hunk that has both."""
    text = span.passage.text
    start = span.start
    while run := next(span._replace(start=start).runs(b"-", _FEWEST_LINES), None):
        hunk_start = max(text.rfind(b"\n@@ ", start - 1, run.start) + 1, start)
        hunk = Span(span.passage, hunk_start, text.find(b"\n@@ ", run.start, span.stop) + 1 or span.stop)
        if added := list(hunk.runs(b"+", _FEWEST_LINES)):
            yield list(hunk.runs(b"-", _FEWEST_LINES)), added
        start = hunk.stop


def _paired(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int]]:
    """Equal lines, in order. After a difference, the two sides meet again at the nearest few that are equal."""
    if set(old).isdisjoint(filter(None, new)):
        return
    places = defaultdict(list)
    for place in range(len(new) - _FEWEST_LINES + 1):
        places[tuple(new[place : place + _FEWEST_LINES])].append(place)
    row = place = 0
    while meeting := _nearest_meeting(old, row, places, place):
        row, place = meeting
        while row < len(old) and place < len(new) and old[row] == new[place]:
            yield row, place
            row += 1
            place += 1


def _nearest_meeting(
    old: list[bytes], first_row: int, places: dict[tuple[bytes, ...], list[int]], first_place: int
) -> tuple[int, int] | None:
    """Return the nearest old and new rows from which a few lines are equal.

    It looks no further ahead than the best meeting lies, so all the calls together take linear time.
    """
    best = None
    for row in range(first_row, len(old)):
        if best and row + first_place >= sum(best):
            break
        candidates = places.get(tuple(old[row : row + _FEWEST_LINES]), [])
        index = bisect_left(candidates, first_place)
        if index < len(candidates) and (best is None or row + candidates[index] < sum(best)):
            best = row, candidates[index]
    return best


def _stretches(old: _Side, new: _Side) -> Iterator[tuple[str, range, range]]:
    """Consecutive pairs that differ in one and the same way, and that way."""
    ways = []
    how = None
    for index, (row, place) in enumerate(_paired(old.words, new.words)):
        if old.words[row] or how in (None, _TO_CRLF, _TO_LF):  # else it is a blank line in a shifted block
            how = _difference(old.lines[row], new.lines[place])
        stretch = (how, row - index, place - index, old.runs[row], new.runs[place])
        ways.append((stretch, row, place))
    for (way, *_), group in groupby(ways, lambda each: each[0]):
        (_, row, place), *others = group
        if way:
            yield way, range(row, row + len(others) + 1), range(place, place + len(others) + 1)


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


def _folds(how: str, old: _Side, old_rows: range, new: _Side, new_rows: range) -> list[Fold]:
    removed, added = old.span(old_rows), new.span(new_rows)
    same = f"~ {removed.name('-')} are {added.name('+')}"
    if how not in (_TO_CRLF, _TO_LF):
        return _covering(removed, f"{same}, now indented {how}", added.chunks)
    old_run, new_run = old.runs[old_rows.start], new.runs[new_rows.start]
    text = added.passage.text
    if new_run.start < old_run.stop or not _NOTHING_BETWEEN.fullmatch(text, old_run.stop, new_run.start):
        return []  # they have also moved past other lines, which folding both sides would hide
    folds = _covering(removed, f"{same}, but for line endings: {how}")
    after_edit = _CONTEXT_LINES if (removed.start, added.start) != (old_run.start, new_run.start) else 0
    before_edit = _CONTEXT_LINES if (removed.stop, added.stop) != (old_run.stop, new_run.stop) else 0
    rows = range(new_rows.start + after_edit, new_rows.stop - before_edit)
    if rows and _pays(hidden := new.span(rows)):
        folds += _covering(hidden, f"~ {hidden.name('+')} are as before, but for line endings: {how}")
    return folds


def _covering(span: Span, text: str, needs: range = range(0)) -> list[Fold]:
    """A fold in each chunk of the span. The note is shown once on a page."""
    return [portion.fold(text, needs, continued=portion.start > span.start) for portion in span.portions()]
