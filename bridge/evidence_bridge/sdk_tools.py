"""The tool table as Copilot SDK tools. The SDK is imported late throughout the bridge: it takes over a second."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from evidence_bridge.turns.hosttools import ToolOutput
from evidence_server.answering.tools import TABLE, Tools

if TYPE_CHECKING:
    from copilot import Tool, ToolInvocation, ToolResult

# Otherwise a reply of over 20 KiB is replaced by a file's path and advice to use a shell.
WHOLE_RESULTS: dict[str, Any] = {"large_output": {"enabled": False}}


def session_options(tools: Tools) -> dict[str, Any]:
    """Keyword arguments for `CopilotClient.create_session` that add the three tools and keep their replies whole."""

    async def answer(name: str, call: "ToolInvocation") -> ToolOutput:
        reply = await asyncio.to_thread(tools.call, name, call.arguments)
        return ToolOutput(reply.text, failed=bool(reply.error))

    return {"tools": table_as_sdk_tools(answer), **WHOLE_RESULTS}


def table_as_sdk_tools(answer: Callable[[str, "ToolInvocation"], Awaitable[ToolOutput]]) -> list["Tool"]:
    return [
        sdk_tool(tool.name, tool.description, tool.arguments.flat_schema(), partial(answer, tool.name))
        for tool in TABLE.values()
    ]


def sdk_tool(
    name: str, description: str, schema: dict[str, Any], answer: Callable[["ToolInvocation"], Awaitable[ToolOutput]]
) -> "Tool":
    from copilot import Tool, ToolBinaryResult, ToolResult

    # A failure is returned, never raised: the model would read only "Tool execution failed".
    async def handler(call: "ToolInvocation") -> "ToolResult":
        output = await answer(call)
        images = [ToolBinaryResult(base64.b64encode(image.data).decode(), image.mime_type) for image in output.images]
        return ToolResult(output.text, "failure" if output.failed else "success", binary_results_for_llm=images or None)

    return Tool(name, description, handler, schema, skip_permission=True, defer="never")
