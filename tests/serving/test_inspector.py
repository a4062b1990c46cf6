"""The official MCP Inspector, in both protocol eras."""

import json
import subprocess

import pytest

from evidence_server import capture
from tests.support import EVIDENCE, PEERS

pytestmark = pytest.mark.long

CALLS = {
    "evidence_list": ({}, "added notes.txt +2 -0"),
    "evidence_read": ({"path": "src"}, "10+total = price * count"),
    "evidence_search": ({"term": "NOTE", "ignore_case": True}, "2 matches"),
}


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector_lists_strictly_and_calls_each_tool(edited, store, era):
    server = [EVIDENCE, "serve", "--manifest", capture(edited), "--store", store]

    def inspect(*options):
        inspector = PEERS / "node_modules/.bin/mcp-inspector"
        command = [inspector, "--cli", *server, "--", "--protocol-era", era, "--format", "json", "--method", *options]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["result"]

    assert [tool["name"] for tool in inspect("tools/list", "--strict")["tools"]] == list(CALLS)
    for name, (arguments, expected) in CALLS.items():
        result = inspect("tools/call", "--tool-name", name, "--tool-args-json", json.dumps(arguments))
        assert expected in result["content"][0]["text"]
