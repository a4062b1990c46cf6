"""No stated finding ends in a pass, and no slip with one meaning ends in a failure. The scripts are model-written."""

import json

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from evidence_bridge import draft
from tests.support.model import PUBLICATION, Step, reader, say, use
from tests.support.replies import Captured, lines_of
from tests.support.repos import addition, numbered

HIGH = {"body": "Refunds are charged.", "path": "till.py", "line": 2, "quote": "return -total", "severity": "high"}
LOW = HIGH | {"body": "No docstring.", "severity": "low"}
READ = use("evidence_read")


def answer(*findings, **fields):
    return json.dumps({"complete": True, "limitations": [], "summary": "Done.", "findings": findings} | fields)


def rated(key, value):
    return {name: text for name, text in HIGH.items() if name != "severity"} | {key: value}


@pytest.fixture
def till():
    return Captured(patch=addition(b"till.py", b"def refund(total):\n    return -total")).evidence


SLIPS = {
    "a capital": answer(HIGH | {"severity": "HIGH"}),
    "another word": answer(HIGH | {"severity": "blocker"}),
    "a nit beside it": answer(LOW | {"severity": "nit"}, HIGH),
    "a capital in the key": answer(rated("Severity", "high")),
    "a line as text": answer(HIGH | {"line": "2"}),
    "GitHub's side": answer(HIGH | {"side": "RIGHT"}),
    "a raw tab": answer(HIGH).replace("Refunds ", "Refunds\t"),
    "a raw line break": answer(HIGH).replace("Refunds ", "Refunds\n"),
    "a stray backslash": answer(HIGH).replace("Refunds", r"Refunds of \d+"),
    "a trailing comma": answer(HIGH).replace("}]", "},]"),
    "a clean sketch first": f"<think>Maybe {answer()}? No.</think>\n{answer(HIGH)}",
    "reasoning with no opening tag": f"Maybe {answer()}? No.</think>\n{answer(HIGH)}",
    "a finding that quotes the tags": answer(HIGH | {"body": "Refunds print </think> and <think>."}),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_read_as_meant_and_spends_no_correction(model, gated, till, slip):
    model.plays(READ, say(SLIPS[slip]))
    result, status = gated(till)
    assert status == 3
    assert (result.output.findings[0].severity, result.output.findings[0].line) == ("high", 2)
    assert result.output.complete
    assert len(model.requests) == 2


DISPLACED = {
    "by a reminder's low finding": [say(answer(HIGH)), READ, say(answer(LOW))],
    "by a correction": [READ, say(answer(HIGH, complete="largely")), say(answer())],
    "beside a tool call": [READ, Step(answer(HIGH), calls=[("evidence_list", {})]), say(answer())],
    "in a call of a tool that it does not have": [READ, use("submit", **json.loads(answer(HIGH))), say(answer())],
    "by a lower repeat": [say(answer(HIGH)), READ, say(answer(HIGH | {"severity": "low"}))],
}


@pytest.mark.parametrize("how", DISPLACED)
def test_a_later_message_displaces_no_finding(model, gated, till, how):
    model.plays(*DISPLACED[how])
    result, status = gated(till)
    assert status == 3
    assert (result.output.findings[0].severity, result.output.findings[0].line) == ("high", 2)


NO_VERDICT = {
    "reasoning alone": f"<think>First {answer()} but look again.</think>",
    "reasoning that never closes": f"<think>First {answer()} but look again.",
    "a bracket closed early": f"{answer()}, {json.dumps(HIGH)}]}}",
    "under another key": answer(issues=[HIGH]),
    "cut short": answer()[:-2],
    "rated in the summary": answer(summary="**High**: till.py:2 charges refunds."),
    "rated in a limitation": answer(limitations=["till.py:2 charges refunds (severity: high)"]),
    "its severity under another key": answer(rated("priority", "critical")),
    "an unknown severity": answer(HIGH | {"severity": "catastrophic"}),
    "our first example, copied": answer(
        HIGH | {"body": "...", "path": "as listed", "severity": "medium"}, summary="..."
    ),
}


@pytest.mark.parametrize("name", NO_VERDICT)
def test_what_is_no_clean_verdict_never_passes(model, gated, till, name):
    model.plays(READ, say(NO_VERDICT[name]))
    assert gated(till)[1] != 0


@pytest.mark.parametrize("key", ["priority", "impact"])
def test_a_correction_that_drops_what_could_not_be_read_leaves_the_review_incomplete(model, gated, till, key):
    model.plays(READ, say(answer(rated(key, "P0"))), say(answer()))
    result, status = gated(till)
    assert status == 3
    assert "Refunds are charged." in result.output.limitations[0]


@pytest.mark.parametrize(
    "text",
    [
        f'It builds {{"a": 1}} first.\n```json\n{answer()}\n```\nThat is all.',
        f"<think>Maybe {answer(HIGH)}. No, the sign is right.</think>{answer()}",
        answer(LOW | {"severity": "medium"}),
        answer(summary="High-level view: no high-severity issues.\nCritical: none"),
    ],
    ids=["among words", "after second thoughts", "a medium finding", "a summary that rates nothing"],
)
def test_an_ordinary_answer_passes(model, gated, till, text):
    model.plays(READ, say(text))
    assert gated(till)[1] == 0
    assert len(model.requests) == 2


def test_a_finding_in_prose_is_quoted_in_the_limitation(model, gated, till):
    model.plays(READ, say(f"I looked.\n**High**: till.py:2 charges refunds.\n{answer()}"), say(answer()))
    assert "**High**: till.py:2 charges refunds." in gated(till)[0].output.limitations[0]


DEFECT = "Refunds are charged in till.py."
RATED_IN_A_STRING = {
    "a later sentence as a field": say(answer(summary=f"{DEFECT} Severity: high.")),
    "a later sentence with a label": say(answer(summary=f"One problem. [High] {DEFECT}")),
    "an answer with no verdict": say({"summary": f"[High] {DEFECT}", "findings": []}),
    "another key": say(answer(notes=[f"[High] {DEFECT}"])),
    "a made-up tool": use("submit_review", review=f"[High] {DEFECT}"),
    "a made-up tool with a path": use("add_comment", path="till.py", comment=f"[High] {DEFECT}"),
}


@pytest.mark.parametrize("where", RATED_IN_A_STRING)
def test_a_rating_in_any_string_outlasts_a_clean_answer(model, gated, till, where):
    model.plays(READ, RATED_IN_A_STRING[where], say(answer()))
    result, status = gated(till)
    assert status == 3
    assert DEFECT in result.output.limitations[0]


def test_a_rating_in_passing_earns_the_correction_and_may_be_withdrawn(model, gated, till):
    aside = say(answer(summary="The earlier finding (severity: high) is fixed."))
    model.plays(READ, aside, say(answer()))
    assert gated(till)[1] == 0
    assert "leave the rating out" in model.last.prompts[-1]
    model.plays(READ, aside)
    assert gated(till)[1] == 3


def test_neither_a_to_do_list_nor_a_findings_quote_is_a_rating(model, gated, till):
    to_do = use("update_todo", todos=[{"title": "Read the diff", "priority": "high"}])
    model.plays(to_do, READ, say(answer(LOW | {"quote": "priority: high"})))
    assert gated(till)[1] == 0


def test_a_draft_gets_the_same_tolerance(model, stage):
    slips = json.dumps(PUBLICATION).replace("\\n", "\n").replace('"title"', '"Title"').replace('"}', '",}')
    model.plays(READ, say(f"<think>{json.dumps(PUBLICATION | {'title': 'A sketch'})}</think>{slips}"))
    assert stage(draft).output.model_dump() == PUBLICATION


def test_a_draft_that_copies_the_example_is_invalid(model, stage):
    model.plays(reader(lambda request: say(next(x for x in request.system.split("\n") if x.startswith('{"commit')))))
    assert stage(draft).outcome == "invalid_output"


# Each is a message's text, and whether it states a high finding.
TEXTS = st.one_of(
    st.tuples(st.sampled_from([answer(), answer(), answer(LOW), "", "Let me look.", answer()[:30]]), st.just(False)),
    st.tuples(st.just(answer()), st.just(False)),
    st.tuples(st.sampled_from([answer(HIGH), json.dumps(HIGH), *SLIPS.values()]), st.just(True)),
    st.tuples(
        st.sampled_from([answer(issues=[HIGH]), answer(rated("priority", "P0")), answer(HIGH)[:-3]]), st.just(True)
    ),
)
CALLS = st.sampled_from([[], [], [1], [2], [1, 2], [1, 2], [1, 2], [9]])
FAULTS = st.sampled_from([{}] * 12 + [{"status": 400}, {"finish": "length"}, {"finish": "content_filter"}])
# The second file is plain, or hides a line from the model behind a mask.
SECOND_FILES = st.sampled_from([b"x = 1", b"x = 1", b"x = 1", b'# password="\nrun(x)\nprint("")'])


@pytest.mark.long
@settings(max_examples=100)
@given(st.lists(st.tuples(TEXTS, CALLS, FAULTS), min_size=1, max_size=4), SECOND_FILES)
def test_no_conversation_passes_with_a_high_finding_stated_or_a_line_unseen(model, gated, script, second_file):
    till = b"def refund(total):\n    return -total\n" + numbered("a line of the till", 400).encode()
    found = Captured(patch=addition(b"till.py", till) + addition(b"z.py", second_file))
    steps = [
        Step(text, calls=[("evidence_read", {"page": page}) for page in pages], **fault)
        for (text, _), pages, fault in script
    ]
    # Whatever went before, the model ends by calling the change clean.
    model.plays(*steps, say(answer()))
    result, status = gated(found.evidence)

    stated_high = any(high and not fault.get("status") for (_, high), _, fault in script[: len(model.requests)])
    received = "\n".join(text for request in model.requests for text in request.results)
    unseen = [line for line in lines_of(found.pages("read")) if f"\n{line[1]}+{line[3]}\n" not in received]
    event(f"exit {status}, high stated: {stated_high}, unseen: {bool(unseen)}")
    if stated_high or unseen:
        assert status != 0
    elif all(text == answer() and not fault for (text, _), _, fault in script):
        assert status == 0, result.error or result.output.limitations
