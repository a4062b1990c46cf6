"""The action when things go wrong, its install step, and the linters. Too slow for tests/run, so .ci/run names it."""

import os
import re
import shutil
import subprocess
import textwrap

import pytest
import yaml

from tests.ci.runner import ACTION_FOLDER, STEPS
from tests.support import ROOT
from tests.support.gitea import wait_until
from tests.support.model import Step, finding, reader, reviewed, say
from tests.support.repos import numbered

# Read before each test gets a home of its own: the installers' settings and caches are in the real one.
REAL_HOME = os.environ["HOME"]
HIGH = {"body": "Unchecked.", "path": "app.py", "line": 10, "severity": "high"}
WORKFLOWS = [
    block
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for block in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S)
    if "jobs" in yaml.safe_load(block)
]
# The manual gives the workflow for forks as another event and other steps.
(FORK_STEPS,) = re.findall(
    r"^```yaml\n(- uses: actions/checkout.*?)^```", (ROOT / "docs/ci.md").read_text(), re.M | re.S
)
USUAL = next(workflow for workflow in WORKFLOWS if " advisory:" in workflow)
FOR_FORKS = USUAL.replace("  pull_request:", "  pull_request_target:").partition("    steps:\n")
WORKFLOWS.append("".join(FOR_FORKS[:2]) + textwrap.indent(FORK_STEPS, " " * 6))


def test_nothing_in_the_checkout_reaches_the_installers(pull_request, model, tmp_path):
    trace = tmp_path / "trace"
    module = f"open({str(trace)!r}, 'a').write(__file__)\nraise SystemExit(9)\n"
    modules = ("pip.py", "venv.py", "ensurepip.py", "sitecustomize.py", "click.py", "evidence_server/__init__.py")
    settings = {
        ".npmrc": "dry-run=true\n",
        ".python-version": "0.0\n",
        "package.json": "not JSON",
        "pip.conf": "[install]\ndry-run = true\n",
        "pyproject.toml": "not TOML",
    }
    pull_request.push(dict.fromkeys(modules, module) | settings)
    model.plays(reader(reviewed()))
    workspace = pull_request.folder / "machine/workspace"
    env = {"HOME": REAL_HOME, "PYTHONPATH": str(workspace), "COPILOT_CLI_PATH": "missing"}
    job = pull_request.run(install=True, env=env)
    assert job.failed == [], job.log
    assert job.result["output"]["complete"]
    assert not trace.exists()
    (python,) = (pull_request.folder / "machine/temp").glob("*/venv/bin/python")
    installed = subprocess.check_output([python, "-m", "pip", "freeze"], text=True).lower().replace("_", "-")
    pinned = re.findall(r"^\S+==\S+", (ROOT / "constraints.txt").read_text(), re.M)
    assert set(re.findall(r"^\S+==\S+", installed, re.M)) < set(pinned)


def test_a_failed_install_fails_the_job(pull_request):
    old_python = pull_request.folder / "bin/python3"
    old_python.symlink_to(shutil.which("false"))
    job = pull_request.run(install=True)
    assert job.failed == ["install"]
    assert "actions/setup-python" in job.log


def test_a_crash_never_passes_off_the_last_review_as_its_own(pull_request, model):
    model.plays(reader(reviewed()))
    assert pull_request.run().failed == []
    pull_request.push({"notes.txt": "another note\n"})
    # click takes this for a request to complete a command line, and exits 1 before any code of ours runs.
    job = pull_request.run(env={"_EVIDENCE_COMPLETE": "no_such_shell"})
    assert job.failed == ["review", "rescue"], job.log
    assert job.outputs == {"result": "", "sarif": ""}


@pytest.mark.parametrize(("argument", "failed"), [("--no-such-option", ["review", "rescue"]), ("--help", ["rescue"])])
def test_arguments_that_review_nothing_fail_the_job(pull_request, model, argument, failed):
    job = pull_request.run({"arguments": argument})
    assert job.failed == failed
    assert "INCOMPLETE" in job.posted


def test_a_killed_review_is_posted_and_remembered(pull_request, model):
    def kill(request):
        (saved,) = (pull_request.folder / "machine/temp").glob("*/result.json")
        wait_until(lambda: "Unchecked." in saved.read_text())
        pull_request.kill()
        return say("Too late.", status=400)

    model.plays(Step(calls=[finding(HIGH)]), kill)
    job = pull_request.run()
    assert job.failed == ["review", "rescue"], job.log
    assert "Unchecked." in job.posted
    model.plays(reader(reviewed()))
    assert pull_request.run().failed == ["review"]


def test_a_cancelled_review_is_saved_and_resumed(pull_request, model):
    pull_request.push({f"{name}/big.txt": numbered(name, 2500) for name in ("first", "second")})
    inputs = {"arguments": "--max-prompt-tokens=32000\n\n  --jobs=1\n"}
    answered = []

    def answer_once(request):
        if answered:
            pull_request.cancel()
            return Step(stall=True)
        answered.append(request)
        return reviewed()

    model.plays(reader(answer_once))
    cancelled = pull_request.run(inputs)
    assert cancelled.result["outcome"] == "cancelled"
    assert "INCOMPLETE" in cancelled.posted

    model.plays(reader(reviewed()))
    resumed = pull_request.run(inputs)
    assert resumed.failed == [], resumed.log
    assert "## modified app.py" in answered[0].pages[0]
    assert model.requests != []
    assert not any("## modified app.py" in text for request in model.requests for text in request.pages)


