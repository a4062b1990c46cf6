"""`evidence ci` against a real Gitea. .ci/run installs it, and names this file."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from evidence_bridge.cli.ci import ci
from tests.support import ROOT, gitea
from tests.support.model import Step, finding, finish, reader

BAD = {"body": "Unchecked.", "severity": "high", "path": "app.py", "line": 10, "quote": "total = price * count"}
REMOVED = {"body": "Still needed.", "severity": "low", "path": "app.py", "line": 10, "side": "old", "quote": "app 10"}
NOTE = {"body": "Misleads.", "severity": "high", "path": "notes.txt", "line": 1, "quote": "a note"}


@pytest.fixture(scope="module")
def server():
    with gitea.running() as running:
        yield running


def job(request, model, status, *calls):
    """Run the command here, with a model that makes these calls. Returns the open ids by words, and its stderr."""
    model.plays(reader(Step(calls=[*calls, finish()])))
    arguments = ["--number=1", "--fail-on=high", "--format=json", f"--repo={request.repo}"]
    done = CliRunner().invoke(ci, arguments, env=request.env, standalone_mode=False)
    assert (done.exception, done.return_value) == (None, status), done.stderr
    return {each["body"]: each["id"] for each in json.loads(done.stdout)["output"]["findings"]}, done.stderr


def documented_job(request, folder):
    """Run the manual's step on the request's event, with the tests' own installation. Returns its status."""
    blocks = re.findall(r"^```yaml\n(.*?)^```", (ROOT / "docs/ci.md").read_text(), re.M | re.S)
    (workflow,) = (yaml.safe_load(block) for block in blocks if "GITEA_TOKEN" in block)
    linked = f'ln -s {sys.prefix} venv && ln -s "$COPILOT_CLI_PATH" runtime'
    script = re.sub(r"(?s)git clone .*/install.sh", linked, workflow["jobs"]["review"]["steps"][-1]["run"])
    (folder / "event.json").write_text(json.dumps({"pull_request": request.call("owner", "GET", "pulls/1")}))
    env = {"GITHUB_EVENT_PATH": folder / "event.json", "GITHUB_WORKSPACE": request.repo, "TMPDIR": folder}
    return subprocess.run(["bash", "-ec", script], env=os.environ | request.env | env).returncode


def test_a_requests_whole_life(server, branch, model, tmp_path):
    request = gitea.PullRequest(server, branch)
    model.plays(reader(Step(calls=[finding(BAD), finding(REMOVED), finding(NOTE), finish()])))
    assert documented_job(request, tmp_path) == 3
    assert "For the till." in model.last.prompts[0]
    assert "against `main`" in request.summary
    places = {(each["path"], each["position"], each["original_position"]) for each in request.on_lines}
    assert places == {("app.py", 10, 0), ("app.py", 0, 10), ("notes.txt", 1, 0)}

    def thread(words):
        (only,) = (each["body"] for each in request.on_lines if words in each["body"])
        return only

    ids, _ = job(request, model, 3)
    assert len(ids) == 3
    assert (model.requests, len(request.on_lines)) == ([], 3)

    broken = (branch / "app.py").read_text()
    branch.commit({"app.py": broken.replace("count", "checked(count)")})
    request.push()
    job(request, model, 3, ("close_finding", {"id": ids["Unchecked."], "reason": "It is checked."}))
    assert "> Closed: It is checked." in thread("Unchecked.")

    for user in ("outsider", "reader"):
        request.say(user, f"/dismiss {ids['Misleads.']} Trust me.")
    assert job(request, model, 3)[1].count("has no write access") == 2
    request.say("writer", f"/dismiss {ids['Misleads.']} It is a draft.")
    job(request, model, 0)
    assert model.requests == []
    assert "> Dismissed by writer: It is a draft." in thread("Misleads.")

    branch.git("reset", "-q", "--hard", "main")
    branch.commit({"app.py": "import os\nimport sys\n" + broken, "notes.txt": "a note\n"})
    request.push()
    assert job(request, model, 3)[0] == {words: ids[words] for words in ("Unchecked.", "Still needed.")}
    assert "> Closed" not in thread("Unchecked.")
    assert branch.id("feature")[:12] in request.summary


def test_a_team_that_can_only_read_cannot_dismiss(server, branch, model):
    request = gitea.PullRequest(server, branch, in_organisation=True)
    ids, _ = job(request, model, 3, finding(BAD))
    request.say("reader", f"/dismiss {ids['Unchecked.']} Trust me.")
    assert "by reader does not count" in job(request, model, 3)[1]
    request.say("writer", f"/dismiss {ids['Unchecked.']} It is checked above.")
    job(request, model, 0)
