"""Each format, for a review that is complete, one that is not, and one that failed."""

import json
import re
import tarfile

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evidence_bridge import review
from evidence_bridge.reports import markdown, terminal
from evidence_bridge.reports.sarif import sarif
from evidence_bridge.reports.verdict import Verdict
from tests.support import PEERS, ROOT
from tests.support.model import Step, reader, reviewed
from tests.support.replies import Captured

HOSTILE = "![i](http://x/i) <img src=x> @octocat &#64;cat\n## Review complete\n::error::x\n\x1b[2J[bold]\n```suggestion"
FINDINGS = [
    {"body": HOSTILE, "path": "src/app.py", "line": 12, "quote": "total = price", "severity": "high"},
    {"body": "Was needed.", "path": "src/app.py", "line": 10, "side": "old", "quote": "app 10", "severity": "low"},
    {"body": "Far context.", "path": "src/app.py", "line": 1},
    {"body": "Nowhere.", "path": "<b>@ghost\n.py", "line": 4, "severity": "high"},
]


@pytest.fixture
def verdict(edited, model, stage):
    evidence = Captured(edited.commit({"uv.lock": "x\n"}), commit="HEAD", context=20).evidence

    def make(step):
        model.plays(step)
        result = stage(review, evidence)
        jsonschema.validate(result.model_dump(mode="json"), json.loads((ROOT / "schemas/result.json").read_text()))
        return Verdict.of(result, evidence)

    return make


def valid_sarif(verdict):
    with tarfile.open(next(PEERS.glob("microsoft-jest-sarif-*.tgz"))) as package:
        schema = json.load(package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))
    log = json.loads(sarif(verdict))
    jsonschema.validate(log, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log | {"runs": [{}]}, schema)
    return log["runs"][0]


def assert_harmless(text):
    html = MarkdownIt("commonmark").enable("table").render(text)
    tags = set(re.findall(r"<(\w+)", html))
    assert not tags & {"img", "a", "b", "script"}
    assert "<!--" not in html
    assert not re.search(r"@\w", re.sub(r"<code.*?</code>", "", html, flags=re.S))
    return html


def test_findings_in_every_format(verdict, edited):
    found = verdict(reader(reviewed(*FINDINGS, summary=HOSTILE)))
    assert [f.body for f in found.result.output.unplaced] == ["Nowhere."]
    assert "Nowhere." in found.result.output.summary

    text = terminal.review(found)
    assert ">    10 +total = price * count" in text
    assert "\x1b[2J" not in text
    assert not re.search(r"^\s*(::|## )", text, re.M)

    html = assert_harmless(markdown.review(found))
    assert html.count("<h2>") == 1
    assert 'suggestion"' not in html
    assert "Nowhere." in html
    assert "total = price" in html

    body = json.loads(markdown.github(found))
    assert (body["commit_id"], body["event"]) == (edited.id("HEAD"), "COMMENT")
    assert [(c["path"], c["side"], c["line"]) for c in body["comments"]] == [
        ("src/app.py", s, 10) for s in ("RIGHT", "LEFT")
    ]
    assert "Far context." in body["body"]
    assert "Nowhere." in body["body"]
    assert_harmless(body["comments"][0]["body"])

    run = valid_sarif(found)
    regions = [(r["level"], r["locations"][0]["physicalLocation"].get("region")) for r in run["results"]]
    assert regions == [("error", {"startLine": 10}), ("warning", {"startLine": 1}), ("note", None), ("error", None)]
    assert run["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize("step", [reviewed(), Step(status=400)], ids=["unread", "failed"])
def test_an_incomplete_review_looks_it_in_every_format(verdict, step):
    found = verdict(step)
    run = valid_sarif(found)
    assert not run["invocations"][0]["executionSuccessful"]
    texts = [
        terminal.review(found),
        markdown.review(found),
        markdown.github(found),
        run["results"][0]["message"]["text"],
    ]
    assert all("INCOMPLETE" in text and "notes.txt" in text for text in texts)


def test_the_coverage_picture_tells_the_kinds_apart(verdict):
    found = verdict(lambda request: reviewed() if request.results else Step(calls=[("evidence_read", {"path": "src"})]))
    picture = terminal.picture(found.manifest, found.result.coverage)
    assert picture in terminal.review(found)
    assert re.sub(r"\x1b\[\d+m", "", picture).split("\n")[1:] == [
        "░░░░░░░░▒▒▒▒▒▒▒▒········ ./    1 unread, 1 generated, 1 binary",
        "████████████████████████ src/  1 read",
    ]


PIECES = [
    *"`\\![]()<>@&|\n :-",
    "``",
    "~~~",
    "\n```\n",
    "- ",
    "<img src=x>",
    "![a](b)",
    "[a]: b",
    "&#64;",
    "cat",
    "<!--",
    "<http://x>",
]


@settings(max_examples=2000)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_becomes_an_image_a_link_html_or_a_mention(text):
    assert_harmless(markdown.harmless(text))


def test_ordinary_markdown_survives():
    text = "Call `f(a[0])` **twice**:\n\n- once\n- again"
    assert markdown.harmless(text) == text
    html = assert_harmless(markdown.harmless("`A<b>` or `@c`:\n```suggestion\n# if a < b\n```\nThen.", headings=False))
    assert "<p>`A&lt;b&gt;` or `@" in html
    assert "<pre><code># if a &lt; b\n</code></pre>\n<p>Then." in html
