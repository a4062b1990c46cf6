"""How a model answers. No reported finding ends in a pass, and no slip with one meaning ends in a failure."""

import json
from dataclasses import replace

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from evidence_bridge import HostTool, draft, review
from tests.support import run, wire
from tests.support.model import PUBLICATION, Step, finding, finish, say, use
from tests.support.replies import Captured, lines_of
from tests.support.repos import addition, numbered

HIGH = {"body": "Refunds are charged.", "path": "till.py", "line": 2, "quote": "return -total", "severity": "high"}
LOW = HIGH | {"body": "No docstring.", "severity": "low"}
UNRATED = {name: value for name, value in HIGH.items() if name != "severity"}
READ = use("evidence_read")
TILL = b"def refund(total):\n    return -total"
# A window in which `four_chunks` is one slice, and its first prompt holds only half of it.
TWO_PAGES = {"max_prompt_tokens": 22_000}


def step(*calls):
    return Step(calls=list(calls))


def answer(*findings, **fields):
    return json.dumps({"complete": True, "limitations": [], "summary": "Done.", "findings": findings} | fields)


def found(result):
    return [(each.severity, each.line) for each in (*result.output.findings, *result.output.unplaced)]


@pytest.fixture
def till():
    return Captured(patch=addition(b"till.py", TILL)).evidence


@pytest.mark.parametrize("format", wire.FORMATS)
@pytest.mark.long
def test_both_commands_answer_through_the_tools_with_no_further_request(repo, model, format):
    repo.commit().write({"till.py": TILL})
    model.plays(step(finish("high"), finding(HIGH | {"line": 1})))
    options = {"cwd": repo, "env": wire.VARIABLES[format]}
    done = run("review", "--sealed", "--fail-on", "high", status=3, **options)
    assert "high till.py:2" in done.out
    assert len(model.requests) == 1
    assert model.last.tools == ["evidence_list", "evidence_read", "evidence_search", "report_finding", "finish_review"]

    model.plays(use("submit_draft", **PUBLICATION))
    assert json.loads(run("draft", "--format", "json", **options).out)["output"] == PUBLICATION
    assert len(model.requests) == 1


def test_slips_are_read_as_meant_and_each_reply_gives_the_checked_place(model, gated, till):
    slips = [
        {"severity": "HIGH"},
        {"severity": "blocker", "line": "1"},
        {"severity": "nit", "side": "RIGHT"},
        {"severity": "warning", "quote": "not there"},
    ]
    calls = [finding(HIGH | slip | {"body": f"Defect {number}."}) for number, slip in enumerate(slips)]
    model.plays(READ, step(*calls, finding(UNRATED | {"Severity": "low"})), step(finish("Critical", limitations="")))
    result, _ = gated(till)
    assert found(result) == [("high", 2), ("high", 2), ("low", 2), ("low", 2), ("medium", None)]
    assert "till.py:2" in model.last.results[2]
    assert "no line" in model.last.results[4]
    assert result.output.complete
    assert len(model.requests) == 3


REJECTED = {
    "no severity": UNRATED,
    "an unknown severity": HIGH | {"severity": "catastrophic"},
    "an unknown argument": HIGH | {"priority": 1},
    "not JSON": json.dumps(HIGH)[:-2],
    "a list": json.dumps([HIGH]),
}


@pytest.mark.parametrize("how", ["an unknown argument", "not JSON", "a list"])
@pytest.mark.parametrize("mends", [True, False])
def test_a_rejected_finding_beside_the_finish_earns_the_correction(model, gated, till, how, mends):
    mended = [finding(HIGH)] if mends else []
    model.plays(READ, step(finish(), finding(LOW), finding(REJECTED[how])), step(finding(LOW), *mended, finish()))
    result, status = gated(till)
    assert model.last.results[1].startswith("error: invalid_output: ")
    assert (status, result.output.complete) == (3, True)
    assert sorted(found(result), key=str) == [("high", 2 if mends else None), ("low", 2)]
    assert HIGH["body"] in result.output.model_dump_json()


