"""The one event stream of turns and stages. Each event names its Copilot session."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from evidence_bridge.tools.calls import Durability
from evidence_bridge.turns.models import ModelChoice
from evidence_server.host import Event


class _SessionEvent(Event):
    session: str | None  # null only at the start and end of a stage that has no session, or several


@dataclass(frozen=True)
class PlannedSession:
    """A session that a stage will run, and the chunks that it is to read."""

    session: str
    chunks: list[int]


class Start(_SessionEvent):
    """A stage's first event: what it is about, and what it will do.

    `manifest` is the capture's token and `version` is this program's. `skipped` are the chunks that a saved review
    answers for, and `why_not_skipped` says why a saved review could not be used. A stage that
    failed before it had a plan has no sessions, and perhaps no `model`.
    """

    type: Literal["start"] = "start"
    stage: str
    manifest: str
    version: str
    model: ModelChoice | None
    plan: list[PlannedSession]
    skipped: list[int]
    why_not_skipped: str | None = None


class Text(_SessionEvent):
    """A piece of the model's answer or of its reasoning."""

    type: Literal["text", "reasoning"]
    text: str


class Usage(_SessionEvent):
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


class RequestFailed(_SessionEvent):
    """A request to the model failed. The runtime may try it again."""

    type: Literal["request_failed"] = "request_failed"
    status: int | None
    message: str


class ToolStart(_SessionEvent):
    """The model called a tool."""

    type: Literal["tool_start"] = "tool_start"
    call: str
    tool: str
    arguments: JsonValue


class ToolEnd(_SessionEvent):
    """`error` is a failure's text. `chunks` are those that the runtime confirmed as delivered.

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


class Denied(_SessionEvent):
    """A request for something that the session may not do."""

    type: Literal["denied"] = "denied"
    tool: str
    arguments: JsonValue


class Forgot(_SessionEvent):
    """History was lost: the runtime `truncated` or `compacted` it, or the provider read only part (`prompt_cut`).

    `chunks` may have gone unseen, and count as unread again.
    """

    type: Literal["truncated", "compacted", "prompt_cut"]
    chunks: list[int]


class SessionEnd(_SessionEvent):
    """One of a stage's several sessions is over, however it ended."""

    type: Literal["session_end"] = "session_end"


class Done(_SessionEvent):
    """The last event of a turn or stage that succeeded."""

    type: Literal["done"] = "done"


class Failed(_SessionEvent):
    """A turn, a stage or one of several sessions did not succeed. For a turn or stage it is the last event."""

    type: Literal["error"] = "error"
    code: str
    message: str


TurnEvent = Start | Text | Usage | RequestFailed | ToolStart | ToolEnd | Denied | Forgot | SessionEnd | Done | Failed
Emit = Callable[[TurnEvent], None]
