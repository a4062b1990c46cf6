"""The evidence tools of one session, for a host that learns only later whether a reply arrived.

There are two ledgers. The tools' own counts what was sent, so that parallel replies can say what is left to read.
The other counts what the host confirmed, and only that is reported as delivered.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from evidence_server.host.capture import Capture
from evidence_server.host.source import TABLE as SOURCE_TABLE
from evidence_server.tools.evidence.ledger import Ledger
from evidence_server.tools.evidence.table import TABLE, Tool, Tools
from evidence_server.tools.replies import Reply
from evidence_server.tools.replies import ShownChunk as ShownChunk


@dataclass(frozen=True)
class ToolSpec:
    """What a model is told of a tool. `schema` is the JSON Schema of its arguments."""

    name: str
    description: str
    schema: dict[str, Any]


def _specs(table: Mapping[str, Tool]) -> tuple[ToolSpec, ...]:
    return tuple(ToolSpec(tool.name, tool.description, tool.arguments.flat_schema()) for tool in table.values())


SOURCE_TOOLS = _specs(SOURCE_TABLE)


class Reader:
    """It starts with nothing read. Get one from `for_stage` or `for_host`."""

    TOOLS = _specs(TABLE)

    def __init__(self, capture: Capture, tools: Tools, host_ledger: Ledger | None) -> None:
        self.capture = capture
        self._tools = tools
        self._host_ledger = host_ledger
        self._confirmed = Ledger(capture.chunk_count)

    @classmethod
    def for_stage(cls, capture: Capture, scope: Sequence[int] | None = None, required: Sequence[int] = ()) -> Self:
        """Reads are compact. One with no selection covers the chunks in `scope`, by default all.

        A chunk that is `required` refers only to others that are.
        """
        tools = Tools.for_session(capture.evidence, scope=scope, compact=True)
        if required:
            tools.view.required = required
        return cls(capture, tools, None)

    @classmethod
    def for_host(cls, tools: Tools) -> Self:
        """It answers as a host's own `tools` would if they were new, and can report to their ledger."""
        return cls(Capture(tools.view.evidence), tools.fresh(), tools.ledger)

    def prepare(self) -> None:
        """Do the slow part of a stage's first read now. Any thread may call it."""
        self._tools.prepare()

    def call(self, name: str, arguments: object) -> Reply:
        """Answer one call. A failure is a reply too."""
        return self._tools.call(name, arguments)

    def confirm(self, shown: Iterable[ShownChunk]) -> None:
        """These chunks of a reply reached the model."""
        self._confirmed.add(shown)

    def take_back(self, numbers: set[int]) -> None:
        """These chunks did not reach the model after all. Later replies call them unread."""
        self._tools.ledger.take_back(numbers)
        self._confirmed.take_back(numbers)

    def delivered(self) -> set[int]:
        """The confirmed chunks whose references, if any, lead only to confirmed chunks."""
        return self._confirmed.delivered()

    def report_to_host(self) -> None:
        """Add what was delivered to the ledger of the host's `Tools`, if there are any."""
        if self._host_ledger:
            self._host_ledger.add_delivered(self.delivered())
