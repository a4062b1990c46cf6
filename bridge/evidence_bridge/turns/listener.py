"""The listener to a session, which turns the runtime's events into ours, and tells the meter and the policy.

A step of the model is `turn_start`, its streamed text and its usage in either order, its whole messages, its tool
calls, and `turn_end`. That holds on every wire format. An answer that was cut off or filtered is a failure, although
the runtime passes it off as a success.
"""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import anyio
from blake3 import blake3

from evidence_bridge.tools.calls import Call, ToolOutput
from evidence_bridge.tools.toolbox import Toolbox
from evidence_bridge.turns import faults
from evidence_bridge.turns.events import Forgot, RequestFailed, Text, ToolEnd, ToolStart, Usage
from evidence_bridge.turns.runtime import Setup
from evidence_bridge.turns.streamed_message import StreamedMessage
from evidence_server import EvidenceError
from evidence_server.host import loggable

if TYPE_CHECKING:
    from copilot import SessionEvent

HistoryLoss = Literal["truncated", "compacted", "prompt_cut"]
TextKind = Literal["text", "reasoning"]
_FAILURE_CHARS = 1000
# By any of these, all the text of the latest request has arrived.
_AFTER_THE_TEXT = (
    "tool.execution_start",
    "assistant.turn_end",
    "assistant.turn_start",
    "session.error",
    "session.idle",
)


