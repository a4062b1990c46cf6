"""The one paginator: it fills pages in order, from sizes alone, so no text is made just to find a page's start."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

from evidence_server.errors import EvidenceError
from evidence_server.escapes import size

T = TypeVar("T")


class Section(NamedTuple):
    """Items under one heading, which is charged again on every page that the section reaches.

    `ends` is the running total of the items' costs. For items of one size it can be a `range`.
    """

    heading: int
    ends: Sequence[int]


class Part(NamedTuple):
    """What one page holds of one section: the section's index, and the indices of its items."""

    section: int
    items: range


def paginate(sections: Iterable[Section], room: int, opening: int = 0) -> list[list[Part]]:
    """Fill pages of `room`, of which the first has lost `opening` to other text.

    There is always a first page. An item that is too large for any page gets one to itself.
    """
    pages: list[list[Part]] = [[]]
    used = opening
    for index, (heading, ends) in enumerate(sections):
        start = spent = 0
        while start < len(ends):
            stop = bisect_right(ends, spent + room - used - heading, start)
            if stop == start and not used:
                stop += 1
            if stop > start:
                pages[-1].append(Part(index, range(start, stop)))
                used += heading + ends[stop - 1] - spent
                start, spent = stop, ends[stop - 1]
            if start < len(ends):
                pages.append([])
                used = 0
    return pages


def pack(items: Iterable[T], cost: Callable[[T], int], room: int) -> list[list[T]]:
    """Pages of items that have no headings. There is always a first page."""
    listed = list(items)
    if not listed:
        return [[]]
    section = Section(0, list(accumulate(map(cost, listed))))
    return [listed[part.items.start : part.items.stop] for (part,) in paginate([section], room)]


def page_of(pages: Sequence[T], page: int) -> T:
    """The page with this number, from 1. Raises `not_found`, with the valid range."""
    if page > len(pages):
        valid = "there is only page 1" if len(pages) == 1 else f"the pages are 1-{len(pages)}"
        raise EvidenceError("not_found", f"no page {page}; with these arguments {valid}")
    return pages[page - 1]


def line_cost(line: str) -> int:
    """The bytes that a line takes in a reply, with its line feed."""
    return size(line) + 1
