"""What of the evidence reached the model. Only the runtime's confirmation counts, never our own reply."""

from collections.abc import Mapping

from evidence_bridge.turns.budget import Budget, estimate_tokens
from evidence_bridge.turns.hosttools import ToolOutput
from evidence_bridge.turns.masking import MASK, Hidden, MaskedLine, compare
from evidence_server.answering.tools import Reply, Tools
from evidence_server.errors import EvidenceError


class Delivery:
    """One session's evidence tools. `duty` gives the chunks that it must read, with their cost in tokens."""

    def __init__(self, tools: Tools, duty: Mapping[int, int] | None = None) -> None:
        self.tools, self.duty = tools, duty or {}
        self.delivered: set[int] = set()
        self.damage: EvidenceError | None = None
        self.forgot = False
        self._never_arrived: dict[int, set[MaskedLine]] = {}  # by chunk, over all its reads
        self._sent: dict[str, Reply] = {}
        self._unseen: set[int] = set()  # confirmed since the model's last step

    @property
    def masked(self) -> set[MaskedLine]:
        return set().union(*self._never_arrived.values())

    @property
    def owed(self) -> list[int]:
        return [number for number in self.duty if number not in self.delivered]

    def reserved(self, reading: tuple[int, ...] = ()) -> int:
        """The tokens that a result must leave free, so that browsing cannot crowd out the session's own chunks."""
        waiting = set(self.owed) - self._in_flight()
        return sum(self.duty[number] for number in waiting) if waiting.isdisjoint(reading) else 0

    def answer(self, call: str, name: str, arguments: object, budget: Budget) -> ToolOutput:
        reply = self.tools.call(name, arguments)
        if reply.error:
            if reply.error in ("evidence_missing", "evidence_corrupt"):
                self.damage = EvidenceError.from_text(reply.error, reply.text)
            return ToolOutput(reply.text, failed=True)
        if refusal := budget.refusal(estimate_tokens(reply.text), self.reserved(reply.chunks)):
            self._take_back(set(reply.chunks))
            return refusal
        self._sent[call] = reply
        return ToolOutput(reply.text)

    def confirm(self, call: str, received: str | None) -> list[int]:
        """Take the runtime's word for what the provider was given, and return the chunks that count."""
        reply = self._sent.pop(call, None)
        if reply is None or not reply.chunks:
            return []
        hidden = self._compare(reply, received)
        for number, part in hidden.items():
            self._never_arrived[number] = self._never_arrived.get(number, part.lines) & part.lines
        # A swallowed chunk will arrive when it is read without the one before it.
        arrived = {number for number, part in hidden.items() if not part.swallowed}
        self._unseen |= arrived - self.delivered
        self.delivered |= arrived
        self._take_back(set(reply.chunks))
        return sorted(arrived)

    def stepped(self) -> None:
        self._unseen.clear()

    def history_lost(self, *, unseen_too: bool) -> list[int]:
        self.forgot = True
        lost = sorted(self._unseen) if unseen_too else []
        self._unseen.difference_update(lost)
        self.delivered.difference_update(lost)
        self._take_back(set(lost))
        return lost

    def close(self) -> None:
        for call in list(self._sent):
            self.confirm(call, None)

    def _in_flight(self) -> set[int]:
        return {number for reply in self._sent.values() for number in reply.chunks}

    def _take_back(self, numbers: set[int]) -> None:
        self.tools.view.ledger.take_back(numbers - self.delivered - self._in_flight())

    def _compare(self, reply: Reply, received: str | None) -> dict[int, Hidden]:
        """Empty unless what arrived is the reply, or a masked copy of it."""
        if received == reply.text:
            return {number: Hidden() for number in reply.chunks}
        if received and MASK in received and received.partition("\n")[0] == reply.text.partition("\n")[0]:
            try:
                return compare(self.tools.view.evidence, reply, received)
            except EvidenceError as error:
                self.damage = error
        return {}
