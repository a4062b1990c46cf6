"""The text that folds are found in, and the span of it that a fold names or stands for.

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
from evidence_server.tools.chunk_runs import read_in_batches, runs_by_file, show_run
from evidence_server.tools.evidence.compact.folds import Fold


@dataclass(slots=True, eq=False)
class Passage:
    """Consecutive chunks of one file.

    `text` is a line feed and then their bytes, so that a search for a line feed and a marker finds every line.
    """

    change: Change
    numbers: range
    chunks: list[Chunk]
    text: bytes
    starts: list[int]  # where each chunk starts in `text`, and then where the last one ends

    def whole_lines(self) -> "Span":
        """All of it, without a line that its start or end cuts."""
        start = 1
        if self.chunks[0].continues:
            start = self.text.find(b"\n", 1) + 1 or len(self.text)
        return Span(self, start, self.text.rfind(b"\n") + 1)

    def index_at(self, offset: int) -> int:
        """The index of the chunk that holds this byte."""
        return bisect_right(self.starts, offset) - 1


class Span(NamedTuple):
    """A part of a passage's text. It is whole lines, unless a chunk ends within one."""

    passage: Passage
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def text(self) -> bytes:
        return self.passage.text[self.start : self.stop]

    @property
    def chunks(self) -> range:
        """The numbers of the chunks that hold it."""
        passage = self.passage
        return passage.numbers[passage.index_at(self.start) : passage.index_at(self.stop - 1) + 1]

    @property
    def position(self) -> Position:
        """Where its first line starts, or else where its first chunk does."""
        passage = self.passage
        index = passage.index_at(self.start)
        line_start = passage.text.rfind(b"\n", passage.starts[index], self.start) + 1
        return advance(passage.chunks[index], passage.text[passage.starts[index] : line_start])

    @property
    def line_number(self) -> int:
        """The number that a read gives its first line."""
        old, new, continues = self.position
        text = self.passage.text
        marker = continues or chr(text[text.rfind(b"\n", 0, self.start) + 1])
        return old if marker == "-" else new

    @property
    def place(self) -> str:
        """Where it is shown, as a reference says it."""
        return f"{name_chunks(self.chunks)} line {self.line_number}"

    def count_lines(self) -> int:
        """How many lines it holds, whole or in part."""
        return self.passage.text.count(b"\n", self.start, self.stop - 1) + 1

    def name(self, marker: str) -> str:
        """Return its lines, which all have this marker, as a fold names them."""
        return name_lines(marker, self.line_number, self.count_lines())

    def runs(self, marker: bytes, fewest: int) -> Iterator["Span"]:
        """Where at least so many lines in a row have this marker."""
        for run in _run_pattern(marker, fewest).finditer(self.passage.text, self.start - 1, self.stop):
            yield Span(self.passage, run.start() + 1, run.end() + 1)

    def portions(self) -> Iterator["Span"]:
        """Its parts that each lie in one chunk."""
        passage, start, stop = self
        while start < stop:
            end = min(stop, passage.starts[passage.index_at(start) + 1])
            yield Span(passage, start, end)
            start = end

    def copy_in(self, whole: "Span", copy: "Span") -> "Span":
        """Return where this part of `whole` lies in a copy of that."""
        shift = copy.start - whole.start
        return Span(copy.passage, self.start + shift, self.stop + shift)

    def fold(self, text: str, needs: range = range(0), *, lowest: int = 1, continued: bool = False) -> Fold:
        """Return a fold that stands for these lines, which lie in one chunk. None has a number below `lowest`."""
        passage, start, stop = self
        index = passage.index_at(start)
        base = passage.starts[index]
        changed = passage.text.count(b"\n-", start - 1, stop) + passage.text.count(b"\n+", start - 1, stop)
        saved = stop - start + (changed + passage.text.count(b"\n ", start - 1, stop)) * len(str(lowest))
        return Fold(passage.numbers[index], start - base, stop - base, text, saved, changed, needs, continued)


class Folded(NamedTuple):
    """Some folds, and the spans that they account for, in which nothing more is to be folded."""

    spans: list[Span]
    folds: list[Fold]


@cache
def _run_pattern(marker: bytes, fewest: int) -> re.Pattern[bytes]:
    line = rb"\n%b.*" % re.escape(marker)
    return re.compile(rb"%b(?:%b){%d,}+" % (line, line, fewest - 1))  # a literal start is found fast


def read_passages(evidence: Evidence, numbers: Sequence[int]) -> Iterator[Passage]:
    """The verified text of these chunks, with labels for secrets. Their numbers must rise."""
    texts = read_in_batches(evidence, numbers)
    for run in runs_by_file(evidence, numbers):
        chunks = evidence.redacted.chunks[run.start - 1 : run.stop - 1]
        text = io.BytesIO()  # unlike a join, it never holds a large file twice
        text.write(b"\n")
        text.writelines(islice(texts, len(run)))
        starts = list(accumulate((chunk.size for chunk in chunks), initial=1))
        yield Passage(evidence.owner(run.start), run, chunks, text.getvalue(), starts)


def name_lines(marker: str, first: int, count: int) -> str:
    """Return some lines as a fold names them, such as `-12` or `+12..15`."""
    if count == 1:
        return f"{marker}{first}"
    return f"{marker}{first}..{first + count - 1}"


def name_chunks(numbers: range) -> str:
    """Return a run of chunks as a fold names it, such as `chunk 3` or `chunks 3-4`."""
    noun = "chunk" if len(numbers) == 1 else "chunks"
    return f"{noun} {show_run(numbers)}"
