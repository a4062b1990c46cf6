"""Adds and edits our comments on a request: one summary, and one comment for each finding in the diff.

Nothing is remembered between runs. Each reads what is there and writes only what differs, so a run that was killed is
finished by the next.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from evidence_bridge.forges.api import ATTEMPTS, ForgeError, Unanswered
from evidence_bridge.forges.forge import MARKER, Comment, Forge
from evidence_bridge.reports import comment_text
from evidence_bridge.reports.content import Content, Item, dismissal
from evidence_bridge.reports.safe_inline import code_span, one_line
from evidence_server.host import counted, paragraphs, shorten

_SUMMARY = "summary"
# A finding's comment keeps its words, since its suggestion fits only the lines that it was put on. A quoted line above
# them says how it ended.
_NEWS = "> "
_NEWS_BYTES = 400
# For the marker, and the news once it is escaped.
_KEPT_CHARS = 4_000
_HOW_TO_DISMISS = (
    "To dismiss an entry, comment `/dismiss ID REASON` and run the job again. That takes write access, and deleting "
    "the comment undoes it."
)


class ReviewComments:
    """The comments of one named review on a request.

    `head` is the reviewed commit, or None for a run that never got so far.
    """

    def __init__(self, forge: Forge, name: str, head: str | None, warn: Callable[[str], None]) -> None:
        self._forge = forge
        self._prefix = f"{MARKER}{quote(name, safe='')}:"
        self._head = head
        self._warn = warn
        self._user = forge.own_user()
        self._writes: Counter[str] = Counter()

    def show(self, content: Content, existing: list[Comment]) -> str:
        """Make the comments agree with the review, and return a line that counts the writes.

        The summary goes first, since it holds every finding.
        """
        ours = self._ours(existing)
        summary = self._body(_SUMMARY, self._summary(content))
        if _SUMMARY in ours:
            self._edit(ours.pop(_SUMMARY), summary)
        else:
            self._add(_SUMMARY, partial(self._forge.add_summary, summary))
        for name, comment in ours.items():
            self._write_or_warn(name, partial(self._update, name, comment, content))
        for item in content.items:
            if item.finding.id not in ours and self._head and comment_text.fits_a_line(item):
                self._write_or_warn(item.finding.id, partial(self._comment_on, item, self._head))
        writes = self._writes
        refused = f", {writes['refused']} refused" if writes["refused"] else ""
        return f"posted: {counted(writes['added'], 'comment')} added, {writes['edited']} edited{refused}"

    def _ours(self, existing: list[Comment]) -> dict[str, Comment]:
        ours: dict[str, Comment] = {}
        for comment in existing:
            if comment.user == self._user and comment.body.startswith(self._prefix):
                ours.setdefault(comment.body.removeprefix(self._prefix).partition(" ")[0], comment)
        return ours

    def _body(self, name: str, *parts: str) -> str:
        return _as_stored(paragraphs(f"{self._prefix}{name} -->", *parts))

    def _summary(self, content: Content) -> str:
        opening = f"This is about commit {code_span(self._head[:12])}. " if self._head else ""
        if content.items or content.result.state.open_unseen:
            opening += _HOW_TO_DISMISS
        return comment_text.body(content, opening.strip(), self._forge.max_chars - _KEPT_CHARS)

    def _write_or_warn(self, name: str, write: Callable[[], None]) -> None:
        """Write one finding's comment, or warn if the forge refuses it, so that the others are still written."""
        try:
            write()
        except ForgeError as error:
            is_server_error = error.status >= 500
            if error.status not in (400, 422) and not is_server_error:
                raise
            self._writes["refused"] += 1
            self._warn(f"{name} is shown only in the summary: {error.message}")

    def _comment_on(self, item: Item, head: str) -> None:
        text = comment_text.comment([item], self._forge.fence(item), self._forge.max_chars - _KEPT_CHARS)
        self._add(item.finding.id, partial(self._forge.add_on_line, item, head, self._body(item.finding.id, text)))

    def _add(self, name: str, create: Callable[[], None]) -> None:
        """Create a comment. If the forge does not answer, look for the comment before trying again."""
        for attempt in range(ATTEMPTS):
            try:
                create()
                break
            except Unanswered as error:
                self._forge.api.wait(attempt, error)
                if name in self._ours(self._forge.comments()):
                    break
        self._writes["added"] += 1

    def _update(self, name: str, comment: Comment, content: Content) -> None:
        words = _as_stored(comment.body).partition("\n")[2].strip()
        before = ""
        if words.startswith(_NEWS):
            before, _, words = words.partition("\n\n")
        now = _news(name, before, content)
        # Before the edit, which is what tells the next run that this is done.
        if bool(now) != bool(before):
            self._forge.resolve(comment, bool(now))
        self._edit(comment, self._body(name, now, words))

    def _edit(self, comment: Comment, body: str) -> None:
        if _as_stored(comment.body) != body:
            self._forge.edit(comment, body)
            self._writes["edited"] += 1


def _news(name: str, before: str, content: Content) -> str:
    """Return the quoted line that says how a finding ended, or nothing while it is open."""
    if any(item.finding.id == name for item in content.items):
        return ""
    result = content.result
    if result.outcome == "no_changes":
        return before
    if record := result.state.by_id.records.get(name):
        if record.decision:
            return _quoted(dismissal(record.decision))
        return _quoted(f"Closed: {record.closing.reason}") if record.closing else ""
    # A review that left code unread does not know that the finding is gone.
    if before or result.error or result.coverage.only or any(gap.makes_incomplete for gap in result.state.gaps):
        return before
    return _quoted("No longer reported: the latest review does not have this finding.")


def _quoted(text: str) -> str:
    return _NEWS + one_line(shorten(" ".join(text.split()), _NEWS_BYTES))


def _as_stored(body: str) -> str:
    """Return a comment as GitLab stores it: without carriage returns or trailing space."""
    return body.replace("\r", "").rstrip()
