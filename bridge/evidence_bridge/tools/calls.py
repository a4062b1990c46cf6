"""A model's call of a tool, and the output that it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    """A host's report of whether it has saved its state as of `revision`. `pending` means that it is still trying."""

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
    """Return the output of a failed call, whose text starts `error: CODE: `."""
    return ToolOutput(str(EvidenceError(code, message)), failed=True)
