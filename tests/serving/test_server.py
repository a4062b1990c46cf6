"""The server as a real MCP client sees it, with both ends on asyncio and on trio."""

import json
import re
import shutil

import anyio
import pytest
from blake3 import blake3
from mcp import MCPError

from evidence_server import capture
from evidence_server.serving.freshness import STALE, UNKNOWN
from tests.support.mcp_client import call, connect
from tests.support.replies import Captured
from tests.support.repos import numbered

pytestmark = pytest.mark.anyio


async def test_a_launch_captures_once_and_outlives_the_repository(edited, anyio_backend, tmp_path):
    edited.write({"long.txt": numbered("long", 3000)})
    async with connect("--repo", edited, "--events", tmp_path / "log", backend=anyio_backend) as client:
        assert "left unread" in client.instructions
        assert "later edits need a new launch" in client.instructions
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["evidence_list", "evidence_read", "evidence_search"]
        assert all(tool.annotations.read_only_hint for tool in tools)
        assert all(tool.output_schema is None for tool in tools)

        async def answers():
            return [
                await call(client, "read", path="src"),
                await call(client, "search", term="note"),
                await call(client, "list"),
            ]

        before = await answers()
        assert "snapshot" in before[2]
        sent = before[0]
        # On a busy machine the first check may be too slow as well.
        before = [text.removesuffix(f" | {UNKNOWN}") for text in before[:2]]
        shutil.rmtree(edited)
        assert [text.removesuffix(f" | {UNKNOWN}") for text in (await answers())[:2]] == before
        failure = await call(client, "read", path="x\n\x1b{")

        pages = {}

        async def read(page):
            pages[page] = await call(client, "read", page=page)

        async with anyio.create_task_group() as group:
            for page in range(1, 5):
                group.start_soon(read, page)
        assert all(f"| page {page} of " in text for page, text in pages.items())

        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["draft", "review"]
        assert "for defects" in (await client.get_prompt("review")).messages[0].content.text
        with pytest.raises(MCPError, match="no such prompt"):
            await client.get_prompt("other")
    launch, _, first, *rest = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert launch["type"] == "launch"
    assert len(rest) == 10
    assert (first["tool"], first["arguments"], first["error"]) == ("evidence_read", {"path": "src"}, None)
    assert first["hash"] == blake3(sent.encode()).hexdigest()
    assert len(first["chunks"]) == 1
    assert (rest[5]["error"], rest[5]["message"]) == ("not_found", failure)


async def test_no_argument_reaches_another_capture_or_a_file_and_damage_is_an_error(edited, anyio_backend, store):
    found = Captured(edited)
    other = capture(edited.write({"private.txt": "PRIVATE\n"}))
    async with connect("--manifest", found.token, "--events", "/dev/full", backend=anyio_backend) as client:
        reaches = [
            f"../{other}/changes.patch",
            str(store / other / "changes.patch"),
            str(edited / "private.txt"),
            other,
        ]
        for path in (*reaches, "private.txt", "src/util.py", "../*", "--output=x", "manifest.json", "\0"):
            for tool, arguments in (("list", {}), ("read", {}), ("search", {"term": "P"})):
                assert (await call(client, tool, path=path, **arguments)).startswith("error: not_found: ")
        for name in ("token", "manifest", "store", "repo"):
            assert (await call(client, "read", **{name: other})).startswith("error: invalid_arguments: ")
        assert await call(client, "list") == found.call("list")

        (found.evidence.folder / "changes.patch").write_bytes(found.patch.replace(b"price", b"prize"))
        for tool, arguments in (("read", {}), ("search", {"term": "prize"}), ("search", {"term": "absent"})):
            assert (await call(client, tool, **arguments)).startswith("error: evidence_corrupt: ")
        assert "unread chunks: 1-2" in await call(client, "list")


def without_cure(reply):
    return re.sub(r"\nstale: if you can run commands.*`", "", reply)


def stale(reply):
    return reply.replace("\n", " | stale\n", 1) + f" | {STALE}"


@pytest.mark.long
async def test_after_an_edit_every_reply_says_stale_and_keeps_its_page(edited, anyio_backend, tmp_path):
    edited.write({"long.txt": numbered("long", 3000)})
    captured = Captured(edited, base="main", uncommitted=True)
    source = ["--repo", edited, "--base", "main", "--uncommitted"]
    async with connect(*source, "--events", tmp_path / "log", backend=anyio_backend) as client:
        await call(client, "list")
        edited.write({"later.txt": "later\n"})
        with anyio.fail_after(60):
            while not (text := await call(client, "search", term="later")).endswith(STALE):
                await anyio.sleep(0.1)
        assert without_cure(text) == stale(captured.call("search", term="later"))
        for arguments in ({"page": 2}, {"page": 99}):
            text = await call(client, "read", **arguments)
            assert without_cure(text) == stale(captured.call("read", **arguments))
    last = json.loads((tmp_path / "log").read_text().splitlines()[-1])
    assert last["hash"] == blake3(text.encode()).hexdigest()
    assert last["bytes"] == len(text.encode())
