"""A model that goes round in circles is told to answer, and then stopped with its findings kept."""

import asyncio

import pytest

from evidence_bridge import run_turn
from evidence_server.limits import LIMITS
from tests.support.model import Step, reviewed, say, use
from tests.support.replies import Captured

pytestmark = pytest.mark.long

FINDING = reviewed({"body": "Wrong.", "path": "notes.txt", "line": 1, "severity": "high"}).text


def test_a_reply_that_the_model_already_has_is_not_sent_again(model, gated):
    reads = [use("evidence_read"), use("evidence_read", page=1), *[use("source_read", path="src/util.py")] * 2]
    model.plays(*reads, use("evidence_search", term="absent"), use("evidence_search", term="missing"), reviewed())
    assert gated()[1] == 0
    assert ["repeated call" in text for text in model.last.results] == [False, True, False, True, False, False]
    assert "first note" not in model.last.results[1]
    assert model.last.results[1].split("\n")[-1].startswith("-- end")


def test_a_hosts_turn_may_repeat_itself(edited, model):
    model.plays(*[use("evidence_read")] * 20, say("Done."))
    assert asyncio.run(run_turn("go", evidence=Captured(edited).tools)).outcome == "completed"
    assert "first note" in model.last.results[-1]


@pytest.mark.parametrize(
    "calls",
    [
        [("evidence_read", {})],
        [("evidence_read", {"page": 9})],
        [("bash", {})],
        [("evidence_list", {}), ("source_list", {})],
    ],
    ids=["a read", "an error", "a denied call", "two calls"],
)
def test_a_model_that_only_repeats_itself_is_stopped_within_thirty_requests(model, gated, calls):
    model.plays(Step(FINDING, calls=calls), Step(calls=calls))
    result, status = gated()
    assert (status, result.error.partition(":")[0]) == (1, "looping")
    assert len(model.requests) < 30
    assert [finding.body for finding in result.partial] == ["Wrong."]


@pytest.mark.parametrize("obeys", [True, False])
def test_steps_are_capped_and_the_model_is_told_before(model, gated, obeys):
    def wander(request):
        if obeys and "answer now" in request.results[-1]:
            return reviewed()
        return use("evidence_search", term=f"term {request.step}")

    model.plays(use("evidence_read"), wander)
    result, status = gated()
    assert 90 < len(model.requests) < 110
    assert status == (0 if obeys else 1)
    assert obeys or result.error.startswith("looping: ")


def test_a_message_without_end_is_stopped(model, gated):
    model.plays(Step(FINDING, calls=[("evidence_list", {})]), say(" again" * (LIMITS.message_chars // 5), stall=True))
    result, _ = gated()
    assert result.error.startswith("looping: ")
    assert [finding.body for finding in result.partial] == ["Wrong."]
