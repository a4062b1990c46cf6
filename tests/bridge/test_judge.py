"""The judge's one correction and one reminder, as a draft's judge gives them. No runtime is needed."""

import asyncio
import json

import pytest

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.judge import DraftJudge
from evidence_bridge.stages.answer_tools import SUBMIT_DRAFT
from evidence_bridge.tools.calls import Call
from evidence_server import EvidenceError
from tests.support.model import PUBLICATION

VALID = json.dumps(PUBLICATION)
SUBMIT = ("submit_draft", PUBLICATION)
UNTITLED = ("submit_draft", PUBLICATION | {"title": ""})


def judge_of(*, has_read=True):
    return DraftJudge([SUBMIT_DRAFT], lambda: has_read, Authorship())


def step(judge, *calls, announced=True):
    """Return the texts that the judge replies to one step's calls, with None for a call that it leaves to others."""

    async def answer():
        made = [Call(str(number), *call) for number, call in enumerate(calls)]
        judge.begin_step()
        if announced:
            judge.note_message("", made)
        else:
            judge.note_call(*made)
        replies = [await judge.reply(call) for call in made]
        return [reply and reply.text for reply in replies]

    return asyncio.run(answer())


def turn(judge, text):
    return asyncio.run(judge.after_turn(text))


@pytest.mark.parametrize("text", [VALID, f"```json\n{VALID}\n```", f"~~~~\n{VALID}\n~~~~\n"])
def test_a_message_that_is_wholly_the_object_ends_the_session(text):
    judge = judge_of()
    assert turn(judge, text) is None
    assert judge.ending.model_dump() == PUBLICATION


INVALID = {
    "prose": "No JSON here.",
    "blank": json.dumps(PUBLICATION | {"title": " "}),
    "title": json.dumps(PUBLICATION | {"title": "x" * 241}),
    "message": json.dumps(PUBLICATION | {"commitMessage": "x" * 10_001}),
    "description": json.dumps(PUBLICATION | {"description": "x" * 60_001}),
    "surrogate": json.dumps(PUBLICATION | {"title": "\ud800"}),
    "two answers": VALID * 2,
    "a broken second": VALID + ' No, wait: {"title": "a "broken" one"}',
    "repeated key": VALID.replace("{", '{"title": "Another", '),
}


@pytest.mark.parametrize("name", INVALID)
def test_invalid_output_gets_one_correction(name):
    judge = judge_of()
    at_the_limits = {"commitMessage": "x" * 10_000, "title": "x" * 240, "description": "x" * 60_000}
    assert "was not valid" in turn(judge, INVALID[name])
    assert judge.ending is None
    assert turn(judge, json.dumps(at_the_limits)) is None
    assert judge.ending.model_dump() == at_the_limits


def test_a_call_and_a_text_share_the_one_correction():
    judge = judge_of()
    assert "not accepted: title" in step(judge, UNTITLED)[0]
    with pytest.raises(EvidenceError, match=r"invalid_output: .*even after a correction"):
        turn(judge, "Still wrong.")


def test_two_faults_of_one_step_take_one_correction():
    judge = judge_of()
    assert all("not accepted" in text for text in step(judge, UNTITLED, UNTITLED))
    assert step(judge, SUBMIT) == ["Accepted."]


def test_a_message_that_is_only_a_fence_earns_the_correction():
    judge = judge_of()
    (refusal,) = step(judge, ("submit_draft", PUBLICATION | {"commitMessage": "```\n```"}))
    assert "not accepted: commitMessage" in refusal
    assert step(judge, SUBMIT) == ["Accepted."]


def test_a_lapse_earns_one_reminder():
    judge = judge_of(has_read=False)
    assert "You have not read" in step(judge, SUBMIT)[0]
    assert step(judge, SUBMIT) == ["Accepted."]


def test_an_ending_that_is_not_well_formed_does_not_use_up_the_reminder():
    judge = judge_of(has_read=False)
    step(judge, UNTITLED)
    assert "You have not read" in step(judge, SUBMIT)[0]


def test_other_calls_are_run_unless_their_step_ends_the_session():
    judge = judge_of()
    assert step(judge, ("evidence_read", {})) == [None]
    late, accepted = step(judge, ("evidence_read", {}), SUBMIT)
    assert "not run, since this step ends the session" in late
    assert accepted == "Accepted."


def test_a_step_whose_calls_are_not_all_known_cannot_end_the_session():
    judge = judge_of()
    assert "not one JSON object" in step(judge, SUBMIT, announced=False)[0]
    assert judge.ending is None


def test_a_message_that_never_came_whole_ends_nothing():
    judge = judge_of()
    judge.note_abandoned(VALID, [Call("1", *SUBMIT)])
    assert asyncio.run(judge.reply(Call("2", "evidence_read", {}))) is None
    assert judge.ending is None
