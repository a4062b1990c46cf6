"""Reading an MCP server's event log, to find which chunks its last launch served.

It proves what the server sent, not what a model made of it.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from evidence_server.errors import EvidenceError
from evidence_server.limits import LIMITS
from evidence_server.serving.events import Broken, Call, Launch, ServerEvent

_EVENT: TypeAdapter[ServerEvent] = TypeAdapter(Annotated[ServerEvent, Field(discriminator="type")])


@dataclass
class Record:
    """What one launch served, by its log. `token` is None if it never captured."""

    launch: str
    token: str | None = None
    chunks: set[int] = field(default_factory=set)
    answered: bool = False
    went_stale: bool = False
    broke: bool = False


def last_launch(log: Path) -> Record | None:
    """Return the record of the launch that started last, or None for an empty log.

    Raises `invalid_result` for a damaged one.
    """
    started: set[str] = set()
    last = None
    try:
        with log.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(LIMITS.request_line_bytes), b""), 1):
                if line.isspace():
                    continue
                event = _event(line, f"line {number} of {log}")
                if isinstance(event, Launch):
                    started.add(event.launch)
                    last = Record(event.launch)
                if last is None or event.launch not in started:
                    raise EvidenceError("invalid_result", f"{log} is cut: line {number} is of a launch that it lacks")
                if event.launch == last.launch:
                    last.token = event.manifest or last.token
                    last.broke |= isinstance(event, Broken)
                    if isinstance(event, Call):
                        last.answered |= event.error is None
                        last.chunks.update(event.chunks)
                        last.went_stale |= event.stale
    except OSError as error:
        raise EvidenceError("invalid_result", f"cannot read {log}: {error.strerror}") from None
    return last


def _event(line: bytes, where: str) -> ServerEvent:
    try:
        return _EVENT.validate_json(line.decode("utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise EvidenceError(
            "invalid_result",
            f"{where} is cut short, or is not one that this release's `evidence serve --events` writes",
        ) from None
