"""What of the evidence reached the model. Only the runtime's confirmation counts, never our own reply.

`Delivery` alone answers that. The session's `Tools` mark chunks as they are *sent*, only so that parallel replies can
say what is left to read; a mark is taken back when its reply does not arrive.

A stage, a turn and a host's own session all learn it in one way: `follow` is given each of the runtime's events.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from evidence_bridge.tools.masks import MaskedLine, compare
from evidence_server import Evidence, EvidenceError, Reply, Tools
from evidence_server.host import Ledger

if TYPE_CHECKING:
    from copilot import SessionEvent

MasksByChunk = dict[int, set[MaskedLine]]


@dataclass
class Shown:
    """What the models of all the sessions on a host's `Tools` have seen."""

    chunks: set[int] = field(default_factory=set)
    masks: MasksByChunk = field(default_factory=dict)


_SHOWN: WeakKeyDictionary[Tools, Shown] = WeakKeyDictionary()


def shown_through(host: Tools) -> Shown:
    """The record of these tools, which lasts as long as they do. The host's own calls of them are not in it."""
    return _SHOWN.setdefault(host, Shown())


class Delivery:
    """One session's evidence tools, which start with nothing read. Get one from `for_stage` or `for_host`."""

    def __init__(self, tools: Tools, required: Mapping[int, int], host: Tools | None = None) -> None:
        self.tools = tools
        self._host = host
        self._confirmed = Ledger(len(tools.view.evidence.chunks))
        self.required = required
        # Whether to lay the pages out during the first request, when we would only wait.
        self.folds_meanwhile = False
        # Set once a call has found the capture missing or corrupt, even if a later one does not.
        self.damage: EvidenceError | None = None
        self._in_flight: dict[str, Reply] = {}  # by call id
        # The chunks that were delivered before the model's latest step.
        self.seen: set[int] = set()
        self._arrived_since_step: set[int] = set()
        self._compacting_unseen = False
        # By chunk. Each holds the best that any one read of the chunk did.
        self._masked: MasksByChunk = {}
        self._masked_when_seen: MasksByChunk = {}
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
        """It answers as a host's own tools would if they were new, and marks in them what the model has seen."""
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

    @property
    def references(self) -> dict[int, list[int]]:
        """For each chunk that was only ever shown as referring to others, those."""
        return {number: sorted(needs) for number, needs in sorted(self._confirmed.references().items())}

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

    def follow(self, event: "SessionEvent") -> list[int]:
        """Take the runtime's next event. Returns the chunks that it confirms or, if history was lost, takes back."""
        data: Any = event.data
        match event.type.value:
            case "tool.execution_complete":
                received = data.result.content if data.success and data.result else None
                return self.confirm(data.tool_call_id, received)
            case "assistant.turn_start" if self.folds_meanwhile:
                self.folds_meanwhile = False
                threading.Thread(target=self.tools.prepare).start()
            case "assistant.message":
                self._model_stepped()
            case "session.truncation":
                return self._take_back_unseen()
            case "session.compaction_start":
                # Until the model's next step shows that it got to the latest results first.
                self._compacting_unseen = True
            case "session.compaction_complete" if data.success and self._compacting_unseen:
                return self._take_back_unseen()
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
        for arrival in arrivals:
            _note_masks(self._masked, arrival.shown.number, set(arrival.masked))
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

    def drop_unconfirmed(self) -> None:
        """The turn is over, so what the runtime never confirmed is unread."""
        for call in list(self._in_flight):
            self.confirm(call, None)

    def _model_stepped(self) -> None:
        """The model has answered, so it has seen all that arrived."""
        self._compacting_unseen = False
        self._arrived_since_step.clear()
        self._masked_when_seen = dict(self._masked)
        self.seen = self.delivered
        if self._host is None:
            return
        shown = shown_through(self._host)
        self._host.ledger.add_delivered(self.seen - shown.chunks)
        shown.chunks |= self.seen
        for chunk, masked in self._masked.items():
            _note_masks(shown.masks, chunk, masked)

    def _take_back_unseen(self) -> list[int]:
        """The runtime dropped history before the model's next step. Return the chunks that are unread again."""
        delivered_before = self.delivered
        self._confirmed.take_back(self._arrived_since_step)
        self.tools.ledger.take_back(self._arrived_since_step)
        self._arrived_since_step = set()
        # A dropped read must not lift the masks of one that was seen.
        self._masked = dict(self._masked_when_seen)
        return sorted(delivered_before - self.delivered)

    def _waiting(self) -> set[int]:
        return self.required.keys() - self._confirmed.arrived() - self._chunks_in_flight()

    def _chunks_in_flight(self) -> set[int]:
        return {shown.number for reply in self._in_flight.values() for shown in reply.shown}


def _note_masks(masks: MasksByChunk, chunk: int, masked: set[MaskedLine]) -> None:
    """A line stays masked only if this read masked it too, and swallowed only if this read swallowed it too."""
    earlier = masks.get(chunk, masked)
    kept = earlier & masked
    for line in earlier - masked:
        if replace(line, swallowed=not line.swallowed) in masked:
            kept.add(replace(line, swallowed=False))
    masks[chunk] = kept
