"""The record of which chunks reached the model. Only the runtime's confirmation counts, never our own reply.

`Delivery` alone answers that. The session's `Tools` mark chunks as they are *sent*, only so that parallel replies can
say what is left to read; a mark is taken back when its reply does not arrive.

Our sessions and a host's own all learn it in one way: `follow` is given each of the runtime's events.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from evidence_bridge.tools.masks import ChunkArrival, MaskedLine, compare, lasting_masks
from evidence_server import EvidenceError, Reply, Tools
from evidence_server.host import Ledger

if TYPE_CHECKING:
    from copilot import SessionEvent


@dataclass
class Shown:
    """What the models of all the sessions on a host's `Tools` have seen."""

    chunks: set[int] = field(default_factory=set)
    arrivals: set[ChunkArrival] = field(default_factory=set)


_SHOWN: WeakKeyDictionary[Tools, Shown] = WeakKeyDictionary()


def shown_through(host: Tools) -> Shown:
    """Return what models have seen through these tools. The host's own calls of them are not in it."""
    return _SHOWN.setdefault(host, Shown())


class Delivery:
    """One session's evidence tools, and what of their replies has arrived. The `tools` must have read nothing."""

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        # Set once a call has found the capture missing or corrupt, even if a later one does not.
        self.damage: EvidenceError | None = None
        # The chunks that were delivered before the model's latest step.
        self.seen: set[int] = set()
        self._confirmed = Ledger(len(tools.view.evidence.chunks))
        self._in_flight: dict[str, Reply] = {}  # by call id
        self._arrivals: list[ChunkArrival] = []  # one for each time that the runtime confirmed a chunk
        self._seen_arrivals = 0  # how many of them came before the model's latest step
        self._compacting_unseen = False

    @property
    def delivered(self) -> set[int]:
        """The chunks that arrived, together with whatever their references point to."""
        return self._confirmed.delivered()

    @property
    def masked(self) -> list[MaskedLine]:
        """The lines that were masked every time that they were read."""
        return lasting_masks(self._arrivals)

    def call(self, name: str, arguments: object) -> Reply:
        """Answer a call. Follow it with `send` or `withhold`."""
        reply = self.tools.call(name, arguments)
        if reply.error in ("evidence_missing", "evidence_corrupt"):
            self.damage = EvidenceError.from_text(reply.error, reply.text)
        return reply

    def send(self, call: str, reply: Reply) -> None:
        """Keep a reply until the runtime says whether it arrived."""
        self._in_flight[call] = reply

    def withhold(self, reply: Reply) -> None:
        """Mark the chunks of a reply that did not arrive as unread, unless another brought them."""
        numbers = {shown.number for shown in reply.shown}
        self.tools.ledger.take_back(numbers - self._sent_or_arrived())

    def follow(self, event: "SessionEvent") -> list[int]:
        """Take the runtime's next event, and return the chunks that it confirms or, if history was lost, takes back."""
        data: Any = event.data
        match event.type.value:
            case "tool.execution_complete":
                received = data.result.content if data.success and data.result else None
                return self.confirm(data.tool_call_id, received)
            case "assistant.message":
                self._model_stepped()
            case "session.truncation":
                return self.take_back_unseen()
            case "session.compaction_start":
                # Until the model's next step shows that it got to the latest results first.
                self._compacting_unseen = True
            case "session.compaction_complete" if data.success and self._compacting_unseen:
                return self.take_back_unseen()
            case "session.idle":
                self.drop_unconfirmed()
        return []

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
        self._arrivals += arrivals
        arrived = [arrival.shown for arrival in arrivals if arrival.arrived]
        counting = self._confirmed.add(arrived)
        # A chunk whose start was masked will arrive when it is read without the one before it.
        self.withhold(reply)
        return sorted(counting)

    def drop_unconfirmed(self) -> None:
        """Count as unread what the runtime has not confirmed. Call it when the turn is over."""
        for call in list(self._in_flight):
            self.confirm(call, None)

    def _model_stepped(self) -> None:
        """Count all that has arrived as seen, since the model has answered."""
        self._compacting_unseen = False
        self._seen_arrivals = len(self._arrivals)
        self.seen = self.delivered

    def take_back_unseen(self) -> list[int]:
        """Count as unread what was dropped before the model's next step, and return those chunks."""
        delivered_before = self.delivered
        dropped = {arrival.shown.number for arrival in self._arrivals[self._seen_arrivals :]}
        del self._arrivals[self._seen_arrivals :]
        for ledger in (self._confirmed, self.tools.ledger):
            ledger.take_back(dropped)
            ledger.add(arrival.shown for arrival in self._arrivals if arrival.arrived)
        return sorted(delivered_before - self.delivered)

    def _sent_or_arrived(self) -> set[int]:
        in_flight = {shown.number for reply in self._in_flight.values() for shown in reply.shown}
        return in_flight | self._confirmed.arrived()


class HostDelivery(Delivery):
    """A delivery that answers as a host's tools would if they were new, and marks in them what the model has seen."""

    def __init__(self, host: Tools) -> None:
        super().__init__(host.fresh())
        self._host = host

    def _model_stepped(self) -> None:
        super()._model_stepped()
        shown = shown_through(self._host)
        self._host.ledger.add_delivered(self.seen - shown.chunks)
        shown.chunks |= self.seen
        shown.arrivals.update(self._arrivals)
