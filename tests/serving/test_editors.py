"""An editor's agent gets the change that its user means, and a cure that works once that has moved on."""

import os
import re
import subprocess
from pathlib import Path

import anyio
import pytest

from evidence_server.capturing.options import SourceOptions
from evidence_server.serving.freshness import CHECK_INTERVAL_SECONDS
from evidence_server.serving.list_command import command_line
from tests.support import EVIDENCE
from tests.support.mcp_client import call, connect
from tests.support.replies import page_count
from tests.support.repos import Repo, numbered

pytestmark = pytest.mark.anyio
both_eras = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(EVIDENCE).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def topic(repo):
    """A clean branch that is one commit ahead."""
    repo.commit({"old.txt": "old\n"}).git("checkout", "-qb", "topic")
    return repo.commit({"first.txt": "first\n"})


class Editor:
    """Where a client stands, which it offers as its one root."""

    def __init__(self, folder):
        self.folder = Path(folder)

    async def roots(self):
        return [self.folder]


async def until_stale(client):
    with anyio.fail_after(60):
        while "| stale" not in (text := await call(client, "list")):
            await anyio.sleep(0.2)
    return text


def follow_cure(text, folder):
    """Run the reply's command as an agent would: in a shell, elsewhere, and without the server's store."""
    (command,) = re.findall(r"^stale: .*?: `(.*)`$", text, re.M)
    env = {name: value for name, value in os.environ.items() if name != "EVIDENCE_STORE"}
    return subprocess.run(command, shell=True, cwd=folder, env=env, check=True, capture_output=True, text=True).stdout


def paths(overview):
    return re.findall(r"^added (\S+)", overview, re.M)


def token(reply):
    return reply.split()[1]


@both_eras
@pytest.mark.long
async def test_a_day(topic, tmp_path, mode):
    editor = Editor(topic)
    worktree = tmp_path / "a work tree"

    def launch():
        return connect("--branch", cwd=Path(topic), mode=mode, name="claude-code", roots=editor.roots)

    async with launch() as client:
        morning = await call(client, "list")
        assert paths(morning) == ["first.txt"]
        assert " with main\n" in morning
        assert (await client.get_prompt("draft")).messages[0].content.text.count("stale") == 0

        topic.write({"second.txt": "second\n"})
        stale = await until_stale(client)
        assert token(stale) == token(morning)
        assert stale.endswith("stale: have the user run `/mcp reconnect evidence`")
        assert paths(follow_cure(stale, tmp_path)) == ["first.txt", "second.txt"]
        for name in ("draft", "review"):
            prompt = (await client.get_prompt(name)).messages[0].content.text
            assert prompt.startswith("The capture is stale")
            assert "/mcp reconnect evidence" in prompt

    async with launch() as client:
        assert paths(await call(client, "list")) == ["first.txt", "second.txt"]
        topic.commit()
        await until_stale(client)

    async with launch() as client:
        noon = await call(client, "list")
        assert "2 commits and the working tree" in noon
        topic.git("worktree", "add", "-qb", "other", str(worktree), "main")
        (worktree / "third.txt").write_text("third\n")
        editor.folder = worktree
        stale = await until_stale(client)
        assert token(stale) == token(noon)
        assert paths(follow_cure(stale, tmp_path)) == ["third.txt"]

    async with launch() as client:
        evening = await call(client, "list")
        assert f"repository: {worktree}, on branch other" in evening
        assert paths(evening) == ["third.txt"]


async def test_a_clean_branch_that_is_ahead_says_so_in_every_reply(topic):
    async with connect(cwd=Path(topic)) as client:
        for tool, arguments in (("list", {}), ("read", {}), ("search", {"term": "first"})):
            assert "1 commit ahead of main: give --branch" in await call(client, tool, **arguments)


@pytest.mark.parametrize("case", ["a later root holds it", "silent", "failing", "none", "absent", "--repo"])
@pytest.mark.long
async def test_the_first_root_is_not_always_the_source(topic, tmp_path, case):
    other = Path(Repo(tmp_path / "other").commit({"a": "a\n"}))

    async def roots():
        if case == "silent":
            await anyio.sleep_forever()
        if case == "failing":
            raise RuntimeError("no roots today")
        folders = {"a later root holds it": [other, Path(topic).parent], "none": [], "absent": [tmp_path / "absent"]}
        return folders.get(case, [other])

    named = ["--repo", topic] if case == "--repo" else []
    async with connect("--branch", *named, cwd=Path(topic), mode="legacy", roots=roots) as client:
        with anyio.fail_after(60):
            assert paths(await call(client, "list")) == ["first.txt"]


