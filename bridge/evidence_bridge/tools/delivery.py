"""What of the evidence reached the model. Only the runtime's confirmation counts, never our own reply.

`Delivery` alone answers that. The session's `Tools` mark chunks as they are *sent*, only so that parallel replies can
say what is left to read; a mark is taken back when its reply does not arrive.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

from evidence_bridge.tools.masking import MaskedLine, compare
from evidence_server import Evidence, EvidenceError, Reply, Tools
from evidence_server.host import Ledger


class Delivery:
    """One session's evidence tools, which start with nothing read. Get one from `for_stage` or `for_host`."""

    def __init__(self, tools: Tools, required: Mapping[int, int], host: Tools | None = None) -> None:
        self.tools = tools
        self._host = host
        self._confirmed = Ledger(len(tools.view.evidence.chunks))
        self.required = required
        # Set once a call has found the capture missing or corrupt, even if a later one does not.
        self.damage: EvidenceError | None = None
        self._in_flight: dict[str, Reply] = {}  # by call id
        # The chunks that were delivered before the model's latest step.
        self.seen: set[int] = set()
        self._arrived_since_step: set[int] = set()
        # By chunk. Each holds the best that any one read of the chunk did.
        self._masked: dict[int, set[MaskedLine]] = {}
        self._folded: dict[int, int] = {}
        self._media: dict[int, bool] = {}

    @classmethod
    def for_stage(cls, evidence: Evidence, scope: Sequence[int] | None, required: Mapping[int, int]) -> Self:
        """Reads are compact, and one with no selection covers the chunks in `scope`, by default all.

        `required` gives the chunks that the session must read, with their tokens. They refer only to each other.
        """
        tools = Tools.for_session(evidence, scope=scope, compact=True)
        if required:
            tools.view.required = list(required)
        return cls(tools, required)

    @classmethod
    def for_host(cls, host: Tools) -> Self:
        """It answers as a host's own tools would if they were new, and in the end marks its chunks as read in them."""
        return cls(host.fresh(), {}, host)

    @property
    def delivered(self) -> set[int]:
        """The chunks that arrived, together with whatever their references point to."""
        return self._confirmed.delivered()

    @property
    def unread(self) -> list[int]:
        """The required chunks that the model has not seen."""
        return [number for number in self.required if number not in self.seen]

    @property
    def masked(self) -> list[MaskedLine]:
        """The lines that were masked every time that they were read."""
        return sorted(line for lines in self._masked.values() for line in lines)

    @property
    def folded(self) -> dict[int, int]:
        """For each delivered chunk that was only ever shown folded, how many changed lines it left out."""
        delivered = self.delivered
        return {number: lines for number, lines in sorted(self._folded.items()) if lines and number in delivered}

    @property
    def media(self) -> list[int]:
        """The delivered chunks whose embedded media was only ever shown as its kind and size."""
        return sorted(number for number in self.delivered if self._media.get(number))

    def is_wanted(self, reading: Sequence[int]) -> bool:
        """Whether these chunks include a required one that is still to come. With none required, any is wanted."""
        if not self.required:
            return bool(reading)
        return not self._waiting().isdisjoint(reading)

    def reserved(self) -> int:
        """The tokens that looking round must leave free, so that it cannot crowd out the required chunks."""
        return sum(self.required[number] for number in self._waiting())

    def call(self, name: str, arguments: object) -> Reply:
        """Answer a call. Follow it with `send` or `withhold`."""
        reply = self.tools.call(name, arguments)
        if reply.error in ("evidence_missing", "evidence_corrupt"):
            self.damage = EvidenceError.from_text(reply.error, reply.text)
        return reply

    def send(self, call: str, reply: Reply) -> None:
        self._in_flight[call] = reply

    def withhold(self, reply: Reply) -> None:
        """Have later replies call this one's chunks unread, unless another brought them."""
        numbers = {shown.number for shown in reply.shown}
        self.tools.ledger.take_back(numbers - self._confirmed.arrived() - self._chunks_in_flight())

    def confirm(self, call: str, received: str | None) -> list[int]:
        """Take the runtime's word for what the provider was given, and return the chunks that now count."""
        reply = self._in_flight.pop(call, None)
        if reply is None or not reply.shown:
            return []
        try:
            arrivals = compare(self.tools.view.evidence, reply, received or "")
        except EvidenceError as error:
            self.damage = error
            arrivals = []
        for arrival in arrivals:
            self._note_masks(arrival.shown.number, set(arrival.masked))
        arrived = [arrival.shown for arrival in arrivals if arrival.arrived]
        for shown in arrived:
            self._folded[shown.number] = min(shown.folded, self._folded.get(shown.number, shown.folded))
            self._media[shown.number] = shown.media and self._media.get(shown.number, True)

        numbers = {shown.number for shown in arrived}
        delivered_before = self.delivered
        self._arrived_since_step |= numbers - self._confirmed.arrived()
        self._confirmed.add(arrived)
        # A chunk whose start was masked will arrive when it is read without the one before it.
        self.withhold(reply)
        return sorted(self.delivered - (delivered_before - numbers))

    def model_stepped(self) -> None:
        """The model has answered, so it has seen all that arrived."""
        self._arrived_since_step.clear()
        self.seen = self.delivered

    def take_back_unseen(self) -> list[int]:
        """The runtime dropped history before the model's next step. Return the chunks that are unread again."""
        delivered_before = self.delivered
        self._confirmed.take_back(self._arrived_since_step)
        self.tools.ledger.take_back(self._arrived_since_step)
        self._arrived_since_step = set()
        return sorted(delivered_before - self.delivered)

    def close(self) -> None:
        """End the session. What the runtime never confirmed is unread."""
        for call in list(self._in_flight):
            self.confirm(call, None)
        if self._host:
            self._host.ledger.add_delivered(self.delivered)

    def _waiting(self) -> set[int]:
        return self.required.keys() - self._confirmed.arrived() - self._chunks_in_flight()

    def _chunks_in_flight(self) -> set[int]:
        return {shown.number for reply in self._in_flight.values() for shown in reply.shown}

    def _note_masks(self, chunk: int, masked: set[MaskedLine]) -> None:
        """A line stays masked only if this read masked it too, and swallowed only if this read swallowed it too."""
        earlier = self._masked.get(chunk, masked)
        kept = earlier & masked
        for line in earlier - masked:
            if replace(line, swallowed=not line.swallowed) in masked:
                kept.add(replace(line, swallowed=False))
        self._masked[chunk] = kept
