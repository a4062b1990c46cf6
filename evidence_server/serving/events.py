"""The lines of `evidence serve --events`: the operator's record of what was asked and delivered."""

from typing import Literal, Self

from blake3 import blake3
from pydantic import JsonValue

from evidence_server.eventlog import Event, loggable
from evidence_server.tools.evidence.table import Reply


class Launch(Event):
    """The server has verified this capture and starts to serve it."""

    type: Literal["launch"] = "launch"
    manifest: str
    page_bytes: int


class Call(Event):
    """One tool call. `hash` is the BLAKE3 hash of the reply's text; `error` is a failure's code."""

    type: Literal["call"] = "call"
    manifest: str
    tool: str
    arguments: JsonValue
    error: str | None
    message: str | None
    chunks: list[int]
    bytes: int
    hash: str

    @classmethod
    def of(cls, token: str, tool: str, arguments: object, reply: Reply) -> Self:
        """The event for a call and the reply that is sent for it. A huge name or argument is cut short."""
        data = reply.text.encode()
        return cls(
            manifest=token,
            tool=tool[:200],
            arguments=loggable(arguments),
            error=reply.error,
            message=reply.text if reply.error else None,
            chunks=list(reply.chunks),
            bytes=len(data),
            hash=blake3(data).hexdigest(),
        )


class Refused(Event):
    """A request too long to be read."""

    type: Literal["refused"] = "refused"
    manifest: str
    message: str


ServerEvent = Launch | Call | Refused
