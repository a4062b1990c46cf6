"""Reviews that release 0.2.0 saved still open whole, print in every format, and can be built on.

The files in results/0.2.0 are frozen. That release made them from `branch` below with a scripted model, and only the
event log's path was replaced. In `interrupted`, the second of three slices failed after stating a finding.
"""

import json
import shutil
from pathlib import Path

import pytest

from evidence_bridge import load_result, report
from evidence_bridge.results.result import all_findings
from tests.support import run
from tests.support.formats import FORMATS
from tests.support.model import reader, reviewed
from tests.support.replies import Captured, lines_of
from tests.support.repos import numbered

FROZEN = Path(__file__).parent / "results" / "0.2.0"
# With a task of our own, a later release's wording of the usual one does not count as another setting.
OPTIONS = {"instructions": "Review.", "max_prompt_tokens": 20_000}
BODIES = ["The sum is wrong.", "This line was needed.", "A caller was not updated.", "The name is vague."]


@pytest.fixture
def branch(repo):
    repo.commit({"a/f": "needed\n", "caller.py": "call()\n"}).git("checkout", "-qb", "feature")
    files = {f"{name}/f": numbered(name, 700) for name in "abc"}
    return repo.commit(files | {"c/login.py": "login(password=None)\n", "logo.png": b"\0"})


@pytest.fixture
def build_on(branch, model, gated, tmp_path):
    """The result of a review that builds on a frozen one, and the paths that its model read."""

    def run(name, *findings):
        saved = shutil.copy(FROZEN / f"{name}.json", tmp_path)
        model.plays(reader(reviewed(*findings)))
        result, _ = gated(Captured(branch, base="main").evidence, repo=branch, since=saved, **OPTIONS)
        pages = [text for request in model.requests for text in request.pages]
        return result, sorted({line[0] for line in lines_of(pages)})

    return run


def documented(path):
    """What a file stores, but for the fields that the manual calls opaque."""
    return {
        name: value for name, value in json.loads(path.read_text()).items() if name not in ("saved", "kept", "reported")
    }


def holds(now, stored):
    """Whether every stored field is still there with its value. A later release may add fields."""
    if isinstance(stored, dict):
        return all(name in now and holds(now[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.parametrize(
    "path", sorted(FROZEN.parent.glob("*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_result_of_any_release_opens_whole_and_is_the_same_once_saved_again(path, tmp_path):
    (tmp_path / "again.json").write_text(report(load_result(path), "json"))
    assert load_result(tmp_path / "again.json") == load_result(path)
    assert holds(json.loads(report(load_result(path), "json")), documented(path))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("name", ["completed", "interrupted"])
def test_every_format_shows_every_finding_without_the_capture(name, form):
    text = report(load_result(FROZEN / f"{name}.json"), form)
    assert [body for body in BODIES if body not in text] == []


def test_githubs_comments_keep_their_places(branch):
    call = json.loads(report(load_result(FROZEN / "completed.json"), "github"))
    places = [(comment["path"], comment["side"], comment["line"]) for comment in call["comments"]]
    assert places == [("a/f", "RIGHT", 3), ("a/f", "LEFT", 1), ("b/f", "RIGHT", 7)]
    assert call["commit_id"] == branch.id("HEAD")


def test_an_interrupted_review_resumes_with_all_its_findings(build_on):
    result, paths = build_on("interrupted")
    assert paths == ["b/f"]
    assert result.output.complete
    assert {finding.body for finding in (*result.output.findings, *result.output.unplaced)} == set(BODIES)


def test_after_a_push_its_files_are_skipped_and_its_findings_stay_open_under_their_ids(branch, build_on):
    branch.commit({"d": "new\n"})
    result, paths = build_on("completed", {"body": "Vague.", "path": "b/f", "line": 7, "severity": "low"})
    assert paths == ["d"]
    assert all(finding.repeated for finding in all_findings(result))
    before = all_findings(load_result(FROZEN / "completed.json"))
    assert [(f.id, f.line) for f in all_findings(result)] == [(f.id, f.line) for f in before]
    assert [entry.path for entry in result.coverage.masked] == ["c/login.py"]


def test_its_findings_can_be_dismissed(tmp_path):
    saved = shutil.copy(FROZEN / "completed.json", tmp_path)
    ids = [finding.id for finding in all_findings(load_result(saved))]
    run("dismiss", *ids, "--reason", "Checked.", "--result", saved)
    text = run("report", saved, "--fail-on", "low").out
    assert [body for body in BODIES if body not in text] == []


@pytest.mark.parametrize("edit", [False, True])
def test_other_chunks_for_the_same_patch_let_no_model_close_its_findings(branch, model, gated, store, edit):
    """Hunks are now headed differently, which changes their fingerprints. A real edit shows by its capture."""
    saved = FROZEN / "completed.json"
    assert Captured(branch, base="main").evidence.token == load_result(saved).manifest
    if edit:
        branch.commit({"c/login.py": "login()\n"})
    else:
        shutil.rmtree(store)
    model.plays(reader(reviewed()))
    altered = json.loads(saved.read_text())
    if not edit:
        altered["saved"]["files"][0]["fingerprint"] = "another"
    (store.parent / "saved.json").write_text(json.dumps(altered))
    gated(Captured(branch, base="main").evidence, repo=branch, since=store.parent / "saved.json", **OPTIONS)
    assert any("close_finding" in request.tools for request in model.requests) == edit
