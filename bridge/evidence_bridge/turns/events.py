"""The one event stream of turns and stages. Each event names its Copilot session."""

from collections.abc import Callable
from typing import Literal

from pydantic import JsonValue

from evidence_bridge.turns.hosttools import Durability
from evidence_server.eventlog import Event


class _SessionEvent(Event):
    session: str | None  # null only at the end of a stage that had no session, or several


class Text(_SessionEvent):
    """A piece of the model's answer or of its reasoning."""

    type: Literal["text", "reasoning"]
    text: str


class Usage(_SessionEvent):
    """One request to the model."""

    type: Literal["usage"] = "usage"
    model: str
    input_tokens: int
    output_tokens: int


class ToolStart(_SessionEvent):
    """The model called a tool."""

    type: Literal["tool_start"] = "tool_start"
    call: str
    tool: str
    arguments: JsonValue


class ToolEnd(_SessionEvent):
    """`error` is a failure's text. `chunks` are those that the runtime confirmed as delivered."""

    type: Literal["tool_end"] = "tool_end"
    call: str
    tool: str
    error: str | None
    chunks: list[int]
    durability: Durability | None


class Denied(_SessionEvent):
    """A request for something that the session may not do."""

    type: Literal["denied"] = "denied"
    tool: str
    arguments: JsonValue


class Forgot(_SessionEvent):
    """The runtime dropped or summarised history. `chunks` may have gone unseen, and count as unread again."""

    type: Literal["truncated", "compacted"]
    chunks: list[int]


class Done(_SessionEvent):
    """The last event of a turn or stage that succeeded."""

    type: Literal["done"] = "done"


class Failed(_SessionEvent):
    """The last event of a turn, a stage or one slice that did not."""

    type: Literal["error"] = "error"
    code: str
    message: str


TurnEvent = Text | Usage | ToolStart | ToolEnd | Denied | Forgot | Done | Failed
Emit = Callable[[TurnEvent], None]
