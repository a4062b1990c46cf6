"""What a session needs of the tools through which a stage's model answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from evidence_bridge.tools.specs import ToolSpec
from evidence_server import EvidenceError
from evidence_server.host import Code


@dataclass(frozen=True)
class Call:
    """A call as the model made it. `name` is None if the runtime refused it without saying which tool it was for."""

    id: str
    name: str | None
    arguments: object


@dataclass(frozen=True)
class Image:
    """A picture for the model, which sees it only if it has vision."""

    data: bytes
    mime_type: str


@dataclass(frozen=True)
class Durability:
    """Whether the host has saved its state as of `revision`. `pending` means that it is still trying."""

    revision: int
    pending: bool = False
    failed: bool = False


@dataclass(frozen=True)
class ToolOutput:
    """What a tool returns. If it `failed`, the model reads `text` as the reason."""

    text: str
    failed: bool = False
    images: Sequence[Image] = ()
    durability: Durability | None = None


def failure(code: Code, message: str) -> ToolOutput:
    """A failed call whose text starts `error: CODE: `."""
    return ToolOutput(str(EvidenceError(code, message)), failed=True)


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
