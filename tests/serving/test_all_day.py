"""A server that an editor started long ago, with a real client in both eras of the protocol."""

import json
import re

import anyio
import pytest
from mcp import MCPError

from evidence_server import capture
from evidence_server.serving.freshness import STALE
from tests.support import run
from tests.support.mcp_client import call, connect
from tests.support.repos import Repo, numbered

pytestmark = pytest.mark.anyio
both_eras = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def until_stale(client):
    with anyio.fail_after(60):
        while not (text := await call(client, "list")).endswith(STALE):
            await anyio.sleep(0.2)
    return text


@both_eras
async def test_it_locks_at_the_first_call_that_finds_a_change(tmp_path, mode):
    log = tmp_path / "app/calls.jsonl"
    async with connect("--repo", tmp_path / "app/repo", "--events", log, mode=mode) as client:
        assert (await call(client, "list")).startswith("error: capture_failed: ")
        repo = Repo(tmp_path / "app/repo").commit({"a.txt": "one\n"})
        assert "no changes" in await call(client, "read")
        repo.git("checkout", "-qb", "topic")
        repo.write({"a.txt": "one\r\ntwo\r\n"})
        replies = []

        async def ask():
            replies.append(await call(client, "list"))

        async with anyio.create_task_group() as group:
            for _ in range(5):
                group.start_soon(ask)
        assert f"repository: {repo}, on branch topic" in replies[0]
        repo.git("config", "core.autocrlf", "true")
        replies.append(await until_stale(client))
        assert replies[-1].partition("\n")[0].endswith("| stale")
        assert len({reply.split()[1] for reply in replies}) == 1
        await call(client, "read")
    assert [json.loads(line)["type"] for line in log.read_text().splitlines()].count("captured") == 1
    assert "the source changed" in run("coverage", log, "--require-complete", status=3).out


@both_eras
async def test_each_reader_has_its_own_marks_and_clients_keep_their_habits(edited, mode):
    edited.commit({"long.txt": numbered("long", 1500)}).write({"long.txt": "edited since\n"})
    async with connect("--repo", edited, "--commit", "HEAD", mode=mode) as client:
        overview = await call(client, "list", wait_for_previous=True)
        assert "marks:" not in overview
        assert "the files on disk are not the captured revision" in overview
        page = await call(client, "read", reader="first")
        while following := re.search(r"next: evidence_read (\{.*\})", page):
            page = await call(client, "read", **json.loads(following[1]))
        assert "unread: 0 chunks" in await call(client, "list", reader="first", unread=True)
        overview = await call(client, "list")
        assert "unread chunks: none" in overview
        fresh = re.search(r'"reader": "(.*?)"', overview)[1]
        assert "unread chunks: 1-" in await call(client, "list", reader=fresh)
        assert "unread: 0 chunks" not in await call(client, "list", reader=fresh, unread=True)

        assert "unknown argument pgae" in await call(client, "read", pgae=1)
        assert "your own file tools" in (await client.get_prompt("draft")).messages[0].content.text
        assert "Also: Locks." in (await client.get_prompt("review", {"focus": "Locks."})).messages[0].content.text
        for listing in (client.list_tools, client.list_prompts):
            with pytest.raises(MCPError) as refusal:
                await listing(cursor="made-up")
            assert refusal.value.code == -32602


@both_eras
@pytest.mark.long
async def test_coverage_judges_the_launch_that_started_last(edited, tmp_path, mode):
    log = tmp_path / "log"
    token = capture(edited.write({"uv.lock": "generated\n"}), exclude=["*.bin"])

    def gate(status, *more):
        return run("coverage", log, "--require-complete", *more, status=status)

    async with connect("--manifest", token, "--events", log, mode=mode) as first:
        await call(first, "list")
        async with connect("--manifest", token, "--events", log, mode=mode) as second:
            await call(first, "read")
            await call(second, "read", chunks="1")
            assert "served 1 of 2 required chunks" in gate(3).out
            await call(second, "read", chunks="2", reader="other")
    gate(0, "--manifest", token)
    assert "another capture" in gate(3, "--manifest", capture(edited.write({"more": "more\n"}))).out


async def test_no_damaged_log_and_no_hidden_code_passes(edited, tmp_path):
    log = tmp_path / "log"
    async with connect("--repo", edited.write({"run.jar": b"\0code"}), "--events", log) as client:
        await call(client, "read")
    assert "cannot be shown: run.jar" in run("coverage", log, "--require-complete", status=3).out
    run("coverage", log)
    whole = log.read_bytes()
    log.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n") + b"\r\n")
    assert "served 2 of 2 required chunks" in run("coverage", log).out
    launch, _, rest = whole.partition(b"\n")
    for content, status in ((b"", 3), (launch, 3), (whole[:-20], 1), (rest, 1), (b'{"type": "usage"}\n', 1)):
        log.write_bytes(content)
        run("coverage", log, "--require-complete", status=status)


@pytest.mark.parametrize("change", ["generated", "renamed"])
async def test_an_agent_that_called_nothing_passes_no_change(repo, tmp_path, change):
    repo.commit({"api.py": "one\n", ".gitattributes": "api.py linguist-generated\n"})
    token = capture(repo.write({"api.py": "two\n"} if change == "generated" else {"api.py": None, "off": "one\n"}))
    log = tmp_path / "log"
    async with connect("--manifest", token, "--events", log) as client:
        run("coverage", log, "--require-complete", status=3)
        await call(client, "list")
        run("coverage", log, "--require-complete", status=3 if change == "generated" else 0)
        await call(client, "read")
    run("coverage", log, "--require-complete")


async def test_the_overview_names_the_branch_that_holds_the_change(edited):
    edited.git("checkout", "-qb", "topic")
    edited.commit().git("checkout", "-q", "main")
    async with connect("--repo", edited, "--base", "main", "--head", "topic") as client:
        assert "on branch main; the change is that of branch topic" in await call(client, "list")


async def test_the_overview_labels_a_secret_in_a_branch_name(edited):
    edited.git("checkout", "-qb", "fix/ghp_" + "Zq10xK9mPw7L" * 3)
    async with connect("--repo", edited) as client:
        assert "on branch fix/[secret: " in await call(client, "list")


async def test_a_deleted_credential_file_is_named_and_passes(repo, tmp_path):
    repo.commit({".env": "A=1\n"}).git("rm", "--cached", ".env")
    async with connect("--repo", repo, "--staged", "--events", tmp_path / "log") as client:
        await call(client, "list")
    assert "a deleted credential file: .env" in run("coverage", tmp_path / "log", "--require-complete").out
