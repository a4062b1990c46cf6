"""The log of `evidence serve --events`, which records what was asked and sent: its lines, and their reader."""

from pathlib import Path
from typing import Annotated, Literal, Self

from blake3 import blake3
from pydantic import Field, JsonValue, TypeAdapter, ValidationError

from evidence_server.errors import EvidenceError
from evidence_server.limits import LIMITS
from evidence_server.storing.eventlog import Event, loggable
from evidence_server.tools.evidence.table import Reply


class _OfLaunch(Event):
    """An event of one launch of the server.

    `launch` tells apart the servers that share a log. `manifest` is null until that launch has its capture.
    """

    launch: str
    manifest: str | None


class Launch(_OfLaunch):
    """The event that the server starts to serve."""

    type: Literal["launch"] = "launch"
    page_bytes: int


class Captured(_OfLaunch):
    """The event that a launch which started without a capture has made the one that it will serve."""

    type: Literal["captured"] = "captured"


class Call(_OfLaunch):
    """One tool call. `hash` is the BLAKE3 hash of the reply's text; `error` is a failure's code."""

    type: Literal["call"] = "call"
    tool: str
    arguments: JsonValue
    error: str | None
    message: str | None
    chunks: list[int]
    bytes: int
    hash: str
    stale: bool

    @classmethod
    def of(cls, launch: str, token: str | None, tool: str, arguments: object, reply: Reply, *, stale: bool) -> Self:
        """The event for a call and the reply that is sent for it. A huge name or argument is cut short."""
        data = reply.text.encode()
        return cls(
            launch=launch,
            manifest=token,
            tool=tool[:200],
            arguments=loggable(arguments),
            error=reply.error,
            message=reply.text if reply.error else None,
            chunks=list(reply.chunks),
            bytes=len(data),
            hash=blake3(data).hexdigest(),
            stale=stale,
        )


class Refused(_OfLaunch):
    """A request too long to be read."""

    type: Literal["refused"] = "refused"
    message: str


class Broken(_OfLaunch):
    """The event that the server could not write to its client, so replies that it had logged may be lost."""

    type: Literal["broken"] = "broken"


ServerEvent = Launch | Captured | Call | Refused | Broken


def last_launch(log: Path) -> list[ServerEvent]:
    """Return the events of the launch that started last, if any did. Raises `invalid_result` for a damaged log."""
    reader: TypeAdapter[ServerEvent] = TypeAdapter(Annotated[ServerEvent, Field(discriminator="type")])
    started: set[str] = set()
    last: list[ServerEvent] = []
    try:
        with log.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(LIMITS.request_line_bytes), b""), 1):
                if line.isspace():
                    continue
                event = reader.validate_json(line.decode("utf-8-sig"))
                if isinstance(event, Launch):
                    started.add(event.launch)
                    last = [event]
                elif event.launch not in started:
                    raise EvidenceError("invalid_result", f"{log} is cut: line {number} is of a launch that it lacks")
                elif event.launch == last[0].launch:
                    last.append(event)
    except OSError as error:
        raise EvidenceError("invalid_result", f"cannot read {log}: {error.strerror}") from None
    except (ValidationError, UnicodeDecodeError):
        fault = "is cut short, or is not one that this release's `evidence serve --events` writes"
        raise EvidenceError("invalid_result", f"line {number} of {log} {fault}") from None
    return last
