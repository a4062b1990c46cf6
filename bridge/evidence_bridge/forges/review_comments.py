"""Adds and edits our comments on a request: one summary, which holds the memory, and one for each finding in the diff.

Each run reads what is there and writes only what differs, so a run that was killed is finished by the next.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from urllib.parse import quote

from evidence_bridge.findings.merge import with_additions
from evidence_bridge.findings.record import Record
from evidence_bridge.forges import memory
from evidence_bridge.forges.forge import MARKER, Comment, Forge, ForgeError, Unanswered
from evidence_bridge.reports import comment_text
from evidence_bridge.reports.content import Content, Item, dismissal
from evidence_bridge.reports.safe_inline import one_line
from evidence_bridge.results.result import StageResult
from evidence_server import EvidenceError
from evidence_server.host import counted, paragraphs, shorten

_SUMMARY = "summary"
_RETIRED = "retired"
# A finding's comment keeps its words. A quoted line above them says how it ended.
_NEWS = "> "
_NEWS_BYTES = 400
_SUGGESTION_FENCE = re.compile(r"^(`{3,})suggestion\S*$", re.MULTILINE)
# For the marker, and the news once it is escaped.
_KEPT_CHARS = 4_000
# What the memory must leave to a summary that needs it: enough to name 200 findings.
_SHOWN_CHARS = 22_000
_HOW_TO_DISMISS = (
    "To dismiss an entry, comment `/dismiss ID REASON` and run the job again. That takes write access, and deleting "
    "the comment undoes it."
)
_OVERTAKEN = "**A review of an earlier commit or base has added findings, which count. The next run lists them.**"


class ReviewComments:
    """The comments of one named review on a request. `all` are everyone's, as they were when this was made."""

    def __init__(self, forge: Forge, name: str, warn: Callable[[str], object]) -> None:
        self._forge = forge
        self._prefix = f"{MARKER}{quote(name, safe='')}:"
        self._warn = warn
        self._room = forge.max_chars - _KEPT_CHARS
        self._user = forge.own_user()
        self._writes: Counter[str] = Counter()
        self.all = forge.comments()
        self._on_lines = self._ours(self.all)
        self._summaries = self._on_lines.pop(_SUMMARY, [])
        self._on_lines.pop(_RETIRED, None)

    def remembered(self) -> StageResult:
        """Return the review that our summary holds. Two runs at once may each have made one, and both count."""
        remembered = memory.EMPTY
        for summary in self._summaries:
            try:
                remembered = memory.joined(remembered, memory.unpacked(_memory_line(summary)))
            except ValueError as error:
                cause = f"the review that the request remembers is damaged ({error})"
                cure = f"Delete our summary comment, {summary.path}, and run this again: that forgets its findings"
                raise EvidenceError("invalid_result", f"{cause}. {cure}") from None
        return remembered

    def notices(self) -> list[str]:
        """Return the signs that the request once remembered more."""
        notices = []
        marker = self._marker(_SUMMARY)
        if any(each.user != self._user and each.body.startswith(marker) for each in self.all):
            notices.append("another author's comment has this review's marker. If that was ours, its findings are lost")
        if not all(map(_memory_line, self._summaries)):
            notices.append("this review's summary has no memory line, so any earlier findings are forgotten")
        # Such a comment is never read as a memory: another job with our token may have quoted anyone's text.
        unmarked = (each.body for each in self.all if each.user == self._user and not each.body.startswith(MARKER))
        if any(marker in body for body in unmarked):
            notices.append("a summary has text above its marker, so its findings do not count until that is removed")
        elif self._on_lines and not self._summaries:
            notices.append("this review has comments on lines but no summary, so its earlier findings are forgotten")
        return notices

    def show(self, content: Content, head: str | None, subject: str) -> str:
        """Make the comments agree with the review of `head`, and return a line that counts the writes.

        The summary goes first, since it holds every finding. It opens with `subject`.
        """
        can_dismiss = content.items or content.result.state.review().unseen
        opening = f"{subject} {_HOW_TO_DISMISS}".strip() if can_dismiss else subject
        try:
            self._write_summary(content.result, partial(comment_text.body, content, opening))
        except ForgeError as error:
            if error.status != 403:
                raise
            # A firewall may refuse the code in one finding. If the token is at fault, this fails too.
            self._write_summary(content.result, partial(comment_text.bare_body, content, opening))
            self._warn(f"the summary only names the findings: {error.cause}")
        for later in self._summaries[1:]:
            self._edit(later, self._body(_RETIRED, "This review's findings are now in its first summary, above."))
        for name, comments in self._on_lines.items():
            for comment in comments:
                self._write_or_warn(name, partial(self._update, name, comment, content))
        for item in content.items:
            if item.id not in self._on_lines and head and comment_text.fits_a_line(item):
                self._write_or_warn(item.id, partial(self._comment_on, item, head))
        writes = self._writes
        refused = f", {writes['refused']} refused" if writes["refused"] else ""
        return f"posted: {counted(writes['added'], 'comment')} added, {writes['edited']} edited{refused}"

    def add_to_memory(self, remembered: StageResult, findings: list[Record]) -> int:
        """Have the request remember the findings of a run that was overtaken. Returns how many are new."""
        before = remembered.state.findings
        after = with_additions(before, findings)
        if after != before:
            shown = _below_marker(self._summaries[0]).partition("\n")[2] if self._summaries else ""
            text = paragraphs(_OVERTAKEN, shown.strip().removeprefix(_OVERTAKEN).strip())
            grown = remembered.with_state(replace(remembered.state, findings=after))
            self._write_summary(grown, lambda room: text if len(text) <= room + _KEPT_CHARS // 2 else _OVERTAKEN)
        return len(after) - len(before)

    def _write_summary(self, result: StageResult, text_within: Callable[[int], str]) -> None:
        line = memory.packed(result, self._room - len(text_within(_SHOWN_CHARS)))
        body = _as_stored(f"{self._marker(_SUMMARY)}\n{line}\n\n{text_within(self._room - len(line))}")
        if self._summaries:
            self._edit(self._summaries[0], body)
        else:
            self._add(_SUMMARY, partial(self._forge.add_summary, body), body)

    def _ours(self, comments: list[Comment]) -> dict[str, list[Comment]]:
        """Return this review's comments, by the name in their marker."""
        ours = defaultdict(list)
        for comment in comments:
            if comment.user == self._user and comment.body.startswith(self._prefix):
                ours[comment.body.removeprefix(self._prefix).partition(" ")[0]].append(comment)
        return dict(ours)

    def _marker(self, name: str) -> str:
        return f"{self._prefix}{name} -->"

    def _body(self, name: str, *parts: str) -> str:
        return _as_stored(paragraphs(self._marker(name), *parts))

    def _write_or_warn(self, name: str, write: Callable[[], None]) -> None:
        """Write one finding's comment, or warn if the forge refuses it, so that the others are still written."""
        try:
            write()
        except ForgeError as error:
            concerns_this_one = error.status in (400, 403, 422) or error.status >= 500
            if not concerns_this_one:
                raise
            self._writes["refused"] += 1
            self._warn(f"{name} is shown only in the summary: {error.cause}")

    def _comment_on(self, item: Item, head: str) -> None:
        body = self._body(item.id, comment_text.comment([item], self._forge.fence(item), self._room))
        self._add(item.id, partial(self._forge.add_on_line, item, head, body), body)

    def _add(self, name: str, create: Callable[[], None], body: str) -> None:
        """Create a comment. If the forge does not answer, look for the comment before trying again."""
        for attempt in count():
            try:
                create()
                break
            except Unanswered as error:
                self._forge.api.wait(attempt, error)  # it raises after the last
                if any(_as_stored(each.body) == body for each in self._ours(self._forge.comments()).get(name, [])):
                    break
        self._writes["added"] += 1

    def _update(self, name: str, comment: Comment, content: Content) -> None:
        words = _below_marker(comment).strip()
        before = ""
        if words.startswith(_NEWS):
            before, _, words = words.partition("\n\n")
        record = content.result.state.by_id.records.get(name)
        # Only a closing or a dismissal ends a thread, and a run that reviewed nothing has neither to tell of.
        if record is None or content.result.outcome == "no_changes" or (now := _news(record)) == before:
            return
        # Before the edit, which is what tells the next run that this is done.
        if bool(now) != bool(before):
            self._forge.resolve(comment, bool(now))
        # At an edit GitLab would offer the suggestion again, for whatever lines are there now.
        self._edit(comment, self._body(name, now, _SUGGESTION_FENCE.sub(r"\1", words)))

    def _edit(self, comment: Comment, body: str) -> None:
        if _as_stored(comment.body) != body:
            self._forge.edit(comment, body)
            self._writes["edited"] += 1


def _news(record: Record) -> str:
    """Return the quoted line that says how a finding ended, or nothing while it is open."""
    if record.decision:
        return _quoted(dismissal(record.decision))
    return _quoted(f"Closed: {record.closing.reason}") if record.closing else ""


def _quoted(text: str) -> str:
    return _NEWS + one_line(shorten(" ".join(text.split()), _NEWS_BYTES))


def _memory_line(summary: Comment) -> str:
    return _below_marker(summary).partition("\n")[0].strip()


def _below_marker(comment: Comment) -> str:
    return _as_stored(comment.body).partition("\n")[2]


def _as_stored(body: str) -> str:
    """Return a comment as GitLab stores it: without carriage returns or trailing space."""
    return body.replace("\r", "").rstrip()