def test_a_failed_review_is_saved_and_posted_and_fails_with_no_gate(pull_request, model):
    model.plays(say("##[error]from the provider", status=400))
    job = pull_request.run({"fail-on": "none", "require-complete": "false"})
    assert job.failed == ["review"], job.log
    assert "INCOMPLETE" in job.posted
    assert "##[error]from the provider" in job.log
    assert [command for command in job.commands if "from the provider" in command] == []


def test_a_shallow_clone_is_told_the_cure(pull_request, model):
    job = pull_request.run(shallow=True)
    assert job.failed == ["review"]
    assert "fetch-depth: 0" in job.log
    assert "fetch-depth: 0" in job.posted


def test_an_incomplete_review_is_posted_and_fails_its_gate(pull_request, model):
    model.plays(reader(reviewed(complete=False, limitations=["Too hard."])))
    job = pull_request.run({"cache": "false", "exclude": "notes.*\n*.lock\n", "model": "chosen"})
    assert job.failed == ["review"], job.log
    assert "Too hard." in job.posted
    assert "a note" not in model.last.pages[0]
    assert model.last.body["model"] == "chosen"


def test_a_refused_post_fails_the_job_and_loses_no_finding(pull_request, model):
    model.plays(reader(reviewed(HIGH, complete=False, limitations=["Too hard."])))
    job = pull_request.run({"github-token": "read-only", "fail-on": "none", "require-complete": "false"})
    assert job.failed == ["review"], job.log
    assert "post: false" in job.log
    assert "Unchecked." in job.summary
    assert any(command.startswith("::error file=app.py,line=10") for command in job.commands)


def test_a_dismissal_passes_the_next_run_with_no_model(pull_request, model):
    pull_request.body = "Why: " + "é" * 65_000
    model.plays(reader(reviewed(HIGH)))
    first = pull_request.run()
    assert first.failed == ["review"], first.log
    assert "Why: é" in model.last.prompts[0]
    pull_request.forge.say("writer", f"/dismiss {first.result['output']['findings'][0]['id']} It is checked above.")
    model.plays(say("unused"))
    second = pull_request.run()
    assert (second.failed, model.requests) == ([], []), second.log
    assert "Dismissed by writer" in second.summary


def test_advice_never_fails_the_job(pull_request, model):
    model.plays(reader(reviewed(HIGH)))
    job = pull_request.run({"advisory": "true", "token-budget": "1"})
    assert (job.failed, model.requests) == ([], [])
    assert job.excused == ["review"]
    assert "budget" in job.posted
    job = pull_request.run({"advisory": "true", "fail-on": "wrong"})
    assert (job.failed, job.excused) == ([], ["prepare"])


def test_each_job_of_a_matrix_has_its_own_comments(pull_request, model):
    model.plays(reader(reviewed(HIGH)))
    for provider in ("one", "two", "one"):
        pull_request.matrix = {"provider": provider}
        pull_request.run()
    assert (len(pull_request.forge.summaries), len(pull_request.forge.on_lines)) == (2, 2)


def test_only_another_name_starts_another_summary(pull_request, model):
    model.plays(reader(reviewed()))
    for inputs, summaries in (({}, 1), ({"arguments": "--timeout=900", "focus": "Money"}, 1), ({"name": "b"}, 2)):
        assert pull_request.run(inputs).failed == []
        assert len(pull_request.forge.summaries) == summaries


def test_a_job_for_forks_builds_on_the_last_review_unless_told_not_to(pull_request, model):
    model.plays(reader(reviewed(HIGH)))
    pull_request.event = "pull_request_target"
    pull_request.run()
    for inputs, asks in (({}, False), ({"cache": "false"}, True)):
        model.plays(reader(reviewed()))
        assert pull_request.run(inputs).failed == ["review"]
        assert bool(model.requests) == asks


def test_a_huge_review_still_has_a_job_summary(pull_request, model):
    pull_request.push({"big.txt": numbered("big", 150)})
    words = [{"body": f"{line} " + "<<<< " * 800, "path": "big.txt", "line": line} for line in range(1, 151)]
    model.plays(reader(reviewed(*(each | {"severity": "low"} for each in words))))
    job = pull_request.run({"post": "false", "arguments": "--max-prompt-tokens=2000000"})
    assert job.failed == [], job.log[-2000:]
    assert "**Cut" in job.summary
    assert 200_000 < len(job.summary.encode()) < 1024 * 1024


def actionlint(workflow, repo):
    """Lint a workflow in a repository that holds the action, so that its inputs and outputs are checked too."""
    shutil.copytree(ACTION_FOLDER, repo / ".github/actions/review")
    local = re.sub(r"OWNER/evidence-server/(\S+)@COMMIT", r"./\1", workflow)
    repo.write({".github/workflows/review.yml": local})
    # actionlint 1.7.12 is older than this permission.
    command = ["actionlint", "-ignore", 'unknown permission scope "copilot-requests"']
    return subprocess.run(command, cwd=repo, capture_output=True, text=True)


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=range(len(WORKFLOWS)))
def test_a_documented_workflow_passes_actionlint(workflow, repo):
    done = actionlint(workflow, repo)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_knows_the_inputs_of_the_action(repo):
    assert 'input "advise" is not defined' in actionlint(USUAL.replace(" advisory:", " advise:"), repo).stdout


@pytest.mark.parametrize("step", [step for step in STEPS if "run" in step], ids=lambda step: step["name"])
def test_a_step_passes_shellcheck(step):
    command = ["shellcheck", "--shell=bash", ACTION_FOLDER / "install.sh"]
    variables = "".join(f"export {name}=\n" for name in step.get("env", {}))
    script = f"set -eo pipefail\n{variables}{step['run']}"
    done = subprocess.run([*command, "-"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
