"""Matching a finding's quote and stated number with a line of one file.

Models miscount by a few lines, and one quoted line is often not unique, so it takes both. Looking near the stated
line costs the same in a file of any size, so the whole file is searched only if that fails.
"""

import re
from collections.abc import Iterator, Set
from itertools import islice
from math import inf
from typing import NamedTuple

from evidence_bridge.credentials import MASK
from evidence_bridge.findings.record import Finding
from evidence_bridge.results.places import NumberedLines
from evidence_bridge.tools.masks import Side
from evidence_server.host import LABEL, Line

# A quote this close to the stated line is a miscount. Further off, it must be the only one in the file.
_NEAR = 10
# This close, a line that is the whole quote beats one that only contains it.
_VERY_NEAR = 3
_SIDES: tuple[Side, ...] = ("new", "old")
_NUMBER_OR_MARKER = re.compile(r"^\s*(?:\d+[-+ >]|[-+])")


# The first line of a finding's quote, and perhaps the next, which tells apart the places where the first recurs.
_Quote = list[str]


class Match(NamedTuple):
    """A line that holds a quote. Its `distance` from the stated number is infinite if it is not near."""

    line: Line
    distance: float


class QuoteFinder:
    """Finds the line of one file that a finding quotes."""

    def __init__(self, file: NumberedLines) -> None:
        self._file = file
        self.lines = file.lines
        self._texts = [_squeezed(line.shown) for line in file.lines]
        self._joined = "\n".join(self._texts)

    def find(self, finding: Finding, masked: Set[int] = frozenset()) -> Match | None:
        """The line that the finding means, if one can be told. `masked` are the indices of the masked lines."""
        quoted = [text for text in (finding.quote or "").split("\n") if text.strip()]
        if not quoted:
            return self._stated_line(finding)
        # The first reading that occurs anywhere in the file decides, and a stated side comes first.
        for quote in _readings(quoted):
            for side in sorted(_SIDES, key=lambda side: side != finding.side):
                if near := list(self._near(side, finding.line, quote, masked)):
                    whole = [match for match in near if _is_whole(match, quote)]
                    return _closest(whole or near)
            if anywhere := list(islice(self._anywhere(quote, masked), 2)):
                return anywhere[0] if len(anywhere) == 1 else None
        return None

    def _stated_line(self, finding: Finding) -> Match | None:
        """Return the stated line if it exists. With no quote, nothing shows that it is wrong."""
        for side in [finding.side] if finding.side else _SIDES:
            if line := self._file.line(side, finding.line or 0):
                return Match(line, 0)
        return None

    def _near(self, side: Side, stated: int | None, quote: _Quote, masked: Set[int]) -> Iterator[Match]:
        if stated is None:
            return
        for number in range(stated - _NEAR, stated + _NEAR + 1):
            index = self._file.index_of(side, number)
            if index is not None and self._holds(index, quote, masked):
                yield Match(self.lines[index], abs(number - stated))

    def _anywhere(self, quote: _Quote, masked: Set[int]) -> Iterator[Match]:
        start = quote[0].partition(MASK)[0]
        if start not in self._joined:  # many times faster than the loop
            return
        for index, text in enumerate(self._texts):
            if start in text and self._holds(index, quote, masked):
                yield Match(self.lines[index], inf)

    def _holds(self, index: int, quote: _Quote, masked: Set[int]) -> bool:
        texts = self._texts[index : index + len(quote)]
        # A mask stands for any text, but only on a line that was masked.
        if MASK in quote[0] and index not in masked and MASK not in texts[0]:
            return False
        return len(texts) == len(quote) and all(map(_contains, texts, quote))


def _is_whole(match: Match, quote: _Quote) -> bool:
    return _squeezed(match.line.shown) == quote[0] and match.distance <= _VERY_NEAR


def _closest(matches: list[Match]) -> Match | None:
    """Return the nearest match, or None for a tie. A changed line beats an unchanged one that is as far off."""

    def rank(match: Match) -> tuple[float, bool]:
        return match.distance, match.line.marker == b" "

    best, *others = sorted(matches, key=rank)
    return None if others and rank(others[0]) == rank(best) else best


def _readings(quoted: list[str]) -> Iterator[_Quote]:
    """A quote as it is, then without what a model puts round it. Each with its second line, then without."""
    bare = [_NUMBER_OR_MARKER.sub("", text.strip().strip("`")) for text in quoted[:2]]
    for lines in (quoted[:2], bare):
        quote = [_squeezed(text.strip("…")) for text in lines]
        if quote[0]:
            yield from (quote, quote[:1])


def _squeezed(text: str) -> str:
    """Return the text with single spaces, and with all labels alike, since a model may copy one loosely."""
    return " ".join(LABEL.sub("[secret]", text).split())


def _contains(text: str, quote: str) -> bool:
    position = 0
    for part in quote.split(MASK):
        position = text.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True
