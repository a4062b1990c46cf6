"""The listener to a session, which turns the runtime's events into ours, and tells the meter and the policy.

A step of the model is `turn_start`, its streamed text and its usage in either order, its whole messages, its tool
calls, and `turn_end`. That holds on every wire format. An answer that was cut off or filtered is a failure, although
the runtime passes it off as a success.
"""

import time
from typing import TYPE_CHECKING, Any, Literal

import anyio
from blake3 import blake3

from evidence_bridge.tools.calls import Call, ToolOutput
from evidence_bridge.tools.toolbox import Toolbox
from evidence_bridge.turns import faults
from evidence_bridge.turns.events import Emit, Forgot, RequestFailed, Text, ToolEnd, ToolStart, Usage
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.runtime import Runtime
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

    def __init__(self, session: str, emit: Emit, toolbox: Toolbox, *, model: ModelChoice, runtime: Runtime) -> None:
        self._session = session
        self._model = model
        self._runtime = runtime
        self._credentials = runtime.environment.credentials
        self._emit = emit
        self._delivery = toolbox.delivery
        self._policy = toolbox.policy
        self._meter = toolbox.policy.meter
        self._closed = False
        # Of the latest request. The Responses API can give several messages in one step.
        self._messages: list[str] = []
        self._held: dict[TextKind, str] = {}  # streamed text that may be the start of a credential
        self._bad_ending: EvidenceError | None = None
        self._has_usage = False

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
        """Ignore all later events."""
        self._release_held_text()
        self._begin_request()
        self._closed = True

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
            case "user.message":
                self._policy.note_prompt(data.transformed_content or data.content)
            case "assistant.turn_start":
                self._begin_request()
                self._meter.steps += 1
                self._policy.begin_step()
            case "session.usage_info":
                self._meter.count_history(data.current_tokens, data.token_limit)
            case "assistant.message_delta":
                self._stream("text", data.delta_content)
                self._policy.note_text(data.delta_content)
            case "assistant.tool_call_delta":
                self._policy.note_arguments(data.tool_call_id, data.tool_name, data.input_delta)
            case "assistant.reasoning_delta":
                self._stream("reasoning", data.delta_content)
                self._policy.note_reasoning(data.delta_content)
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
                runtime = self._runtime
                raise faults.provider_fault(
                    data, self.last_failure, self._model.prompt_limit, runtime.environment, runtime.home
                )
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

    def _release_held_text(self) -> None:
        for kind, text in self._held.items():
            if text:
                self._emit(Text(session=self._session, type=kind, text=text))
        self._held.clear()

    def _begin_request(self) -> None:
        """Settle the last request, whose stream may have broken after something that counts, and start afresh."""
        self._count_by_estimate()
        self._has_usage = self._meter.is_counted = False
        self._policy.note_request_end()
        self._messages = []

    def _count(self, usage: Usage) -> None:
        """Count a request. Each that was answered, even in part, comes here once."""
        self._policy.note_usage(usage.input_tokens, usage.output_tokens)
        self._meter.count_request(usage.input_tokens, usage.output_tokens, estimated=usage.estimated)
        self._emit(usage)
        if self._meter.was_cut and "prompt_cut" not in self.history_losses:
            # Only of the first request is it known what the cut took: some of the prompt, and so of any page in it.
            lost = self._delivery.take_back_unseen() if self._delivery and self._meter.steps == 1 else []
            self._on_history_loss("prompt_cut", lost)

    def _count_by_estimate(self) -> None:
        """Count the latest request, all of whose text has arrived, unless its provider did."""
        estimate = self._policy.estimated_usage()
        if estimate is None or self._meter.is_counted:
            return
        input_tokens, written = estimate
        if not written and not self._has_usage:  # it was never answered
            return
        model = self._model.id or ""
        self._count(
            Usage(session=self._session, model=model, input_tokens=input_tokens, output_tokens=written, estimated=True)
        )

    def _on_usage(self, data: Any) -> None:
        self.last_failure = None
        self._has_usage = True
        usage = _reported_usage(self._session, data)
        if usage.input_tokens or self._policy.estimated_usage() is None:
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
        calls = [Call(call.tool_call_id, call.name, call.arguments) for call in data.tool_requests or ()]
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
        received = error = None
        if not data.success:
            error = data.error.message if data.error else "failed"
        elif data.result:
            received = data.result.content
        self._meter.add_received(received or "")
        self._policy.note_result(call, received, chunks)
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
            self._policy.note_unannounced(call)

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
