"""A capture's chunks as they may be shown: with a label in the place of each secret.

Secrets are found in a file's whole hunks, so it makes no difference where a chunk or a page ends. One that spans chunks
has its label in the first. Chunks keep their numbers and their lines. Only the places of the labels are kept.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from typing import NamedTuple

from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Chunk
from evidence_server.secrets.finder import Secrets
from evidence_server.secrets.spans import SHORT_LABEL, Span, replaced

# What the smallest page can hold. Short labels at most double a chunk, so with those any chunk fits.
_LARGEST_CHUNK_BYTES = LIMITS.min_page_bytes - LIMITS.frame_bytes - LIMITS.heading_bytes - 200

Reader = Callable[[Iterable[int]], Iterator[bytes]]


class _Edit(NamedTuple):
    """A part of a chunk, and its label. The rest of a secret that began in an earlier chunk has none."""

    start: int
    stop: int
    label: str


class Redaction:
    """The labels of one capture. Making one reads the whole patch. `number in` it tells whether a chunk has any.

    `chunks` have their sizes as they are shown. `spans` are by path, placed from the start of the file's hunks.
    """

    def __init__(self, changes: Sequence[Change], read_stored: Reader, secrets: Secrets) -> None:
        self._read_stored = read_stored
        self._edits: dict[int, list[_Edit]] = {}
        self.chunks = [chunk for change in changes for chunk in change.chunks]
        self.spans: dict[str, list[Span]] = {}
        first = 1
        stored = read_stored(range(1, len(self.chunks) + 1))
        for change in changes if secrets.are_hidden else ():
            hunks = b"".join(islice(stored, len(change.chunks)))
            if hunks and (spans := secrets.find_in_hunks(hunks, change.path, change.old_path or change.path)):
                self.spans[change.path] = spans
                for index, edits in _by_chunk(change.chunks, hunks, spans).items():
                    self._keep(first + index, edits)
            first += len(change.chunks)

    def __contains__(self, number: int) -> bool:
        return number in self._edits

    def read(self, numbers: Iterable[int]) -> list[bytes]:
        """Return the text of the numbered chunks, each read from disk and checked against its hash."""
        numbers = list(numbers)
        texts = list(self._read_stored(numbers))
        for index, number in enumerate(numbers):
            if number in self._edits:
                texts[index] = replaced(texts[index], self._edits[number])
        return texts

    def _keep(self, number: int, edits: list[_Edit]) -> None:
        chunk = self.chunks[number - 1]
        if chunk.shown + _growth(edits) > _LARGEST_CHUNK_BYTES:
            edits = [edit._replace(label=edit.label and SHORT_LABEL) for edit in edits]
        self._edits[number] = edits
        self.chunks[number - 1] = replace(chunk, size=chunk.size + _growth(edits), shown=chunk.shown + _growth(edits))


def _by_chunk(chunks: list[Chunk], hunks: bytes, spans: list[Span]) -> dict[int, list[_Edit]]:
    """Divide one file's secrets where its chunks end. The keys are indices of `chunks`."""
    starts = list(accumulate((chunk.size for chunk in chunks), initial=0))
    edits = defaultdict(list)
    for span in spans:
        label = span.label(hunks)
        for index in range(bisect_right(starts, span.start) - 1, bisect_right(starts, span.stop - 1)):
            start = max(span.start - starts[index], 0)
            stop = min(span.stop - starts[index], chunks[index].size)
            edits[index].append(_Edit(start, stop, label))
            label = ""
    return edits


def _growth(edits: list[_Edit]) -> int:
    return sum(len(edit.label) - (edit.stop - edit.start) for edit in edits)
