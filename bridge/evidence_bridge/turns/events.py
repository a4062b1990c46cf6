"""The events that tell a host, and the log, what happens in a Copilot session."""

from collections.abc import Callable
from typing import Literal

from pydantic import JsonValue

from evidence_bridge.tools.calls import Durability
from evidence_server.host import Event


class BridgeEvent(Event):
    """What every event has. `session` is null only at the start and end of work with no session, or several."""

    session: str | None
    type: str


class Text(BridgeEvent):
    """A piece of the model's answer or of its reasoning."""

    type: Literal["text", "reasoning"]
    text: str


class Usage(BridgeEvent):
    """One request to the model. `input_tokens` includes the cached ones. The costs are in the runtime's own units.

    The tokens are `estimated` by us if the provider reported none, or the request was cut off.
    """

    type: Literal["usage"] = "usage"
    model: str
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cost: float | None = None
    nano_aiu: float | None = None
    estimated: bool = False


class RequestFailed(BridgeEvent):
    """A request to the model failed. The runtime may try it again."""

    type: Literal["request_failed"] = "request_failed"
    status: int | None
    message: str


class ToolStart(BridgeEvent):
    """The model called a tool."""

    type: Literal["tool_start"] = "tool_start"
    call: str
    tool: str
    arguments: JsonValue


class ToolEnd(BridgeEvent):
    """A call of a tool ended. `error` is a failure's text, and `chunks` are those confirmed as delivered.

    `hash` is the BLAKE3 hash of the reply as we sent it, before any mask, and `bytes` is its size.
    """

    type: Literal["tool_end"] = "tool_end"
    call: str
    tool: str
    error: str | None
    chunks: list[int]
    durability: Durability | None
    hash: str | None = None
    bytes: int | None = None


class Denied(BridgeEvent):
    """A request for something that the session may not do."""

    type: Literal["denied"] = "denied"
    tool: str
    arguments: JsonValue


class Forgot(BridgeEvent):
    """History was lost: the runtime `truncated` or `compacted` it, or the provider read only part (`prompt_cut`).

    `chunks` may have gone unseen, and count as unread again.
    """

    type: Literal["truncated", "compacted", "prompt_cut"]
    chunks: list[int]


class Done(BridgeEvent):
    """The last event of work that succeeded."""

    type: Literal["done"] = "done"


class Failed(BridgeEvent):
    """The work, or one of its several sessions, did not succeed. For the whole work it is the last event."""

    type: Literal["error"] = "error"
    code: str
    message: str


SessionUpdate = Text | Usage | RequestFailed | ToolStart | ToolEnd | Denied | Forgot | Done | Failed
Emit = Callable[[BridgeEvent], None]
