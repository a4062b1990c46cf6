"""The lines of `evidence serve --events`: the operator's record of what was asked and delivered."""

from typing import Literal, Self

from blake3 import blake3
from pydantic import JsonValue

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
