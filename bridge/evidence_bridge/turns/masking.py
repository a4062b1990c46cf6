"""Finding which lines of a page the runtime masked as secrets. No event says so.

A mask usually ends with its line. After an opening quote, as in `password="`, it runs to the next
quote, across lines and files.
"""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from evidence_server.answering.tools import Reply
from evidence_server.hunks import FILE_LINES, walk
from evidence_server.storing.evidence import Evidence

MASK = "******"
MaskedLine = tuple[str, bool, int]  # the path, whether the line was removed, and its number
_PREFIX = re.compile(r"\d+[-+ >]|@@ .*? @@|## |")


@dataclass
class Hidden:
    """What of a chunk did not arrive. It is `swallowed` if a mask from before it took its start."""

    lines: set[MaskedLine] = field(default_factory=set)
    swallowed: bool = False


def compare(evidence: Evidence, reply: Reply, received: str) -> dict[int, Hidden]:
    """For each of a reply's chunks."""
    sent, arrived = reply.text.split("\n"), received.split("\n")
    changed: dict[int, bool] = {}  # by place in `sent`: whether even the line's number is gone
    for kind, first, stop, other_first, other_stop in SequenceMatcher(None, sent, arrived, False).get_opcodes():
        if kind != "equal":
            prefixes = set(map(_prefix, arrived[other_first:other_stop])) - {""}
            changed |= {place: _prefix(sent[place]) not in prefixes for place in range(first, stop)}
    places = (place for place in range(1, len(sent)) if not sent[place].startswith("## "))
    found = {}
    for number, data in zip(reply.chunks, evidence.read(reply.chunks), strict=True):
        found[number] = hidden = Hidden()
        for index, (line, place) in enumerate(zip(walk(evidence.chunks[number - 1], data), places, strict=False)):
            if index == 0:
                hidden.swallowed = changed.get(place, False)
            if place in changed and line.marker in FILE_LINES:
                hidden.lines.add((evidence.owner(number).path, line.marker == b"-", line.number))
    return found


def _prefix(line: str) -> str:
    found = _PREFIX.match(line)
    return found[0] if found else ""
