"""A real MCP client on a real server process."""

import os
import sys
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters, types

# The command itself, with the event loop that the test runs on.
_LAUNCH = """
import anyio, functools
from evidence_server.cli.main import main
anyio.run = functools.partial(anyio.run, backend={!r})
main()
"""


@asynccontextmanager
async def connect(*args, backend="asyncio", mode="auto", cwd=None, name="test", roots=None):
    """`roots` is an async function that returns the client's folders."""

    async def list_roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in await roots()])

    arguments = ["-c", _LAUNCH.format(backend), "serve", *map(str, args)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=cwd)
    info = types.Implementation(name=name, version="0")
    async with Client(server, mode=mode, client_info=info, list_roots_callback=roots and list_roots) as client:
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(f"evidence_{tool}", arguments)
    (block,) = result.content
    assert result.structured_content is None
    assert result.is_error == block.text.startswith("error: ")
    return block.text
