"""The runtime's events, turned into ours, and into the state of the turn that they describe."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evidence_bridge.turns import environment
from evidence_bridge.turns.budget import Budget
from evidence_bridge.turns.delivery import Delivery
from evidence_bridge.turns.events import Emit, Forgot, Text, ToolEnd, ToolStart, Usage
from evidence_bridge.turns.hosttools import Durability
from evidence_server.errors import Code, EvidenceError
from evidence_server.eventlog import loggable

if TYPE_CHECKING:
    from copilot import SessionEvent


class Listener:
    def __init__(self, session: str, home: Path, emit: Emit, budget: Budget, delivery: Delivery | None) -> None:
        self._session, self._home, self._emit, self._budget, self._delivery = session, home, emit, budget, delivery
        self._finished = asyncio.Event()
        self._closed = self._compacting_unseen = False
        self.idle = True
        self.text = ""
        self.error: EvidenceError | None = None
        self.last_activity = 0.0
        self.running: dict[str, str] = {}  # tool names by call id
        self.durability: dict[str, Durability | None] = {}

    def begin(self) -> None:
        self.idle, self.text, self.last_activity = False, "", time.monotonic()
        self._finished.clear()

    async def finished_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._finished.wait()
        return self._finished.is_set()

    def close(self) -> None:
        self._closed = True
        if self._delivery:
            self._delivery.close()

    def on_event(self, event: "SessionEvent") -> None:
        if self._closed:
            return
        self.last_activity = time.monotonic()
        try:
            self._handle(event.type.value, event.data)
        except Exception as error:  # the SDK would only log it, and the turn would go on unobserved
            self._fail("runtime_failed", f"handling the event {event.type.value} raised {error!r}")

    def _handle(self, kind: str, data: Any) -> None:
        session = self._session
        match kind:
            case "assistant.message_delta":
                self._emit(Text(session=session, type="text", text=data.delta_content))
            case "assistant.reasoning_delta":
                self._emit(Text(session=session, type="reasoning", text=data.delta_content))
            case "session.usage_info":
                self._budget.history(data.current_tokens, data.token_limit)
            case "assistant.usage":
                self._usage(data)
            case "assistant.message":
                self.text, self._compacting_unseen = data.content, False
                self._budget.expect(len(data.tool_requests or ()))
                if self._delivery:
                    self._delivery.stepped()
            case "tool.execution_start":
                call, tool = data.tool_call_id, data.tool_name
                self.running[call] = tool
                self._emit(ToolStart(session=session, call=call, tool=tool, arguments=loggable(data.arguments)))
            case "tool.execution_complete":
                self._tool_end(data)
            case "session.truncation":
                lost = self._delivery.history_lost(unseen_too=True) if self._delivery else []
                self._emit(Forgot(session=session, type="truncated", chunks=lost))
            case "session.compaction_start":
                self._compacting_unseen = True  # until the model's next step shows that it got there first
            case "session.compaction_complete" if data.success:
                lost = self._delivery.history_lost(unseen_too=self._compacting_unseen) if self._delivery else []
                self._emit(Forgot(session=session, type="compacted", chunks=lost))
            case "session.error" if data.error_type == "authentication":
                self._fail("authentication", f"{data.message[:500]} {environment.sign_in_cure(self._home)}")
            case "session.error":
                self._fail("rate_limit" if data.error_type == "rate_limit" else "provider_error", data.message[:2000])
            case "session.idle":
                self.idle = True
                self._finished.set()

    def _usage(self, data: Any) -> None:
        sent, got = int(data.input_tokens or 0), int(data.output_tokens or 0)
        self._budget.billed(sent, got)
        self._emit(Usage(session=self._session, model=data.model, input_tokens=sent, output_tokens=got))
        # The runtime passes both off as an answer: a last fragment, or a canned sentence.
        if data.finish_reason == "length":
            self._fail("length", "the model's answer was cut off at its output limit")
        elif data.finish_reason == "content_filter" or data.content_filter_triggered:
            self._fail("content_filter", "the provider's content filter blocked the answer")

    def _tool_end(self, data: Any) -> None:
        call = data.tool_call_id
        received = data.result.content if data.success and data.result else None
        self._emit(
            ToolEnd(
                session=self._session,
                call=call,
                tool=self.running.pop(call, ""),
                error=None if data.success else data.error.message if data.error else "failed",
                chunks=self._delivery.confirm(call, received) if self._delivery else [],
                durability=self.durability.pop(call, None),
            )
        )

    def _fail(self, code: Code, message: str) -> None:
        self.error = self.error or EvidenceError(code, message)
        self._finished.set()
