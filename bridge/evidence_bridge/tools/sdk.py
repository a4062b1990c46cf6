"""Tools as the Copilot SDK takes them. The SDK is imported late throughout the bridge: it takes over a second."""

import base64
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import anyio.to_thread

from evidence_bridge.tools.hosttools import ToolOutput
from evidence_bridge.tools.specs import EVIDENCE_TOOLS, ToolSpec
from evidence_server import Tools

if TYPE_CHECKING:
    from copilot import Tool, ToolInvocation, ToolResult

# Otherwise a reply of over 20 KiB is replaced by a file's path and advice to use a shell.
WHOLE_RESULTS: dict[str, Any] = {"large_output": {"enabled": False}}


def session_options(tools: Tools) -> dict[str, Any]:
    """Keyword arguments for `CopilotClient.create_session` that add the three tools and keep their replies whole.

    Call it once for each session. The session starts with nothing read, and what it reads is added to the ledger
    of `tools`.
    """
    session = tools.fresh()

    async def answer(name: str, call: "ToolInvocation") -> ToolOutput:
        reply = await anyio.to_thread.run_sync(session.call, name, call.arguments)
        tools.ledger.add_delivered(reply.chunks)
        return ToolOutput(reply.text, failed=bool(reply.error))

    return {"tools": [sdk_tool(spec, partial(answer, spec.name)) for spec in EVIDENCE_TOOLS], **WHOLE_RESULTS}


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