@pytest.mark.parametrize(("second", "status"), [(finish(), 0), (finish("high"), 3)], ids=["corrects", "insists"])
def test_highest_must_match_a_finding(model, gated, till, second, status):
    model.plays(READ, step(finish("high")), step(second))
    assert gated(till)[1] == status
    assert "highest is high" in model.last.results[-1]


def test_a_read_beside_the_finish_has_not_been_seen(model, gated, four_chunks):
    read = ("evidence_read", {"page": 2})
    model.plays(step(read, finish()), step(finish()))
    assert gated(four_chunks.evidence, **TWO_PAGES)[1] == 0
    assert "You have not read chunks 3-4" in model.last.results[1]

    model.plays(step(finish()), step(read, finish()))
    result, status = gated(four_chunks.evidence, **TWO_PAGES)
    assert (status, result.coverage.delivered, len(model.requests)) == (3, 2, 2)


@pytest.mark.parametrize("arguments", [{"summary": "No rating."}, "{broken"])
def test_a_session_with_no_well_formed_finish_fails_and_keeps_its_findings(model, gated, till, arguments):
    model.plays(READ, step(("finish_review", arguments)), step(("finish_review", arguments), finding(HIGH)))
    result, status = gated(till)
    assert (result.outcome, status) == ("invalid_output", 1)
    assert [each.severity for each in result.partial] == ["high"]


def test_a_hosts_tool_of_the_same_name_wins(model, stage, till):
    async def own(_):
        return "the host's"

    model.plays(READ, step(finding(HIGH), finish()), say(answer(LOW)))
    result = stage(review, till, tools=[HostTool(name, "Own.", own) for name in ("report_finding", "finish_review")])
    assert model.last.results[1:] == ["the host's"] * 2
    assert "one JSON object" in model.last.system
    assert found(result) == [("low", 2)]


KEPT = {
    "in a fence": [READ, say(f"```json\n{answer(HIGH)}\n```")],
    "before a reminder": [say(answer(HIGH)), use("evidence_read", page=2), say(answer(LOW))],
    "in an answer that is not valid": [READ, say(answer(HIGH, complete="largely")), say(answer())],
    "beside a call": [READ, Step(answer(HIGH), calls=[("evidence_list", {})]), say(answer())],
    "in a stream that broke": [READ, replace(step(finding(HIGH)), broken=True), step(finish())],
}


@pytest.mark.parametrize("where", KEPT)
def test_a_later_message_displaces_no_finding(model, gated, four_chunks, where):
    model.plays(*KEPT[where])
    result, status = gated(four_chunks.evidence, **TWO_PAGES if where == "before a reminder" else {})
    assert (status, found(result)[0]) == (3, ("high", 2))


NOT_THE_CONTRACT = {
    "among words": f"Here it is: {answer()}",
    "beside a section of prose": f"### Critical\nRefunds are charged.\n\n{answer()}",
    "cut short": answer()[:-2],
    "under another key": answer(issues=[HIGH]),
    "a repeated key": answer(HIGH)[:-1] + ', "findings": []}',
    "a severity under another key": answer(UNRATED | {"priority": "critical"}),
    "huge": "[{" * 345_000,
}


@pytest.mark.parametrize("name", NOT_THE_CONTRACT)
def test_any_other_text_never_passes(model, gated, till, name):
    model.plays(READ, say(NOT_THE_CONTRACT[name]))
    assert gated(till, max_prompt_tokens=2_000_000)[1] != 0
    assert len(model.requests) == 3


def test_text_is_never_searched_but_a_person_sees_its_start(model, gated, till):
    model.plays(READ, say(f"I worried about {json.dumps(HIGH)}, but it is right."), step(finish()))
    result, status = gated(till)
    assert "nothing in its text was recorded" in model.last.prompts[-1]
    assert "report_finding and finish_review" in model.last.prompts[-1]
    assert (status, found(result)) == (0, [])
    assert "I worried about" in result.output.summary


