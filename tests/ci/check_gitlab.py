"""The GitLab job's own script, in the clone that a runner makes. Too slow for tests/run, so .ci/run names it."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support import ROOT
from tests.support.forges import GitLab
from tests.support.model import reader, reviewed, say
from tests.support.repos import Repo

JOBS = yaml.safe_load((ROOT / ".gitlab/review.yml").read_text())
JOB = JOBS["evidence-review"]
HIGH = {"body": "Unchecked.", "path": "app.py", "line": 10, "severity": "high"}
# Read before each test gets a home of its own: pip's settings are in the real one.
REAL_HOME = os.environ["HOME"]


class Pipeline:
    def __init__(self, forge, folder):
        self.forge, self.origin, self.folder = forge, forge.repo, folder

    def run(self, status, *, merged=False, install=False, **variables):
        """Run the job on a new machine, and return its log."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.checkout = Repo(self.folder / "build")
        commit = self._clone(merged)
        env = JOB["variables"] | self.forge.env
        env |= {
            "CI_COMMIT_SHA": commit,
            "CI_JOB_NAME_SLUG": "evidence-review",
            "CI_MERGE_REQUEST_DESCRIPTION": "$(touch ran)",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.origin.git("merge-base", "main", "feature").decode().strip(),
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": self.origin.id("feature") if merged else "",
            "CI_MERGE_REQUEST_TITLE": "Add a total",
            "CI_PROJECT_DIR": str(self.checkout),
            "EVIDENCE_PACKAGE": str(ROOT),
            "TMPDIR": str(self.folder),
        }
        lines = [f"ln -s {sys.prefix} venv" if "install.sh" in part and not install else part for part in JOB["script"]]
        command = ["bash", "-eo", "pipefail", "-c", "\n".join(lines)]
        env = os.environ | env | variables
        done = subprocess.run(command, cwd=self.checkout, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def _clone(self, merged):
        """One ref, 20 commits deep, with a detached HEAD."""
        ref = "feature"
        if merged:
            ref = "test-merge"
            self.origin.git("checkout", "-qB", ref, "main")
            self.origin.git("merge", "-q", "--no-ff", "--no-edit", "feature")
            self.origin.git("checkout", "-q", "feature")
        self.checkout.git("remote", "add", "origin", self.origin.path.as_uri())
        self.checkout.git("fetch", "-q", "--depth=20", "origin", f"+{ref}:refs/pipelines/1")
        self.checkout.git("checkout", "-q", "--detach", "refs/pipelines/1")
        return self.checkout.id("HEAD")

    @property
    def code_quality(self):
        return json.loads((self.checkout / JOB["artifacts"]["reports"]["codequality"]).read_bytes())


@pytest.fixture
def pipeline(branch, tmp_path):
    for number in range(22):
        branch.commit({"notes.txt": f"note {number}\n"})
    with GitLab(branch) as forge:
        yield Pipeline(forge, tmp_path / "runner")


@pytest.mark.parametrize("merged", [False, True])
def test_a_finding_fails_the_job_until_it_is_dismissed(pipeline, model, merged):
    model.plays(reader(reviewed(HIGH)))
    pipeline.run(3, merged=merged)
    assert "$(touch ran)" in model.last.prompts[0]
    assert pipeline.forge.on_lines[0].place["new_line"] == 10
    (entry,) = pipeline.code_quality
    assert entry["location"] == {"path": "app.py", "lines": {"begin": 10}}

    name = re.search(r"review:(\w+) -->", pipeline.forge.on_lines[0].body)[1]
    pipeline.forge.say("writer", f"/dismiss {name} It is checked above.")
    model.plays(say("unused"))
    pipeline.run(0, merged=merged)
    assert model.requests == []
    (entry,) = pipeline.code_quality
    assert entry["severity"] == "info"
    assert "Dismissed by writer" in entry["description"]


def test_it_installs_itself_from_an_address_and_gates_with_no_token(pipeline, model, tmp_path):
    project = Repo(tmp_path / "project")
    for name in filter(None, Repo(ROOT, create=False).git("ls-files", "-z", ":!tests").decode().split("\0")):
        project.write({name: (ROOT / name).read_bytes()})
    package = f"git+{project.path.as_uri()}@{project.commit().id('HEAD')}"
    model.plays(reader(reviewed(HIGH)))
    log = pipeline.run(3, install=True, EVIDENCE_PACKAGE=package, GITLAB_TOKEN="", HOME=REAL_HOME, COPILOT_CLI_PATH="")
    assert "is not posted" in log
    assert (pipeline.forge.calls, len(pipeline.code_quality)) == ([], 1)


def test_no_failure_passes(pipeline, model):
    model.plays(reader(reviewed()))
    pipeline.run(0)
    pipeline.run(1, EVIDENCE_ARGUMENTS="--no-such-option")
    assert "did not start" in pipeline.forge.summary
    pipeline.origin.commit({"notes.txt": "more\n"})
    model.plays(say("No.", status=400))
    pipeline.run(1, EVIDENCE_GATES="")
    assert "INCOMPLETE" in pipeline.forge.summary
    assert "INCOMPLETE" in pipeline.code_quality[0]["description"]


@pytest.mark.parametrize("package", ["", "evidence-server", "evidence-server==0.3.0", "."])
def test_it_installs_nothing_by_name(pipeline, package):
    assert "EVIDENCE_PACKAGE" not in JOB["variables"]
    assert "Set EVIDENCE_PACKAGE" in pipeline.run(1, EVIDENCE_PACKAGE=package)


def test_no_pipeline_can_be_of_our_jobs_alone():
    assert {job["stage"] for job in JOBS.values()} == {".post"}
    blocks = re.findall(r"^```yaml\n(.*?)^```", (ROOT / "docs/ci.md").read_text(), re.M | re.S)
    (snippet,) = (each for each in map(yaml.safe_load, blocks) if "include" in each)
    assert snippet["workflow"]["rules"][0] == {"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}
    assert "stage" not in snippet["evidence-review"]


def test_the_default_branch_gets_a_report_to_compare_with(tmp_path):
    baseline = JOBS["evidence-baseline"]
    subprocess.run(["bash", "-ec", *baseline["script"]], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / baseline["artifacts"]["reports"]["codequality"]).read_text()) == []


def test_it_passes_shellcheck():
    script = "set -eo pipefail\n" + "\n".join(JOB["script"])
    done = subprocess.run(["shellcheck", "--shell=bash", "-"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
