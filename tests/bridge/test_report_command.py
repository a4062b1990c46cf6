"""`evidence report`, on what release 0.1.0 printed. Those results have no `stage`, `locations` or `saved`.

The files in results/0.1.0 are frozen: that release made them with a scripted model, and only the event log's path was
replaced. `store` there holds their capture.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evidence_bridge import load_result, report
from evidence_server import EvidenceError, open_evidence
from tests.support import EVIDENCE, run
from tests.support.formats import FORMATS, fingerprints, regions, sarif_run

FROZEN = Path(__file__).parent / "results" / "0.1.0"
BODIES = ["This line was needed.", "The total ignores", "A caller was not updated.", "The deleted file is still used."]


def frozen(name):
    return load_result(FROZEN / f"{name}.json")


@pytest.fixture
def evidence(store):
    shutil.copytree(FROZEN / "store", store)
    return open_evidence(frozen("review").manifest)


@pytest.fixture(params=["with the capture", "without it"])
def perhaps_evidence(request):
    return request.getfixturevalue("evidence") if request.param == "with the capture" else None


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(("name", "state"), [("review", "complete"), ("review-failed", "INCOMPLETE (failed)")])
def test_every_finding_is_shown_once(perhaps_evidence, name, state, form):
    text = report(frozen(name), form, evidence=perhaps_evidence)
    assert f"Review {state}: 4 findings" in text
    assert [text.count(body) for body in BODIES] == [2 if form == "sarif" else 1] * 4  # as text and as Markdown


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("review-incomplete", "Review INCOMPLETE: 0 findings, 0 of 3 chunks read"),
        ("review-no-changes", "Nothing to review: no changes"),
        ("review-no-capture", "the patch is empty"),
        ("draft-failed", "400 scripted failure"),
    ],
)
def test_a_result_with_no_findings_says_why(name, words, form):
    assert words in report(frozen(name), form)


def test_the_capture_gives_the_places_and_the_picture(evidence):
    result = frozen("review")
    call = json.loads(report(result, "github", evidence=evidence))
    assert call["commit_id"] == evidence.manifest.source.head
    places = [(comment["path"], comment["side"], comment["line"]) for comment in call["comments"]]
    assert places == [("src/app.py", "LEFT", 10), ("src/app.py", "RIGHT", 10), ("old.txt", "LEFT", 1)]
    log = sarif_run(report(result, "sarif", evidence=evidence))
    assert regions(log) == [("src/app.py", 10), ("src/app.py", 10), ("notes.txt", 1), ("notes.txt", 1)]
    assert "src/  1 read" in report(result, evidence=evidence)


def test_without_the_capture_every_finding_is_in_githubs_body():
    done = run("report", FROZEN / "review.json", "--format", "github")
    call = json.loads(done.out)
    assert call["comments"] == []
    assert "commit_id" not in call
    assert "pinned to none" in done.err


def test_without_the_capture_sarif_still_has_regions():
    log = sarif_run(report(frozen("review"), "sarif"))
    assert regions(log) == [("src/app.py", 1), ("src/app.py", 10), ("src/caller.py", 1), ("old.txt", 1)]
    assert len(set(fingerprints(log))) == 4


@pytest.mark.parametrize("path", ["", "/etc/passwd", "../up", "src/"])
def test_a_models_path_that_is_no_file_of_a_repository_is_not_an_anchor(path):
    result = frozen("review-failed")
    unplaced = result.partial[2].model_copy(update={"path": path})
    log = sarif_run(report(result.model_copy(update={"partial": [unplaced]}), "sarif"))
    assert regions(log) == [("notes.txt", 1), ("notes.txt", 1)]


def test_a_failed_capture_is_a_sarif_error_with_a_region():
    log = sarif_run(report(frozen("review-no-capture"), "sarif"))
    assert regions(log) == [("README.md", 1)]
    assert log["results"][0]["level"] == "error"


def test_a_capture_that_is_pruned_while_open_costs_no_finding(evidence):
    shutil.rmtree(evidence.folder)
    with_it, without = (json.loads(report(frozen("review"), "github", evidence=each)) for each in (evidence, None))
    assert with_it["body"] == without["body"]


def test_another_capture_is_refused(evidence):
    with pytest.raises(EvidenceError, match="not the capture"):
        report(frozen("review-no-changes"), evidence=evidence)


@pytest.mark.parametrize(
    ("name", "options", "status", "said"),
    [
        ("review", "--require-complete", 0, ""),
        ("review", "--fail-on high", 3, "a finding of severity high"),
        ("review-incomplete", "--fail-on low", 3, "incomplete"),
        ("review-incomplete", "--fail-on low --allow-incomplete", 0, ""),
        ("review-incomplete", "--require-complete --allow-incomplete", 2, "give only one"),
        ("review-incomplete", "--require-complete --format json", 3, "the review is incomplete"),
        ("review-failed", "--format sarif", 1, "error: provider_error"),
        ("review-no-changes", "--fail-on low --require-complete", 0, "no changes"),
        ("review", "--format commit", 2, "a review has no format 'commit'"),
        ("draft", "--fail-on low", 2, "only a review can pass a gate"),
        ("draft-failed", "--format commit", 1, "error: provider_error"),
        ("absent", "", 1, "cannot read"),
    ],
)
def test_the_exit_status(name, options, status, said):
    assert said in run("report", FROZEN / f"{name}.json", *options.split(), status=status).err


def test_a_draft_says_what_it_did_not_read(perhaps_evidence):
    done = run("report", FROZEN / "draft.json", "--format", "commit")
    assert done.out == "Compute the total\n\nIt was missing.\n"
    assert "Not read (3 paths): notes.txt, old.txt, src/app.py" in done.err
    assert ("logo.png" if perhaps_evidence else "cannot be listed") in done.err


def test_a_damaged_capture_is_a_warning(evidence):
    (evidence.folder / "changes.patch").write_text("damaged")
    done = run("report", FROZEN / "review.json")
    assert "the capture cannot be opened" in done.err
    assert BODIES[0] in done.out


def test_importing_the_commands_loads_no_markdown_parser_and_no_runtime():
    code = "import sys; from evidence_bridge.cli import draft, report, review; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"markdown_it", "copilot", "rich"}.intersection(loaded) == set()


def test_reporting_loads_neither_the_sdk_nor_the_stages():
    saved = FROZEN / "review.json"
    command = [sys.executable, "-X", "importtime", EVIDENCE, "report", saved]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition(" ")[2] for line in imports.splitlines()}
    assert "evidence_bridge.reports.terminal" in loaded
    assert not loaded & {"copilot", "mcp", "evidence_bridge.stages", "evidence_bridge.reviewing"}
