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

    def __init__(self, meter: Meter) -> None:
        self.meter = meter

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

    def begin_step(self) -> None:
        """Learn that a request to the model starts."""

    def note_streamed(self, message_chars: int) -> None:
        """Learn that the meter has counted more of the model's output. Its message is now so long."""

    def note_message(self, text: str, calls: Sequence[Call]) -> None:
        """Learn of a whole message, before any of its calls is answered."""

    def note_abandoned(self, text: str, calls: Sequence[Call]) -> None:
        """Learn what a request streamed after its last whole message. These calls are never run."""

    def note_call(self, call: Call) -> None:
        """Learn of a call of any tool, offered or not. It may have come in no message, or be known already."""

    def note_result(self, call_id: str, received: str, chunks: Sequence[int]) -> None:
        """Learn what the provider was given for a call that succeeded, and which chunks that delivered."""

    def note_history_loss(self) -> None:
        """Learn that the runtime has shortened the history."""
