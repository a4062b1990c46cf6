"""A host program gets the truth about what was read, and none of its mistakes is silent."""

import asyncio
import os
import socket
from contextlib import closing

import psutil
import pytest

from evidence_bridge import (
    GUIDANCE,
    HostTool,
    StageOptions,
    TurnOptions,
    coverage,
    draft,
    gate,
    is_current,
    review,
    run_turn,
    session_options,
)
from evidence_server import EvidenceError, Tools
from tests.support import NEWEST_RUNTIME
from tests.support.host import in_own_session
from tests.support.model import ModelServer, Step, reader, reviewed, say, use
from tests.support.replies import Captured
from tests.support.repos import Repo, numbered


def test_what_a_hosts_session_was_shown_is_covered(edited, model, tmp_path):
    tools = Tools(Captured(edited).evidence)
    model.plays(reader(say("done")))
    assert "session.idle" in in_own_session(model, tmp_path, tools)
    assert (coverage(tools).chunks, coverage(tools).delivered, coverage(tools).unread) == (2, 2, [])


def test_pages_that_the_runtime_dropped_are_unread(repo, model, tmp_path):
    tools = Tools(Captured(repo.commit().write({"long.txt": numbered("a row of text", 12_000)})).evidence)
    model.plays(Step(calls=[("evidence_read", {"page": page}) for page in range(1, 21)]), say("done"))
    in_own_session(model, tmp_path, tools, max_prompt_tokens=12_000)
    assert not any("a row of text 5\n" in result for request in model.requests for result in request.results)
    assert coverage(tools).delivered == 0


@pytest.mark.runtime
def test_a_turn_gets_the_guidance_and_a_masked_line_is_named(repo, model):
    tools = Tools(Captured(repo.commit().write({"a.py": 'login("password=hunter")\n'})).evidence)
    model.plays(reader(say("done")))
    asyncio.run(run_turn("go", evidence=tools))
    assert GUIDANCE in model.last.system
    assert ("hunter" in model.last.results[0]) == NEWEST_RUNTIME
    masked = [] if NEWEST_RUNTIME else [("a.py", [1])]
    assert [(entry.path, entry.lines) for entry in coverage(tools).masked] == masked


@pytest.mark.parametrize("way", ["env", "os.environ"])
def test_two_jobs_in_one_process_each_keep_their_provider(edited, model, monkeypatch, way):
    evidence = Captured(edited).evidence

    async def job(server):
        server.plays(reader(reviewed()))
        address = {"COPILOT_PROVIDER_BASE_URL": server.url}
        if way == "env":
            return await review(evidence, StageOptions(env=os.environ | address))
        os.environ.update(address)
        return await review(evidence)

    async def both(*servers):
        return await asyncio.gather(*map(job, servers))

    with closing(ModelServer()) as other:
        assert [result.outcome for result in asyncio.run(both(model, other))] == ["completed", "completed"]
    assert len(model.requests) == len(other.requests) == 1


def test_a_capture_is_current_until_its_content_changes(edited, model, stage):
    evidence = Captured(edited).evidence
    assert is_current(evidence, edited.commit())
    assert not is_current(evidence, edited.write({"notes.txt": "later\n"}))
    model.plays(reader(reviewed()))
    limitations = stage(review, evidence, repo=edited).output.limitations
    assert any("has changed since the capture" in limitation for limitation in limitations)


def test_an_edit_during_a_review_that_allows_it_is_named(edited, model, stage):
    def edit_and_read(request):
        edited.write({"notes.txt": "later\n"})
        return reader(reviewed())(request)

    model.plays(edit_and_read)
    output = stage(review, Captured(edited).evidence, repo=edited, keep_working=True).output
    assert any("has changed since the capture" in limitation for limitation in output.limitations)


def test_a_turn_takes_tools_and_refuses_bare_evidence(edited):
    with pytest.raises(EvidenceError, match=r"Tools\(evidence\)"):
        asyncio.run(run_turn("Read.", evidence=Captured(edited).evidence))


