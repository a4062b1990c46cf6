"""`tests/benchmarks/recall`, on a local repository with a scripted model."""

import json
import re
import subprocess

import pytest

from tests.support import ROOT
from tests.support.model import Step, finding, finish
from tests.support.repos import numbered

pytestmark = pytest.mark.long


@pytest.fixture
def recall(repo, tmp_path):
    """Run it on two cases of one commit, which adds app.py. Their known places are its lines 15 and 16."""
    culprit = repo.commit({"old.py": "old\n"}).commit({"app.py": numbered("app", 40)}).id("HEAD")
    repo.commit({"fix.py": "the later fix\n"})
    cases = [
        {"repo": "repo", "culprit_sha": culprit, "defect": f"Known {line}.", "places": ["old.py:5", f"app.py:{line}"]}
        for line in (15, 16)
    ]
    (tmp_path / "cases.json").write_text(json.dumps(cases))

    def run(*options, answer=""):
        command = [ROOT / "tests/benchmarks/recall", "--cases", "cases.json", "--host", tmp_path.as_uri(), *options]
        return subprocess.run(command, cwd=tmp_path, input=answer, capture_output=True, text=True)

    return run


def test_it_shows_each_known_defect_beside_the_findings_and_counts_those_within_ten_lines(recall, model):
    wrong = {"body": "Wrong.\x1b[2J", "path": "app.py", "line": 5, "severity": "high"}
    model.plays(Step(calls=[finding(wrong), finish("high")]))
    done = recall("--model", "chosen", answer="y\n")
    assert done.returncode == 0, done.stderr
    assert "Known 15.\n  near, high, at app.py:5: Wrong.\\x1b" in done.stdout
    assert "Known 16.\n  elsewhere, high, at app.py:5" in done.stdout
    assert "1 of 2 have a finding within 10 lines" in done.stdout
    assert f"In all: 2 requests, {sum(request.tokens for request in model.requests):,} tokens in" in done.stdout
    assert model.last.body["model"] == "chosen"
    assert "source_read" in model.last.tools


def test_it_calls_no_model_before_its_estimate_is_accepted(recall, model):
    done = recall()
    assert re.match(r"2 reviews will take about [\d,]{5,} tokens", done.stdout)
    assert (done.returncode, model.requests) == (1, [])


def test_a_review_that_failed_is_no_plain_miss(recall, model):
    model.plays(Step(status=400))
    done = recall("--yes")
    assert done.returncode == 1
    assert "not complete: provider_error" in done.stdout
    assert "2 of the reviews failed" in done.stderr