class Listener:
    """The state of one session, as its events tell it. `finished` is set by the prompt's answer, or by an `error`."""

    def __init__(self, session: str, setup: Setup, toolbox: Toolbox) -> None:
        self._session = session
        self._setup = setup
        self._credentials = setup.runtime.environment.credentials
        self._emit = setup.emit
        self._delivery = toolbox.delivery
        self._policy = toolbox.policy
        self._meter = toolbox.policy.meter
        self._closed = False
        # Of the latest request. The Responses API can give several messages in one step.
        self._messages: list[str] = []
        self._streamed = StreamedMessage()
        self._held: dict[TextKind, str] = {}  # streamed text that may be the start of a credential
        self._bad_ending: EvidenceError | None = None
        self._has_usage = False

        # Told, once, what the provider is given for the next prompt.
        self.on_prompt: Callable[[str], None] | None = None
        self.finished = anyio.Event()
        self.idle = True
        self.error: EvidenceError | None = None
        self.last_activity = 0.0
        self.last_failure: RequestFailed | None = None  # until a request succeeds
        self.running: dict[str, str] = {}  # tool names by call id
        self.sent: dict[str, ToolOutput] = {}  # by call id, until the runtime confirms the call
        self.tool_calls = 0
        self.history_losses: set[HistoryLoss] = set()

    @property
    def text(self) -> str:
        """What the model wrote in its latest step, without its reasoning."""
        return "\n".join(filter(None, self._messages))

    def begin(self) -> None:
        """Start to follow a prompt that is about to be sent."""
        self.idle = False
        self.finished = anyio.Event()
        self.last_activity = time.monotonic()

    def close(self) -> None:
        """Settle what is still open, and ignore all later events."""
        self._release_held_text()
        self._begin_request()
        self._closed = True
        if self._delivery:
            self._delivery.drop_unconfirmed()

    def on_event(self, event: "SessionEvent") -> None:
        """Take the runtime's next event. A fault is kept in `error`, and never raised."""
        if self._closed:
            return
        self.last_activity = time.monotonic()
        # The SDK would only log an exception, and the turn would go on unobserved.
        try:
            chunks = self._delivery.follow(event) if self._delivery else []
            self._handle(event.type.value, event.data, chunks)
        except EvidenceError as error:
            self.fail(error)
        except Exception as error:
            self.fail(EvidenceError("internal_error", f"handling the event {event.type.value} raised {error!r}"))

    def _handle(self, kind: str, data: Any, chunks: list[int]) -> None:
        """Act on one event. `chunks` are those that it confirms or takes back."""
        if kind in _AFTER_THE_TEXT:
            self._release_held_text()
            if self._bad_ending:
                self.fail(self._bad_ending)
        match kind:
            case "user.message" if self.on_prompt:
                self.on_prompt(data.transformed_content or data.content)
                self.on_prompt = None
            case "assistant.turn_start":
                self._begin_request()
                self._meter.steps += 1
                self._policy.begin_step()
            case "session.usage_info":
                self._meter.count_history(data.current_tokens, data.token_limit)
            case "assistant.message_delta":
                self._streamed.add_text(data.delta_content)
                self._stream("text", data.delta_content)
            case "assistant.tool_call_delta":
                self._streamed.add_arguments(data.tool_call_id, data.tool_name, data.input_delta)
                self._count_written(data.input_delta)
            case "assistant.reasoning_delta":
                self._stream("reasoning", data.delta_content)
            case "assistant.usage":
                self._on_usage(data)
            case "model.call_failure":
                self._on_failed_request(data)
            case "assistant.message":
                self._on_message(data)
            case "tool.execution_start":
                self._on_tool_start(data)
            case "tool.execution_complete":
                self._on_tool_end(data, chunks)
            case "session.truncation":
                self._on_history_loss("truncated", chunks)
            case "session.compaction_complete" if data.success:
                self._on_history_loss("compacted", chunks)
            case "session.error":
                runtime, limit = self._setup.runtime, self._setup.model.prompt_limit
                raise faults.provider_fault(data, self.last_failure, limit, runtime.environment, runtime.home)
            case "session.idle":
                self.idle = True
                self.finished.set()

    def _stream(self, kind: TextKind, piece: str) -> None:
        """Pass a piece of text on. A credential can be spread over several."""
        text = self._credentials.hide(self._held.get(kind, "") + piece)
        settled = self._credentials.settled_length(text)
        self._held[kind] = text[settled:]
        if settled:
            self._emit(Text(session=self._session, type=kind, text=text[:settled]))
        self._count_written(piece)

    def _count_written(self, piece: str) -> None:
        self._meter.written_chars += len(piece)
        self._policy.note_streamed(self._streamed.chars)

    def _release_held_text(self) -> None:
        for kind, text in self._held.items():
            if text:
                self._emit(Text(session=self._session, type=kind, text=text))
        self._held.clear()

    def _begin_request(self) -> None:
        """Settle the last request, whose stream may have broken after something that counts, and start afresh."""
        self._count_by_estimate()
        self._has_usage = self._meter.is_counted = False
        self._meter.written_chars = 0
        self._policy.note_abandoned(self._streamed.text, self._streamed.whole_calls())
        self._streamed = StreamedMessage()
        self._messages = []

    def _count(self, usage: Usage) -> None:
        """Count a request. Each that was answered, even in part, comes here once."""
        self._meter.count_request(
            usage.input_tokens, usage.output_tokens, cached=usage.cached_tokens, estimated=usage.estimated
        )
        self._emit(usage)
        if self._meter.was_cut and "prompt_cut" not in self.history_losses:
            # Only of the first request is it known what the cut took: some of the prompt, and so of any page in it.
            lost = self._delivery.take_back_unseen() if self._delivery and self._meter.steps == 1 else []
            self._on_history_loss("prompt_cut", lost)

    def _count_by_estimate(self) -> None:
        """Count the latest request, all of whose text has arrived, unless its provider did."""
        meter = self._meter
        was_answered = meter.written or self._has_usage
        if was_answered and not meter.is_counted:
            usage = Usage(
                session=self._session,
                model=self._setup.model.id or "",
                input_tokens=meter.next_input,
                output_tokens=meter.written,
                estimated=True,
            )
            self._count(usage)

    def _on_usage(self, data: Any) -> None:
        self.last_failure = None
        self._has_usage = True
        usage = _reported_usage(self._session, data)
        if usage.input_tokens:
            self._count(usage)

        # The turn does not fail yet, since more of its text may still be on its way.
        if error := faults.bad_ending(data.finish_reason, is_filtered=bool(data.content_filter_triggered)):
            self._bad_ending = error

    def _on_failed_request(self, data: Any) -> None:
        self._begin_request()
        message = self._credentials.hide_in_error(data.error_message or "no message")[:_FAILURE_CHARS]
        self.last_failure = RequestFailed(session=self._session, status=data.status_code, message=message)
        self._emit(self.last_failure)

    def _on_message(self, data: Any) -> None:
        self._count_by_estimate()
        self._messages.append(data.content)
        calls = []
        for call in data.tool_requests or ():
            # If the arguments are not JSON, the runtime gives none.
            arguments = call.arguments or self._streamed.call(call.tool_call_id).arguments or {}
            calls.append(Call(call.tool_call_id, call.name, arguments))
        self._streamed = StreamedMessage()
        self._meter.add_calls(len(calls))
        self._policy.note_message(data.content, calls)

    def _on_tool_start(self, data: Any) -> None:
        call, tool = data.tool_call_id, data.tool_name
        self.running[call] = tool
        self.tool_calls += 1
        self._emit(ToolStart(session=self._session, call=call, tool=tool, arguments=loggable(data.arguments)))
        self._policy.note_call(Call(call, tool, data.arguments))

    def _on_tool_end(self, data: Any, chunks: list[int]) -> None:
        call = data.tool_call_id
        error = None
        if not data.success:
            error = data.error.message if data.error else "failed"
        elif data.result:
            self._meter.add_received(data.result.content)
            self._policy.note_result(call, data.result.content, chunks)
        sent = self.sent.pop(call, None)  # a denied call has none
        end = ToolEnd(
            session=self._session,
            call=call,
            tool=self.running.pop(call, ""),
            error=error,
            chunks=chunks,
            durability=sent.durability if sent else None,
            hash=blake3(sent.text.encode()).hexdigest() if sent else None,
            bytes=len(sent.text.encode()) if sent else None,
        )
        self._emit(end)
        if not end.tool:
            # If any call's arguments are JSON but no object, the runtime announces neither the message nor its calls.
            self._policy.note_call(self._streamed.call(call))

    def _on_history_loss(self, kind: HistoryLoss, lost: list[int]) -> None:
        self.history_losses.add(kind)
        self._meter.note_history_loss()
        self._policy.note_history_loss()
        self._emit(Forgot(session=self._session, type=kind, chunks=lost))

    def fail(self, error: EvidenceError) -> None:
        """End the turn. The first error stands, since later ones tend to follow from it."""
        self.error = self.error or error
        self.finished.set()


def _reported_usage(session: str, data: Any) -> Usage:
    """Return the runtime's report of a request as our event. Its counts are all zero if the provider gave none."""
    input_tokens = int(data.input_tokens or 0)
    cached_tokens = int(data.cache_read_tokens or 0)
    # The runtime's input includes what was read from a cache or written to one, on every wire format.
    # A cached part that exceeds it shows a provider that counts the two apart, against its format's rule.
    if cached_tokens > input_tokens:
        input_tokens += cached_tokens
    return Usage(
        session=session,
        model=data.model,
        input_tokens=input_tokens,
        output_tokens=int(data.output_tokens or 0),
        cached_tokens=cached_tokens,
        cost=data.cost or None,  # a custom provider's is always zero, which means unknown
        nano_aiu=data.copilot_usage.total_nano_aiu if data.copilot_usage else None,
    )
