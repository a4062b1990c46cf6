"""Markdown that must fit a size limit.

Every finding gets a line before any gets more, and the gravest are served first. Text is cut before it is made safe,
never after, so a cut cannot open a fence or a code span.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from evidence_bridge.reports.content import Item
from evidence_bridge.reports.safe_inline import code_span, one_line
from evidence_server.host import counted, paragraphs, shorten

# How much of its text a finding's line holds: the first of these at which every finding has a line.
_LINE_CHARS = (240, 120, 60, 30, 0)
_WHERE_BYTES = 160
# Kept for the sentence that counts the findings with no line.
_COUNT_CHARS = 200
# With less room than this, the start of a finding says no more than its line does.
_WORTH_STARTING_CHARS = 1000
_GAP = len("\n\n")


def fit_text(text: str, write: Callable[[str], str], room: int) -> str:
    """`write(text)` in at most `room` characters, from as much of the text's start as fits. It may be empty."""
    written = write(text)
    keep = len(text)
    while len(written) > room:
        if keep == 0:
            return ""
        # Escapes make the output longer than its source, by a share that varies along the text.
        keep = max(0, int(keep * 0.95 * room / len(written)))
        written = write(f"{text[:keep]}…")
    return written


def fit_lines(heading: str, lines: list[str], noun: str, room: int) -> str:
    """A list's heading, as many of its lines as fit, and a count of the rest."""
    kept = []
    room -= len(heading) + _COUNT_CHARS
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            break
        kept.append(line)
    if rest := len(lines) - len(kept):
        kept.append(f"- No room for {counted(rest, noun)}")
    return paragraphs(heading, "\n".join(kept))


def fit_findings(items: list[Item], write: Callable[[Item], str], room: int) -> str:
    """The findings, which come gravest first, in at most `room` characters. `write` gives one in full."""
    parts = [write(item) for item in items]
    if _size(parts) <= room:
        return paragraphs(*parts)

    for chars in _LINE_CHARS:
        lines = [min(_line(item, chars), whole, key=len) for item, whole in zip(items, parts, strict=True)]
        if _size(lines) <= room:
            break
    else:
        return _first_lines(items, lines, room)

    spare = room - _size(lines)
    too_long = []
    for index, whole in enumerate(parts):
        growth = len(whole) - len(lines[index])
        if growth <= spare:
            lines[index] = whole
            spare -= growth
        else:
            too_long.append(index)
    if too_long and spare >= _WORTH_STARTING_CHARS:
        gravest = too_long[0]
        lines[gravest] = _start_of(items[gravest], write, spare) or lines[gravest]
    return paragraphs(*lines)


def _size(parts: list[str]) -> int:
    return sum(len(part) + _GAP for part in parts)


def _line(item: Item, chars: int) -> str:
    label = f"**{item.severity}** {code_span(shorten(item.where, _WHERE_BYTES))}{item.remarks}"
    label += f" {code_span(item.finding.id)}"
    if not chars:
        return label
    words = " ".join(item.finding.body.split())
    if len(words) > chars:
        words = f"{words[:chars]}…"
    return f"{label}: {one_line(words)}"


def _start_of(item: Item, write: Callable[[Item], str], room: int) -> str:
    def with_body(body: str) -> str:
        return write(replace(item, finding=item.finding.model_copy(update={"body": body})))

    return fit_text(item.finding.body, with_body, room)


def _first_lines(items: list[Item], lines: list[str], room: int) -> str:
    """As many lines as fit, and a count of the other findings by severity."""
    room -= _COUNT_CHARS
    shown = 0
    for line in lines:
        room -= len(line) + _GAP
        if room < 0:
            break
        shown += 1
    rest = Counter(item.severity for item in items[shown:])
    counts = ", ".join(f"{count} {severity}" for severity, count in rest.items())
    return paragraphs(*lines[:shown], f"**No room for {counted(rest.total(), 'more finding')}: {counts}.**")
