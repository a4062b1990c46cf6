"""Which results a session is sent, and what its meter counts. No runtime is needed."""

import asyncio

import pytest

from evidence_bridge import Durability, HostTool, ToolOutput
from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.judge import DraftJudge
from evidence_bridge.stages.budget import Account, Budget
from evidence_bridge.stages.policy import StagePolicy
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.tools.calls import Call
from evidence_bridge.tools.meter import Meter
from evidence_bridge.tools.policy import Policy
from evidence_bridge.tools.toolbox import Toolbox
from tests.support.replies import Captured
from tests.support.repos import addition

LIMIT = 100_000


def tokens(count):
    return " a" * count


class NotingJudge(DraftJudge):
    def __init__(self):
        super().__init__([], lambda: True, Authorship())
        self.noted = []

    def note_call(self, call):
        self.noted.append(call.name)


@pytest.fixture
def stage_policy():
    def make(required, **options):
        capture = Captured(patch=addition(b"a.txt", b"first") + addition(b"b.txt", b"second")).evidence
        reading = Reading(capture, None, required, LIMIT)
        return StagePolicy(NotingJudge(), reading, Account(Budget(), LIMIT, 0, 0), **options)

    return make


def test_the_plain_policy_fills_the_window_to_just_below_truncation():
    policy = Policy(Meter(LIMIT))
    policy.meter.count_history(90_000, 0)
    assert policy.admit(tokens(3000)) is None
    assert "ask for this again next" in policy.admit(tokens(2001)).text
    assert "no context left" in policy.admit(tokens(5001)).text
    assert policy.admit(tokens(2000)) is None


@pytest.mark.parametrize(
    ("history", "size", "chunks", "refusal"),
    [
        (60_000, 18_000, [1], None),
        (60_000, 18_001, [1], "no context left"),
        # Looking round leaves 10,000 for the required chunk, and 4,000 for the answer.
        (60_000, 4000, [], None),
        (60_000, 4001, [2], "4000 are free; ask for fewer lines"),
        (63_000, 4001, [], "kept for your unread chunks"),
        (73_000, 4001, [], "no context left"),
    ],
)
def test_a_stage_stays_below_compaction_and_keeps_room_for_required_reading(
    stage_policy, history, size, chunks, refusal
):
    policy = stage_policy({1: 10_000})
    policy.meter.count_history(history, 0)
    output = policy.admit(tokens(size), chunks)
    assert policy.meter.results == (0 if refusal else size)
    assert refusal in output.text if refusal else output is None


def test_a_page_is_left_out_only_while_the_model_has_all_of_it(stage_policy):
    policy = stage_policy({})
    toolbox = Toolbox(policy, policy.reading)

    def read(received=lambda text: text):
        text = asyncio.run(toolbox.answer(Call("1", "evidence_read", {}))).text
        policy.note_result("1", received(text), [])
        return text

    assert "first" in read(lambda text: text.replace("first", "******"))
    assert "first" in read()
    assert "repeated call" in read()
    policy.note_history_loss()
    assert "first" in read()


@pytest.mark.parametrize(
    ("change", "is_repeat"),
    [({"term": "missing"}, False), ({"path": "b.txt"}, False), ({"ignore_case": True}, False), ({"page": 1}, True)],
)
def test_a_search_is_a_repeat_only_with_the_same_arguments(stage_policy, change, is_repeat):
    policy = stage_policy({})
    toolbox = Toolbox(policy, policy.reading)
    first = {"term": "absent", "path": "a.txt"}
    for arguments in (first, first | change):
        text = asyncio.run(toolbox.answer(Call("1", "evidence_search", arguments))).text
        policy.note_result("1", text, [])
    assert ("repeated call" in text) == is_repeat


def test_the_judge_hears_once_of_every_call_that_is_not_a_hosts(stage_policy):
    policy = stage_policy({}, host_tools={"submit_draft"})
    calls = [Call("1", "evidence_read", {}), Call("2", "unknown", {}), Call("3", "submit_draft", {})]
    policy.note_message("", calls)
    for call in [*calls, Call("4", "unannounced", {})]:
        policy.note_call(call)
    assert policy.judge.noted == ["evidence_read", "unknown", "unannounced"]
    assert policy.ending_tool is None


