"""What a session needs of the tools through which a stage's model answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from evidence_bridge.tools.hosttools import ToolOutput
from evidence_bridge.tools.specs import ToolSpec


@dataclass(frozen=True)
class Call:
    """A call as the model made it. `name` is None if the runtime refused it without saying which tool it was for."""

    id: str
    name: str | None
    arguments: object


class Answering(Protocol):
    """It is told of each step's calls before any is answered. A success of `ending_tool` ends the turn."""

    specs: Sequence[ToolSpec]
    ending_tool: str

    @property
    def is_over(self) -> bool:
        """Whether the step that is being answered ends the session."""

    def begin_step(self) -> None: ...

    def note_message(self, text: str, calls: Sequence[Call]) -> None:
        """Take a message with all its calls. Raises `EvidenceError` if the session must end."""

    def note_call(self, call: Call) -> None:
        """The same for a call of a step that the runtime did not announce."""

    def note_abandoned(self, text: str, calls: Sequence[Call]) -> None:
        """Take what was streamed of a message that never came whole. None of its calls is run."""

    async def reply(self, call: Call) -> ToolOutput | None:
        """The reply to a call, or None if another tool is to answer it."""
