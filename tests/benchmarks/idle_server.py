"""The baseline server: one tool that returns 8,000 bytes and does nothing else."""

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

TEXT = ("x" * 49 + "\n") * 160


async def list_tools(*_):
    return types.ListToolsResult(tools=[types.Tool(name="nothing", input_schema={"type": "object"})])


async def call_tool(*_):
    return types.CallToolResult(content=[types.TextContent(text=TEXT)])


async def main():
    server = Server("idle", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


anyio.run(main)
