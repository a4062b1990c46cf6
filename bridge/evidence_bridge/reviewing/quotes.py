"""Matching a finding's quote and stated number with a line of one file.

Models miscount by a few lines, and one quoted line is often not unique, so it takes both. Looking near the stated
line costs the same in a file of any size. Looking further is a search of one string, not a loop over lines.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import accumulate, islice

from evidence_bridge.credentials import MASK
from evidence_bridge.findings.record import Finding
from evidence_bridge.results.places import NumberedLines
from evidence_bridge.tools.masks import Side
from evidence_server.host import LABEL

# A quote this close to the stated line is a miscount. Further off, it must be the only one in the file.
_NEAR = 10
# This close, a line that is the whole quote beats one that only contains it.
_VERY_NEAR = 3
_SIDES: tuple[Side, ...] = ("new", "old")
_NUMBER_OR_MARKER = re.compile(r"^\s*(?:\d+[-+ >]|[-+])")


@dataclass(frozen=True)
class Match:
    """A line by its index in the file's lines. `distance` is from the stated number; None if it is not near."""

    index: int
    distance: int | None


@dataclass(frozen=True)
class _Quote:
    """The first lines of a finding's quote."""

    first: str
    second: str | None = None  # the next line, which tells apart the places where the first recurs


class QuoteFinder:
    """Finds the line of one file that a finding quotes."""

    def __init__(self, file: NumberedLines) -> None:
        self.file = file
        self.lines = file.lines
        self._texts = [_squeezed(line.shown) for line in file.lines]
        self._joined = "\n".join(self._texts)
        self._starts = list(accumulate((len(text) + 1 for text in self._texts), initial=0))

    def find(self, finding: Finding, masked: Set[int] = frozenset()) -> Match | None:
        """The line that the finding means, if one can be told. `masked` are the indices of the masked lines."""
        quoted = [text for text in (finding.quote or "").split("\n") if text.strip()]
        if not quoted:
            return self._stated_line(finding)
        for quote in _readings(quoted):
            # The first reading that occurs anywhere in the file decides.
            if next(self._holding(quote, masked), None) is not None:
                return self._locate(finding, quote, masked)
        return None

    def _stated_line(self, finding: Finding) -> Match | None:
        """Return the stated line if it exists. With no quote, nothing shows that it is wrong."""
        for side in [finding.side] if finding.side else _SIDES:
            index = self.file.index_of(side, finding.line or 0)
            if index is not None:
                return Match(index, 0)
        return None

    def _locate(self, finding: Finding, quote: _Quote, masked: Set[int]) -> Match | None:
        # A stated side comes first.
        for side in sorted(_SIDES, key=lambda side: side != finding.side):
            near = [match for match in self._near(side, finding.line) if self._holds(match.index, quote, masked)]
            whole = [match for match in near if self._is_whole(match, quote)]
            if near:
                return self._closest(whole or near)
        anywhere = list(islice(self._holding(quote, masked), 2))
        return Match(anywhere[0], None) if len(anywhere) == 1 else None

    def _near(self, side: Side, stated: int | None) -> Iterator[Match]:
        if stated is None:
            return
        for number in range(stated - _NEAR, stated + _NEAR + 1):
            if (index := self.file.index_of(side, number)) is not None:
                yield Match(index, abs(number - stated))

    def _is_whole(self, match: Match, quote: _Quote) -> bool:
        return self._texts[match.index] == quote.first and (match.distance or 0) <= _VERY_NEAR

    def _closest(self, matches: list[Match]) -> Match | None:
        """Return the nearest match, or None for a tie. A changed line beats an unchanged one that is as far off."""

        def rank(match: Match) -> tuple[int, bool]:
            return match.distance or 0, self.lines[match.index].marker == b" "

        best, *others = sorted(matches, key=rank)
        return None if others and rank(others[0]) == rank(best) else best

    def _holding(self, quote: _Quote, masked: Set[int]) -> Iterator[int]:
        """The indices at which the quote starts."""
        if MASK in quote.first:
            candidates = iter(sorted({*masked, *self._containing(MASK)}))
        elif quote.second and MASK not in quote.second and len(quote.second) > len(quote.first):
            # The longer text tends to be the rarer.
            candidates = (index - 1 for index in self._containing(quote.second) if index)
        else:
            candidates = self._containing(quote.first)
        return (index for index in candidates if self._holds(index, quote, masked))

    def _containing(self, text: str) -> Iterator[int]:
        position = self._joined.find(text)
        while position >= 0:
            index = bisect_right(self._starts, position) - 1
            yield index
            position = self._joined.find(text, self._starts[index + 1])

    def _holds(self, index: int, quote: _Quote, masked: Set[int]) -> bool:
        text = self._texts[index]
        # A mask stands for any text, but only on a line that was masked.
        if MASK in quote.first and index not in masked and MASK not in text:
            return False
        if not _contains(text, quote.first):
            return False
        if quote.second is None:
            return True
        return index + 1 < len(self._texts) and _contains(self._texts[index + 1], quote.second)


def _readings(quoted: list[str]) -> Iterator[_Quote]:
    """A quote as it is, then without what a model puts round it. Each with its second line, then without."""
    bare = [_NUMBER_OR_MARKER.sub("", text.strip().strip("`")) for text in quoted[:2]]
    for lines in (quoted[:2], bare):
        first, *rest = (_squeezed(text.strip("…")) for text in lines)
        if first and rest:
            yield _Quote(first, rest[0])
        if first:
            yield _Quote(first)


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
