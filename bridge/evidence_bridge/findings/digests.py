"""Short hashes of text and of JSON values. A saved review keeps these in place of source text."""

from collections.abc import Iterable

from blake3 import blake3

from evidence_server.host import json_text

ID_DIGITS = 8
# For what decides that a file may be skipped.
LONG_DIGITS = 32


def text_hash(text: str) -> str:
    """Return a short hash that ignores the amount of white space."""
    return blake3(" ".join(text.split()).encode()).hexdigest(8)


def digest(facts: Iterable[object], digits: int = 16) -> str:
    """Return a short hash of some JSON values."""
    return blake3(json_text(list(facts)).encode()).hexdigest(digits // 2)
