"""The span, which says where one secret lies in a text, and the label that stands for it."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

# Every label starts so.
LABEL_START = "[secret"
# A label, or its start.
LABEL = re.compile(r"\[secret\b(?::[\w ,]*)?\]?")
# For a chunk that is so full of secrets that it would not fit a page with their whole labels.
SHORT_LABEL = f"{LABEL_START}]"


class Kind(StrEnum):
    """What a label calls its secret. A token with a well-known prefix has its issuer's name instead."""

    PASSWORD = "password"
    ASSIGNED = "assigned value"
    BEARER = "bearer token"
    URL_PASSWORD = "URL password"
    PRIVATE_KEY = "private key"
    POSSIBLE_KEY = "possible key"
    CUT = "cut word"
    KNOWN = "credential"


class Span(NamedTuple):
    """The bytes of one secret, all on one line. It `may_be_code` only if it is more than one word."""

    start: int
    stop: int
    kind: str
    may_be_code: bool = False

    def label(self, text: bytes) -> str:
        """Return the label for this span of the text."""
        return label(self.kind, len(text[self.start : self.stop].decode(errors="surrogateescape")))


def label(kind: str, characters: int) -> str:
    """Return what is shown in a secret's place."""
    return f"{LABEL_START}: {kind}, {characters} characters]"


def merged(spans: Iterable[Span]) -> list[Span]:
    """Return the spans in order, with those that overlap as one. Of two that start together, the earlier names it."""
    apart: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if apart and span.start < apart[-1].stop:
            last = apart[-1]
            apart[-1] = last._replace(stop=max(last.stop, span.stop), may_be_code=last.may_be_code or span.may_be_code)
        else:
            apart.append(span)
    return apart


def replaced(text: bytes, edits: Iterable[tuple[int, int, str]]) -> bytes:
    """Return the text with each edit made. An edit is a start, a stop and what stands there instead, in order."""
    parts: list[bytes] = []
    done = 0
    for start, stop, words in edits:
        parts += (text[done:start], words.encode())
        done = stop
    return b"".join((*parts, text[done:]))


def redact(text: bytes, spans: Iterable[Span]) -> bytes:
    """Return the text with a label in the place of each span."""
    return replaced(text, ((span.start, span.stop, span.label(text)) for span in spans))


def without_markers(hunks: bytes) -> bytes:
    """Return the hunks with a space in the place of each line's marker, so that every offset stays."""
    return hunks.replace(b"\n+", b"\n ").replace(b"\n-", b"\n ")


def run_marks(characters: bytes) -> bytes:
    """Return the table by which `long_runs` knows the bytes that fit a pattern's set of characters."""
    return bytes(bool(re.fullmatch(characters, bytes([byte]))) for byte in range(256))


def long_runs(data: bytes, marking: bytes, shortest: int) -> Iterator[range]:
    """Yield where `data` has at least `shortest` marked bytes in a row. A regular expression would be far slower."""
    marks = data.translate(marking)
    needle = b"\1" * shortest
    start = marks.find(needle)
    while start >= 0:
        stop = marks.find(b"\0", start)
        if stop < 0:
            stop = len(marks)
        yield range(start, stop)
        start = marks.find(needle, stop)