async def test_in_the_stateless_protocol_a_client_that_may_not_answer_is_not_asked(topic):
    async with connect("--branch", cwd=Path(topic), mode="2026-07-28", roots=anyio.sleep_forever) as client:
        with anyio.fail_after(60):
            assert paths(await call(client, "list")) == ["first.txt"]


async def test_another_folder_of_the_same_checkout_is_not_stale(topic, tmp_path):
    editor = Editor(topic.write({"src/a.txt": "a\n"}))
    (tmp_path / "elsewhere").mkdir()
    async with connect("--branch", cwd=tmp_path / "elsewhere", mode="legacy", roots=editor.roots) as client:
        await call(client, "list")
        editor.folder /= "src"
        await anyio.sleep(CHECK_INTERVAL_SECONDS)
        with anyio.fail_after(60):
            while "freshness unknown" in (text := await call(client, "list")):
                await anyio.sleep(0.2)
        assert "| stale" not in text


@pytest.mark.long
async def test_the_cure_keeps_every_option_and_a_full_overview_has_room_for_it(topic, tmp_path):
    private = ["it's $(touch pwned) `x`.txt", "-dash", *(f"{'long' * 20}{number}" for number in range(10))]
    topic.write(dict.fromkeys(private, "private\n"))
    topic.write({f"file-{number}.txt": numbered("line", 20) for number in range(400)})
    options = [f"--exclude={name}" for name in private] + ["--context=0", "--store", tmp_path / "own store"]
    async with connect("--base=main", "--uncommitted", *options, cwd=Path(topic)) as client:
        await call(client, "list")
        first = await call(client, "read")
        topic.write({"later.txt": "later\n"})
        stale = await until_stale(client)
        pages = [await call(client, "read", page=page) for page in range(1, 6)]
    assert max(len(text.encode()) for text in (stale, *pages)) <= 8000
    assert page_count(pages[0]) == page_count(first)
    present = follow_cure(stale, tmp_path)
    assert "12 excluded" in present
    assert len(list((tmp_path / "own store").glob(f"{token(present)}*"))) == 1
    assert not (tmp_path / "pwned").exists()
    async with connect("--base=main", "--uncommitted", *options, cwd=Path(topic)) as client:
        assert token(await call(client, "list")) == token(present)


async def test_a_sandboxed_agent_is_given_a_store_that_it_can_write_to(topic, tmp_path, monkeypatch):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    async with connect("--branch", cwd=Path(topic), name="codex-mcp-client") as client:
        await call(client, "list")
        topic.write({"later.txt": "later\n"})
        stale = await until_stale(client)
        assert stale.endswith("`codex app-server daemon restart`")
        assert list(temporary.glob(f"*/{token(follow_cure(stale, tmp_path))}*"))
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("pattern", ["two\nlines", "\x1b[2J", "x" * 3000])
def test_a_command_that_cannot_be_shown_exactly_is_not_given(pattern):
    assert command_line(SourceOptions(exclude=[pattern])) is None


def test_the_command_names_the_program_by_its_path(monkeypatch):
    monkeypatch.setattr("sys.argv", ["/my tools/evidence"])
    assert "`'/my tools/evidence' list " in command_line(SourceOptions())


@pytest.mark.parametrize(
    ("mode", "name", "page_bytes", "advice"),
    [
        ("legacy", "codex-mcp-client", 8000, ["at most three pages a script"]),
        ("2026-07-28", "codex-mcp-client", 30000, ["at most one page a script"]),
        ("legacy", "claude-code", 8000, ["in parallel"]),
        ("legacy", "unheard-of", 8000, []),
    ],
)
async def test_parallel_reads_are_advised_only_where_they_arrive_whole(topic, mode, name, page_bytes, advice):
    async with connect("--page-bytes", page_bytes, cwd=Path(topic), mode=mode, name=name) as client:
        tools = (await client.list_tools()).tools
        told = "\n".join([client.instructions or "", *(tool.description for tool in tools)])
    assert re.findall(r"in parallel|at most \w+ pages? a script", told) == advice
    assert all(tool.meta == {"anthropic/alwaysLoad": True} for tool in tools)
