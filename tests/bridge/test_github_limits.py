"""A review of any size becomes a call that GitHub takes, and no finding vanishes on the way."""

import json
import re

import pytest

from evidence_bridge import report
from evidence_bridge.results.dismissals import dismiss
from evidence_bridge.results.outputs import Decision
from evidence_bridge.results.result import all_findings
from tests.support.formats import fingerprints, hazards, regions, sarif_run
from tests.support.replies import Captured
from tests.support.repos import addition
from tests.support.results import review_result

GITHUB_CHARS = 65_536
# Cut anywhere, its Markdown would leave a fence or a span open round something harmful.
AWKWARD = "`<img src=x> @cat` <<<\n```\n<img src=x>\n```\n"


def finding(line, body="Wrong.", severity="low", path="f.py"):
    return {"body": body, "path": path, "line": line, "severity": severity}


def result_with(findings, *, in_diff=True, **options):
    """A review of a patch whose lines are all the same."""
    paths = [b"f.py", rb"caf\351 1.py"] if in_diff else [b"other.py"]
    patch = b"".join(addition(path, b"same\n" * 40) for path in paths)
    return review_result(Captured(patch=patch).evidence, findings, **options)


def call_for(findings, **options):
    call = json.loads(report(result_with(findings, **options), "github"))
    for text in (call["body"], *(comment["body"] for comment in call["comments"])):
        assert len(text) <= GITHUB_CHARS
        assert hazards(text) == []
    return call


def lines_in(body):
    return [int(number) for number in re.findall(r"`f\.py:(\d+)`", body)]


def test_the_thirty_gravest_lines_get_comments_and_the_rest_are_in_the_body():
    call = call_for([finding(line, severity="high" if line > 35 else "low") for line in range(1, 41)])
    assert [comment["line"] for comment in call["comments"]] == [*range(36, 41), *range(1, 26)]
    assert lines_in(call["body"]) == list(range(26, 36))
    assert "Cut at" not in call["body"]


def test_a_cut_body_keeps_a_line_for_every_finding_and_the_gravest_whole():
    findings = [finding(line, f"Start {line}. {'word ' * 200}") for line in range(1, 200)]
    gravest = finding(200, f"{'word ' * 200}The end.", "high")
    body = call_for([*findings, gravest], in_diff=False, summary="Long. " * 20_000, gaps=["Unread."])["body"]
    assert lines_in(body) == [200, *range(1, 200)]
    assert all(f"Start {line}." in body for line in range(1, 200))
    assert "The end." in body
    assert "Cut at the forge's size limit" in body
    assert body.startswith("## Review INCOMPLETE")
    assert "- Unread." in body


def test_findings_with_no_room_for_a_line_are_the_least_grave_and_are_counted():
    findings = [finding(line, severity="high" if line > 3990 else "low") for line in range(1, 4001)]
    body = call_for(findings, in_diff=False)["body"]
    shown = lines_in(body)
    assert shown[:10] == list(range(3991, 4001))
    assert f"No room for {4000 - len(shown)} more findings: {4000 - len(shown)} low" in body


def test_a_huge_finding_does_not_push_another_out_of_their_comment():
    (comment,) = call_for([finding(1, "word " * 20_000, "high"), finding(1, "Also this.")])["comments"]
    assert comment["body"].count("word") > 2_000
    assert "Also this." in comment["body"]
    assert "Cut at the forge's size limit" in comment["body"]


def test_a_cut_body_counts_the_dismissals_that_it_has_no_room_for():
    result = result_with([finding(line, "word " * 100) for line in range(1, 301)], in_diff=False)
    decisions = {each.id: Decision(by="ana", reason="Checked.") for each in all_findings(result)}
    body = json.loads(report(dismiss(result, decisions), "github"))["body"]
    assert len(body) <= GITHUB_CHARS
    assert f"No room for {300 - body.count('Dismissed by ana')} more items" in body


def test_limitations_do_not_push_findings_out():
    limitations = [f"Gap {number}. {'word ' * 400}" for number in range(100)]
    body = call_for([finding(1)], in_diff=False, gaps=limitations)["body"]
    assert "Wrong." in body
    assert f"No room for {100 - body.count('- Gap')} more limitations" in body


@pytest.mark.parametrize("sizes", [(1500,), (700, 701), (3, 1502, 5)])
@pytest.mark.parametrize("in_diff", [True, False], ids=["comment", "body"])
def test_no_cut_makes_the_markdown_harmful(sizes, in_diff):
    findings = [finding(1, f"Mark{number} {AWKWARD * size}") for number, size in enumerate(sizes)]
    call = call_for(findings, in_diff=in_diff, summary="" if in_diff else AWKWARD * 100)
    assert "Cut at the forge's size limit" in json.dumps(call)
    assert json.dumps(call).count("Mark") == len(sizes)


def test_a_path_that_is_not_utf_8_goes_in_the_body_and_is_percent_encoded_in_sarif():
    findings = [finding(1, path="caf\\xe9 1.py")]
    call = call_for(findings)
    assert call["comments"] == []
    assert "Wrong." in call["body"]
    assert regions(sarif_run(report(result_with(findings), "sarif"))) == [("caf%E9%201.py", 1)]


def test_equal_findings_on_equal_lines_have_different_fingerprints():
    log = sarif_run(report(result_with([finding(1), finding(2), finding(2, "Other.")]), "sarif"))
    assert len(set(fingerprints(log))) == 3
