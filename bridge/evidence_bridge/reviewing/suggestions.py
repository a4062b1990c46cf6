"""The check of a finding's suggested replacement. One click applies it, so in any doubt the finding goes without."""

from collections.abc import Collection

from evidence_bridge.credentials import MASK
from evidence_bridge.findings.record import Finding
from evidence_bridge.results.places import NumberedLines
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.host import LABEL_START, show_text

# GitLab replaces at most so many lines.
_MOST_LINES = 100
# Far within a comment's size, so that a suggestion is never cut.
_MOST_CHARS = 10_000


def with_checked_range(
    placed: Finding, stated: Finding, diff: NumberedLines, masked: Collection[MaskedLine]
) -> Finding:
    """Return `placed` with the range and suggestion of `stated`, if they pass. `diff` and `masked` are its file's."""
    numbers = _range_meant(placed, stated)
    if not numbers or not all(diff.is_near_a_change("new", number) for number in numbers):
        return placed.but(end_line=None, suggestion=None)

    suggestion = (stated.suggestion or "").replace("\r\n", "\n").removesuffix("\n").removesuffix("\r")
    was_masked = any(line.side == "new" and line.line in numbers for line in masked)
    replaced = [line.text.decode(errors="surrogateescape") for n in numbers if (line := diff.line("new", n))]
    ending = "\r" if any(text.endswith("\r") for text in replaced) else ""
    replaced = [text.removesuffix("\r") for text in replaced]
    is_safe = (stated.quote or "").strip() and not was_masked and all(map(_is_shown_as_it_is, [suggestion, *replaced]))
    is_fenced = suggestion.startswith("```") and suggestion.endswith("\n```")  # the fence would go into the file
    if is_fenced or not is_safe or not suggestion.strip() or len(suggestion) > _MOST_CHARS:
        suggestion = ""
    elif ending:
        # A model may copy the `\r` that replies show.
        suggestion = "\n".join(line.removesuffix("\\r") + ending for line in suggestion.split("\n"))
    end_line = numbers[-1] if len(numbers) > 1 else None
    return placed.but(end_line=end_line, suggestion=suggestion or None)


def _range_meant(placed: Finding, stated: Finding) -> range | None:
    """Return the lines that a suggestion is to replace. A miscounted line shifts its range with it."""
    if placed.line is None or placed.side != "new":
        return None
    if stated.end_line is None:
        return range(placed.line, placed.line + 1)
    first = stated.line or placed.line
    # The quote may then be of a later line of the range, and nothing was miscounted.
    if first < placed.line <= stated.end_line:
        return None
    count = stated.end_line - first + 1
    return range(placed.line, placed.line + count) if count <= _MOST_LINES else None


def _is_shown_as_it_is(text: str) -> bool:
    """Return whether a text has nothing that a model would wrongly copy, and no run of backticks past any fence."""
    hides_something = MASK in text or LABEL_START in text
    return not hides_something and show_text(text) == text and "`" * 32 not in text
