"""One session of a stage: everything that the model wrote in it, and its single format correction."""

from collections.abc import Callable, Sequence

from evidence_bridge.stages import prompts
from evidence_bridge.stages.answers import Exchange
from evidence_bridge.tools.delivery import Delivery
from evidence_bridge.turns.session import Session
from evidence_server import EvidenceError

NO_TOOL_CALLS = "The model never called a tool"
NO_TOOL_CALLS_CURE = (
    "Usually its chat template drops them. Choose a model that supports tool calls; for llama.cpp, "
    "start the server with --jinja"
)


class Conversation:
    """`find_fault` says why the latest exchange earns the correction, if it does.

    A turn that did not finish normally raises, so it never earns one.
    """

    def __init__(
        self, session: Session, delivery: Delivery, find_fault: Callable[[Sequence[Exchange]], str | None]
    ) -> None:
        self.session = session
        self.delivery = delivery
        self.exchanges: list[Exchange] = []
        self._find_fault = find_fault
        self._corrected = False

    async def ask(self, prompt: str) -> None:
        """Send a prompt, and then the correction if the reply earns it and it is still unspent."""
        await self._exchange(prompt)
        if self._corrected:
            return
        if fault := self._find_fault(self.exchanges):
            self._corrected = True
            await self._exchange(prompts.correction(fault))

    async def _exchange(self, prompt: str) -> None:
        finished = False
        try:
            await self.session.ask(prompt)
            finished = True
        finally:
            # What the model wrote before a fault or a deadline may hold findings.
            self.exchanges.append(Exchange(self.session.listener.transcript.messages, finished))
        if self.delivery.damage:
            raise self.delivery.damage

    def explained(self, error: EvidenceError) -> EvidenceError:
        """An error about the model's answer, with the likelier cause if the model never called a tool."""
        if self.session.listener.tool_calls:
            return error
        return EvidenceError(error.code, f"{error.message}. {NO_TOOL_CALLS}. {NO_TOOL_CALLS_CURE}")
