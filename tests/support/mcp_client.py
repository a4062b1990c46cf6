"""A real MCP client on a real server process."""

import os
import sys
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

# The command itself, with the event loop that the test runs on.
_LAUNCH = """
import anyio, functools
from evidence_server.cli.main import main
anyio.run = functools.partial(anyio.run, backend={!r})
main()
"""


@asynccontextmanager
async def connect(*args, backend="asyncio", mode="auto"):
    arguments = ["-c", _LAUNCH.format(backend), "serve", *map(str, args)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(f"evidence_{tool}", arguments)
    (block,) = result.content
    assert result.structured_content is None
    assert result.is_error == block.text.startswith("error: ")
    return block.text
