"""However a turn or stage ends, it cleans up and keeps what it had."""

import asyncio
import json
import os
import signal
import subprocess
import threading
from importlib.metadata import version

import anyio
import pytest
from blake3 import blake3

from evidence_bridge import (
    StageOptions,
    TurnOptions,
    load_result,
    review,
    run_turn,
)
from evidence_bridge.turns import runtime
from evidence_bridge.turns.events import Done
from evidence_bridge.turns.observer import Observer
from tests.support import EVIDENCE, run
from tests.support.model import Step, reader, reviewed, say, use
from tests.support.replies import Captured
from tests.support.repos import addition, numbered

FINDING = {"body": "Wrong.", "path": "notes.txt", "line": 2, "quote": "second note", "severity": "high"}


@pytest.mark.runtime
def test_a_cancel_scope_still_flushes_and_stops_the_runtime(model, runtimes):
    model.plays(say("half", stall=True))
    seen = []

    async def flush():
        await anyio.sleep(0.01)
        seen.append("flush")

    async def main():
        def on_event(event):
            seen.append(event.type)
            if event.type == "text":
                scope.cancel()

        with anyio.CancelScope() as scope:
            await run_turn("go", TurnOptions(on_event=on_event), flush=flush)
        assert scope.cancelled_caught
        assert runtimes() == []

    asyncio.run(main())
    assert seen[-2:] == ["flush", "error"]


def test_cancelling_the_task_again_does_not_interrupt_the_flush(model):
    model.plays(say("done"))
    flushed = []

    async def main():
        async def flush():
            for _ in range(3):
                task.cancel()
                await asyncio.sleep(0.01)
            flushed.append(True)

        task = asyncio.create_task(run_turn("go", flush=flush))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert flushed == [True]


def test_a_review_that_its_host_cancels_saves_its_findings(edited, model, tmp_path):
    model.plays(Step(reviewed(FINDING).text, calls=[("evidence_read", {})]), say("half", stall=True))

    async def main():
        def on_event(event):
            if event.type == "text" and event.text == "half":
                scope.cancel()

        with anyio.CancelScope() as scope:
            await review(Captured(edited).evidence, StageOptions(on_event=on_event, result=tmp_path / "saved"))

    asyncio.run(main())
    saved = load_result(tmp_path / "saved")
    assert (saved.outcome, [finding.line for finding in saved.partial]) == ("cancelled", [2])


def test_a_slow_clean_up_is_not_a_dead_runtime(model, stage, monkeypatch):
    from copilot import CopilotClient

    async def never_answers(*_):
        await asyncio.Event().wait()

    monkeypatch.setattr(CopilotClient, "delete_session", never_answers)
    monkeypatch.setattr(runtime, "_CLEAN_UP_SECONDS", 0.3)
    patch = b"".join(addition(name, numbered(name.decode(), 800).encode()) for name in (b"a", b"b", b"c"))
    model.plays(reader(say(reviewed().text, drip=0.003)))
    result = stage(review, Captured(patch=patch).evidence, max_prompt_tokens=16_000)
    assert result.error is None
    assert len(result.saved.slices) > 1


def test_an_exception_in_on_event_is_logged_and_costs_no_result(model, stage, caplog):
    def on_event(_):
        raise KeyError("the host's bug")

    model.plays(reader(reviewed(FINDING)))
    assert stage(review, on_event=on_event).output.findings[0].line == 2
    model.plays(say("done"))
    assert asyncio.run(run_turn("go", TurnOptions(on_event=on_event))).text == "done"
    assert [record.exc_info[0] for record in caplog.records if record.name == "evidence_bridge"] == [KeyError] * 2


