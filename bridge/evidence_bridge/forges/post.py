"""The steps of posting a review: read what the request remembers, join the review to it, and show the two."""

from collections.abc import Callable, Set
from dataclasses import replace
from functools import cache

from evidence_bridge.forges import memory
from evidence_bridge.forges.dismissals import with_dismissals
from evidence_bridge.forges.forge import Forge, as_documented
from evidence_bridge.forges.review_comments import ReviewComments
from evidence_bridge.reports.content import Content
from evidence_bridge.reports.safe_inline import code_span
from evidence_bridge.results.gaps import notice_gaps
from evidence_bridge.results.result import StageResult
from evidence_server import Evidence
from evidence_server.host import counted, show_line


class Posting:
    """The review called `name` on a request, as its comments stand when this is made.

    `head` is the commit that the run is about and `target` its base's branch, if they are known.
    `tell` is given lines for the operator. Raises `post_failed`, or `invalid_result` if the memory is damaged.
    """

    @as_documented()
    def __init__(self, forge: Forge, name: str, head: str | None, target: str, tell: Callable[[str], None]) -> None:
        self._head = head
        self._target = target
        self._tell = tell
        self._warn = cache(lambda message: tell(f"warning: {message}"))  # each one once
        self._can_write = cache(forge.can_write)
        self._newest = forge.request()
        self._comments = ReviewComments(forge, name, self._warn)
        self._memory = self._comments.remembered()

    @property
    def _overtaken(self) -> str | None:
        """How the request has moved on from the run's commit or base branch, if it has."""
        if self._head and self._head != self._newest.head:
            return f"the review is of {self._head[:12]}, and the request's head is {self._newest.head[:12]}"
        if self._target and self._target != self._newest.target:
            return f"the review is against {self._target}, and the request's base is {self._newest.target}"
        return None

    def recalled(self) -> StageResult:
        """Return the review to build on, with the dismissals of today's comments."""
        # The review may yet give an id that is unknown now, so `joined` does the warning.
        return self._dismissed(self._memory, lambda message: None)

    def joined(self, result: StageResult, built_on: Set[str] = frozenset()) -> StageResult:
        """Return the result with the remembered findings that it lacks, and with people's dismissals."""
        result = memory.joined(self._memory, result, built_on, is_overtaken=bool(self._overtaken))
        notices = self._comments.notices()
        for notice in notices:
            self._warn(notice)
        gaps = result.state.gaps + notice_gaps(notices)
        result = result.with_state(replace(result.state, gaps=list(dict.fromkeys(gaps))))
        return result if self._overtaken else self._dismissed(result, self._warn)

    @as_documented()
    def _dismissed(self, result: StageResult, warn: Callable[[str], object]) -> StageResult:
        return with_dismissals(result, self._comments.all, self._can_write, warn)

    @as_documented()
    def show(self, result: StageResult, evidence: Evidence | None) -> None:
        """Make the request show and remember a result that `joined` gave."""
        content = Content(result, evidence)
        if not self._overtaken:
            self._tell(self._comments.show(content, self._head, _subject(self._head, self._target, result, evidence)))
            return
        self._tell(f"nothing was posted: {self._overtaken}")
        if result.locations and result.locations.head_is_test_merge:
            self._tell("that commit is a test merge. Give the request's own head to `evidence review --head`")
        elif added := self._comments.add_to_memory(self._memory, content.result.state.findings):
            self._tell(f"the request remembers its {counted(added, 'new finding')} for the next run")


def _subject(head: str | None, target: str, result: StageResult, evidence: Evidence | None) -> str:
    """Return the sentence that says which change a summary is about."""
    if head is None:
        return ""
    base = evidence.manifest.source.base if evidence else None
    if result.saved and result.saved.manifest == result.manifest:
        base = result.saved.settings.base
    names = [code_span(name) for name in (show_line(target), (base or "")[:12]) if name]
    against = f", against {' at '.join(names)}" if names else ""
    return f"This is about commit {code_span(head[:12])}{against}."
