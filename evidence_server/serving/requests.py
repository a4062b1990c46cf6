"""Reading MCP requests from standard input, and refusing a line that is too long.

The `mcp` package's own reader would hold a line of any size.
"""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO

import anyio.to_thread

from evidence_server.limits import LIMITS

_ID = rb'"id"\s*:\s*(?:(-?\d{1,18})|"([\w.:-]{1,100})")\s*'
# Clients put the id before the parameters, or last of all.
_LEADING_ID = re.compile(rb"\s*\{[^{\[]*?" + _ID + b",")
_TRAILING_ID = re.compile(_ID + rb"(?:,[^{}\[\]]*)?\}\s*\Z")
# How much of each end of a refused line is searched for its id.
_EDGE = 400

RequestId = int | str | None


async def request_lines(stream: BinaryIO, refuse: Callable[[RequestId], Awaitable[None]]) -> AsyncIterator[str]:
    """The stream's lines, until it ends. One past the limit is dropped, and `refuse` is given its id if it has one."""
    limit = LIMITS.request_line_bytes
    while True:
        line = await anyio.to_thread.run_sync(stream.readline, limit + 1, abandon_on_cancel=True)
        if not line:
            return
        if len(line.removesuffix(b"\n")) <= limit:
            yield line.decode(errors="replace")
        else:
            request_id = await anyio.to_thread.run_sync(_discard, stream, line, abandon_on_cancel=True)
            await refuse(request_id)


def _discard(stream: BinaryIO, start: bytes) -> RequestId:
    """Drop the rest of a line, keeping the request's id so that its sender is not left waiting."""
    end = start[-_EDGE:]
    while not end.endswith(b"\n"):
        more = stream.readline(LIMITS.request_line_bytes)
        if not more:
            break
        end = (end + more[-_EDGE:])[-_EDGE:]
    found = _LEADING_ID.match(start[:_EDGE]) or _TRAILING_ID.search(end)
    if not found:
        return None
    number, text = found.groups()
    return int(number) if number else text.decode()
