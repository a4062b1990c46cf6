"""One turn with a host's tools: events, faults, timeouts and every ending."""

import asyncio
import os
import re
import signal
import socket

import pytest

from evidence_bridge import Durability, HostTool, Image, StageOptions, ToolOutput, TurnOptions, run_turn
from evidence_server import EvidenceError
from tests.support.model import Step, say, use

PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c6360606060000000050001a5f645400000000049454e44ae426082"
)


def tool(output, name="host", wait=0, **options):
    async def handler(_):
        await asyncio.sleep(wait)
        return output

    return HostTool(name, "A host's tool.", handler, **options)


class Turn:
    """A finished turn. Each proves that the flush ran once, and that one last event followed."""

    def __init__(self, watch=lambda event: None, **options):
        self.events, flushes = [], []

        async def flush():
            flushes.append(len(self.events))

        def on_event(event):
            self.events.append(event)
            watch(event)

        self.result = asyncio.run(run_turn("go \udc80", TurnOptions(on_event=on_event, **options), flush=flush))
        assert flushes == [len(self.events) - 1]
        assert self.events[-1].type == ("done" if self.result.outcome == "completed" else "error")

    def of(self, kind):
        return [event for event in self.events if event.type == kind]


@pytest.mark.runtime
def test_the_hosts_tools_are_the_whole_surface_and_events_tell_the_story(model):
    model.plays(Step(calls=[("host", {"n": 1}), ("sql", {"query": "select 1"})], reasoning="Hm."), say("All done"))
    turn = Turn(tools=[tool("lone \ud800")], effort="high")
    assert (turn.result.text, turn.result.usage.calls, turn.result.usage.output_tokens) == ("All done", 2, 14)
    assert model.last.tools == ["host"]
    assert model.last.body["reasoning_effort"] == "high"
    assert model.last.results[0] == "lone \\ud800"
    assert "Not allowed" in model.last.results[1]
    assert [event.text for event in turn.of("reasoning") + turn.of("text")] == ["Hm.", "All done"]
    assert {event.tool: bool(event.error) for event in turn.of("tool_end")} == {"host": False, "sql": True}
    assert [event.tool for event in turn.of("denied")] == ["sql"]
    assert len({event.session for event in turn.events}) == 1


@pytest.mark.runtime
def test_the_model_and_the_events_get_the_reason_why_a_mutation_failed(model):
    unsaved = Durability(3, failed=True)
    model.plays(use("host"), say("done"))
    (end,) = Turn(tools=[tool(ToolOutput("ok", durability=unsaved), mutating=True)]).of("tool_end")
    assert model.last.results == [end.error] == ["error: not_saved: revision 3 was not saved. ok"]
    assert end.durability == unsaved


@pytest.mark.runtime
def test_images_reach_the_model(model):
    model.plays(use("host"), say("done"))
    Turn(tools=[tool(ToolOutput("look", images=[Image(PIXEL, "image/png")]))])
    assert "data:image/png;base64,iVBOR" in str(model.last.body)


@pytest.mark.parametrize("names", [["two words"], [""], ["x" * 65], ["a", "a"], ["evidence_read"], ["view"]])
def test_bad_and_duplicate_names_are_refused(names):
    with pytest.raises(EvidenceError, match="the tool name"):
        TurnOptions(tools=[tool("", name) for name in names])


def test_a_stage_accepts_no_mutating_tool():
    with pytest.raises(EvidenceError, match="no mutating tool"):
        StageOptions(tools=[tool("", mutating=True)])


@pytest.mark.runtime
def test_one_steps_overflow_fails_its_calls_and_loses_nothing_silently(model):
    model.plays(Step(calls=[("host", {})] * 12), say("done"))
    turn = Turn(tools=[tool("some words " * 2000)], max_prompt_tokens=32_000)
    refused = [text for text in model.last.results if text.startswith("error: over_budget: ")]
    assert len(model.last.results) == 12
    assert 0 < len(refused) < 12
    assert not turn.of("truncated")


