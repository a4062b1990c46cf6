"""The judge of a draft's answers."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from evidence_bridge.results.outputs import Publication
from evidence_bridge.stages.answer_tools import SUBMIT_DRAFT, check
from evidence_bridge.stages.judge import Judge
from evidence_bridge.tools.specs import ToolSpec


class DraftJudge(Judge[Publication]):
    """The judge of a draft's session. `has_read` says whether the model has seen enough to write about the change.

    `tidy` turns the model's commit message into the one that is kept.
    """

    ending_tool = SUBMIT_DRAFT.name

    def __init__(self, specs: Sequence[ToolSpec], has_read: Callable[[], bool], tidy: Callable[[str], str]) -> None:
        super().__init__(specs, Publication)
        self._has_read = has_read
        self._tidy = tidy

    def _checked(self, kind: type[BaseModel], arguments: object) -> Publication:
        drafted = check(Publication, arguments)
        # Tidying can empty a message, or take it past its limit. So it is checked again while the model can mend it.
        return check(Publication, drafted.model_dump() | {"commitMessage": self._tidy(drafted.commit_message)})

    def _note_ending_in(self, answer: dict[str, Any] | None) -> bool:
        if answer is None:
            return False
        self._note_ending(Publication, answer)
        return True

    def _one_ending(self, endings: list[Publication]) -> Publication:
        return endings[-1]

    def _lapses(self) -> list[str]:
        if self._has_read():
            return []
        return ["You have not read any of the change. Read it with evidence_read, then answer again"]
