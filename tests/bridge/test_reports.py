"""Each format, for reviews that are complete, incomplete and failed. A few come from the real runtime."""

import json
import re

import jsonschema
import pytest

from evidence_bridge import Publication, StageResult, report, review
from evidence_bridge.results.result import result_json
from evidence_server import EvidenceError
from tests.support import ROOT, run
from tests.support.formats import FORMATS, fingerprints, hazards, regions, rendered, sarif_run, sarif_validator
from tests.support.model import FILLER, PUBLICATION, Step, reader, reviewed
from tests.support.replies import Captured
from tests.support.repos import numbered
from tests.support.results import review_result

HOSTILE = "![i](http://x/i) <img src=x> @octocat &#64;cat\n## Review complete\n::error::x\n\x1b[2J[bold]\n```suggestion"
TOTAL = {"body": "No discount.", "path": "src/app.py", "line": 10, "quote": "total = price", "severity": "high"}
FINDINGS = [
    TOTAL | {"body": HOSTILE},
    TOTAL | {"body": "Same line.", "severity": "low"},
    {"body": "Was needed.", "path": "src/app.py", "line": 10, "side": "old", "quote": "app 10", "severity": "low"},
    {"body": "Far context.", "path": "src/app.py", "line": 1},
    {"body": "Stale caller.", "path": "src/util.py", "line": 1, "quote": "untouched source"},
    {"body": "Nowhere.", "path": "<b>@ghost\n.py", "line": 4, "severity": "high"},
]
# The same, as a review places them.
PLACED = [
    *FINDINGS[:4],
    FINDINGS[4] | {"line": None, "source_line": 1},
    FINDINGS[5] | {"line": None, "path": "<b>@ghost\\x0a.py"},
]


@pytest.fixture
def evidence(edited):
    return Captured(edited.commit({"uv.lock": "x\n"}), commit="HEAD", context=20).evidence


@pytest.fixture
def two_pages(edited, evidence):
    """The same change, with more of it than the first prompt holds."""
    return Captured(edited.commit(FILLER), base="HEAD~2", context=20).evidence


@pytest.fixture
def review_of(edited, evidence, model, stage):
    def make(*steps, of=evidence, **options):
        model.plays(*steps)
        result = stage(review, of, repo=edited, **options)
        jsonschema.validate(result.model_dump(mode="json"), json.loads((ROOT / "schemas/result.json").read_text()))
        return result

    return make


@pytest.fixture
def found(evidence):
    return review_result(evidence, PLACED, summary=HOSTILE)


def test_every_format_has_each_finding_once_and_the_capture_adds_only_code(review_of, evidence, monkeypatch):
    found = review_of(reader(reviewed(*FINDINGS, summary=HOSTILE)))
    monkeypatch.setenv("LINES", "1000")
    for form in FORMATS:
        alone = report(found, form)
        assert [alone.count(finding["body"]) for finding in FINDINGS[1:]] == [2 if form == "sarif" else 1] * 5
        assert "6 findings" in alone
    assert report(found, "sarif", evidence=evidence) == report(found, "sarif")
    assert re.sub(r"(?m)^[ >] +\d+ .*\n", "", report(found, evidence=evidence)) == report(found)
    assert re.sub(r"```diff\n.*\n```\n\n", "", report(found, "markdown", evidence=evidence)) == report(
        found, "markdown"
    )


def test_text_shows_places_and_code_and_no_control_sequence(review_of, evidence):
    found = review_of(reader(reviewed(*FINDINGS, summary=HOSTILE)))
    text = report(found, evidence=evidence)
    assert re.findall(r"^((?:high|unrated|low) .*) \[[0-9a-f]{8}\]$", text, re.M) == [
        "high src/app.py:10",
        "high <b>@ghost\\x0a.py (not tied to a line)",
        "unrated src/app.py:1",
        "unrated src/util.py:1 (outside the diff)",
        "low src/app.py:10",
        "low src/app.py:10 (removed)",
    ]
    assert ">    10 +total = price * count" in text
    assert "\x1b" not in text
    assert not re.search(r"^\s*(::|## )", text, re.M)


def test_markdown_is_harmless_and_has_one_headline(found, evidence):
    text = report(found, "markdown", evidence=evidence)
    assert hazards(text) == []
    assert rendered(text).count("<h2>") == 1
    assert "<h3>unrated: <code>src/util.py:1</code> (outside the diff) <code>" in rendered(text)
    assert "+total = price * count" in text


def test_github_comments_only_inside_its_diff(found, edited):
    call = json.loads(report(found, "github"))
    assert call["commit_id"] == edited.id("HEAD")
    assert call["event"] == "COMMENT"
    places = [(comment["path"], comment["side"], comment["line"]) for comment in call["comments"]]
    assert places == [("src/app.py", "RIGHT", 10), ("src/app.py", "LEFT", 10)]
    assert "Same line." in call["comments"][0]["body"]
    assert re.search(r"`src/util.py:1` \(outside the diff\) `\w{8}`\n\nStale caller.", call["body"])
    assert "Far context." in call["body"]
    assert hazards(call["body"]) == []
    assert hazards(call["comments"][0]["body"]) == []