def host_answer(output, *, mutating):
    async def handler(_):
        if isinstance(output, Exception):
            raise output
        return output

    toolbox = Toolbox(Policy(Meter(9000)), None, None, [HostTool("host", "", handler, mutating=mutating)])
    return asyncio.run(toolbox.answer(Call("1", "host", {})))


UNSAVED = Durability(3, failed=True)


@pytest.mark.parametrize(
    ("output", "mutating", "seen"),
    [
        (KeyError("why"), False, "error: tool_failed: KeyError: 'why'"),
        (ToolOutput("no such row", failed=True), False, "error: tool_failed: no such row"),
        (ToolOutput("ok", durability=UNSAVED), True, "error: not_saved: revision 3 was not saved. ok"),
        (ToolOutput("ok", durability=UNSAVED), False, "ok"),
        (ToolOutput("ok", durability=Durability(3, pending=True, failed=True)), True, "ok"),
        (ToolOutput("ok"), True, "ok"),
    ],
)
def test_the_model_gets_the_real_reason_and_only_a_settled_failure_fails_a_mutation(output, mutating, seen):
    expected = ToolOutput(seen, failed=seen != "ok", durability=getattr(output, "durability", None))
    assert host_answer(output, mutating=mutating) == expected


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (ToolOutput("no such row " * 9000, failed=True), "error: tool_failed: no such row"),
        (ToolOutput("a long row " * 9000, durability=UNSAVED), "error: not_saved: revision 3"),
        (ToolOutput("a long row " * 9000), "The call itself took effect"),
    ],
    ids=["failed", "not saved", "done"],
)
def test_what_became_of_a_hosts_call_reaches_a_full_window(output, words):
    text = host_answer(output, mutating=True).text
    assert words in text
    assert len(text) < 1000


def test_the_window_follows_the_larger_count_and_the_lower_limit():
    meter = Meter(LIMIT)
    meter.count_history(1000, 50_000)
    meter.count_request(2000, 100)
    assert meter.room(1) == 47_900
    meter.count_history(5000, 200_000)
    meter.count_request(2000, 100)
    assert meter.room(1) == 44_900


def test_an_estimated_request_leaves_the_window_to_the_runtimes_count():
    meter = Meter(LIMIT)
    meter.count_history(1000, 0)
    meter.count_request(9000, 100, estimated=True)
    assert meter.history == 1000
    assert meter.last_request == 9100


@pytest.mark.parametrize(
    ("added_bytes", "inputs", "is_cut"),
    [
        (8000, [2048, 2048], True),
        (8000, [2048, 4048], False),
        (8000, [0, 0], False),
        (1500, [2048] * 3, False),
        (1500, [2048] * 4, True),
    ],
    ids=["no growth", "growth", "no count", "too little to tell", "small steps add up"],
)
def test_a_prompt_that_gains_text_must_be_reported_as_longer(added_bytes, inputs, is_cut):
    meter = Meter(LIMIT)
    for reported in inputs:
        meter.count_request(reported, 10, estimated=not reported)
        meter.add_received("x" * added_bytes)
    assert meter.was_cut == is_cut


@pytest.mark.parametrize(
    ("size", "runtimes_count", "reported", "cached", "is_cut"),
    [
        (15_000, 4300, 2050, 0, True),
        (15_000, 4300, 2050, 4, True),
        (32_000, 8000, 5000, 0, True),
        (32_000, 8000, 3900, 3900, True),
        (15_000, 4300, 2200, 2100, False),
        (42_000, 7400, 6200, 0, False),
        (22_000, 10_500, 5500, 0, False),
        (6000, 1500, 1150, 0, False),
    ],
    ids=[
        "half of Ollama's default context",
        "the same with its start cached",
        "over half is kept",
        "a cut prompt that is all cached",
        "cached tokens counted apart",
        "a frugal tokenizer",
        "dense text counted by length",
        "tools in a short form",
    ],
)
def test_a_first_request_must_be_reported_at_about_its_size(size, runtimes_count, reported, cached, is_cut):
    meter = Meter(LIMIT)
    meter.add_prompt("x" * size)
    meter.steps = 1
    meter.count_history(runtimes_count, 0)
    meter.count_request(reported, 10, cached=cached)
    assert meter.was_cut == is_cut


def test_a_history_that_the_runtime_shortened_is_no_cut():
    meter = Meter(LIMIT)
    meter.count_request(9000, 10)
    meter.add_received("x" * 8000)
    meter.note_history_loss()
    meter.count_request(2000, 10)
    assert not meter.was_cut
