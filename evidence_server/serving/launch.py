"""One run of the MCP server, which serves the evidence of one token for good, and logs each reply that it sends."""

import secrets
from collections.abc import Callable

import anyio
import anyio.lowlevel
import anyio.to_thread

from evidence_server.capturing.options import SourceOptions
from evidence_server.errors import EvidenceError
from evidence_server.escapes import paragraphs
from evidence_server.serving import events
from evidence_server.serving.clients import Client
from evidence_server.serving.freshness import STALE, Freshness, with_note
from evidence_server.serving.list_command import command_line
from evidence_server.serving.readers import Readers
from evidence_server.serving.workspace import Workspace
from evidence_server.storing.eventlog import Event, EventLog
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.evidence.table import TABLE, Reply

_CANCELLED = EvidenceError("cancelled", "the client cancelled the call, so no reply was sent")
_STALE_PROMPT = "The capture is stale: the evidence tools show the change as it was earlier. Say so before all else."


class Launch:
    """Answers the tool calls of one run of the server.

    It serves `evidence`. With none, each tool call captures what `options` choose, until one finds a change.
    """

    def __init__(
        self,
        options: SourceOptions,
        evidence: Evidence | None,
        page_bytes: int,
        log: EventLog | None,
        warn: Callable[[str], None],
    ) -> None:
        self.workspace = Workspace(options)
        self.page_bytes = page_bytes
        self.captures_later = evidence is None
        self._token = evidence.token if evidence else None
        self._readers = Readers(evidence, page_bytes) if evidence else None
        self._freshness: Freshness | None = None
        self._log = log
        self._warn = warn
        self._has_warned = False
        self._id = secrets.token_hex(8)
        self._one_call = anyio.Lock()
        self._record(events.Launch(launch=self._id, manifest=self._token, page_bytes=page_bytes))

    @property
    def looks_at_source(self) -> bool:
        """Whether a call that came now would capture the source, or check it."""
        return self._token is None or bool(self._freshness and self._freshness.is_due)

    async def call(self, name: str, arguments: object, client: Client) -> Reply:
        """Answer a call. One that is cancelled marks nothing, and is logged as such."""
        async with self._one_call:
            reply, is_stale = await anyio.to_thread.run_sync(self._answer, name, arguments, client)
            sent = False
            try:
                await anyio.lowlevel.checkpoint()
                sent = True
            finally:
                if self._readers:
                    self._readers.settle(reply, sent=sent)
                logged = reply if sent else Reply(str(_CANCELLED), _CANCELLED.code)
                self._record(events.Call.of(self._id, self._token, name, arguments, logged, stale=is_stale))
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

    def _record(self, event: Event) -> None:
        """Log an event. If the log fails this warns once, and serving goes on."""
        if self._log and not self._has_warned:
            self._log.write(event)
            if self._log.failure:
                self._has_warned = True
                self._warn(f"the event log {self._log.path} is incomplete: {self._log.failure}")

    def _answer(self, name: str, arguments: object, client: Client) -> tuple[Reply, bool]:
        """Return the reply to a call, and whether it is stale."""
        try:
            if name not in TABLE:
                raise EvidenceError("invalid_arguments", f"no such tool; the tools are {', '.join(TABLE)}")
            readers, hint = (self._readers, None) if self._readers else self._capture()
        except EvidenceError as error:
            return Reply(str(error), error.code), False
        note = self._freshness.note() if self._freshness else hint
        if note != STALE:
            return with_note(readers.call(name, arguments), note, self.page_bytes), False
        # A full page of the diff has no room for the command, so the overview always has it.
        if cure := self._cure(client):
            readers.add_to_overview(cure)
        return with_note(readers.call(name, arguments), client.stale_note, self.page_bytes, cure), True

    def _cure(self, client: Client) -> str | None:
        return command_line(self.workspace.options, in_sandbox=client.has_sandbox)

    def _capture(self) -> tuple[Readers, str | None]:
        """Capture the change, and lock to it unless it is empty. Return its tools, and any hint for an empty one."""
        from evidence_server.serving.first_capture import FirstCapture  # a server starts sooner without it

        capture = FirstCapture(self.workspace, self._log.path if self._log else None, self._warn)
        readers = Readers(capture.evidence, self.page_bytes, capture.about)
        if capture.evidence.manifest.changes:
            self._readers = readers
            self._freshness = capture.freshness
            self._token = capture.evidence.token
            self._record(events.Captured(launch=self._id, manifest=self._token))
        return readers, capture.hint