def test_a_review_with_no_source_says_so(edited, model, stage, tmp_path):
    model.plays(reader(reviewed()))
    other = Repo(tmp_path / "other").commit({"other.txt": "other\n"})
    lacks = "lacks the capture's commits"
    for repo, why in ((None, "no repository was given"), (other, lacks), (tmp_path / "gone", "is no repository")):
        limitations = stage(review, Captured(edited).evidence, repo=repo).output.limitations
        assert any(why in limitation for limitation in limitations)


def test_the_gate_gives_reasons(filled, model, stage):
    model.plays(reviewed({"path": "src/app.py", "line": 10, "severity": "medium", "body": "Wrong."}))
    unread = stage(review)
    assert gate(unread) == []
    assert gate(unread, fail_on="high", require_complete=False) == []
    assert len(gate(unread, fail_on="high")) == 1
    assert len(gate(unread, fail_on="medium")) == 2
    model.plays(Step(status=400))
    assert gate(stage(review))


def test_a_plain_handler_and_an_async_callback_both_work(model):
    written, events = [], []

    async def on_event(event):
        await asyncio.sleep(0)
        events.append(event.type)

    tool = HostTool("write", "Write it.", lambda arguments: written.append(arguments), mutating=True)
    model.plays(use("write", text="x"), say("done"))
    asyncio.run(run_turn("go", TurnOptions(tools=[tool], on_event=on_event)))
    assert (written, model.last.results) == ([{"text": "x"}], ["done"])
    assert events[-1] == "done"


def test_what_cannot_work_is_refused_at_once(edited, tmp_path):
    evidence = Captured(edited).evidence
    with pytest.raises(EvidenceError, match="result applies to a review alone"):
        asyncio.run(draft(evidence, StageOptions(result=tmp_path / "draft.json")))
    with pytest.raises(EvidenceError, match="on_event must be a plain function"):
        session_options(Tools(evidence), on_event=asyncio.sleep)


def test_a_deadline_ends_a_download_of_the_runtime(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        variables = {"HOME": str(tmp_path), "COPILOT_CLI_DOWNLOAD_BASE_URL": address}
        assert asyncio.run(run_turn("go", TurnOptions(timeout=3, env=variables))).outcome == "timed_out"


@pytest.mark.parametrize("way", ["own session", "turn"])
def test_a_host_gets_the_source_tools_as_a_stage_has_them(repo, model, tmp_path, store, monkeypatch, way):
    token, given = "ghp_" + "a1B2" * 9, "an-ordinary-looking-value"
    monkeypatch.setenv("GITLAB_TOKEN", given)
    files = {"caller.py": f"total({token!r}, {given!r})\n", ".evidenceignore": "ignored.py\n"}
    hidden = dict.fromkeys(["excluded.py", "ignored.py", ".env"], "total PRIVATE\n")
    repo.commit(files | hidden).write({"total.py": "def total(): ...\n"})
    tools = Tools(Captured(repo, exclude=["excluded.py"]).evidence)
    reads = [("source_read", {"path": path}) for path in ("caller.py", *hidden)]
    model.plays(Step(calls=[("source_search", {"term": "total"}), *reads]), say("done"))
    if way == "turn":
        assert asyncio.run(run_turn("go", evidence=tools, repo=repo)).outcome == "completed"
    else:
        in_own_session(model, tmp_path, tools, repo=repo)

    search, read, *refusals = model.last.results
    assert "caller.py" in search
    assert read.count("[secret: ") == 2
    assert [text.startswith("error: ") for text in refusals] == [True] * 3
    assert [word for word in (token, given, "PRIVATE") if word in str(model.last.results)] == []
    assert [child for child in psutil.Process().children() if child.name() == "git"] == []
    assert [folder.name for folder in store.iterdir()] == [tools.view.evidence.token]


def test_a_repository_that_cannot_be_shown_is_an_error(edited, model, tmp_path):
    tools = Tools(Captured(edited).evidence)
    other = Repo(tmp_path / "other").commit({"other": "1\n"})
    with pytest.raises(EvidenceError, match="source_unavailable"):
        session_options(tools, repo=other)
    assert asyncio.run(run_turn("go", evidence=tools, repo=other)).error.startswith("source_unavailable: ")
    assert asyncio.run(run_turn("go", repo=edited)).error.startswith("invalid_arguments: ")
    assert not model.requests
