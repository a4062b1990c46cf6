"""The connection to an MCP client, which sees that every request is answered before the server ends.

The `mcp` package cancels the requests in flight as soon as its input ends. So a script that writes its calls and
closes the pipe would lose their answers. This stream holds the end of input back until none is in flight.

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


class Connection(ObjectReceiveStream[SessionMessage | Exception], ObjectSendStream[SessionMessage]):
    """The messages in both directions. The client's end only when the input has ended and no request is in flight."""

    def __init__(
        self,
        receive: Callable[[], Awaitable[SessionMessage | Exception]],
        send: Callable[[SessionMessage], Awaitable[None]],
    ) -> None:
        self._receive = receive
        self._send = send
        # The requests that were read, and neither answered nor cancelled. A careless client may use an id twice.
        self._in_flight: Counter[types.RequestId | None] = Counter()
        self._one_settled = anyio.Event()
        self._opening: str | None = None  # the first request's method
        self.handshake: SessionMessage | None = None  # one that ended the stream, and opens it again

    async def receive(self) -> SessionMessage | Exception:
        try:
            item = self.handshake or await self._receive()
        except anyio.EndOfStream:
            await self._all_settled()
            raise
        self.handshake = None
        if not isinstance(item, SessionMessage) or not isinstance(item.message, types.JSONRPCRequest):
            return item
        request = item.message
        if request.method == "initialize" and self._opening == "server/discover":
            self.handshake, self._opening = item, None
            await self._all_settled()
            raise anyio.EndOfStream
        self._opening = self._opening or request.method
        self._in_flight[request.id] += 1
        # A request that the client cancels gets no answer, and is reported through this hook instead.
        item.metadata = ServerMessageMetadata(on_request_unanswered=partial(self._settle, request.id))
        return item

    async def send(self, item: SessionMessage) -> None:
        """Pass a message on. An answer settles its request once the writer has it."""
        await self._send(item)
        if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
            await self._settle(item.message.id)

    async def aclose(self) -> None:
        """Do nothing, since the underlying streams outlast this one."""

    async def _settle(self, request_id: types.RequestId | None) -> None:
        self._in_flight -= Counter([request_id])
        self._one_settled.set()

    async def _all_settled(self) -> None:
        while self._in_flight:
            self._one_settled = anyio.Event()
            await self._one_settled.wait()
