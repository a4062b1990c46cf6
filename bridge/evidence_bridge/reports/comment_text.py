"""The text of a review's summary and line comments on a pull request, within the forge's size limit.

`--format github` and `evidence post` both say it in these words. Whatever has no room is counted.
Text is cut before it is made safe, never after, so a cut cannot open a fence or a code span.
"""

from collections import Counter
from collections.abc import Callable
from itertools import accumulate

from evidence_bridge.reports import markdown
from evidence_bridge.reports.content import Content, Item
from evidence_bridge.reports.safe_blocks import code_block, safe_markdown
from evidence_bridge.reports.safe_inline import code_span, one_line
from evidence_server.host import counted, paragraphs, raw_path, shorten, show_line

# GitHub refuses a body or a comment of more than 65,536 characters.
MAX_TEXT_CHARS = 65_000
# What findings must leave to the other sections of a body that is cut: about a screen, or a paragraph.
_LIMITATIONS_CHARS = 6_000
_LISTS_CHARS = 6_000
_SUMMARY_CHARS = 1_000
# For the blank lines between sections.
_SLACK_CHARS = 100
# Kept for the sentence that counts what has no room.
_COUNT_CHARS = 200
_ONE_LIMITATION_BYTES = 1_000
_WHERE_BYTES = 160
_GAP = len("\n\n")

_CUT = "**Cut at the forge's size limit. Use `--format markdown` or `--format json` for all of it.**"


def fits_a_line(item: Item) -> bool:
    """Whether a forge's diff shows the finding's line, in a file that JSON can name."""
    try:
        raw_path(item.path).decode()
    except UnicodeDecodeError:
        return False
    return item.place.in_github_diff


def comment(items: list[Item], fence: str = "suggestion", room: int = MAX_TEXT_CHARS) -> str:
    """Return the comment for the findings of one place. `fence` is the forge's word for a suggestion."""

    def remark(item: Item) -> str:
        suggestion = code_block(item.offered, fence) if item.offered else ""
        heading = f"**{item.rating}** {code_span(item.id)}"
        return paragraphs(heading, safe_markdown(item.all_words), suggestion)

    text = paragraphs(*map(remark, items))
    if len(text) <= room:
        return text
    return paragraphs(_fit_findings(items, remark, room - len(_CUT) - _SLACK_CHARS), _CUT)


def bare_body(content: Content, opening: str, room: int) -> str:
    """Return a summary that names the findings and holds none of their words or code."""
    names = [f"- {_label(item)}" for item in content.items]
    top = paragraphs(markdown.headline(content), opening, "**The forge refused the whole text. See the job's log.**")
    return paragraphs(top, _fit_list("Findings", names, "more finding", room - len(top)))


def body(content: Content, opening: str, room: int = MAX_TEXT_CHARS) -> str:
    """Return the Markdown report in at most `room` characters. `opening` follows the headline."""
    whole = markdown.review(content, opening)
    if len(whole) <= room:
        return whole

    # The limitations that make a review incomplete come first, so they are the last to be left out.
    bullets = [markdown.bullet(shorten(show_line(text), _ONE_LIMITATION_BYTES)) for text in content.limitations]
    limitations = _fit_list("Limitations", bullets, "more limitation", _LIMITATIONS_CHARS)
    top = paragraphs(markdown.headline(content), opening, _CUT, limitations)
    lists = []
    for heading, entries in content.lists.items():
        lines = list(map(markdown.entry, entries))
        lists.append(_fit_list(heading, lines, "more item", _LISTS_CHARS // len(content.lists)))
    bottom = paragraphs(*lists, markdown.footer(content))

    room -= len(top) + len(bottom) + _SLACK_CHARS
    findings = _fit_findings(content.items, markdown.finding, room - _SUMMARY_CHARS)
    summary = _fit_text(content.summary, markdown.summary, room - len(findings))
    return paragraphs(top, summary, findings, bottom)


def _fit_text(text: str, write: Callable[[str], str], room: int) -> str:
    """Return `write(text)` in at most `room` characters, from as much of the text's start as fits. It may be empty."""
    written = write(text)
    while text and len(written) > room > 0:
        # Escapes make the output longer than its source, by a share that varies along the text.
        text = text[: int(len(text) * 0.95 * room / len(written))]
        written = write(f"{text}…")
    return written if len(written) <= room else ""


def _fit_list(heading: str, lines: list[str], noun: str, room: int) -> str:
    """Return a section with as many of a list's lines as fit, and then one that counts the rest."""
    kept = _first_that_fit(lines, room)
    if rest := len(lines) - len(kept):
        kept.append(f"- No room for {counted(rest, noun)}")
    return markdown.section(heading, kept)


def _fit_findings(items: list[Item], write: Callable[[Item], str], room: int) -> str:
    """Return the findings in at most `room` characters, each either whole, as `write` gives it, or as one line.

    Every finding gets its line before any is whole. `items` come gravest first, and are served in that order.
    """
    labels = [_label(item) for item in items]
    # The lines share half of what the labels leave. The other half is for whole findings.
    share = (room - _size(labels)) // 2 // max(len(items), 1)
    parts = []
    for item, label in zip(items, labels, strict=True):
        words = _fit_text(" ".join(item.all_words.split()), one_line, share)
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
    ends = accumulate(len(part) + _GAP for part in parts)
    return [part for part, end in zip(parts, ends, strict=True) if end <= room - _COUNT_CHARS]
