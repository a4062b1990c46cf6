"""How `source_search` shows one file's hits: each under the line that opens its definition, with lines round it."""

from collections.abc import Iterator

from evidence_server.tools.matches import PREVIEW_BYTES, preview
from evidence_server.tools.pages import line_cost
from evidence_server.tools.source.lines import count_lines, numbered_blocks
from evidence_server.tools.source.outline import Outline
from evidence_server.tools.terms import Term

# Of a heading or a line round a hit, so that a hit with the most context still fits a page.
_NEARBY_BYTES = 120
# `@@ `, a line's number, a space and a line feed.
_NUMBER_BYTES = 13
_TOP_LEVEL = "@@ outside any definition"


def most_bytes(context: int) -> int:
    """The most that one hit can take."""
    return PREVIEW_BYTES + _NUMBER_BYTES + (_NEARBY_BYTES + _NUMBER_BYTES) * (2 * context + 1)


class Hits:
    """Some of one file's matching lines, ready to show.

    `wanted` are the indices of the hits to show, among the file's.
    """

    def __init__(self, path: str, text: bytes, term: Term, wanted: range, context: int) -> None:
        self._context = context
        self._columns: dict[int, int] = {}  # by the number of each hit's line
        for block, hits in term.hits(numbered_blocks(text), wanted):
            for hit in hits:
                self._columns[block.first + hit.row] = hit.column
        self._outline = Outline(path, text, until=max(self._columns, default=0))
        self._total = count_lines(text)
        self._texts: dict[int, bytes] = {}
        needed: set[int] = set()
        for line in self._columns:
            needed.update(self._near(line))
            if definition := self._outline.enclosing(line):
                needed.add(definition.opens)
        for first, part in numbered_blocks(text):
            held = range(first, first + count_lines(part))
            if numbers := [number for number in needed if number in held]:
                lines = part.split(b"\n")
                self._texts |= {number: lines[number - first] for number in numbers}

    def lines(self) -> Iterator[str]:
        """Yield the hits with their headings and the lines round them.

        No line of the file comes twice, but as a heading.
        """
        under = _TOP_LEVEL
        shown = 0
        following = [*list(self._columns)[1:], self._total + 1]
        for hit, next_hit in zip(self._columns, following, strict=True):
            heading = self._heading(hit)
            if heading != under:
                yield heading
                under = heading
            for number in self._near(hit):
                if shown < number < next_hit:
                    yield self._line(number, hit)
                    shown = number

    def sizes(self) -> Iterator[int]:
        """Yield what each hit takes, as if it opened a page."""
        for hit in self._columns:
            lines = [self._line(number, hit) for number in self._near(hit)]
            yield sum(map(line_cost, [self._heading(hit), *lines]))

    def _near(self, hit: int) -> range:
        return range(max(hit - self._context, 1), min(hit + self._context, self._total) + 1)

    def _line(self, number: int, hit: int) -> str:
        room = PREVIEW_BYTES if number == hit else _NEARBY_BYTES
        return f"{number} {preview(self._texts[number], self._columns.get(number, 0), room)}"

    def _heading(self, hit: int) -> str:
        definition = self._outline.enclosing(hit)
        if definition is None:
            return _TOP_LEVEL
        return f"@@ {definition.opens} {preview(self._texts[definition.opens].strip(), 0, _NEARBY_BYTES)}"
