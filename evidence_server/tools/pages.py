"""Dividing a reply into pages.

They are filled in order, from sizes alone, so no text is made just to find a page's start.
"""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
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


@dataclass(slots=True)
class Part:
    """What one page holds of one section: the section's index, and the indices of its items."""

    section: int
    items: range


class Pages:
    """Sections, laid out on pages of `room`, of which the first has lost `opening` to other text.

    There is always a first page. An item that is too large for any page gets one to itself. Only each page's start is
    kept, since a search lays out thousands of pages to show one.
    """

    def __init__(self, sections: Iterable[Section], room: int, opening: int = 0) -> None:
        self._counts: list[int] = []  # of each section's items
        # Where each page starts: a section, and an item of it. As tuples, a million of them would take 100 MB.
        self._first_sections = array("q", [0])
        self._first_items = array("q", [0])
        used = opening
        for index, section in enumerate(sections):
            heading, ends = section.heading, section.ends
            self._counts.append(len(ends))
            if section.starts_page and used:
                self._start_page(index, 0)
                used = 0
            start = spent = 0  # the next item, and the cost of those before it
            while ends and used + heading + ends[-1] - spent > room:
                stop = bisect_right(ends, spent + room - used - heading, start)
                if stop == start and not used:
                    stop += 1
                if stop == len(ends):
                    break
                self._start_page(index, stop)
                used = 0
                if stop > start:
                    start, spent = stop, ends[stop - 1]
            if ends:
                used += heading + ends[-1] - spent

    def _start_page(self, section: int, item: int) -> None:
        self._first_sections.append(section)
        self._first_items.append(item)

    def __len__(self) -> int:
        return len(self._first_sections)

    def parts(self, page: int) -> list[Part]:
        """What the page with this number holds. Raises `not_found`, with the valid range."""
        first, start = page_of(self._first_sections, page), self._first_items[page - 1]
        last, stop = len(self._counts), 0
        if page < len(self):
            last, stop = self._first_sections[page], self._first_items[page]
        parts = []
        for section in range(first, last + 1):
            items = range(start, self._counts[section] if section < last else stop)
            if items:
                parts.append(Part(section, items))
            start = 0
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
    pages = Pages([Section(0, list(accumulate(map(cost, listed))))], room)
    packed = []
    for number in range(1, len(pages) + 1):
        packed.append([listed[index] for part in pages.parts(number) for index in part.items])
    return packed


def page_of(pages: Sequence[T], page: int) -> T:
    """The page with this number, from 1. Raises `not_found`, with the valid range."""
    if page > len(pages):
        valid = "there is only page 1" if len(pages) == 1 else f"the pages are 1-{len(pages)}"
        raise EvidenceError("not_found", f"no page {page}; with these arguments {valid}")
    return pages[page - 1]


def line_cost(line: str) -> int:
    """The bytes that a line takes in a reply, with its line feed."""
    return size(line) + 1
