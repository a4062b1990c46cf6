"""Tools as the Copilot SDK takes them. The SDK is imported late throughout the bridge: it takes over a second."""

import base64
from collections.abc import Awaitable, Callable
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any

from evidence_bridge.host_source import Folder, SourcePerCall
from evidence_bridge.tools.calls import Call, ToolOutput
from evidence_bridge.tools.delivery import HostDelivery
from evidence_bridge.tools.hosttools import is_async
from evidence_bridge.tools.meter import Meter
from evidence_bridge.tools.policy import Policy
from evidence_bridge.tools.toolbox import Toolbox
from evidence_server import EvidenceError, Tools

if TYPE_CHECKING:
    from copilot import SessionEvent, Tool, ToolInvocation, ToolResult

# Otherwise a reply of over 20 KiB is replaced by a file's path and advice to use a shell.
WHOLE_RESULTS: dict[str, Any] = {"large_output": {"enabled": False}}


def session_options(
    tools: Tools, on_event: Callable[["SessionEvent"], object] | None = None, *, repo: Folder | None = None
) -> dict[str, Any]:
    """Return the arguments for `CopilotClient.create_session` that add our tools and keep their replies whole.

    Call it once for each session. The session starts with nothing read, and what its model sees is added to the
    coverage of `tools`. That is learnt from the session's events, so the host's own `on_event` goes in here.
    Raises `invalid_arguments` if that is async, since the SDK awaits none. `repo` adds the source tools.
    """
    if on_event and is_async(on_event):
        raise EvidenceError("invalid_arguments", "on_event must be a plain function, since the SDK does not await it")
    delivery = HostDelivery(tools)
    source = None if repo is None else SourcePerCall(tools, repo)
    toolbox = Toolbox(Policy(Meter(limit=inf)), delivery, source)  # the context is the host's to budget

    def follow(event: "SessionEvent") -> None:
        delivery.follow(event)
        if on_event:
            on_event(event)

    return {"tools": sdk_tools(toolbox, toolbox.answer), "on_event": follow, **WHOLE_RESULTS}


def sdk_tools(toolbox: Toolbox, answer: Callable[[Call], Awaitable[ToolOutput]]) -> list["Tool"]:
    """Return a toolbox's tools for the SDK. They are always loaded and ask no permission; `answer` takes each call."""
    from copilot import Tool, ToolBinaryResult, ToolResult

    # A failure is returned, never raised: the model would read only "Tool execution failed".
    async def handler(call: "ToolInvocation") -> "ToolResult":
        output = await answer(Call(call.tool_call_id, call.tool_name, call.arguments))
        images = [ToolBinaryResult(base64.b64encode(image.data).decode(), image.mime_type) for image in output.images]
        return ToolResult(output.text, "failure" if output.failed else "success", binary_results_for_llm=images or None)

    tool = partial(Tool, handler=handler, skip_permission=True, defer="never")
    return [
        tool(spec.name, spec.description, parameters=spec.schema, is_terminal=spec.name == toolbox.policy.ending_tool)
        for spec in toolbox.specs
    ]
