"""The rules that a session runs under: which results it is sent, and when it must stop."""

from collections.abc import Awaitable, Callable, Sequence

from evidence_bridge.tools.calls import Call, ToolOutput, failure
from evidence_bridge.tools.meter import Meter
from evidence_bridge.tools.specs import ToolSpec
from evidence_bridge.tools.window import BELOW_TRUNCATION, estimate_tokens
from evidence_server import Reply

NO_CONTEXT = failure("over_budget", "no context left for this; answer now and say what is unread")


class Policy:
    """The plain rules of one session, which only refuse a result that the runtime would silently drop.

    Stricter rules override its methods, and end the session by raising `EvidenceError` from any of them. They may
    say which tools are offered, in `specs`. No request follows a success of `ending_tool`.
    """

    specs: Sequence[ToolSpec] = ()
    ending_tool: str | None = None

    def __init__(self, prompt_limit: float) -> None:
        self.meter = Meter(prompt_limit)

    async def answer(self, call: Call, run: Callable[[Call], Awaitable[ToolOutput]]) -> ToolOutput:
        """Return the output for a call of an offered tool. `run` has the session's toolbox answer it."""
        return await run(call)

    def admit_page(self, call: Call, page: Reply) -> ToolOutput | None:
        """Count a reply of an evidence or source tool as sent, or return what to send in its place."""
        return self.admit(page.text)

    def admit(self, result: str) -> ToolOutput | None:
        """Count a result as sent, or return the failure to send in its place."""
        tokens = estimate_tokens(result)
        room = self.meter.room(BELOW_TRUNCATION)
        if tokens > room:
            return NO_CONTEXT
        if self.meter.results + tokens > room:
            # The runtime summarises the history, which makes room for the next step.
            return failure("over_budget", "too much was asked for in one step; ask for this again next")
        self.meter.add_result(tokens)
        return None

    def estimated_usage(self) -> tuple[int, int] | None:
        """Return the input and output to report for the latest request if its provider counts none, or None."""
        return None

    def note_prompt(self, received: str) -> None:
        """Learn what the provider is given for a prompt."""

    def begin_step(self) -> None:
        """Learn that a request to the model starts."""

    def note_text(self, piece: str) -> None:
        """Learn the next piece of a message's text."""

    def note_arguments(self, call_id: str, tool: str | None, piece: str) -> None:
        """Learn the next piece of a call's arguments."""

    def note_reasoning(self, piece: str) -> None:
        """Learn the next piece of the model's reasoning."""

    def note_usage(self, input_tokens: int, output_tokens: int) -> None:
        """Learn what a request used, just before the meter counts it."""

    def note_message(self, text: str, calls: Sequence[Call]) -> None:
        """Learn of a whole message, before any of its calls is answered."""

    def note_request_end(self) -> None:
        """Learn that a request is over. What it streamed since its last whole message is never run."""

    def note_unannounced(self, call_id: str) -> None:
        """Learn that a call has ended of which only the pieces were told."""

    def note_call(self, call: Call) -> None:
        """Learn of a call of any tool, offered or not. It may have come in no message, or be known already."""

    def note_result(self, call_id: str, received: str | None, chunks: Sequence[int]) -> None:
        """Learn what the provider was given for a call, and which chunks that delivered."""

    def note_history_loss(self) -> None:
        """Learn that the runtime has shortened the history."""