@pytest.mark.long
@pytest.mark.parametrize(
    ("step", "error"),
    [
        (Step(status=401), "authentication: .*COPILOT_PROVIDER_API_KEY"),
        (Step(status=429), "rate_limit: "),
        (Step(status=500), "provider_error: .*500"),
        (Step("prompt is too long", status=400), "provider_error: .*too long"),
        (say("a fragment", finish="length"), "length: "),
        (say("", finish="content_filter"), "content_filter: "),
        (say(""), "provider_error: .*answer was empty"),
    ],
    ids=["401", "429", "500", "400", "length", "filter", "empty"],
)
@pytest.mark.runtime
def test_a_providers_fault_is_a_typed_failure(model, step, error):
    model.plays(step)
    result = Turn().result
    assert (result.outcome, result.text) == ("failed", None)
    assert re.match(error, result.error)


@pytest.mark.long
def test_a_refused_connection(model, monkeypatch):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("COPILOT_PROVIDER_BASE_URL", f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1")
        assert Turn().result.error.startswith("provider_error: ")


@pytest.mark.runtime
def test_a_stalled_stream(model):
    model.plays(say("half", stall=True))
    assert Turn(idle_timeout=1).result.outcome == "stalled"


@pytest.mark.long
def test_activity_resets_the_idle_timeout_and_a_running_tool_suspends_it(model):
    model.plays(use("host"), say("x" * 35, drip=0.1))
    assert Turn(tools=[tool("ok", wait=3.5)], idle_timeout=3).result.outcome == "completed"


def test_a_tool_suspends_it_for_a_bounded_time(model):
    model.plays(use("host"))
    result = Turn(tools=[tool("ok", wait=600)], idle_timeout=3, tool_timeout=0.5).result
    assert result.outcome == "stalled"
    assert "the tool host" in result.error


@pytest.mark.long
@pytest.mark.parametrize(("sent", "outcome"), [(signal.SIGKILL, "failed"), (signal.SIGSTOP, "stalled")])
def test_a_dead_or_frozen_runtime(model, runtimes, sent, outcome):
    model.plays(say("half", stall=True))
    turn = Turn(lambda event: event.type == "text" and os.kill(*runtimes(), sent), idle_timeout=3)
    assert turn.result.outcome == outcome


@pytest.mark.runtime
def test_cancelling_by_the_event(model):
    model.plays(say("half", stall=True))
    cancel = asyncio.Event()
    assert Turn(lambda event: event.type == "text" and cancel.set(), cancel=cancel).result.outcome == "cancelled"


def test_cancelling_the_task_still_flushes(model):
    model.plays(say("half", stall=True))
    seen = []

    async def flush():
        seen.append("flush")

    async def main():
        def on_event(event):
            seen.append(event.type)
            if event.type == "text":
                task.cancel()

        task = asyncio.create_task(run_turn("go", TurnOptions(on_event=on_event), flush=flush))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert seen[-2:] == ["flush", "error"]


def test_a_failing_flush_fails_the_turn(model):
    async def flush():
        raise OSError("disk full")

    model.plays(say("done"))
    result = asyncio.run(run_turn("go", flush=flush))
    assert result.outcome == "failed"
    assert "disk full" in result.error


@pytest.mark.runtime
def test_provider_variables_reach_the_provider_and_others_never_reach_the_runtime(model, monkeypatch, tmp_path):
    (tmp_path / "wrapper").write_text(f'#!/bin/sh\nenv > {tmp_path}/env\nexec {tmp_path}/runtime "$@"\n')
    (tmp_path / "wrapper").chmod(0o755)
    variables = {
        "PROVIDER_API_KEY": "key-1",
        "PROVIDER_HEADERS": "X-Team: a",
        "ALLOW_ALL": "1",
        "CLI_PATH": tmp_path / "wrapper",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"COPILOT_{name}", str(value))
    monkeypatch.setenv("DEPLOY_SECRET", "x")
    model.plays(say("done"))
    Turn()
    assert (model.last.headers["Authorization"], model.last.headers["X-Team"]) == ("Bearer key-1", "a")
    passed = (tmp_path / "env").read_text()
    assert f"COPILOT_HOME={tmp_path}/store-copilot\n" in passed
    assert "DEPLOY_SECRET" not in passed
    assert "ALLOW_ALL" not in passed
    assert list((tmp_path / "home").iterdir()) == []
