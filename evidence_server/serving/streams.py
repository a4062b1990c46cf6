"""The MCP message streams, which see that every request is answered before the server ends.

The `mcp` package cancels the requests in flight as soon as its input ends. So a script that writes its calls and
closes the pipe would lose their answers. These two streams hold the end of input back until none is in flight.

That package also lets a connection's first request decide its protocol, and some clients ask `server/discover` and then
`initialize` all the same. So the input ends before such a handshake too, and is served anew from there.
"""

from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp import types
from mcp.shared.message import ServerMessageMetadata, SessionMessage


class InFlight:
    """The requests that were read, and neither answered nor cancelled. A careless client may use an id twice."""

    def __init__(self) -> None:
        self._ids: Counter[types.RequestId | None] = Counter()
        self._one_settled = anyio.Event()

    def add(self, request_id: types.RequestId) -> None:
        self._ids[request_id] += 1

    async def settle(self, request_id: types.RequestId | None) -> None:
        self._ids[request_id] -= 1
        if self._ids[request_id] <= 0:
            del self._ids[request_id]
        self._one_settled.set()

    async def wait_until_none(self) -> None:
        while self._ids:
            self._one_settled = anyio.Event()
            await self._one_settled.wait()


class Incoming(ObjectReceiveStream[SessionMessage | Exception]):
    """The client's messages. The stream ends only when the input has ended and no request is in flight."""

    def __init__(self, receive: Callable[[], Awaitable[SessionMessage | Exception]], in_flight: InFlight) -> None:
        self._receive = receive
        self._in_flight = in_flight
        self._opening: str | None = None  # the first request's method
        self.handshake: SessionMessage | None = None  # one that ended the stream, and opens it again

    async def receive(self) -> SessionMessage | Exception:
        try:
            item = self.handshake or await self._receive()
        except anyio.EndOfStream:
            await self._in_flight.wait_until_none()
            raise
        self.handshake = None
        if not isinstance(item, SessionMessage) or not isinstance(item.message, types.JSONRPCRequest):
            return item
        request = item.message
        if request.method == "initialize" and self._opening == "server/discover":
            self.handshake, self._opening = item, None
            await self._in_flight.wait_until_none()
            raise anyio.EndOfStream
        self._opening = self._opening or request.method
        self._in_flight.add(request.id)
        # A request that the client cancels gets no answer, and is reported through this hook instead.
        item.metadata = ServerMessageMetadata(on_request_unanswered=partial(self._in_flight.settle, request.id))
        return item

    async def aclose(self) -> None:
        """Do nothing, since the underlying stream outlasts this one."""


class Outgoing(ObjectSendStream[SessionMessage]):
    """The server's messages. An answer settles its request once the writer has it."""

    def __init__(self, send: Callable[[SessionMessage], Awaitable[None]], in_flight: InFlight) -> None:
        self._send = send
        self._in_flight = in_flight

    async def send(self, item: SessionMessage) -> None:
        await self._send(item)
        if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
            await self._in_flight.settle(item.message.id)

    async def aclose(self) -> None:
        """Do nothing, since the underlying stream outlasts this one."""
