"""A model's message as its pieces come. They are all that there is of it if its stream breaks."""

import json
from collections import defaultdict
from contextlib import suppress

from evidence_bridge.tools.calls import Call


class StreamedMessage:
    """The text and the calls that have been streamed of one message. `chars` is their length."""

    def __init__(self) -> None:
        self.chars = 0
        self._text: list[str] = []
        # Both by call id.
        self._tools: dict[str, str] = {}
        self._arguments: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def text(self) -> str:
        return "".join(self._text)

    def add_text(self, piece: str) -> None:
        self._text.append(piece)
        self.chars += len(piece)

    def add_arguments(self, call: str, tool: str | None, piece: str) -> None:
        if tool:
            self._tools[call] = tool
        self._arguments[call].append(piece)
        self.chars += len(piece)

    def call(self, call: str) -> Call:
        """Return what was streamed of a call. Arguments that are not JSON stay text."""
        arguments = "".join(self._arguments[call])
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
        return Call(call, self._tools.get(call), arguments)

    def whole_calls(self) -> list[Call]:
        """Return the calls whose arguments were not cut short."""
        return [call for call in map(self.call, self._tools) if not isinstance(call.arguments, str)]
