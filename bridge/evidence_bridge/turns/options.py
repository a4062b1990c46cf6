"""What a host can choose for a turn."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from evidence_bridge.tools.hosttools import HostTool, check_names, is_async
from evidence_bridge.turns.events import SessionUpdate
from evidence_server import EvidenceError


@dataclass(frozen=True, kw_only=True)
class TurnOptions:
    """The options of a turn. Times are in seconds. A running tool adds up to `tool_timeout` to the idle timeout.

    `on_event` may be plain or async. An exception in it is logged on the `evidence_bridge` logger, and the work goes
    on. `env` holds the variables to use in place of the process's own.
    """

    model: str | None = None
    effort: str | None = None
    max_prompt_tokens: int | None = None
    timeout: float | None = None
    idle_timeout: float = 180
    tool_timeout: float = 300
    tools: Sequence[HostTool] = ()
    on_event: Callable[[SessionUpdate], object] | None = None
    cancel: asyncio.Event | None = None
    env: Mapping[str, str] | None = field(default=None, repr=False)  # it holds keys

    def __post_init__(self) -> None:
        # Copies, since the host may go on to change its own for the next job.
        object.__setattr__(self, "tools", tuple(self.tools))
        if self.env is not None:
            object.__setattr__(self, "env", dict(self.env))
            for name, text in self.env.items():
                if not isinstance(text, str):
                    raise EvidenceError("invalid_arguments", f"{name} in env must be text, not {type(text).__name__}")
        check_names(self.tools)
        if self.cancel and not is_async(self.cancel.wait):
            raise EvidenceError("invalid_arguments", "cancel must be an asyncio.Event; a thread's would block the loop")
        for name in ("max_prompt_tokens", "timeout", "idle_timeout", "tool_timeout"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise EvidenceError("invalid_arguments", f"{name} must be more than 0")
