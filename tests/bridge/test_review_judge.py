"""What a review's judge makes of a model's calls: no attempt to report is lost. No runtime is needed."""

import json
from types import SimpleNamespace

import pytest

from evidence_bridge.findings.events import Findings
from evidence_bridge.results.places import Diffs
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_bridge.reviewing.earlier_findings import Share
from evidence_bridge.reviewing.judge import ReviewJudge
from evidence_bridge.reviewing.run_findings import RunFindings
from evidence_bridge.stages.answer_tools import FINISH_REVIEW, REPORT_FINDING
from evidence_bridge.tools.calls import Call
from tests.support.model import finding, finish
from tests.support.replies import Captured
from tests.support.repos import addition

HIGH = {"body": "Refunds are charged.", "path": "till.py", "line": 2, "quote": "return -total", "severity": "high"}
LOW = HIGH | {"body": "No docstring.", "severity": "low"}
UNRATED = {name: value for name, value in HIGH.items() if name != "severity"}
RANGE = {"line": "4-5"}
CASES = {
    "no severity": ([[finding(UNRATED)]], [("high", None)]),
    "an unknown severity": ([[finding(HIGH | {"severity": "catastrophic"})]], [("high", None)]),
    "a severity that can be read": ([[finding(LOW | RANGE | {"severity": "Nit"})]], [("low", None)]),
    "the same slip twice": ([[finding(HIGH | RANGE)], [finding(HIGH | RANGE)]], [("high", None)]),
    "mended": ([[finding(HIGH | RANGE)], [finding(HIGH | {"body": "In other words."})]], [("high", 2)]),
    "a nit mends nothing": ([[finding(HIGH | RANGE)], [finding(LOW)]], [("high", None), ("low", 2)]),
    "nor one that is not JSON": ([[finding(json.dumps(HIGH)[:-1])], [finding(LOW)]], [("high", None), ("low", 2)]),
    "nor does one of the same step": (
        [[finding(HIGH | RANGE), finding(HIGH | {"body": "Another."})]],
        [("high", 2), ("high", None)],
    ),
    "nor one that was sent before": ([[finding(LOW), finding(UNRATED)], [finding(LOW)]], [("high", None), ("low", 2)]),
    "a rejected repeat": ([[finding(LOW)], [finding(LOW | {"confidence": 1})], [finding(LOW)]], [("low", 2)]),
    "each severity is a finding": ([[finding(HIGH | {"severity": "low"})], [finding(HIGH)]], [("high", 2), ("low", 2)]),
    "an unknown tool with a severity": ([[("add_comment", HIGH)]], [("high", 2)]),
    "an unknown tool without one": ([[("bash", {"command": "ls"})]], []),
    "one of our other tools": ([[("evidence_search", {"term": "x", "severity": "high"})]], []),
    "a call with no name": ([[(None, "[1]")]], [("high", None)]),
    "in the ending": ([[finish(findings=[LOW, "Refunds!"])]], [("high", None), ("low", 2)]),
    "in the ending, as JSON text": ([[finish(Findings=json.dumps([HIGH]))]], [("high", 2)]),
    "in the ending, alone": ([[finish(findings=HIGH)]], [("high", 2)]),
    "in an ending that is not JSON": ([[("finish_review", '{"findings": [{"severity": "low"')]], [("high", None)]),
    "in an ending under another name, with a severity": (
        [[("finish_review<|channel|>", {"severity": "low", "findings": [HIGH]})]],
        [("high", 2), ("low", None)],
    ),
    "none in the ending": ([[finish(findings=[])]], []),
    "a highest that stands": ([[finding(LOW), finish("medium")]], [("low", 2), ("medium", None)]),
    "a highest that is corrected": ([[finish("high")], [finish()]], []),
    "a lone surrogate": ([[finding(HIGH | {"body": "\ud800", "path": "\udfff"})]], [("high", None)]),
}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.anyio
@pytest.mark.parametrize("case", CASES)
async def test_the_findings_that_stand_if_the_session_ends_after_these_steps(case):
    evidence = Captured(patch=addition(b"till.py", b"def refund(total):\n    return -total")).evidence
    findings = RunFindings(Findings(), CapturedVersion(Diffs(evidence)), lambda: saved.append(findings.records()))
    saved = [[]]
    reading = SimpleNamespace(unread=[], masked=[])
    share = Share("", [], frozenset(), frozenset())
    judge = ReviewJudge([REPORT_FINDING, FINISH_REVIEW], findings, share, reading)

    steps, expected = CASES[case]
    for step in steps:
        calls = [Call(str(number), *call) for number, call in enumerate(step)]
        judge.begin_step()
        judge.note_message("", calls)
        for call in calls:
            await judge.reply(call)
    await judge.flush()
    assert sorted(((each.severity, each.line) for each in saved[-1]), key=str) == expected
