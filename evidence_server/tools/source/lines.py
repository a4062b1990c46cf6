"""Finding lines in a file's bytes by their numbers. They end at a line feed only, and are counted in bulk."""

from collections.abc import Iterator

from evidence_server.limits import KIB
from evidence_server.tools.terms import Block, Hit, Term

_BLOCK_BYTES = 256 * KIB


def blocks(data: bytes) -> Iterator[bytes]:
    """Yield the file in large blocks of whole lines."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        yield data[start:stop]
        start = stop


def _numbered_blocks(data: bytes) -> Iterator[Block]:
    """Yield the file's `blocks`, each with the number of its first line."""
    first = 1
    for text in blocks(data):
        yield Block(first, text)
        first += text.count(b"\n")


def numbered_hits(data: bytes, term: Term, wanted: range) -> Iterator[tuple[int, Hit]]:
    """Yield the matching lines whose indices are in `wanted`, each with its number."""
    for block, hits in term.hits(_numbered_blocks(data), wanted):
        yield from ((block.first + hit.row, hit) for hit in hits)


def lines_at(data: bytes, numbers: set[int]) -> dict[int, bytes]:
    """Return the lines with these numbers. Only the blocks that hold one are split."""
    found: dict[int, bytes] = {}
    for first, text in _numbered_blocks(data):
        held = range(first, first + count_lines(text))
        if wanted := [number for number in numbers if number in held]:
            lines = text.split(b"\n")
            found |= {number: lines[number - first] for number in wanted}
    return found


def count_lines(data: bytes) -> int:
    """Return how many lines the file has. The last line counts even without a line feed."""
    unfinished = bool(data) and not data.endswith(b"\n")
    return data.count(b"\n") + unfinished


def line_start(data: bytes, number: int) -> int:
    """Where a line starts, counting from 1; the file's size if it has no such line."""
    offset = 0
    for first, text in _numbered_blocks(data):
        offset += len(text)
        if number - first <= text.count(b"\n"):
            return offset - len(text.split(b"\n", number - first)[-1])
    return offset
