"""The MCP server: it lists the tools and prompts, and passes each call on. Only this package imports `mcp`.

A tool's failure is a reply marked `isError`, which the model reads. A request that names no tool or prompt of ours
is the client's fault, and gets the protocol's own error.
"""

import sys
from functools import partial
from importlib.metadata import version
from typing import Any, cast

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from evidence_server.errors import EvidenceError
from evidence_server.escapes import paragraphs, show_text
from evidence_server.limits import LIMITS, mib
from evidence_server.serving.clients import client_of
from evidence_server.serving.connection import Connection
from evidence_server.serving.launch import Launch
from evidence_server.serving.readers import SERVED
from evidence_server.serving.requests import RequestId, request_lines
from evidence_server.tools.evidence.table import PARALLEL_READS
from evidence_server.tools.guidance import DRAFT_TASK, REVIEW_TASK, TOOL_GUIDANCE

_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
# Without it Claude Code shows its model only the tools' names, until that searches for them.
_ALWAYS_LOAD = {"anthropic/alwaysLoad": True}
_FOCUS = types.PromptArgument(name="focus", description="What to pay special attention to", required=False)
_PROMPTS = {
    "draft": "Draft commit and pull-request text for the captured change",
    "review": "Review the captured change",
}
_TASKS = {"draft": DRAFT_TASK, "review": REVIEW_TASK}
# Codex shows only the first line of the instructions.
_WHEN_TO_USE = "Use these tools, in place of git diff, to review, explain or describe the user's code change or branch."
_CAPTURED_LATER = (
    "The change is captured at your first call, and later edits need a new launch. If a reply says that it is stale, "
    "pass its cure on to the user; evidence_list then also gives a command that shows the present change."
)
_CAPTURED_BEFORE = "The change was captured earlier, so files on disk may be of another revision. Trust the evidence."
# Gemini CLI adds it to the arguments of every tool.
_CLIENT_ARGUMENT = "wait_for_previous"


def _refuse_cursor(wanted: types.PaginatedRequestParams | None) -> None:
    if wanted and wanted.cursor:
        raise MCPError(types.INVALID_PARAMS, "no such cursor; the list has one page")


async def _list_tools(
    launch: Launch, context: ServerRequestContext[Any], wanted: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    _refuse_cursor(wanted)
    advice = client_of(context.session).reading_advice(launch.page_bytes)
    tools = []
    for tool in SERVED.values():
        schema = tool.arguments.flat_schema()
        text = tool.description.replace(PARALLEL_READS, advice).rstrip()
        tools.append(
            types.Tool(
                name=tool.name, description=text, input_schema=schema, annotations=_READ_ONLY, _meta=_ALWAYS_LOAD
            )
        )
    return types.ListToolsResult(tools=tools)


async def _list_prompts(_: object, wanted: types.PaginatedRequestParams | None) -> types.ListPromptsResult:
    _refuse_cursor(wanted)
    prompts = [types.Prompt(name=name, description=text, arguments=[_FOCUS]) for name, text in _PROMPTS.items()]
    return types.ListPromptsResult(prompts=prompts)


async def _get_prompt(
    launch: Launch, context: ServerRequestContext[Any], wanted: types.GetPromptRequestParams
) -> types.GetPromptResult | types.InputRequiredResult:
    if wanted.name not in _PROMPTS:
        raise MCPError(types.INVALID_PARAMS, f"no such prompt; the prompts are {', '.join(_PROMPTS)}")
    if launch.looks_at_source and (question := await launch.workspace.follow(context.session, wanted)):
        return question
    focus = show_text((wanted.arguments or {}).get("focus", "").strip())
    caution = await launch.caution(client_of(context.session))
    text = types.TextContent(text=paragraphs(caution, _TASKS[wanted.name], focus and f"Also: {focus}", TOOL_GUIDANCE))
    message = types.PromptMessage(role="user", content=text)
    return types.GetPromptResult(description=_PROMPTS[wanted.name], messages=[message])


def _server(launch: Launch) -> Server[Any]:
    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if launch.looks_at_source and (question := await launch.workspace.follow(context.session, call)):
            return question
        arguments = {name: value for name, value in (call.arguments or {}).items() if name != _CLIENT_ARGUMENT}
        reply = await launch.call(call.name, arguments, client_of(context.session))
        if call.name not in SERVED:
            raise MCPError(types.INVALID_PARAMS, reply.text)
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], is_error=bool(reply.error))

    when_captured = _CAPTURED_LATER if launch.captures_later else _CAPTURED_BEFORE
    return Server(
        "evidence",
        version=version("evidence-server"),
        instructions=f"{_WHEN_TO_USE}\n{TOOL_GUIDANCE}\n{when_captured}",
        on_list_tools=partial(_list_tools, launch),
        on_call_tool=call_tool,
        on_list_prompts=_list_prompts,
        on_get_prompt=partial(_get_prompt, launch),
    )


async def serve(launch: Launch) -> None:
    """Serve on standard input and output, on asyncio or trio, until the input ends and every request is answered."""

    async def refuse(request: RequestId) -> None:
        text = str(EvidenceError("invalid_arguments", f"a request takes at most {mib(LIMITS.request_line_bytes)}"))
        launch.refused(text)
        if request is not None:
            error = types.ErrorData(code=types.INVALID_REQUEST, message=text)
            await sink.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request, error=error)))

    server = _server(launch)
    options = server.create_initialization_options()
    lines = cast(anyio.AsyncFile[str], request_lines(sys.stdin.buffer, refuse))  # it is only iterated
    async with stdio_server(stdin=lines) as (source, sink), source, sink:
        connection = Connection(source.receive, sink.send)
        await server.run(connection, connection, options)
        if connection.handshake:
            await server.run(connection, connection, options)
