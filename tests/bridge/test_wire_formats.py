"""What must hold whether a provider speaks chat completions, Responses or Anthropic messages."""

import asyncio
import json
from dataclasses import replace

import pytest

from evidence_bridge import draft, review, run_turn
from evidence_bridge.turns.listener import Listener
from evidence_server.host import LIMITS
from tests.support import wire
from tests.support.model import PUBLICATION, Step, finding, finish, reader, reviewed, use
from tests.support.replies import Captured
from tests.support.repos import numbered

pytestmark = [pytest.mark.long, pytest.mark.runtime]

FINDING = {"body": "Wrong.", "path": "src/app.py", "line": 10, "severity": "high"}


@pytest.fixture(params=wire.VARIABLES)
def provider(request, model, monkeypatch):
    for name, value in wire.VARIABLES[request.param].items():
        monkeypatch.setenv(name, value)
    yield model
    assert {each.format for each in model.requests} == {request.param}


@pytest.fixture
def responses(model, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_WIRE_API", "responses")
    return model


@pytest.fixture
def pages(edited):
    """A change that takes a few pages to read."""
    edited.write({"long.txt": numbered("row", 7000)})


def bodies(findings):
    return [each.body for each in findings]


def test_a_review_keeps_the_findings_of_every_step(provider, stage):
    def stating(body):
        return reviewed(FINDING | {"body": body}).text

    beside_a_call = Step(stating("First."), calls=[("evidence_read", {})], reasoning=stating("Only a thought."))
    provider.plays(beside_a_call, Step(calls=[finding(FINDING | {"body": "Second."}), finish("high")]))
    result = stage(review)
    assert result.output.complete
    assert sorted(bodies(result.output.findings)) == ["First.", "Second."]


@pytest.mark.parametrize("rows", [1, 1340], ids=["one line", "50 KB"])
def test_a_change_of_one_page_takes_one_request(provider, repo, gated, rows):
    repo.commit().write({"more.py": numbered("value = compute(first, second) +", rows)})
    provider.plays(Step(calls=[finish()]))
    assert gated(Captured(repo).evidence, repo=repo)[1] == 0
    assert len(provider.requests) == 1


def test_a_model_that_finishes_at_once_on_a_longer_change_fails_the_gate(provider, filled, gated):
    provider.plays(Step(calls=[finish()]))
    result, status = gated()
    assert status == 3
    assert [entry.path for entry in result.coverage.unread] == ["0.txt", "notes.txt", "src/app.py"]


@pytest.mark.parametrize("fault", [None, {"status": 500}, {"broken": True}], ids=["at once", "refused", "broken"])
def test_a_first_prompt_that_the_provider_cuts_is_unread_at_any_attempt(provider, gated, fault):
    failures = [Step("Wait.", **fault)] if fault else []
    provider.plays(*failures, Step(calls=[finish()], input_tokens=512))
    result, status = gated()
    assert (status, result.coverage.delivered) == (3, 0)


def test_an_empty_message_beside_a_draft_does_no_harm(responses, stage):
    responses.plays(reader(Step("", more=[json.dumps(PUBLICATION), ""])))
    result = stage(draft)
    assert result.output.title == PUBLICATION["title"]
    assert len(responses.last.prompts) == 1


def test_a_turns_text_is_all_the_messages_of_its_last_step(responses):
    responses.plays(Step("Looking.", calls=[("absent", {})]), Step("One.", more=["Two.", ""]))
    assert asyncio.run(run_turn("Count.")).text == "One.\nTwo."


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_an_answer_that_ends_badly_fails_and_keeps_its_finding(provider, stage, finish):
    provider.plays(reader(replace(reviewed(FINDING), finish=finish)))
    result = stage(review)
    assert result.error.startswith(f"{finish}: ")
    assert bodies(result.partial) == ["Wrong."]


def test_a_bad_ending_waits_for_text_that_comes_after_its_usage(model, stage, monkeypatch):
    """The small runtime sends the two in either order. Here the text is held back until the turn's next event."""
    on_event = Listener.on_event
    held = []

    def text_last(listener, event):
        if event.type.value == "assistant.message_delta":
            held.append(event)
            return
        while held and event.type.value != "assistant.usage" and not listener.finished.is_set():
            on_event(listener, held.pop(0))
        on_event(listener, event)

    monkeypatch.setattr(Listener, "on_event", text_last)
    model.plays(replace(reviewed(FINDING), finish="length"))
    assert bodies(stage(review).partial) == ["Wrong."]


def test_a_stream_that_breaks_keeps_its_finding_beside_those_of_the_next_attempt(provider, stage):
    provider.plays(use("evidence_read"), replace(reviewed(FINDING), broken=True), reviewed())
    assert bodies(stage(review).output.findings) == ["Wrong."]


def test_each_request_counts_as_one_step_towards_stopping_a_loop(provider, stage):
    provider.plays(use("evidence_list"))
    result = stage(review)
    assert result.error.startswith("looping: ")
    # The first call is no repeat, and the request after the last may be under way.
    assert len(provider.requests) - LIMITS.repeated_steps in (1, 2)


def test_a_provider_that_caches_is_not_taken_for_one_that_cuts(provider, pages, stage):
    def caching(request):
        earlier = provider.requests[:-1]
        cached = earlier[-1].tokens if earlier else 0
        step = reader(reviewed(), at_once=1)(request)
        return replace(step, cached_tokens=cached, newly_cached_tokens=request.tokens - cached - 3)

    provider.plays(caching)
    result = stage(review)
    assert result.output.complete
    assert result.usage.input_tokens == sum(request.tokens for request in provider.requests)
    assert result.usage.cached_tokens == sum(request.tokens for request in provider.requests[:-1])
    assert result.usage.cost is None


def test_a_provider_that_cuts_the_prompt_makes_the_review_incomplete(provider, pages, stage, logged):
    def cutting(request):
        step = reader(reviewed(), at_once=1)(request)
        # Its cache grows, which must not pass for a growing prompt.
        return replace(step, input_tokens=4096, cached_tokens=500 * request.step)

    provider.plays(cutting)
    result = stage(review)
    assert not result.output.complete
    assert len(logged(result, "prompt_cut")) == 1
