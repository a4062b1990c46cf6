"""A host with its own session gets the bytes that an MCP client gets."""

import asyncio
import re

import pytest

from evidence_server import Tools
from tests.support.host import in_own_session
from tests.support.mcp_client import connect
from tests.support.model import say, use
from tests.support.replies import Captured
from tests.support.repos import numbered

CALLS = [
    ("evidence_list", {}),
    ("evidence_read", {"page": "1", "path": None}),
    ("evidence_read", {"chunks": 1}),
    ("evidence_search", {"term": "caf"}),
    ("evidence_read", {"page": 99}),
    ("evidence_read", {"paht": "x"}),
    ("evidence_search", {}),
    ("evidence_list", {"unread": True}),
]


@pytest.mark.runtime
def test_mcp_and_the_bridge_return_the_same_bytes(edited, model, tmp_path):
    found = Captured(edited.write({"long.txt": numbered("row", 9000), b"caf\xe9": b"caf\xe9 \x1b\r\n"}))
    model.plays(*(use(name, **arguments) for name, arguments in CALLS), say("done"))
    in_own_session(model, tmp_path, Tools(found.evidence, page_bytes=65536))

    async def ask_mcp():
        async with connect("--manifest", found.token, "--page-bytes", 65536) as mcp:
            return [(await mcp.call_tool(name, arguments)).content[0].text for name, arguments in CALLS]

    over_mcp = asyncio.run(ask_mcp())
    # Only MCP has readers.
    assert model.last.results == [re.sub(r", reader$|\nmarks: .*", "", text) for text in over_mcp]
    assert len(over_mcp[1]) > 60_000
    assert sum(text.startswith("error: ") for text in over_mcp) == 3