def test_in_text_a_finding_with_no_severity_counts_as_medium(model, stage, till):
    model.plays(READ, say(answer(UNRATED)))
    assert [each.rank for each in stage(review, till).output.findings] == [1]


def test_a_draft_can_mend_its_call_once(model, stage, till):
    too_long = use("submit_draft", **PUBLICATION | {"title": "x" * 241})
    model.plays(READ, too_long, use("submit_draft", **{name.upper(): text for name, text in PUBLICATION.items()}))
    assert stage(draft, till).output.model_dump() == PUBLICATION
    assert "title: String should have at most 240" in model.last.results[-1]
    model.plays(READ, too_long)
    assert (stage(draft, till).outcome, len(model.requests)) == ("invalid_output", 3)


READS = [("evidence_read", {"chunks": chunks}) for chunks in ("1", "2-3", "4", "1-4", "9")]
HIGHS = [finding(HIGH), ("made_up", HIGH), finding(HIGH | {"severity": "Critical", "line": 900, "quote": "?"})]
OTHER_CALLS = [
    *[finding(LOW), finding(LOW | {"line": 1, "quote": None}), finish("low")],
    *map(finding, REJECTED.values()),
    *[("finish_review", "{broken"), ("finish_review", {})],
]
FAULTS = [{"status": 400}, {"finish": "length"}, {"finish": "content_filter"}, {"broken": True}]
STEPS = st.builds(
    lambda calls, text, fault: Step(text, calls=calls, **fault),
    st.lists(st.sampled_from([*READS, *READS, finish(), finish(), *HIGHS, *OTHER_CALLS]), max_size=4),
    st.sampled_from(["", "", "", "Let me look.", answer(), answer(HIGH), answer()[:30]]),
    st.sampled_from([{}] * 16 + FAULTS),
)


@pytest.fixture
def four_chunks():
    return Captured(patch=addition(b"till.py", TILL + b"\n" + numbered("a line of the till", 400).encode()))


@pytest.mark.long
@settings(max_examples=25)
@given(st.lists(STEPS, min_size=1, max_size=4))
def test_no_conversation_passes_with_a_high_finding_reported_or_a_line_unseen(model, gated, four_chunks, script):
    # Whatever went before, the model ends by reading everything and calling the change clean.
    model.plays(*script, step(*READS[:3]), step(finish()))
    result, status = gated(four_chunks.evidence, **TWO_PAGES)

    played = [each for each in script[: len(model.requests)] if each.status == 200]
    reported_high = any(each.text == answer(HIGH) or any(call in HIGHS for call in each.calls) for each in played)
    received = "\n".join(text for request in model.requests for text in request.pages)
    unseen = [line for line in lines_of(four_chunks.pages("read")) if f"\n{line[1]}+{line[3]}\n" not in received]
    event(f"exit {status}, high reported: {reported_high}, unseen: {bool(unseen)}")
    if reported_high or unseen:
        assert status != 0
    assert "internal_error" not in str(result.error)


@pytest.mark.long
@settings(max_examples=10)
@given(
    st.lists(
        st.lists(st.sampled_from([*READS, finding(LOW), ("made_up", {"path": "till.py"})]), min_size=1, max_size=4),
        max_size=3,
    ),
    st.permutations([finish("none"), finding(LOW), ("evidence_list", {})]),
    st.booleans(),
)
def test_a_review_that_read_everything_and_found_nothing_grave_passes(model, gated, four_chunks, steps, last, hasty):
    model.plays(*[step(finish())] * hasty, *(step(*calls) for calls in steps), step(*READS[:3]), step(*last))
    result, status = gated(four_chunks.evidence, **TWO_PAGES)
    assert status == 0, result.error or result.output.limitations


@pytest.mark.parametrize("fence", ["````json", "~~~json", "``` json"])
def test_any_code_fence_may_stand_round_the_object(till, model, gated, fence):
    model.plays(READ, say(f"{fence}\n{answer(HIGH)}\n{fence.removesuffix('json').strip()}"))
    assert found(gated(till)[0]) == [("high", 2)]
