"""The text that folds are found in, and how a reference names a part of it.

Text is searched as bytes, a run of lines at a time. A line is numbered only if a fold names it.
"""

import io
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice
from typing import NamedTuple

from evidence_server.hunks import Position, advance
from evidence_server.manifest import Change, Chunk
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.chunk_runs import runs_by_file, show_run

# About a megabyte.
_BATCH_CHUNKS = 300


class Portion(NamedTuple):
    """The part of a span of a passage's text that lies in one chunk."""

    chunk: int
    start: int
    stop: int


@dataclass(slots=True, eq=False)
class Passage:
    """Chunks of one file that follow each other in the patch.

    `text` is a line feed and then their bytes, so that a search for a line feed and a marker finds every line.
    """

    change: Change
    numbers: range
    chunks: list[Chunk]
    text: bytes
    starts: list[int]  # where each chunk starts in `text`, and then where the last one ends

    def whole_lines(self) -> range:
        """The span of `text` without a line that the passage's start or end cuts."""
        start = 1
        if self.chunks[0].continues:
            start = self.text.find(b"\n", 1) + 1 or len(self.text)
        return range(start, self.text.rfind(b"\n") + 1)

    def chunk_at(self, offset: int) -> int:
        """The number of the chunk that holds this byte."""
        return self.numbers.start + bisect_right(self.starts, offset) - 1

    def chunks_of(self, start: int, stop: int) -> range:
        """The numbers of the chunks that hold this span."""
        return range(self.chunk_at(start), self.chunk_at(stop - 1) + 1)

    def portions(self, start: int, stop: int) -> Iterator[Portion]:
        """A span, divided where chunks end."""
        index = bisect_right(self.starts, start) - 1
        while start < stop:
            end = min(stop, self.starts[index + 1])
            yield Portion(self.numbers[index], start, end)
            start = end
            index += 1

    def position(self, offset: int) -> Position:
        """Where the line that holds this byte starts, or else where its chunk does."""
        index = bisect_right(self.starts, offset) - 1
        start = self.starts[index]
        line_start = self.text.rfind(b"\n", start, offset) + 1
        return advance(self.chunks[index], self.text[start:line_start])

    def line_number(self, offset: int) -> int:
        """The number that a read gives the line that holds this byte."""
        position = self.position(offset)
        marker = position.continues or chr(self.text[self.text.rfind(b"\n", 0, offset) + 1])
        return position.old_line if marker == "-" else position.new_line

    def start_of(self, number: int) -> int:
        """Where a chunk starts in `text`."""
        return self.starts[number - self.numbers.start]


class Span(NamedTuple):
    """Whole lines of a passage."""

    passage: Passage
    start: int
    stop: int

    def runs(self, marker: bytes, fewest: int) -> Iterator["Span"]:
        """Where at least so many lines in a row have this marker."""
        for run in _run_pattern(marker, fewest).finditer(self.passage.text, self.start - 1, self.stop):
            yield Span(self.passage, run.start() + 1, run.end() + 1)


@cache
def _run_pattern(marker: bytes, fewest: int) -> re.Pattern[bytes]:
    line = rb"\n%b.*" % re.escape(marker)
    return re.compile(rb"%b(?:%b){%d,}+" % (line, line, fewest - 1))  # a literal start is found fast


def read_passages(evidence: Evidence, numbers: Sequence[int]) -> list[Passage]:
    """The verified text of these chunks, with labels for secrets. Their numbers must rise."""
    texts = _read_in_batches(evidence, numbers)
    passages = []
    for run in runs_by_file(evidence, numbers):
        for adjacent in _adjacent(evidence, run):
            chunks = evidence.redacted.chunks[adjacent.start - 1 : adjacent.stop - 1]
            text = io.BytesIO()  # unlike a join, it never holds a large file twice
            text.write(b"\n")
            text.writelines(islice(texts, len(adjacent)))
            starts = list(accumulate((chunk.size for chunk in chunks), initial=1))
            passages.append(Passage(evidence.owner(run.start), adjacent, chunks, text.getvalue(), starts))
    return passages


def _read_in_batches(evidence: Evidence, numbers: Sequence[int]) -> Iterator[bytes]:
    for start in range(0, len(numbers), _BATCH_CHUNKS):
        yield from evidence.redacted.read(numbers[start : start + _BATCH_CHUNKS])


def _adjacent(evidence: Evidence, run: range) -> Iterator[range]:
    """A run, divided where file headers lie between chunks: a type change is a deletion and an addition."""
    first = run.start
    for number in run[1:]:
        previous = evidence.chunks[number - 2]
        if previous.offset + previous.size != evidence.chunks[number - 1].offset:
            yield range(first, number)
            first = number
    yield range(first, run.stop)


def name_lines(marker: str, first: int, last: int) -> str:
    """Return a range of lines as a fold names it, such as `-12` or `+12..15`."""
    if first == last:
        return f"{marker}{first}"
    return f"{marker}{first}..{last}"


def name_chunks(numbers: range) -> str:
    """Return a run of chunks as a fold names it, such as `chunk 3` or `chunks 3-4`."""
    noun = "chunk" if len(numbers) == 1 else "chunks"
    return f"{noun} {show_run(numbers)}"
