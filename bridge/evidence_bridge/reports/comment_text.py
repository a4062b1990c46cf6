"""The text of a review's summary and line comments on a pull request, within the forge's size limit.

`--format github` and `evidence post` both say it in these words.
"""

from evidence_bridge.reports import markdown
from evidence_bridge.reports.content import Content, Item
from evidence_bridge.reports.safe_blocks import code_block, safe_markdown
from evidence_bridge.reports.safe_inline import code_span
from evidence_bridge.reports.size_limit import fit_findings, fit_list, fit_text
from evidence_server.host import paragraphs, raw_path, shorten, show_line

# GitHub refuses a body or a comment of more than 65,536 characters.
MAX_TEXT_CHARS = 65_000
# What findings must leave to the other sections of a body that is cut: about a screen, or a paragraph.
_LIMITATIONS_CHARS = 6_000
_LISTS_CHARS = 6_000
_SUMMARY_CHARS = 1_000
# For the blank lines between sections.
_SLACK_CHARS = 100
_ONE_LIMITATION_BYTES = 1_000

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
    return paragraphs(fit_findings(items, remark, room - len(_CUT) - _SLACK_CHARS), _CUT)


def bare_body(content: Content, opening: str, room: int) -> str:
    """Return a summary that names the findings and holds none of their words or code."""
    names = [f"- **{item.rating}** {code_span(item.where)} {code_span(item.id)}" for item in content.items]
    top = paragraphs(markdown.headline(content), opening, "**The forge refused the whole text. See the job's log.**")
    return paragraphs(top, "\n".join(fit_list(names, "more finding", room - len(top))))


def body(content: Content, opening: str, room: int = MAX_TEXT_CHARS) -> str:
    """Return the Markdown report in at most `room` characters. `opening` follows the headline."""
    whole = markdown.review(content, opening)
    if len(whole) <= room:
        return whole

    # The limitations that make a review incomplete come first, so they are the last to be left out.
    bullets = [markdown.bullet(shorten(show_line(text), _ONE_LIMITATION_BYTES)) for text in content.limitations]
    limitations = markdown.section("Limitations", fit_list(bullets, "more limitation", _LIMITATIONS_CHARS))
    top = paragraphs(markdown.headline(content), opening, _CUT, limitations)
    lists = []
    for heading, entries in content.lists.items():
        lines = fit_list(list(map(markdown.entry, entries)), "more item", _LISTS_CHARS // len(content.lists))
        lists.append(markdown.section(heading, lines))
    bottom = paragraphs(*lists, markdown.footer(content))

    room -= len(top) + len(bottom) + _SLACK_CHARS
    findings = fit_findings(content.items, markdown.finding, room - _SUMMARY_CHARS)
    summary = fit_text(content.summary, markdown.summary, room - len(findings))
    return paragraphs(top, summary, findings, bottom)
