"""The `markdown` format of a draft or a review.

Whatever a model or a change wrote goes through `safe_blocks` or `safe_inline`.
"""

from collections.abc import Iterable

from evidence_bridge.reports.content import Content, Entry, Item
from evidence_bridge.reports.safe_blocks import code_block, safe_markdown
from evidence_bridge.reports.safe_inline import code_span, one_line
from evidence_bridge.results.outputs import Publication
from evidence_server.host import paragraphs, shorten, show_line

# Enough of a long line to know it by.
_CODE_BYTES = 300


def publication(output: Publication) -> str:
    """Return a draft's title as a heading, then its description."""
    title = one_line(" ".join(output.title.split()))
    return paragraphs(f"# {title}", safe_markdown(output.description.strip(), headings=True))


def review(content: Content, opening: str = "") -> str:
    """Return the whole report, with no limit on its size. `opening` follows the headline."""
    return paragraphs(
        headline(content),
        opening,
        section("Limitations", map(bullet, content.limitations)),
        summary(content.summary),
        *map(finding, content.items),
        *(section(heading, map(entry, entries)) for heading, entries in content.lists.items()),
        footer(content),
    )


def headline(content: Content) -> str:
    return f"## {one_line(content.headline)}"


def section(heading: str, lines: Iterable[str]) -> str:
    """Return a list under its heading, or nothing if it has no lines."""
    text = "\n".join(lines)
    return f"### {heading}\n\n{text}" if text else ""


def bullet(text: str) -> str:
    return f"- {one_line(text)}"


def summary(text: str) -> str:
    if not text.strip():
        return ""
    return paragraphs("### Summary", safe_markdown(text.strip()))


def finding(item: Item) -> str:
    """Return a heading with the severity and place, the finding's text, and its line of code if that is at hand."""
    excerpt = ""
    if item.code:
        line = item.code[item.own]
        excerpt = code_block(line.marker.decode() + shorten(line.shown, _CODE_BYTES), "diff")
    heading = f"### {item.rating}: {code_span(item.where)}{item.remarks} {code_span(item.id)}"
    return paragraphs(heading, safe_markdown(item.all_words), excerpt, suggestion(item))


def suggestion(item: Item) -> str:
    """Return a finding's suggestion as plain code, for a place from which it cannot be applied."""
    if not item.offered:
        return ""
    return paragraphs(item.suggestion_heading, code_block(item.offered))


def entry(listed: Entry) -> str:
    words = f"{one_line(listed.text)} {one_line(listed.outcome)}".strip()
    return f"- {code_span(listed.id)} {code_span(listed.where)}: {words}"


def footer(content: Content) -> str:
    token = content.result.manifest
    return f"{content.cost}. Evidence {code_span(show_line(token))}" if token else content.cost
