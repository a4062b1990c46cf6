import pytest

from evidence_bridge import Finding, Publication, Review, StageResult, gate
from evidence_server import EvidenceError

HIGH = "there is a finding of severity high"
INCOMPLETE = "the review is incomplete"


def finding(severity):
    return Finding(body="Wrong.", path="a.py", line=None, severity=severity)


def completed(complete=True, findings=(), unplaced=()):
    output = Review(complete=complete, limitations=[], summary="", findings=list(findings), unplaced=list(unplaced))
    return StageResult(stage="review", manifest=None, outcome="completed", output=output)


@pytest.mark.parametrize(
    ("result", "gates", "reasons"),
    [
        (completed(findings=[finding("medium")]), {"fail_on": "high"}, []),
        (completed(findings=[finding("low"), finding("high")]), {"fail_on": "low"}, [HIGH]),
        (completed(unplaced=[finding("high")]), {"fail_on": "high"}, [HIGH]),
        (completed(False, [finding("high")]), {"fail_on": "high"}, [HIGH, INCOMPLETE]),
        (completed(False), {"fail_on": "high", "require_complete": False}, []),
        (completed(False), {"require_complete": True}, [INCOMPLETE]),
        (completed(False, [finding("high")]), {}, []),
        (StageResult(stage="review", manifest=None, outcome="no_changes"), {"fail_on": "low"}, []),
    ],
)
def test_the_reasons_follow_the_gates(result, gates, reasons):
    assert gate(result, **gates) == reasons


def test_an_unfinished_review_fails_with_no_gate_at_all():
    result = StageResult(stage="review", manifest=None, outcome="failed", error="x: y", partial=[finding("high")])
    assert gate(result) == ["the review did not finish: x: y"]
    assert gate(result, fail_on="high", require_complete=False) == ["the review did not finish: x: y", HIGH]


def test_what_cannot_be_judged_is_refused():
    with pytest.raises(EvidenceError, match="fail_on must be one of low, medium, high"):
        gate(completed(), fail_on="critical")
    output = Publication(commitMessage="a", title="b", description="c")
    with pytest.raises(EvidenceError, match="is a draft"):
        gate(StageResult(manifest=None, outcome="completed", output=output), fail_on="low")
