"""Reads people's `/dismiss ID REASON` comments on a request, and records them in the review.

The comments are the whole truth about the decisions made in them, so deleting one undoes its decision.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt

from evidence_bridge.credentials import Credentials
from evidence_bridge.findings.record import Decision
from evidence_bridge.forges.forge import MARKER, Comment, ForgeError
from evidence_bridge.results.result import StageResult
from evidence_server.host import shorten, show_line

_COMMAND = re.compile(r"/dismiss[ \t]+[`\[]?(?P<id>[0-9a-z]{1,40})[`\]]?[:,]?(?:[ \t]+(?P<reason>.*))?", re.I)
# What the forges show as a quotation or as code, or do not show, though CommonMark finds paragraphs in it.
_SET_APART = re.compile(
    r"^>>>[ \t]*\r?$.*?(?:^>>>[ \t]*\r?$|\Z) | <(blockquote|q|code|pre)\b(?:.*</\1>|.*) | <!--.*?(?:-->|\Z)",
    re.VERBOSE | re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_REASON_BYTES = 1_000
_INTERNAL_REASON = "The reason is in an internal note."


def with_dismissals(
    result: StageResult, comments: list[Comment], can_write: Callable[[str], bool], warn: Callable[[str], object]
) -> StageResult:
    """Return the result with the first valid dismissal of each of its ids, and warn of those that do not count.

    They take the place of all that came from comments before. What `evidence dismiss` recorded stays.
    """
    state = result.state
    known = state.ids | state.cleared.keys()

    @cache
    def objection_to(user: str) -> str | None:
        try:
            return None if user and can_write(user) else "its author has no write access"
        except ForgeError as error:
            return f"its author's access could not be checked: {error.message}"

    decisions: dict[str, Decision] = {}
    for comment in comments:
        for name, reason in _commands(comment.body):
            if name in decisions:
                continue
            if name not in known:
                objection: str | None = "this review has no finding with that id"
            else:
                objection = objection_to(comment.user) if reason else "it gives no reason"
            if objection:
                warn(f"`/dismiss {name}` by {show_line(comment.login) or 'a deleted user'} does not count: {objection}")
            else:
                public_reason = _INTERNAL_REASON if comment.is_internal else reason
                decisions[name] = Decision(by=show_line(comment.login), reason=public_reason, comment=comment.path)

    closed = {record.id for record in state.findings if record.closing}
    by_comment = {name: decision for name, decision in decisions.items() if name not in closed}
    by_command = {name: decision for name, decision in state.decisions.items() if not decision.comment}
    return result.with_state(state.with_decisions(by_comment | by_command))


def _commands(body: str) -> list[tuple[str, str]]:
    """Return the id and reason of each `/dismiss` line that is not in a quote, a list, code or HTML."""
    if body.startswith(MARKER) or "/dismiss" not in body.lower():
        return []
    own = {name for name, _ in _in_paragraphs(_SET_APART.sub("...", body))}
    return [(name, reason) for name, reason in _in_paragraphs(body) if name in own]


def _in_paragraphs(body: str) -> Iterator[tuple[str, str]]:
    tokens = MarkdownIt("commonmark").parse(body)
    for opening, inline in pairwise(tokens):
        # A line of dashes below a paragraph, as above a signature, makes it a heading.
        is_paragraph = opening.type in ("paragraph_open", "heading_open") and not opening.markup.startswith("#")
        if opening.level or not is_paragraph:
            continue
        in_code = " ".join(child.content for child in inline.children or [] if child.type == "code_inline")
        for line in inline.content.split("\n"):
            if (found := _COMMAND.fullmatch(line.rstrip())) and found[0] not in in_code:
                reason = Credentials.of_process().hide(found["reason"] or "").strip()
                yield found["id"].lower(), shorten(show_line(reason), _REASON_BYTES)
