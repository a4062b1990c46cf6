"""One run of the MCP server, which serves the evidence of one token for good, and logs each reply that it sends."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

import anyio
import anyio.lowlevel
import anyio.to_thread

from evidence_server.errors import EvidenceError
from evidence_server.escapes import paragraphs
from evidence_server.serving import events
from evidence_server.serving.clients import Client
from evidence_server.serving.freshness import STALE, Freshness, with_note
from evidence_server.serving.list_command import command_line
from evidence_server.serving.readers import Readers
from evidence_server.serving.workspace import Workspace
from evidence_server.storing.eventlog import Event
from evidence_server.tools.evidence.table import TABLE, Reply

_CANCELLED = EvidenceError("cancelled", "the client cancelled the call, so no reply was sent")
_STALE_PROMPT = "The capture is stale: the evidence tools show the change as it was earlier. Say so before all else."


@dataclass(frozen=True)
class Served:
    """A capture, ready for calls. `freshness` is None if its source cannot move. `hint` says why it may be empty."""

    readers: Readers
    freshness: Freshness | None = None
    hint: str | None = None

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

    def __init__(
        self,
        source: Served | Callable[[], Served],
        workspace: Workspace,
        page_bytes: int,
        record: Callable[[Event], None],
    ) -> None:
        self._source = source
        self.workspace = workspace
        self.page_bytes = page_bytes
        self._record = record
        self._id = secrets.token_hex(8)
        self._one_call = anyio.Lock()
        self.captures_later = not isinstance(source, Served)
        record(events.Launch(launch=self._id, manifest=self._token, page_bytes=page_bytes))

    @property
    def _token(self) -> str | None:
        return self._source.token if isinstance(self._source, Served) else None

    @property
    def _freshness(self) -> Freshness | None:
        return self._source.freshness if isinstance(self._source, Served) else None

    @property
    def looks_at_source(self) -> bool:
        """Whether a call that came now would capture the source, or check it."""
        return self._token is None or bool(self._freshness and self._freshness.is_due)

    async def call(self, name: str, arguments: object, client: Client) -> Reply:
        """Answer a call. One that is cancelled marks nothing, and is logged as such."""
        async with self._one_call:
            answer = await anyio.to_thread.run_sync(self._answer, name, arguments, client)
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

    async def caution(self, client: Client) -> str:
        """Return what a prompt must start with if the capture is stale, or may be. This never captures."""
        if self._freshness is None:
            return ""
        note = await anyio.to_thread.run_sync(self._freshness.note)
        if note != STALE:
            return note or ""
        return paragraphs(_STALE_PROMPT, client.stale_note, self._cure(client) or "")

    def refused(self, message: str) -> None:
        self._record(events.Refused(launch=self._id, manifest=self._token, message=message))

    def broke(self) -> None:
        self._record(events.Broken(launch=self._id, manifest=self._token))

    def _answer(self, name: str, arguments: object, client: Client) -> _Answer:
        try:
            if name not in TABLE:
                raise EvidenceError("invalid_arguments", f"no such tool; the tools are {', '.join(TABLE)}")
            served = self._served()
        except EvidenceError as error:
            return _Answer(Reply(str(error), error.code))
        note = served.freshness.note() if served.freshness else served.hint
        if note != STALE:
            return _Answer(with_note(served.readers.call(name, arguments), note, self.page_bytes), served)
        # A full page of the diff has no room for the command, so the overview always has it.
        if cure := self._cure(client):
            served.readers.add_to_overview(cure)
        reply = with_note(served.readers.call(name, arguments), client.stale_note, self.page_bytes, cure)
        return _Answer(reply, served, is_stale=True)

    def _cure(self, client: Client) -> str | None:
        return command_line(self.workspace.options, in_sandbox=client.has_sandbox)

    def _served(self) -> Served:
        if isinstance(self._source, Served):
            return self._source
        served = self._source()
        if served.readers.view.evidence.manifest.changes:
            self._source = served
            self._record(events.Captured(launch=self._id, manifest=served.token))
        return served
