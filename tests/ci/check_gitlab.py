"""The GitLab job's own script, in the clone that a runner makes. Too slow for tests/run, so .ci/run names it."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

from tests.support import ROOT
from tests.support.forges import GitLab
from tests.support.model import reader, reviewed, say
from tests.support.repos import Repo

JOB = yaml.safe_load((ROOT / ".gitlab/review.yml").read_text())["evidence-review"]
HIGH = {"body": "Unchecked.", "path": "app.py", "line": 10, "severity": "high"}
# Read before each test gets a home of its own: pip's settings are in the real one.
REAL_HOME = os.environ["HOME"]


class Pipeline:
    def __init__(self, forge, folder):
        self.forge, self.origin, self.folder = forge, forge.repo, folder
        self.cache = {}

    def run(self, status, *, merged=False, install=False, **variables):
        """Run the job on a new machine, and return its log."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.checkout = Repo(self.folder / "build")
        commit = self._clone(merged)
        for path, content in self.cache.items():
            self.checkout.write({path: content})
        env = JOB["variables"] | self.forge.env
        env |= {
            "CI_COMMIT_SHA": commit,
            "CI_JOB_NAME_SLUG": "evidence-review",
            "CI_MERGE_REQUEST_DESCRIPTION": "$(touch ran)",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.origin.git("merge-base", "main", "feature").decode().strip(),
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": self.origin.id("feature") if merged else "",
            "CI_MERGE_REQUEST_TITLE": "Add a total",
            "CI_PROJECT_DIR": str(self.checkout),
            "TMPDIR": str(self.folder),
        }
        lines = [
            f"ln -s {sys.prefix} venv" if "pip install" in part and not install else part for part in JOB["script"]
        ]
        command = ["bash", "-eo", "pipefail", "-c", "\n".join(lines)]
        env = os.environ | env | variables
        done = subprocess.run(command, cwd=self.checkout, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        kept = [path for path in JOB["cache"]["paths"] if (self.checkout / path).exists()]
        self.cache = {path: (self.checkout / path).read_bytes() for path in kept}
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

    (found,) = json.loads(*pipeline.cache.values())["output"]["findings"]
    pipeline.forge.say("writer", f"/dismiss {found['id']} It is checked above.")
    model.plays(say("unused"))
    pipeline.run(0, merged=merged)
    assert model.requests == []
    (entry,) = pipeline.code_quality
    assert entry["severity"] == "info"
    assert "Dismissed by writer" in entry["description"]


def test_it_installs_itself_and_gates_with_no_token(pipeline, model):
    model.plays(reader(reviewed(HIGH)))
    pipeline.cache = dict.fromkeys(JOB["cache"]["paths"], b"{ damaged")
    log = pipeline.run(3, install=True, EVIDENCE_PACKAGE=str(ROOT), GITLAB_TOKEN="", HOME=REAL_HOME)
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
    pipeline.origin.commit({".evidence-review/saved.json": "{}"})
    assert "must not hold" in pipeline.run(1)


def test_it_installs_this_release_and_passes_shellcheck():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert JOB["variables"]["EVIDENCE_PACKAGE"] == f"evidence-server=={version}"
    script = "set -eo pipefail\n" + "\n".join(JOB["script"])
    done = subprocess.run(["shellcheck", "--shell=bash", "-"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
