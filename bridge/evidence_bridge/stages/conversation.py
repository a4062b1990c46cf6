"""One session of a stage: everything that the model wrote in it, and its single format correction."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

import anyio.to_thread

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


class Reading(Protocol):
    """What a stage makes of a session's messages."""

    @property
    def fault(self) -> str | None:
        """Why the latest exchange earns the correction, if it does."""


R = TypeVar("R", bound=Reading)


class Conversation(Generic[R]):
    """A turn that did not finish normally raises, so it never earns the correction."""

    def __init__(self, session: Session, delivery: Delivery, read: Callable[[Sequence[Exchange]], R]) -> None:
        self.session = session
        self.delivery = delivery
        self._read = read
        self._exchanges: list[Exchange] = []
        self._reading: R | None = None
        self._corrected = False

    async def ask(self, prompt: str) -> R:
        """Send a prompt, and then the correction if the reply earns it and it is still unspent."""
        await self._exchange(prompt)
        reading = await self.reading()
        if reading.fault and not self._corrected:
            self._corrected = True
            await self._exchange(prompts.correction(reading.fault))
        return await self.reading()

    async def reading(self) -> R:
        """Of everything that the model has written so far, however its last turn ended."""
        if self._reading is None:
            # A looping model can write enough to hold up the other sessions.
            self._reading = await anyio.to_thread.run_sync(self._read, self._exchanges)
        return self._reading

    async def _exchange(self, prompt: str) -> None:
        finished = False
        try:
            await self.session.ask(prompt)
            finished = True
        finally:
            # What the model wrote before a fault or a deadline may hold findings.
            self._exchanges.append(Exchange(self.session.listener.transcript.messages, finished))
            self._reading = None
        if self.delivery.damage:
            raise self.delivery.damage

    def explained(self, error: EvidenceError) -> EvidenceError:
        """An error about the model's answer with its cure, and the likelier cause if the model never called a tool."""
        if self.session.listener.tool_calls:
            return EvidenceError(error.code, f"{error.message}. Run again, or choose a stronger model with --model")
        return EvidenceError(error.code, f"{error.message}. {NO_TOOL_CALLS}. {NO_TOOL_CALLS_CURE}")
