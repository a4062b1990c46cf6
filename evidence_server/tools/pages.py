"""Dividing a reply into pages.

They are filled in order, from sizes alone, so no text is made just to find a page's start.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, TypeVar, cast

from evidence_server.errors import EvidenceError
from evidence_server.escapes import size

T = TypeVar("T")
# Given a sample of some text, the bytes that a page of that text may take.
PageSizer = Callable[[str], int]


@dataclass(slots=True)
class Section:
    """Items under one heading, which is charged again on every page that the section reaches.

    `ends` is the running total of the items' costs. For items of one size it can be a `range`.
    """

    heading: int
    ends: Sequence[int]
    starts_page: bool = False

    def breaks(self, room: int, used: int) -> Sequence[int]:
        """Return the indices of the items that start a page, if the section starts on one of which `used` is taken."""
        start = 0 if self.starts_page and used else self._stop(0, room, used)
        if isinstance(self.ends, range):
            return range(start, len(self.ends), self._stop(0, room))
        breaks = []
        while start < len(self.ends):
            breaks.append(start)
            start = self._stop(start, room)
        return breaks

    def cost_from(self, start: int) -> int:
        """Return what the items from `start` on take, with the heading."""
        return self.heading + self.ends[-1] - self._spent(start) if self.ends else 0

    def _stop(self, start: int, room: int, used: int = 0) -> int:
        """Return the first item from `start` on that does not fit the page. An empty page takes any one."""
        fewest = start if used else start + 1
        return bisect_right(self.ends, self._spent(start) + room - used - self.heading, fewest)

    def _spent(self, start: int) -> int:
        return self.ends[start - 1] if start else 0


@dataclass(slots=True)
class Part:
    """What one page holds of one section: the section's index, and the indices of its items."""

    section: int
    items: range


class Pages:
    """Sections, laid out on pages of `room`, of which the first has lost `opening` to other text.

    There is always a first page. An item that is too large for any page gets one to itself. A search lays out a million
    pages to show one, so a section whose items have one size is laid out at once, however long it is.
    """

    def __init__(self, sections: Iterable[Section], room: int, opening: int = 0) -> None:
        self._counts: list[int] = []  # of each section's items
        self._breaks: list[Sequence[int]] = []  # each section's items that start a page
        self._reached = [1]  # the page that was reached before each section, and after the last
        used = opening
        for section in sections:
            breaks = section.breaks(room, used)
            self._counts.append(len(section.ends))
            self._breaks.append(breaks)
            self._reached.append(self._reached[-1] + len(breaks))
            used = section.cost_from(breaks[-1]) if breaks else used + section.cost_from(0)

    def __len__(self) -> int:
        return self._reached[-1]

    def parts(self, page: int) -> list[Part]:
        """What the page with this number holds. Raises `not_found`, with the valid range."""
        page_of(range(len(self)), page)
        first = max(bisect_left(self._reached, page) - 1, 0)
        after = min(bisect_right(self._reached, page), len(self._counts))
        parts = []
        for section in range(first, after):
            breaks = self._breaks[section]
            passed = page - self._reached[section]
            start = breaks[passed - 1] if passed else 0
            stop = breaks[passed] if passed < len(breaks) else self._counts[section]
            if start < stop:
                parts.append(Part(section, range(start, stop)))
        return parts


class Recent:
    """A cache of the last few values used.

    With layouts in it, turning pages costs the same in a capture of any size.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The value kept for `key`, or else a new one."""
        value = self._values.pop(key) if key in self._values else compute()
        self._values[key] = value
        if len(self._values) > self._limit:
            least_recent = next(iter(self._values))
            del self._values[least_recent]
        return cast(T, value)

    def clear(self) -> None:
        self._values.clear()


def pack(items: Iterable[T], cost: Callable[[T], int], room: int) -> list[list[T]]:
    """Divide items that have no headings into pages of `room`. There is always a first page."""
    listed = list(items)
    breaks = Section(0, list(accumulate(map(cost, listed)))).breaks(room, used=0)
    return [listed[start:stop] for start, stop in pairwise([0, *breaks, len(listed)])]


def page_of(pages: Sequence[T], page: int) -> T:
    """The page with this number, from 1. Raises `not_found`, with the valid range."""
    if page > len(pages):
        valid = "there is only page 1" if len(pages) == 1 else f"the pages are 1-{len(pages)}"
        raise EvidenceError("not_found", f"no page {page}; with these arguments {valid}")
    return pages[page - 1]


def line_cost(line: str) -> int:
    """The bytes that a line takes in a reply, with its line feed."""
    return size(line) + 1
