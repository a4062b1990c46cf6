"""A commit message's trailers, such as `Signed-off-by: ...`. Tools read only the last paragraph for them.

A trailer that vouches for a person, or names an id, a link or an issue, is a claim. Only people can make one.
A line such as `Fixes #12` counts as a trailer, though it has no colon.
"""

import re
from collections.abc import Iterable
from itertools import filterfalse

from wcwidth import width

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.closings import ISSUE_LINE, NAME
from evidence_bridge.drafting.line_breaks import COLUMNS

# A sentence such as "Note: restart the workers." is prose.
_TRAILER = re.compile(r"[A-Za-z][A-Za-z0-9-]*: +\S(?!.* .*[a-z][.!?]$).*")
_VOUCHES = re.compile(r"(?:[a-z-]+-(?:by|id)|cc): ", re.IGNORECASE)
# A value that starts with a link, an issue, a ticket or a commit, or that holds an address.
_NAMES_SOMETHING = re.compile(r"(?:\S*(?:://|[#!]\d)|[A-Z][A-Z\d]*-\d|(?:\d+|[\da-f]{7,})(?:$|,| \()|.*\w@\w)")


def is_trailer(line: str) -> bool:
    """Return whether a line is a trailer. A long one that only opens with a label is prose."""
    if _is_claim(line):
        return True
    return _TRAILER.fullmatch(line) is not None and (width(line) <= COLUMNS or _names_something(line))


def _is_claim(line: str) -> bool:
    return vouches(line) or ISSUE_LINE.fullmatch(line) is not None


def _names_something(trailer: str) -> bool:
    return _NAMES_SOMETHING.match(trailer.partition(":")[2].strip()) is not None


def vouches(line: str) -> bool:
    """Return whether this trailer speaks for a person, or gives the commit an identity."""
    return _VOUCHES.match(line) is not None


def is_invented(trailer: str, authorship: Authorship) -> bool:
    """Return whether a model's trailer makes a claim that no person made."""
    if vouches(trailer):
        return not authorship.holds(trailer)
    if ISSUE_LINE.fullmatch(trailer):
        return not all(map(authorship.holds, NAME.findall(trailer)))
    names = trailer.partition(":")[2].strip().split(", ")
    return _names_something(trailer) and not all(map(authorship.holds, names))


def own_trailers(message: str, block: str) -> str:
    """Return a commit's trailers: the claims near the end of `message`, unseen by git, then git's `block`."""
    missed: list[str] = []
    for paragraph in reversed(message.split("\n\n")[1:]):
        if paragraph != block and not any(map(is_trailer, paragraph.split("\n"))):
            break
        claims = filter(_is_claim, entries(paragraph))
        missed[:0] = (entry for entry in claims if entry not in entries(block))
    return "\n".join(filter(None, [*missed, block]))


def split_trailers(message: str) -> tuple[str, list[str]]:
    """Return a message's text, and the trailers of however many paragraphs end it. The subject is never one."""
    paragraphs = message.split("\n\n")
    trailers: list[str] = []
    while len(paragraphs) > 1:
        last = entries(paragraphs[-1])
        if not all(is_trailer(entry.partition("\n")[0]) for entry in last):
            break
        trailers = last + trailers
        paragraphs.pop()
    return "\n\n".join(paragraphs), trailers


def entries(block: str) -> list[str]:
    """Return each trailer of a block, with the indented lines that continue it."""
    return [entry for entry in re.split(r"\n(?![ \t])", block.strip("\n")) if entry]


def with_trailers(text: str, trailers: Iterable[str]) -> str:
    """Return the text, then one block in which each trailer stands once, at its last place.

    Those with no colon get a block of their own before it, since git might see no trailer in a block that held one.
    """
    distinct: dict[str, str] = {}
    for trailer in trailers:
        distinct.pop(trailer.casefold(), None)
        distinct[trailer.casefold()] = trailer
    issue_lines = "\n".join(filter(ISSUE_LINE.fullmatch, distinct.values()))
    block = "\n".join(filterfalse(ISSUE_LINE.fullmatch, distinct.values()))
    return "\n\n".join(filter(None, (text, issue_lines, block)))