def test_an_async_on_event_gets_one_event_at_a_time_and_cannot_hold_the_work_up(caplog):
    seen = []

    async def on_event(event):
        await asyncio.sleep({"slow": 0.01, "stuck": 600}.get(event.session, 0))
        seen.append(event.session)
        raise KeyError("the host's bug")

    async def main():
        observer = Observer(on_event)
        for name in ("slow", "quick", "stuck", "late"):
            observer.tell(Done(session=name))
        await observer.catch_up(0.5)

    asyncio.run(main())
    assert seen == ["slow", "quick"]
    assert caplog.text.count("the work goes on") == 1
    assert "still busy" in caplog.text


def test_each_session_starts_empty_and_adds_to_the_hosts_ledger(edited, model):
    found = Captured(edited)
    model.plays(use("evidence_read", chunks="1"), say("done"))
    asyncio.run(run_turn("go", evidence=found.tools))
    assert "unread chunks: 2" in found.call("list")
    model.plays(use("evidence_list"), use("evidence_read", chunks="2"), say("done"))
    asyncio.run(run_turn("go", evidence=found.tools))
    assert "unread chunks: 1-2" in model.last.results[0]
    assert "unread chunks: none" in found.call("list")


def test_pruning_the_capture_under_a_review_keeps_its_findings_on_their_lines(model, stage):
    model.plays(reader(lambda _: (run("prune", "--older-than", "0"), reviewed(FINDING))[1]))
    result = stage(review)
    assert result.error.startswith("evidence_missing: ")
    assert [(finding.body, finding.line) for finding in result.partial] == [("Wrong.", 2)]


@pytest.mark.runtime
def test_the_next_run_removes_what_a_killed_stage_left(edited, model, stage, tmp_path):
    def captured_text():
        files = (path for path in (tmp_path / "store-copilot").rglob("*") if path.is_file())
        return [path for path in files if b"second note" in path.read_bytes()]

    has_read = threading.Event()
    model.plays(use("evidence_read"), lambda _: (has_read.set(), say("", stall=True))[1])
    with subprocess.Popen([EVIDENCE, "review"], cwd=edited, start_new_session=True) as process:
        assert has_read.wait(60)
        while not captured_text() and process.poll() is None:
            model.closing.wait(0.05)  # the runtime writes its history in the background
        os.killpg(process.pid, signal.SIGKILL)
    assert captured_text()
    model.plays(reader(reviewed()))
    stage(review)
    assert captured_text() == []


def test_a_plan_downloads_no_runtime(edited):
    # A download would go to the closed port that stands in for every proxy and for GitHub.
    nowhere = "http://127.0.0.1:1"
    env = dict.fromkeys(["COPILOT_CLI_DOWNLOAD_BASE_URL", "HTTPS_PROXY", "HTTP_PROXY"], nowhere)
    path = os.pathsep.join(place for place in os.get_exec_path() if not os.path.exists(f"{place}/copilot"))
    done = run("review", "--plan", cwd=edited, env=env | {"PATH": path})
    assert "automatic downloads are disabled" in done.err
    assert done.out.startswith("1 slice")


def test_the_log_stands_alone(edited, model, stage, logged):
    model.plays(Step(calls=[("evidence_read", {}), ("source_list", {})], cached_tokens=100), reviewed())
    result = stage(review)
    start = logged(result)[0]
    assert (start["type"], start["manifest"], start["version"]) == (
        "start",
        result.manifest,
        version("evidence-server"),
    )
    assert start["model"] == json.loads(result.model_dump_json())["model"]
    assert (start["plan"], start["skipped"]) == ([{"session": start["session"], "chunks": [1, 2]}], [])
    hashes = {event["hash"] for event in logged(result, "tool_end")}
    assert hashes == {blake3(text.encode()).hexdigest() for text in model.last.results}
    assert (result.usage.cached_tokens, result.usage.cost) == (100, None)


def test_the_log_of_a_stage_that_never_started_names_its_capture(model, stage, logged):
    result = stage(review, max_prompt_tokens=10)
    assert [(event["type"], event.get("manifest")) for event in logged(result)] == [
        ("start", result.manifest),
        ("error", None),
    ]
