"""How `source_search` shows one file's hits: each under the line that opens its definition, with lines round it."""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice, pairwise

from evidence_server.tools.matches import PREVIEW_BYTES, ShownHit, preview
from evidence_server.tools.pages import line_cost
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


def show_hits(path: str, text: bytes, term: Term, wanted: range, context: int) -> Iterator[ShownHit]:
    """Yield those of a file's hits whose indices are `wanted`. No line of the file comes twice, but as a heading."""
    columns = {number: hit.column for number, hit in term.hits_in_file(text, wanted)}
    outline = Outline(path, text, until=max(columns))
    near = {hit: range(hit - context, hit + context + 1) for hit in columns}
    needed = set().union(*near.values())
    file_lines = enumerate(islice(BytesIO(text), max(needed)), 1)
    texts = {number: line.removesuffix(b"\n") for number, line in file_lines if number in needed}
    under = _TOP_LEVEL
    shown = 0  # the last line that an earlier hit showed
    for hit, next_hit in pairwise([*columns, max(needed) + 1]):
        heading = _heading(outline, hit)
        lines = [] if heading == under else [heading]
        under = heading
        size = line_cost(heading)
        for number in sorted(texts.keys() & near[hit]):
            room = PREVIEW_BYTES if number == hit else _NEARBY_BYTES
            line = f"{number} {preview(texts[number], columns.get(number, 0), room)}"
            size += line_cost(line)
            if shown < number < next_hit:
                lines.append(line)
                shown = number
        yield ShownHit(lines, size)


def _heading(outline: Outline, hit: int) -> str:
    definition = outline.enclosing(hit)
    if definition is None:
        return _TOP_LEVEL
    return f"@@ {definition.opens} {preview(outline.text(definition.opens).strip(), 0, _NEARBY_BYTES)}"
