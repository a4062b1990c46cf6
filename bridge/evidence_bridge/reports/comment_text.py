"""What a pull request shows of a review: one body, and a comment on a line for each finding that can have one.

`--format github` and `evidence post` both say it in these words.
"""

from evidence_bridge.reports import markdown
from evidence_bridge.reports.content import Content, Item
from evidence_bridge.reports.safe_blocks import code_block, safe_markdown
from evidence_bridge.reports.safe_inline import code_span, one_line
from evidence_bridge.reports.size_limit import fit_findings, fit_lines, fit_text
from evidence_server.host import paragraphs, raw_path, shorten, show_line

# GitHub refuses a body or a comment of more than 65,536 characters.
MAX_TEXT_CHARS = 65_000
# What findings must leave to the other sections of a body that is cut: about a screen, or a paragraph.
_LIMITATIONS_CHARS = 6_000
_LISTS_CHARS = 6_000
_SUMMARY_CHARS = 1_000
# For the blank lines between sections.
_SLACK_CHARS = 100
_ONE_LIMITATION_CHARS = 1_000

_CUT = "**Cut at the forge's size limit. Use `--format markdown` or `--format json` for all of it.**"


def fits_a_line(item: Item) -> bool:
    """Whether a forge's diff shows the finding's line, in a file that JSON can name."""
    try:
        raw_path(item.finding.path).decode()
    except UnicodeDecodeError:
        return False
    return item.place.in_github_diff


def comment(items: list[Item], fence: str = "suggestion", room: int = MAX_TEXT_CHARS) -> str:
    """The findings of one place. `fence` is the word by which the forge knows a suggestion."""

    def remark(item: Item) -> str:
        suggestion = code_block(item.suggestion, fence) if item.suggestion else ""
        heading = f"**{item.severity}** {code_span(item.finding.id)}"
        return paragraphs(heading, safe_markdown(item.finding.body.strip()), suggestion)

    text = paragraphs(*map(remark, items))
    if len(text) <= room:
        return text
    return paragraphs(fit_findings(items, remark, room - len(_CUT) - _SLACK_CHARS), _CUT)


def body(content: Content, items: list[Item], opening: str = "", room: int = MAX_TEXT_CHARS) -> str:
    """The Markdown report with only these findings, in at most `room` characters. `opening` follows the headline."""
    opening = paragraphs(markdown.headline(content), opening)
    limitations = markdown.limitations(content.limitations)
    summary = markdown.summary(content.summary)
    lists = markdown.lists(content.lists)
    footer = markdown.footer(content)
    whole = paragraphs(opening, limitations, summary, *map(markdown.finding, items), lists, footer)
    if len(whole) <= room:
        return whole

    # The findings take their share first, then the limitations, and the summary has what is left.
    if len(lists) > _LISTS_CHARS:
        lists = _first_entries(content)
    room -= len(opening) + len(_CUT) + len(lists) + len(footer) + _SLACK_CHARS
    for_limitations = min(len(limitations), _LIMITATIONS_CHARS)
    for_summary = min(len(summary), _SUMMARY_CHARS)
    findings = fit_findings(items, markdown.finding, room - for_limitations - for_summary)
    room -= len(findings)
    if len(limitations) > room - for_summary:
        # Those that make a review incomplete come first.
        lines = [f"- {one_line(shorten(show_line(text), _ONE_LIMITATION_CHARS))}" for text in content.limitations]
        limitations = fit_lines("### Limitations", lines, "more limitation", room - for_summary)
    summary = fit_text(content.summary, markdown.summary, room - len(limitations))
    return paragraphs(opening, _CUT, limitations, summary, findings, lists, footer)


def _first_entries(content: Content) -> str:
    parts = []
    for heading, entries in content.lists.items():
        lines = list(map(markdown.entry, entries))
        parts.append(fit_lines(f"### {heading}", lines, "more item", _LISTS_CHARS // len(content.lists)))
    return paragraphs(*parts)
