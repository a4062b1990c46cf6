"""One run of the MCP server, which serves the evidence of one token for good, and logs each reply that it sends."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

import anyio
import anyio.lowlevel
import anyio.to_thread

from evidence_server.errors import EvidenceError
from evidence_server.serving import events
from evidence_server.serving.freshness import STALE, Freshness, with_note
from evidence_server.serving.readers import Readers
from evidence_server.storing.eventlog import Event
from evidence_server.tools.evidence.table import TABLE, Reply

_CANCELLED = EvidenceError("cancelled", "the client cancelled the call, so no reply was sent")


@dataclass(frozen=True)
class Served:
    """A capture, ready for calls. `freshness` is None if its source cannot move."""

    readers: Readers
    freshness: Freshness | None = None

    @property
    def token(self) -> str:
        return self.readers.view.evidence.token


@dataclass(frozen=True)
class _Answer:
    """A reply that is ready to send, and the capture that it came from, if any."""

    reply: Reply
    served: Served | None = None
    is_stale: bool = False


class Launch:
    """Answers the tool calls of one run of the server.

    `source` is the capture, or a function that makes it, which each tool call runs until it finds a change.
    """

    def __init__(self, source: Served | Callable[[], Served], page_bytes: int, record: Callable[[Event], None]) -> None:
        self._source = source
        self._page_bytes = page_bytes
        self._record = record
        self._id = secrets.token_hex(8)
        self._one_call = anyio.Lock()
        self.captures_later = not isinstance(source, Served)
        record(events.Launch(launch=self._id, manifest=self._token, page_bytes=page_bytes))

    @property
    def _token(self) -> str | None:
        return self._source.token if isinstance(self._source, Served) else None

    async def call(self, name: str, arguments: object) -> Reply:
        """Answer a call. One that is cancelled marks nothing, and is logged as such."""
        async with self._one_call:
            answer = await anyio.to_thread.run_sync(self._answer, name, arguments)
            sent = False
            try:
                await anyio.lowlevel.checkpoint()
                sent = True
            finally:
                if answer.served:
                    answer.served.readers.settle(answer.reply, sent=sent)
                reply = answer.reply if sent else Reply(str(_CANCELLED), _CANCELLED.code)
                self._record(events.Call.of(self._id, self._token, name, arguments, reply, stale=answer.is_stale))
        return reply

    def refused(self, message: str) -> None:
        self._record(events.Refused(launch=self._id, manifest=self._token, message=message))

    def broke(self) -> None:
        self._record(events.Broken(launch=self._id, manifest=self._token))

    def _answer(self, name: str, arguments: object) -> _Answer:
        try:
            if name not in TABLE:
                raise EvidenceError("invalid_arguments", f"no such tool; the tools are {', '.join(TABLE)}")
            served = self._served()
        except EvidenceError as error:
            return _Answer(Reply(str(error), error.code))
        reply = served.readers.call(name, arguments)
        note = served.freshness.note() if served.freshness else None
        return _Answer(with_note(reply, note, self._page_bytes), served, note == STALE)

    def _served(self) -> Served:
        if isinstance(self._source, Served):
            return self._source
        served = self._source()
        if served.readers.view.evidence.manifest.changes:
            self._source = served
            self._record(events.Captured(launch=self._id, manifest=served.token))
        return served
