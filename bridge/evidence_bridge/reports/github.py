"""The request body of GitHub's create-a-review call.

The call is all or nothing: one comment outside GitHub's diff, one text too long or too many comments, and nothing is
posted. So a finding is a comment only where that is sure to be taken, and every other finding is in the body.
"""

from evidence_bridge.reports import markdown
from evidence_bridge.reports.content import Content, Item
from evidence_bridge.reports.fitting import fit_findings, fit_text
from evidence_bridge.reports.markdown import paragraphs
from evidence_bridge.reports.safe_blocks import safe_markdown
from evidence_server.host import counted, json_text, raw_path, shorten, show_line

# GitHub refuses large reviews, at a size that it does not publish. This many is what reviewdog sends at most.
MAX_COMMENTS = 30
# GitHub refuses a body or a comment of more than 65,536 characters.
MAX_TEXT_CHARS = 65_000
# What findings must leave to the other sections of a body that is cut: about a screen, and a paragraph.
_LIMITATIONS_CHARS = 6_000
_SUMMARY_CHARS = 1_000
# For the blank lines between sections, and the count of limitations that are left out.
_SLACK_CHARS = 100
_ONE_LIMITATION_CHARS = 1_000

_CUT = "**Cut at GitHub's size limit. Use `--format markdown` or `--format json` for all of it.**"
_TEST_MERGE = (
    "the reviewed commit is the merge that GitHub makes to test a pull request, so its id and line numbers are not the "
    "pull request's. The review is pinned to no commit, and every finding is in its body. To get comments on lines, "
    "give actions/checkout `ref: ${{ github.event.pull_request.head.sha }}`, or pass that commit as `--head`"
)


def github(content: Content) -> str:
    """The call's JSON. Each finding is in exactly one comment, or in the body."""
    threads = _threads(content)
    commented = {id(item) for thread in threads for item in thread}
    others = [item for item in content.items if id(item) not in commented]

    call: dict[str, object] = {}
    if content.locations and content.locations.head and not _is_test_merge(content):
        call["commit_id"] = content.locations.head
    call["event"] = "COMMENT"
    call["body"] = _body(content, others)
    call["comments"] = [_comment(thread) for thread in threads]
    return json_text(call, 2)


def warnings(content: Content) -> list[str]:
    """What the operator should know before posting."""
    if _is_test_merge(content):
        return [_TEST_MERGE]
    if content.locations and not content.locations.head:
        return ["this result has no head commit, so the review is pinned to none"]
    return []


def _is_test_merge(content: Content) -> bool:
    return content.locations is not None and content.locations.head_is_test_merge


def _threads(content: Content) -> list[list[Item]]:
    """The findings of each comment. Those on one line share one, and the lines with the gravest come first."""
    if _is_test_merge(content):
        return []
    by_line: dict[object, list[Item]] = {}
    for item in filter(_can_be_a_comment, content.items):
        by_line.setdefault((item.finding.path, item.finding.line, _side(item)), []).append(item)
    return list(by_line.values())[:MAX_COMMENTS]


def _can_be_a_comment(item: Item) -> bool:
    if item.finding.repeated or not item.place.in_github_diff:
        return False
    try:
        _path(item)
    except UnicodeDecodeError:
        return False  # JSON cannot name this file
    return True


def _path(item: Item) -> str:
    return raw_path(item.finding.path).decode()


def _side(item: Item) -> str:
    return "LEFT" if item.finding.side == "old" else "RIGHT"


def _comment(thread: list[Item]) -> dict[str, object]:
    text = paragraphs(*map(_remark, thread))
    if len(text) > MAX_TEXT_CHARS:
        text = paragraphs(fit_findings(thread, _remark, MAX_TEXT_CHARS - len(_CUT) - _SLACK_CHARS), _CUT)
    first = thread[0]
    return {"path": _path(first), "line": first.finding.line, "side": _side(first), "body": text}


def _remark(item: Item) -> str:
    return paragraphs(f"**{item.severity}**", safe_markdown(item.finding.body.strip()))


def _body(content: Content, items: list[Item]) -> str:
    """The Markdown report, with only these findings."""
    opening = _opening(content, commented=len(content.items) - len(items))
    limitations = markdown.limitations(content.limitations)
    summary = markdown.summary(content.summary)
    footer = markdown.footer(content)
    whole = paragraphs(opening, limitations, summary, *map(markdown.finding, items), footer)
    if len(whole) <= MAX_TEXT_CHARS:
        return whole

    # The findings take their share first, then the limitations, and the summary has what is left.
    room = MAX_TEXT_CHARS - len(opening) - len(_CUT) - len(footer) - _SLACK_CHARS
    for_limitations = min(len(limitations), _LIMITATIONS_CHARS)
    for_summary = min(len(summary), _SUMMARY_CHARS)
    findings = fit_findings(items, markdown.finding, room - for_limitations - for_summary)
    room -= len(findings)
    if len(limitations) > room - for_summary:
        limitations = _first_limitations(content.limitations, room - for_summary)
    summary = fit_text(content.summary, markdown.summary, room - len(limitations))
    return paragraphs(opening, _CUT, limitations, summary, findings, footer)


def _opening(content: Content, commented: int) -> str:
    parts = [markdown.headline(content)]
    if _is_test_merge(content):
        parts.append(f"**Warning:** {_TEST_MERGE}.")
    if commented:
        parts.append(f"See the comments for {counted(commented, 'finding')}.")
    return paragraphs(*parts)


def _first_limitations(texts: list[str], room: int) -> str:
    """As many as fit, each shortened, and a count of the rest. Those that make a review incomplete come first."""
    kept = []
    room -= _SLACK_CHARS
    for text in texts:
        shortened = shorten(show_line(text), _ONE_LIMITATION_CHARS)
        room -= len(markdown.limitations([shortened]))
        if room < 0:
            break
        kept.append(shortened)
    if rest := len(texts) - len(kept):
        kept.append(f"No room for {counted(rest, 'more limitation')}")
    return markdown.limitations(kept)
