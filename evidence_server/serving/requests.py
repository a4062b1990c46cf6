"""Request lines of bounded length. The `mcp` package's own reader would hold a line of any size."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO

import anyio.to_thread

from evidence_server.limits import LIMITS

_ID = rb'"id"\s*:\s*(?:(-?\d{1,18})|"([\w.:-]{1,100})")\s*'
# Clients put the id before the parameters, or last of all.
_LEADING_ID = re.compile(rb"\s*\{[^{\[]*?" + _ID + b",")
_TRAILING_ID = re.compile(_ID + rb"(?:,[^{}\[\]]*)?\}\s*\Z")
_EDGE = 400

RequestId = int | str | None


async def request_lines(stream: BinaryIO, refuse: Callable[[RequestId], Awaitable[None]]) -> AsyncIterator[str]:
    while line := await anyio.to_thread.run_sync(
        stream.readline, LIMITS.request_line_bytes + 1, abandon_on_cancel=True
    ):
        if len(line.removesuffix(b"\n")) <= LIMITS.request_line_bytes:
            yield line.decode(errors="replace")
        else:
            await refuse(await anyio.to_thread.run_sync(_discard, stream, line, abandon_on_cancel=True))


def _discard(stream: BinaryIO, start: bytes) -> RequestId:
    """Drop the rest of a line, keeping the request's id so that its sender is not left waiting."""
    end = start[-_EDGE:]
    while not end.endswith(b"\n") and (more := stream.readline(LIMITS.request_line_bytes)):
        end = (end + more[-_EDGE:])[-_EDGE:]
    found = _LEADING_ID.match(start[:_EDGE]) or _TRAILING_ID.search(end)
    if not found:
        return None
    return int(found[1]) if found[1] else found[2].decode()
