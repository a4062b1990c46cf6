"""Tools as the Copilot SDK takes them. The SDK is imported late throughout the bridge: it takes over a second."""

import base64
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from evidence_bridge.tools.calls import ToolOutput
from evidence_bridge.tools.delivery import Delivery
from evidence_bridge.tools.hosttools import is_async
from evidence_bridge.tools.specs import EVIDENCE_TOOLS, ToolSpec
from evidence_server import EvidenceError, Tools

if TYPE_CHECKING:
    from copilot import SessionEvent, Tool, ToolInvocation, ToolResult

# Otherwise a reply of over 20 KiB is replaced by a file's path and advice to use a shell.
WHOLE_RESULTS: dict[str, Any] = {"large_output": {"enabled": False}}


def session_options(tools: Tools, on_event: Callable[["SessionEvent"], object] | None = None) -> dict[str, Any]:
    """Keyword arguments for `CopilotClient.create_session` that add the three tools and keep their replies whole.

    Call it once for each session. The session starts with nothing read, and what its model sees is added to the
    coverage of `tools`. That is learnt from the session's events, so the host's own `on_event` goes in here.
    Raises `invalid_arguments` if that is async, since the SDK awaits no handler of events.
    """
    if on_event and is_async(on_event):
        raise EvidenceError("invalid_arguments", "on_event must be a plain function, since the SDK does not await it")
    delivery = Delivery.for_host(tools)

    async def answer(name: str, call: "ToolInvocation") -> ToolOutput:
        # Not in a thread: the ledger must see calls and confirmations in one order.
        reply = delivery.call(name, call.arguments)
        delivery.send(call.tool_call_id, reply)
        return ToolOutput(reply.text, failed=bool(reply.error))

    def follow(event: "SessionEvent") -> None:
        delivery.follow(event)
        if on_event:
            on_event(event)

    sdk_tools = [sdk_tool(spec, partial(answer, spec.name)) for spec in EVIDENCE_TOOLS]
    return {"tools": sdk_tools, "on_event": follow, **WHOLE_RESULTS}


def sdk_tool(
    spec: ToolSpec, answer: Callable[["ToolInvocation"], Awaitable[ToolOutput]], *, ends_turn: bool = False
) -> "Tool":
    """A tool that is always loaded, and that asks no permission. With `ends_turn`, no request follows a success."""
    from copilot import Tool, ToolBinaryResult, ToolResult

    # A failure is returned, never raised: the model would read only "Tool execution failed".
    async def handler(call: "ToolInvocation") -> "ToolResult":
        output = await answer(call)
        images = [ToolBinaryResult(base64.b64encode(image.data).decode(), image.mime_type) for image in output.images]
        return ToolResult(output.text, "failure" if output.failed else "success", binary_results_for_llm=images or None)

    return Tool(
        spec.name, spec.description, handler, spec.schema, skip_permission=True, defer="never", is_terminal=ends_turn
    )
