"""One session of a stage: asking for an answer, and correcting its format at most once in all."""

from evidence_bridge.stages import prompts
from evidence_bridge.stages.outputs import Output, parse_answer
from evidence_bridge.turns.delivery import Delivery
from evidence_bridge.turns.session import Session
from evidence_server.errors import EvidenceError


class Conversation:
    """A turn that did not finish normally raises, so it never earns a correction."""

    def __init__(self, session: Session, delivery: Delivery) -> None:
        self._session, self._delivery = session, delivery
        self._corrected = False

    async def ask(self, prompt: str, contract: type[Output]) -> Output:
        text = await self._session.ask(prompt)
        if self._delivery.damage:
            raise self._delivery.damage
        try:
            return parse_answer(text, contract)
        except EvidenceError as fault:
            if self._corrected:
                raise
            self._corrected = True
            return await self.ask(prompts.correction(fault.message), contract)
