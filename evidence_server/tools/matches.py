"""How a search's matches are shown: exact totals first, always what was not searched, then bounded previews."""

import re
from collections.abc import Callable, Iterable, Sequence
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple

from evidence_server.escapes import counted, decode, shorten, show_line, size
from evidence_server.tools.descriptions import short_path
from evidence_server.tools.pages import Pages, Section, line_cost, pack
from evidence_server.tools.replies import Page

# A matching line is shown whole up to this size, which only data and generated code pass.
PREVIEW_BYTES = 300
_BEFORE_MATCH = 30
_TERM_BYTES = 50
_NAMES_BYTES = 60
_ELLIPSIS = "…".encode()
# A model may copy a term from a reply, with an escape in it.
_LOOKS_ESCAPED = re.compile(r"\\(?:r|x[0-9a-f]{2}|u[0-9a-f]{4})")
_LOOKS_LIKE_A_PATTERN = re.compile(r"[|*?^$\[\\]|\.\+")
_SHORTEST_ROW_BYTES = 10
# The files that hold the first so many hits are laid out by their real sizes, which fills the first pages.
_MEASURED_HITS = 300
_MOST_MEASURED_HITS = 2000  # of one file


class ShownHit(NamedTuple):
    """The lines that show one hit below the hit before it, and the most bytes that it takes, as at a page's top."""

    lines: list[str]
    size: int


# Given a path and some indices among its hits, those hits.
HitShower = Callable[[str, range], Iterable[ShownHit]]


class MatchingFile(NamedTuple):
    """A file, how many of its lines match, and the line that opens them."""

    path: str
    matches: int
    heading: str
    ends: Sequence[int] = ()  # the running total of its hits' sizes, once it is `measured`


class Matches:
    """The `measured` files of one search, laid out on pages of `room`."""

    def __init__(self, term: str, files: list[MatchingFile], unsearched: str, room: int) -> None:
        self._files = files
        total = sum(file.matches for file in files)
        self.title = f'"{shorten(show_line(term), _TERM_BYTES)}" | {total} matches in {counted(len(files), "file")}'
        self._opening = [unsearched]
        if _LOOKS_ESCAPED.search(term):
            self._opening.append(
                "note: the term is matched with the files' own text, not with the escapes that replies show"
            )
        if not total and _LOOKS_LIKE_A_PATTERN.search(term):
            self._opening.append("note: terms are literal, not patterns: search for each text on its own")
        sections = [Section(line_cost(file.heading), file.ends) for file in files]
        needed = sum(section.cost_from(0) for section in sections)
        if needed + sum(map(line_cost, self._opening)) > room:
            self._opening += _total_rows(files, total, room // 4)
        self._pages = Pages(sections, room, opening=sum(map(line_cost, self._opening)))

    def page(self, number: int, show_hits: HitShower) -> Page:
        """Return the page with this number. Raises `not_found`, with the valid range."""
        lines = list(self._opening) if number == 1 else []
        for part in self._pages.parts(number):
            file = self._files[part.section]
            lines.append(file.heading)
            lines += (line for hit in show_hits(file.path, part.items) for line in hit.lines)
        return Page(lines, len(self._pages), self.title)


def measured(files: Iterable[MatchingFile], show_hits: HitShower, hit_bytes: int) -> list[MatchingFile]:
    """Return the files with the sizes of their hits.

    Only the first have their real sizes. Later ones are charged `hit_bytes`, the largest, so that a huge search makes
    few previews.
    """
    sized = []
    left = _MEASURED_HITS
    for path, matches, heading, _ in files:
        ends: Sequence[int] = range(hit_bytes, matches * hit_bytes + 1, hit_bytes)
        if left > 0 and matches <= _MOST_MEASURED_HITS:
            ends = list(accumulate(hit.size for hit in show_hits(path, range(matches))))
        left -= matches
        sized.append(MatchingFile(path, matches, heading, ends))
    return sized


def _total_rows(files: list[MatchingFile], total: int, room: int) -> list[str]:
    """Rows for the files with most matches, within about `room`, and one for the others."""
    largest = nlargest(room // _SHORTEST_ROW_BYTES, files, key=lambda file: file.matches)
    rows = pack([f"count {file.matches} in {short_path(file.path)}" for file in largest], line_cost, room)[0]
    if more_files := len(files) - len(rows):
        others = total - sum(file.matches for file in largest[: len(rows)])
        rows.append(f"count {others} in {counted(more_files, 'more file')}, each totalled in its heading")
    return rows


def first_names(paths: Sequence[str]) -> str:
    """Return the first few of the paths, as in `a, b, ...`."""
    names = pack(map(short_path, paths[:_NAMES_BYTES]), lambda name: size(name) + len(", "), _NAMES_BYTES)[0]
    if len(names) < len(paths):
        names.append("...")
    return ", ".join(names)


def preview(text: bytes, column: int, room: int = PREVIEW_BYTES) -> str:
    """At most `room` bytes of a line whose match starts at byte `column`."""
    whole = show_line(decode(text[: room + 1]))
    if size(whole) <= room:
        return whole
    before = show_line(decode(text[max(column - 2 * _BEFORE_MATCH, 0) : column])).encode()
    if len(before) > _BEFORE_MATCH:
        before = _ELLIPSIS + before[-_BEFORE_MATCH:]
    shown = before + show_line(decode(text[column : column + room + 4])).encode()
    if len(shown) > room:
        shown = shown[: room - len(_ELLIPSIS)] + _ELLIPSIS
    return shown.decode(errors="ignore")
