"""Tools that a host gives a turn, and the rules for what they return."""

import inspect
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import anyio.to_thread

from evidence_bridge.tools.calls import ToolOutput, failure
from evidence_bridge.tools.specs import EVIDENCE_TOOLS
from evidence_server import EvidenceError
from evidence_server.host import sendable

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
# The runtime's own file viewer. It is never offered, and no tool may take its name.
_VIEW = "view"


@dataclass(frozen=True)
class HostTool:
    """A tool that a host gives a model. The runtime does not enforce its JSON Schema, `parameters`; its handler must.

    The handler may be plain or async. It returns text or a `ToolOutput`; anything else is sent as JSON.
    """

    name: str
    description: str
    handler: Callable[[Any], object]
    parameters: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})
    mutating: bool = False


def check_names(tools: Sequence[HostTool]) -> None:
    """Raise `invalid_arguments` for a name that providers refuse, or that is in use."""
    taken = {_VIEW, *(spec.name for spec in EVIDENCE_TOOLS)}
    for tool in tools:
        if not _NAME.fullmatch(tool.name):
            raise EvidenceError(
                "invalid_arguments", f"the tool name '{tool.name}' is not a letter and up to 63 of A-Z a-z 0-9 _ -"
            )
        if tool.name in taken:
            raise EvidenceError("invalid_arguments", f"the tool name '{tool.name}' is already in use")
        taken.add(tool.name)


def is_async(function: Callable[..., object]) -> bool:
    """Return whether a function, or an object that can be called, is declared `async`."""
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


async def awaited(value: object) -> object:
    """Return what a host's function gives, whether it is plain or async."""
    return await value if inspect.isawaitable(value) else value


async def call_host(tool: HostTool, arguments: object, *, vision: bool) -> ToolOutput:
    """Run a host's handler. Whatever goes wrong comes back as a failure that the model can read."""
    try:
        output = _as_output(await _run_handler(tool, arguments))
        text = sendable(output.text)
    except Exception as error:
        return failure("tool_failed", f"{type(error).__name__}: {error}")
    durability = output.durability
    if tool.mutating and durability and durability.failed and not durability.pending:
        not_saved = failure("not_saved", f"revision {durability.revision} was not saved. {text}")
        return replace(not_saved, durability=durability)
    if output.images and not vision:
        text += "\n(This tool also returned images, which this model cannot be shown.)"
    if output.failed and not text.startswith("error: "):
        text = f"error: tool_failed: {text}"  # the runtime adds no mark of its own
    return replace(output, text=text)


async def _run_handler(tool: HostTool, arguments: object) -> object:
    # A plain function that writes stays on the event loop, so that its writes never overlap, or follow the flush.
    if tool.mutating or is_async(tool.handler):
        return await awaited(tool.handler(arguments))
    return await awaited(await anyio.to_thread.run_sync(tool.handler, arguments, abandon_on_cancel=True))


def _as_output(returned: object) -> ToolOutput:
    """Return a handler's value as an output. It has done its work, so no value is a failure."""
    if isinstance(returned, ToolOutput):
        return returned
    if returned is None:
        return ToolOutput("done")
    if isinstance(returned, str):
        return ToolOutput(returned)
    return ToolOutput(json.dumps(returned, ensure_ascii=False, skipkeys=True, default=str))