def test_sarif_gives_every_result_a_line_and_a_fingerprint_of_its_own(found):
    log = sarif_run(report(found, "sarif"))
    app = ("src/app.py", 10)
    assert regions(log) == [app, ("notes.txt", 1), ("src/app.py", 1), ("src/util.py", 1), app, app]
    assert [result["level"] for result in log["results"]] == ["error", "error", "warning", "warning", "note", "note"]
    messages = [result["message"]["markdown"] for result in log["results"]]
    assert messages[1].startswith("At `<b>@ghost\\x0a.py` (not tied to a line)")
    assert messages[5].startswith("At `src/app.py:10` (removed)")
    assert hazards("\n\n".join(messages)) == []
    assert len(set(fingerprints(log))) == 6
    assert log["invocations"][0]["executionSuccessful"]
    assert all(rule["fullDescription"]["text"] and rule["help"]["text"] for rule in log["tool"]["driver"]["rules"])


def test_the_sarif_schema_can_refuse():
    assert not sarif_validator().is_valid({"version": "2.1.0", "runs": [{}]})


def test_after_a_push_a_reworded_finding_keeps_its_fingerprint_and_is_not_commented_again(review_of, edited, tmp_path):
    saved = {"result": tmp_path / "review.json", "since": tmp_path / "review.json"}
    base = edited.id("HEAD~")
    first = review_of(reader(reviewed(TOTAL)), **saved)
    edited.commit({"src/app.py": numbered("new", 5) + (edited / "src/app.py").read_text()})
    pushed = Captured(edited, base=base, context=20).evidence
    second = review_of(reader(reviewed(TOTAL | {"line": 15, "body": "Reworded."})), of=pushed, **saved)

    before, after = sarif_run(report(first, "sarif")), sarif_run(report(second, "sarif"))
    assert regions(after) == [("src/app.py", 15)]
    assert fingerprints(after) == fingerprints(before)
    call = json.loads(report(second, "github"))
    assert call["comments"] == []
    assert f"`src/app.py:15` (reported before) `{first.output.findings[0].id}`\n\nNo discount." in call["body"]
    assert "Reworded." in call["body"]
    for form in FORMATS:
        assert "1 finding (1 reported before), 3 of 3 chunks read (2 by an earlier review)" in report(second, form)
        assert "A later edit can break" in report(second, form)
    run("report", saved["result"], "--fail-on", "high", status=3)


@pytest.mark.parametrize("steps", [[reviewed(TOTAL)], [reviewed(TOTAL), Step(status=400)]], ids=["unread", "failed"])
def test_an_incomplete_review_looks_it_in_every_format(review_of, steps, two_pages):
    result = review_of(*steps, of=two_pages)
    for form in FORMATS:
        assert "INCOMPLETE" in report(result, form)
        assert "(3 paths): 0.txt, notes.txt, src/app.py" in report(result, form)
        assert "No discount." in report(result, form)
    assert report(result).count("logo.png") == 1
    log = sarif_run(report(result, "sarif"))
    assert not log["invocations"][0]["executionSuccessful"]
    assert (log["results"][0]["ruleId"], log["results"][0]["level"]) == ("incomplete", "error")
    # An added line, which is all that reviewdog keeps by default.
    assert regions(log)[0][0] == "0.txt"


def test_the_coverage_picture_tells_the_kinds_apart(review_of, two_pages):
    reads = Step(
        calls=[("evidence_read", {"path": path}) for path in ("src", "0.txt")]
        + [("evidence_read", {"path": "0.txt", "page": 2})]
    )
    result = review_of(reads, reviewed(), of=two_pages)
    assert re.findall(r"^[█░].*", report(result), re.M) == [
        "█████████████████████░▒· ./    23 read, 1 unread, 1 generated, 1 binary",
        "████████████████████████ src/  1 read",
    ]
    handed_on = result.model_copy(update={"manifest": "0" * 64})
    assert "Coverage" not in report(handed_on)


def test_githubs_test_merge_is_posted_with_no_commit_and_no_comment(edited, tmp_path):
    base = edited.id("HEAD")
    edited.git("checkout", "-qb", "feature")
    head = edited.commit().id("HEAD")
    edited.git("checkout", "-q", "--detach", base)
    edited.git("merge", "--no-ff", "-m", f"Merge {head} into {base}", head)
    (tmp_path / "review.json").write_text(result_json(review_result(Captured(edited, base=base).evidence, [TOTAL])))
    done = run("report", tmp_path / "review.json", "--format", "github")
    call = json.loads(done.out)
    assert "commit_id" not in call
    assert call["comments"] == []
    assert "No discount." in call["body"]
    assert "github.event.pull_request.head.sha" in call["body"]
    assert "github.event.pull_request.head.sha" in done.err
    assert hazards(call["body"]) == []


def test_a_source_with_no_head_commit_is_warned_of(edited, tmp_path):
    (tmp_path / "review.json").write_text(result_json(review_result(Captured(edited).evidence, [TOTAL])))
    done = run("report", tmp_path / "review.json", "--format", "github")
    assert "warning: this result has no head commit, so the review is pinned to none" in done.err
    assert "commit_id" not in json.loads(done.out)


def test_a_drafts_markdown_keeps_its_headings_and_checklist():
    answer = PUBLICATION | {"title": "Use `Vec<&str>`\nfor @all", "description": "## Tests\n- [ ] run"}
    result = StageResult(stage="draft", manifest=None, outcome="completed", output=Publication.model_validate(answer))
    html = rendered(report(result, "markdown"))
    assert html.startswith("<h1>Use <code>Vec&lt;&amp;str&gt;</code> for <code>@all</code></h1>\n<h2>Tests</h2>")
    assert '<input type="checkbox"' in html
    with pytest.raises(EvidenceError, match="a draft has no format 'sarif'"):
        report(result, "sarif")
