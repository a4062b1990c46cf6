"""The runtime's events, turned into ours, and into the state of the session that they describe.

A step of the model is `turn_start`, its streamed text and its usage in either order, its whole messages, its tool
calls, and `turn_end`. That holds on every wire format. An answer that was cut off or filtered is a failure, although
the runtime passes it off as a success.
"""

import time
from typing import TYPE_CHECKING, Any, Literal

import anyio

from evidence_bridge.tools.calls import Call
from evidence_bridge.tools.toolbox import Toolbox
from evidence_bridge.turns import faults
from evidence_bridge.turns.cut_prompts import PromptGrowth
from evidence_bridge.turns.events import Emit, Forgot, RequestFailed, Text, ToolEnd, ToolStart
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.runtime import Runtime
from evidence_bridge.turns.streamed_message import StreamedMessage
from evidence_bridge.turns.usage import Meter
from evidence_server import EvidenceError
from evidence_server.host import LIMITS, loggable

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
    """Follows one session. `finished` is set when the model has answered the latest prompt, or `error` stops it."""

    def __init__(self, session: str, emit: Emit, toolbox: Toolbox, *, model: ModelChoice, runtime: Runtime) -> None:
        self._session = session
        self._prompt_limit = model.prompt_limit
        self._meter = Meter(session, model.id or "", emit, toolbox.account)
        self._runtime = runtime
        self._credentials = runtime.environment.credentials
        self._emit = emit
        self._toolbox = toolbox
        self._growth = PromptGrowth()
        self._closed = False
        # Of the latest request. The Responses API can give several messages in one step.
        self._messages: list[str] = []
        self._streamed = StreamedMessage()
        self._held: dict[TextKind, str] = {}  # streamed text that may be the start of a credential
        self._bad_ending: EvidenceError | None = None

        self.finished = anyio.Event()
        self.idle = True
        self.error: EvidenceError | None = None
        self.last_activity = 0.0
        self.last_failure: RequestFailed | None = None  # until a request succeeds
        self.running: dict[str, str] = {}  # tool names by call id
        self.tool_calls = 0
        self.history_losses: set[HistoryLoss] = set()

    @property
    def text(self) -> str:
        """What the model wrote in its latest step, without its reasoning."""
        return "\n".join(filter(None, self._messages))

    def begin(self, prompt: str) -> None:
        """A prompt is about to be sent."""
        self.idle = False
        self.finished = anyio.Event()
        self.last_activity = time.monotonic()
        self._growth.add_prompt(prompt)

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
            delivery = self._toolbox.delivery
            chunks = delivery.follow(event) if delivery else []
            self._handle(event.type.value, event.data, chunks)
        except EvidenceError as error:
            self.fail(error)
        except Exception as error:
            self.fail(EvidenceError("internal_error", f"handling the event {event.type.value} raised {error!r}"))

    def _handle(self, kind: str, data: Any, chunks: list[int]) -> None:
        """`chunks` are those that the event confirms or takes back."""
        if kind in _AFTER_THE_TEXT:
            self._release_held_text()
            if self._bad_ending:
                self.fail(self._bad_ending)
        match kind:
            case "assistant.turn_start":
                self._begin_request()
                self._toolbox.begin_step()
            case "session.usage_info":
                self._toolbox.window.count_history(data.current_tokens, data.token_limit)
            case "assistant.message_delta":
                self._stream("text", data.delta_content)
                self._streamed.add_text(data.delta_content)
                self._check_length(data.delta_content)
            case "assistant.tool_call_delta":
                self._streamed.add_arguments(data.tool_call_id, data.tool_name, data.input_delta)
                self._check_length(data.input_delta)
            case "assistant.reasoning_delta":
                self._stream("reasoning", data.delta_content)
                self._meter.note_text(data.delta_content)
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
                    data, self.last_failure, self._prompt_limit, runtime.environment, runtime.home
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
        """The last request's stream may have broken, after a finding."""
        self._meter.begin_request()
        self._toolbox.note_abandoned(self._streamed.text, self._streamed.whole_calls())
        self._messages = []
        self._streamed = StreamedMessage()

    def _check_length(self, piece: str) -> None:
        self._meter.note_text(piece)
        # The runtime sets no output limit, so a small model can repeat itself until the deadline.
        if self._toolbox.pace and self._streamed.chars > LIMITS.message_chars:
            raise EvidenceError(
                "looping",
                f"the model wrote more than {LIMITS.message_chars} characters without stopping. "
                "Try again, or choose a stronger model with --model",
            )

    def _on_usage(self, data: Any) -> None:
        self.last_failure = None
        usage = self._meter.note_usage(data)
        self._toolbox.window.count_request(usage.input_tokens, usage.output_tokens)
        if self._growth.was_cut(usage.input_tokens) and "prompt_cut" not in self.history_losses:
            self.history_losses.add("prompt_cut")
            self._emit(Forgot(session=self._session, type="prompt_cut", chunks=[]))

        # The turn does not fail yet, since text that holds a finding may still be on its way.
        if data.finish_reason == "length":
            self._bad_ending = faults.cut_off()
        elif data.finish_reason == "content_filter" or data.content_filter_triggered:
            self._bad_ending = faults.filtered()

    def _on_failed_request(self, data: Any) -> None:
        self._begin_request()
        message = self._credentials.hide_in_error(data.error_message or "no message")[:_FAILURE_CHARS]
        self.last_failure = RequestFailed(session=self._session, status=data.status_code, message=message)
        self._emit(self.last_failure)

    def _on_message(self, data: Any) -> None:
        self._meter.settle()
        self._messages.append(data.content)
        self._streamed = StreamedMessage()
        calls = [Call(call.tool_call_id, call.name, call.arguments) for call in data.tool_requests or ()]
        self._toolbox.note_message(data.content, calls)

    def _on_tool_start(self, data: Any) -> None:
        call = data.tool_call_id
        tool = data.tool_name
        arguments = loggable(data.arguments)
        self.running[call] = tool
        self.tool_calls += 1
        if self._toolbox.pace:
            self._toolbox.pace.note_call(tool, arguments)
        self._emit(ToolStart(session=self._session, call=call, tool=tool, arguments=arguments))

    def _on_tool_end(self, data: Any, chunks: list[int]) -> None:
        call = data.tool_call_id
        received = error = None
        if not data.success:
            error = data.error.message if data.error else "failed"
        elif data.result:
            received = data.result.content
        self._growth.add(received or "")
        receipt = self._toolbox.confirm(call, received, chunks)
        end = ToolEnd(
            session=self._session,
            call=call,
            tool=self.running.pop(call, ""),
            error=error,
            chunks=receipt.chunks,
            durability=receipt.durability,
            hash=receipt.hash,
            bytes=receipt.size,
        )
        self._emit(end)
        if not end.tool:
            # If any call's arguments are JSON but no object, the runtime announces neither the message nor its calls.
            self._toolbox.note_call(Call(call, self._streamed.tool_of(call), None))

    def _on_history_loss(self, kind: HistoryLoss, lost: list[int]) -> None:
        self.history_losses.add(kind)
        self._growth.reset()
        self._toolbox.forget_history()
        self._emit(Forgot(session=self._session, type=kind, chunks=lost))

    def fail(self, error: EvidenceError) -> None:
        """End the turn. The first error stands, since later ones tend to follow from it."""
        self.error = self.error or error
        self.finished.set()
