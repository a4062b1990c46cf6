"""The tool table over MCP. Only this package imports `mcp`.

A tool's failure is a reply marked `isError`, which the model reads. A request that names no tool or prompt of ours
is the client's fault, and gets the protocol's own error. The event log records each reply as it is sent.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, cast

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from evidence_server.errors import EvidenceError
from evidence_server.eventlog import Event
from evidence_server.limits import LIMITS, mib
from evidence_server.serving.draining import Incoming, InFlight, Outgoing
from evidence_server.serving.events import Call, Refused
from evidence_server.serving.freshness import Freshness, with_note
from evidence_server.serving.requests import RequestId, request_lines
from evidence_server.tools.evidence.table import TABLE, Reply, Tools
from evidence_server.tools.guidance import DRAFT_TASK, REVIEW_TASK, SNAPSHOT, TOOL_GUIDANCE

_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


@dataclass(frozen=True)
class _Prompt:
    description: str
    task: str


_PROMPTS = {
    "draft": _Prompt("Draft commit and pull-request text for the captured change", DRAFT_TASK),
    "review": _Prompt("Review the captured change", REVIEW_TASK),
}


async def _list_tools(*_: object) -> types.ListToolsResult:
    tools = []
    for tool in TABLE.values():
        schema = tool.arguments.flat_schema()
        tools.append(
            types.Tool(name=tool.name, description=tool.description, input_schema=schema, annotations=_READ_ONLY)
        )
    return types.ListToolsResult(tools=tools)


async def _list_prompts(*_: object) -> types.ListPromptsResult:
    prompts = [types.Prompt(name=name, description=prompt.description) for name, prompt in _PROMPTS.items()]
    return types.ListPromptsResult(prompts=prompts)


async def _get_prompt(_: object, wanted: types.GetPromptRequestParams) -> types.GetPromptResult:
    if wanted.name not in _PROMPTS:
        raise MCPError(types.INVALID_PARAMS, f"no such prompt; the prompts are {', '.join(_PROMPTS)}")
    prompt = _PROMPTS[wanted.name]
    text = types.TextContent(text=f"{prompt.task}\n\n{TOOL_GUIDANCE}")
    message = types.PromptMessage(role="user", content=text)
    return types.GetPromptResult(description=prompt.description, messages=[message])


def _instructions(tools: Tools, freshness: Freshness | None) -> str:
    lines = [TOOL_GUIDANCE]
    if tools.view.snapshot:
        lines.append(f"This is a {SNAPSHOT}.")
    if freshness:
        lines.append("If a reply's last line says that the source changed, tell the user to restart this server.")
    return "\n".join(lines)


def _server(tools: Tools, freshness: Freshness | None, record: Callable[[Event], None] | None) -> Server[Any]:
    def answer(call: types.CallToolRequestParams) -> Reply:
        reply = tools.call(call.name, call.arguments)
        if freshness is None or call.name not in TABLE:
            return reply
        return with_note(reply, freshness.note(), tools.view.page_bytes)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await anyio.to_thread.run_sync(answer, call)
        if record:
            record(Call.of(tools.view.evidence.token, call.name, call.arguments, reply))
        if call.name not in TABLE:
            raise MCPError(types.INVALID_PARAMS, reply.text)
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], is_error=bool(reply.error))

    return Server(
        "evidence",
        version=version("evidence-server"),
        instructions=_instructions(tools, freshness),
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
    )


async def serve(tools: Tools, freshness: Freshness | None, record: Callable[[Event], None] | None) -> None:
    """Serve on standard input and output, on asyncio or trio, until the input ends and every request is answered.

    `freshness` is None for a source that cannot move, and `record` is None without an event log.
    """

    async def refuse(request: RequestId) -> None:
        text = str(EvidenceError("invalid_arguments", f"a request takes at most {mib(LIMITS.request_line_bytes)}"))
        if record:
            record(Refused(manifest=tools.view.evidence.token, message=text))
        error = types.ErrorData(code=types.INVALID_REQUEST, message=text)
        await outgoing.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request, error=error)))

    server = _server(tools, freshness, record)
    lines = cast(anyio.AsyncFile[str], request_lines(sys.stdin.buffer, refuse))  # it is only iterated
    async with stdio_server(stdin=lines) as (incoming, outgoing):
        in_flight = InFlight()
        options = server.create_initialization_options()
        await server.run(Incoming(incoming, in_flight), Outgoing(outgoing, in_flight), options)
