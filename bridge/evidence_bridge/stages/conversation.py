"""One session of a stage: its first prompt, and any that its judge asks for."""

import anyio
import anyio.to_thread

from evidence_bridge.stages.briefing import Briefing
from evidence_bridge.stages.pages import count_pages, estimate_pages
from evidence_bridge.stages.policy import StagePolicy
from evidence_bridge.turns.session import Session
from evidence_server import EvidenceError

NO_TOOL_CALLS = "The model never called a tool"
NO_TOOL_CALLS_CURE = (
    "Usually its chat template drops them. Choose a model that supports tool calls; for llama.cpp, "
    "start the server with --jinja"
)


class Conversation:
    """One session of a stage, yet to be run. Its `listener` and `account` say what happened, afterwards too."""

    def __init__(self, session: Session, policy: StagePolicy, briefing: Briefing) -> None:
        self.listener = session.listener
        self.account = policy.account
        self._session = session
        self._policy = policy
        self._briefing = briefing

    async def run(self, assignment: str = "") -> None:
        """Talk until the judge has an ending. Raises `EvidenceError` if the session fails."""
        judge = self._policy.judge
        prompt: str | None = await anyio.to_thread.run_sync(self._first_prompt, assignment)
        try:
            async with self.account.opened(), self._session.opened():
                while prompt is not None:
                    self._policy.meter.add_prompt(prompt)
                    self.account.require()
                    prompt = await judge.after_turn(await self._session.ask(prompt))
        except EvidenceError as error:
            if error.code == "invalid_output":
                raise self.explained(error) from None
            raise
        finally:
            # What the model reported just before a fault or a deadline counts too.
            with anyio.CancelScope(shield=True):
                await judge.flush()

    def explained(self, error: EvidenceError) -> EvidenceError:
        """Return an error about the model's answer with its cure, and the likelier cause if it never called a tool."""
        if self.listener.tool_calls:
            return EvidenceError(error.code, f"{error.message}. Run again, or choose a stronger model with --model")
        return EvidenceError(error.code, f"{error.message}. {NO_TOOL_CALLS}. {NO_TOOL_CALLS_CURE}")

    def _first_prompt(self, assignment: str) -> str:
        reading = self._policy.reading
        room = self._briefing.reading_room
        if reading.is_huge:
            pages = estimate_pages(int(self._policy.meter.limit), room)
        else:
            pages = count_pages(reading.tools, reading.required, room)
        return self._briefing.first_prompt(assignment, pages)
