"""Shortens Markdown to fit a size limit, and counts whatever has no room.

Text is cut before it is made safe, never after, so a cut cannot open a fence or a code span.
"""

from collections import Counter
from collections.abc import Callable

from evidence_bridge.reports.content import Item
from evidence_bridge.reports.safe_inline import code_span, one_line
from evidence_server.host import counted, paragraphs, shorten

_WHERE_BYTES = 160
# Kept for the sentence that counts what has no room.
_COUNT_CHARS = 200
_GAP = len("\n\n")


def fit_text(text: str, write: Callable[[str], str], room: int) -> str:
    """Return `write(text)` in at most `room` characters, from as much of the text's start as fits. It may be empty."""
    written = write(text)
    keep = len(text)
    while len(written) > room:
        if keep == 0:
            return ""
        # Escapes make the output longer than its source, by a share that varies along the text.
        keep = max(0, int(keep * 0.95 * room / len(written)))
        written = write(f"{text[:keep]}…")
    return written


def fit_list(lines: list[str], noun: str, room: int) -> list[str]:
    """Return as many of a list's lines as fit, and then one that counts the rest."""
    kept = _first_that_fit(lines, room)
    if rest := len(lines) - len(kept):
        kept.append(f"- No room for {counted(rest, noun)}")
    return kept


def fit_findings(items: list[Item], write: Callable[[Item], str], room: int) -> str:
    """Return the findings in at most `room` characters, each either whole, as `write` gives it, or as one line.

    Every finding gets its line before any is whole. `items` come gravest first, and are served in that order.
    """
    labels = [_label(item) for item in items]
    # The lines share half of what the labels leave. The other half is for whole findings.
    share = (room - _size(labels)) // 2 // max(len(items), 1)
    parts = []
    for item, label in zip(items, labels, strict=True):
        words = fit_text(" ".join(item.all_words.split()), one_line, share)
        parts.append(f"{label}: {words}" if words else label)

    spare = room - _size(parts)
    if spare < 0:
        kept = _first_that_fit(parts, room)
        rest = Counter(item.rating for item in items[len(kept) :])
        counts = ", ".join(f"{count} {severity}" for severity, count in rest.items())
        return paragraphs(*kept, f"**No room for {counted(rest.total(), 'more finding')}: {counts}.**")

    for index, whole in enumerate(map(write, items)):
        growth = len(whole) - len(parts[index])
        if growth <= spare:
            parts[index] = whole
            spare -= growth
    return paragraphs(*parts)


def _label(item: Item) -> str:
    where = code_span(shorten(item.where, _WHERE_BYTES))
    return f"**{item.rating}** {where}{item.remarks} {code_span(item.id)}"


def _size(parts: list[str]) -> int:
    return sum(len(part) + _GAP for part in parts)


def _first_that_fit(parts: list[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        room -= len(part) + _GAP
        if room < _COUNT_CHARS:
            break
        kept.append(part)
    return kept
