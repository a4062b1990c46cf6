"""The judge of a draft's answers."""

from collections.abc import Callable, Sequence

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.closings import without_invented_closings
from evidence_bridge.drafting.commit_message import ready_for_git
from evidence_bridge.drafting.line_breaks import with_line_breaks
from evidence_bridge.results.outputs import Publication
from evidence_bridge.stages.answer_tools import SUBMIT_DRAFT, check
from evidence_bridge.stages.judge import Judge
from evidence_bridge.tools.specs import ToolSpec


class DraftJudge(Judge[Publication]):
    """The judge of a draft's session. `has_read` says whether the model has seen enough to write about the change.

    `authorship` says which of the issues and trailers in the model's answer may stand.
    """

    ending_tool = SUBMIT_DRAFT.name

    def __init__(self, specs: Sequence[ToolSpec], has_read: Callable[[], bool], authorship: Authorship) -> None:
        super().__init__(specs)
        self._has_read = has_read
        self._authorship = authorship

    def _checked(self, arguments: object, *, in_text: bool) -> Publication:
        drafted = check(Publication, arguments)
        tidied = {
            "commitMessage": ready_for_git(with_line_breaks(drafted.commit_message), self._authorship),
            "title": without_invented_closings(drafted.title, self._authorship),
            "description": with_line_breaks(drafted.description),
        }
        # Tidying can empty a text, or take it past its limit. So it is checked again while the model can mend it.
        return check(Publication, tidied)

    def _one_ending(self, endings: list[Publication]) -> Publication:
        return endings[-1]

    def _lapses(self) -> list[str]:
        if self._has_read():
            return []
        return ["You have not read any of the change. Read it with evidence_read, then answer again"]
