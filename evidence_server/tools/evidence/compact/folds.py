"""The fold, which is a note that stands for part of a chunk in a compact read, and the showing of a chunk with folds.

A fold on a line of its own starts with `~ `, so it never looks like a numbered line, and captured text, which always
follows a number, can never look like it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from evidence_server.hunks import advance, walk
from evidence_server.manifest import Chunk
from evidence_server.tools.pages import line_cost

# A hunk's header allows ten digits, and its lines can count past them.
_WIDEST_LINE_NUMBER = "9" * 11


class Fold(NamedTuple):
    """Text that stands for the bytes from `start` to `stop` of one chunk. If they are equal, it is only a note."""

    chunk: int
    start: int
    stop: int
    text: str
    # Bytes of a plain read that it saves, or fewer.
    saved: int = 0
    # The changed lines that it folds, of those that start in this chunk.
    lines: int = 0
    # The chunks that show what it stands for.
    needs: range = range(0)
    # Whether it is the rest of a fold that began in an earlier chunk.
    continued: bool = False
    # Whether it stands within a numbered line, rather than as a line of its own.
    inline: bool = False


def compact_size(chunk: Chunk, folds: Sequence[Fold]) -> int:
    """At least the bytes that `compact_lines` gives, when the chunk before is shown just above."""
    texts = saved = replaced = 0
    for fold in folds:
        saved += fold.saved
        if not fold.continued:
            texts += line_cost(fold.text)
        # A label keeps its line's number, so it does not replace all of the chunk.
        if fold.continued or not fold.inline:
            replaced += fold.stop - fold.start
    if replaced == chunk.size:
        return texts
    return chunk.shown - saved + texts


def opening_size(folds: Sequence[Fold]) -> int:
    """At least the bytes that a chunk takes beyond `compact_size` when it is the first under a heading."""
    if folds and folds[0].continued:
        return line_cost(f"{_WIDEST_LINE_NUMBER}>{folds[0].text}")
    return 0


def compact_lines(chunk: Chunk, data: bytes, folds: Sequence[Fold], opens: bool) -> list[bytes]:
    """A chunk's lines, numbered but not yet escaped, with its folds in place.

    `opens` says that it is the first under a heading. If not, a fold that began above needs no second label.
    """
    lines: list[bytes] = []
    start = 0  # where the text since the last reference starts
    kept = b""  # that text, with labels for its media
    done = 0
    for fold in folds:
        kept += data[done : fold.start]
        done = fold.stop
        if not fold.inline:
            lines += _numbered(chunk, data[:start], kept)
            if opens or not fold.continued:
                lines.append(fold.text.encode())
            start, kept = fold.stop, b""
        elif opens or not fold.continued:
            kept += fold.text.encode()
    return lines + _numbered(chunk, data[:start], kept + data[done:])


def _numbered(chunk: Chunk, before: bytes, kept: bytes) -> list[bytes]:
    if not kept:
        return []
    return [line.numbered() for line in walk(advance(chunk, before), kept)]
