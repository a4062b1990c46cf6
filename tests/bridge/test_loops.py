"""A model that goes round in circles is told to answer, and then stopped with its findings kept."""

import asyncio

import pytest

from evidence_bridge import run_turn
from evidence_bridge.stages.loops import LoopLimits
from evidence_bridge.tools.calls import Call
from evidence_bridge.tools.meter import Meter
from evidence_server import EvidenceError
from evidence_server.limits import LIMITS
from tests.support.model import Step, reviewed, say, use
from tests.support.replies import Captured

FINDING = reviewed({"body": "Wrong.", "path": "notes.txt", "line": 1, "severity": "high"}).text


def until_stopped(calls_of, *, chunks=0, window=100_000, brings_chunks=False):
    """Play steps until the limits end the session. Return each step's refusal, and the error."""
    meter = Meter(window)
    limits = LoopLimits(meter, chunks)
    refusals = []
    for meter.steps in range(1, 1000):
        try:
            limits.begin_step()
        except EvidenceError as error:
            return refusals, str(error)
        for name, arguments in calls_of(meter.steps):
            limits.note_call(Call("1", name, arguments))
        if brings_chunks:
            limits.note_new_chunks()
        refusals.append(limits.refusal())
    pytest.fail("the session was never stopped")


@pytest.mark.parametrize(
    "calls",
    [[("evidence_read", {})], [("evidence_read", {"page": 9})], [("evidence_list", {}), ("source_list", {})]],
    ids=["a read", "an error", "two calls"],
)
def test_repeated_steps_are_refused_and_then_stopped(calls):
    refusals, error = until_stopped(lambda _: calls)
    assert len(refusals) == LIMITS.repeated_steps + 1
    assert refusals[1] is None
    assert "you are repeating" in refusals[-1].text
    assert error.startswith("error: looping: the model repeated")


@pytest.mark.parametrize(("chunks", "window", "more"), [(0, 100_000, 0), (30, 100_000, 30), (5000, 8000, 80)])
def test_steps_are_capped_by_the_chunks_that_can_be_read_and_the_model_is_told_before(chunks, window, more):
    refusals, error = until_stopped(lambda step: [("evidence_search", {"term": step})], chunks=chunks, window=window)
    assert len(refusals) == LIMITS.session_steps + more
    assert refusals[-LIMITS.closing_steps - 1] is None
    assert all("out of steps" in refusal.text for refusal in refusals[-LIMITS.closing_steps :])
    assert error.startswith("error: looping: the model gave no answer")


def test_a_repeated_call_that_brings_chunks_is_progress():
    assert "gave no answer" in until_stopped(lambda _: [("evidence_read", {})], brings_chunks=True)[1]


@pytest.mark.long
def test_a_reply_that_the_model_already_has_is_not_sent_again(model, gated):
    reads = [use("evidence_read"), use("evidence_read", page=1), *[use("source_read", path="src/util.py")] * 2]
    model.plays(*reads, use("evidence_search", term="absent"), use("evidence_search", term="missing"), reviewed())
    assert gated()[1] == 0
    assert ["repeated call" in text for text in model.last.results] == [True, True, False, True, False, False]
    assert "first note" not in model.last.results[1]
    assert model.last.results[1].split("\n")[-1].startswith("-- end")


@pytest.mark.long
def test_a_hosts_turn_may_repeat_itself(edited, model):
    model.plays(*[use("evidence_read")] * 20, say("Done."))
    assert asyncio.run(run_turn("go", evidence=Captured(edited).tools)).outcome == "completed"
    assert "first note" in model.last.results[-1]


@pytest.mark.parametrize("tool", ["evidence_read", pytest.param("bash", marks=pytest.mark.long)])
def test_a_model_that_only_repeats_itself_is_stopped_within_thirty_requests(model, gated, tool):
    calls = [(tool, {})]
    model.plays(Step(FINDING, calls=calls), Step(calls=calls))
    result, status = gated()
    assert (status, result.error.partition(":")[0]) == (1, "looping")
    assert len(model.requests) < 30
    assert [finding.body for finding in result.partial] == ["Wrong."]


@pytest.mark.long
def test_a_model_that_is_out_of_steps_can_still_answer(model, gated):
    def wander(request):
        if "answer now" in request.results[-1]:
            return reviewed()
        return use("evidence_search", term=f"term {request.step}")

    model.plays(use("evidence_read"), wander)
    assert gated()[1] == 0
    assert 90 < len(model.requests) < 110


@pytest.mark.long
def test_a_message_without_end_is_stopped(model, gated):
    model.plays(Step(FINDING, calls=[("evidence_list", {})]), say(" again" * (LIMITS.message_chars // 5), stall=True))
    result, _ = gated()
    assert result.error.startswith("looping: ")
    assert [finding.body for finding in result.partial] == ["Wrong."]
