"""The chunks that a stage's session must read, and how far it has got with them."""

from collections.abc import Mapping, Sequence
from functools import partial

from evidence_bridge.stages.pages import page_bytes
from evidence_bridge.tools.delivery import Delivery
from evidence_server import Evidence, Tools
from evidence_server.host import ShownChunk


class Reading(Delivery):
    """The delivery of a stage's session. Its reads are compact, and their pages are sized for `prompt_limit`.

    A read with no selection covers the chunks in `scope`, by default all. `required` gives those that the session
    must read, with their tokens. They refer only to each other.
    """

    def __init__(
        self, capture: Evidence, scope: Sequence[int] | None, required: Mapping[int, int], prompt_limit: int
    ) -> None:
        size_page = partial(page_bytes, prompt_limit)
        tools = Tools.for_session(capture, scope=scope, compact=True, required=list(required), size_page=size_page)
        super().__init__(tools)
        self.required = required

    @property
    def unread(self) -> list[int]:
        """The required chunks that the model has not seen."""
        return [number for number in self.required if number not in self.seen]

    @property
    def folded(self) -> dict[int, int]:
        """For each delivered chunk that was only ever shown folded, how many changed lines it left out."""
        fewest: dict[int, int] = {}
        for form in self._delivered_forms():
            fewest[form.number] = min(form.folded, fewest.get(form.number, form.folded))
        return {number: lines for number, lines in fewest.items() if lines}

    @property
    def media(self) -> list[int]:
        """The delivered chunks whose embedded media was only ever shown as its kind and size."""
        return sorted(self.delivered - {form.number for form in self._delivered_forms() if not form.media})

    @property
    def references(self) -> dict[int, list[int]]:
        """For each chunk that was only ever shown as referring to others, those."""
        return {number: sorted(needs) for number, needs in sorted(self._confirmed.references().items())}

    def is_wanted(self, chunks: Sequence[int]) -> bool:
        """Return whether these chunks include a required one that is still to come. With none required, any counts."""
        if not self.required:
            return bool(chunks)
        return not self._to_come().isdisjoint(chunks)

    def reserved(self) -> int:
        """Return the tokens that looking round must leave free, so that it cannot crowd out the required chunks."""
        return sum(self.required[number] for number in self._to_come())

    def _delivered_forms(self) -> list[ShownChunk]:
        delivered = self.delivered
        return [arrival.shown for arrival in self._arrivals if arrival.arrived and arrival.shown.number in delivered]

    def _to_come(self) -> set[int]:
        return self.required.keys() - self._sent_or_arrived()
