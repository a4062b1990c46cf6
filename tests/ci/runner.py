"""Runs the action's steps, as read from action.yml, the way GitHub's runner does.

The shell steps are real. GitHub is a stand-in, and only the expressions that the action uses are
understood: any other is an error.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support import ROOT
from tests.support.forges import TOKEN

ACTION_FOLDER = ROOT / ".github/actions/review"
ACTION = yaml.safe_load((ACTION_FOLDER / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]


@dataclass
class Job:
    """One run of the action. `posted` is the summary comment, if the job wrote anything."""

    log: str = ""
    failed: list = field(default_factory=list)
    cancelled: bool = False
    outputs: dict = field(default_factory=dict)
    summary: str = ""
    posted: str | None = None
    excused: list = field(default_factory=list)

    @property
    def result(self):
        return json.loads(Path(self.outputs["result"]).read_text())

    @property
    def commands(self):
        """The log's lines that the runner would obey."""
        obeyed, resume = [], None
        for line in self.log.splitlines():
            if resume:
                resume = None if line == resume else resume
            elif line.startswith("::stop-commands::"):
                resume = f"::{line.removeprefix('::stop-commands::')}::"
            elif line.lstrip().startswith("::") or "##[" in line:
                obeyed.append(line)
        assert resume is None
        return obeyed


class PullRequest:
    """A repository with a branch to merge, and its jobs."""

    def __init__(self, forge, folder):
        self.forge = forge
        self.origin = forge.repo
        self.event = "pull_request"
        self.matrix = None
        self.body = None
        self.folder = folder
        self.number = "7"
        self.running = None
        self.job = None
        (folder / "bin").mkdir(parents=True)

    def push(self, files):
        self.origin.commit(files)

    def kill(self):
        """End the step's first process with no warning, as a machine does that is out of memory."""
        self.running.kill()

    def cancel(self):
        """Like the runner, signal the step's first process alone."""
        self.job.cancelled = True
        self.running.send_signal(signal.SIGINT)

    def run(self, inputs=None, *, shallow=False, install=False, env=None):
        """Run a job on a new machine. Without `install`, the tests' own environment stands in for that step."""
        self.forge.calls.clear()
        self.job = job = Job()
        machine = self.folder / "machine"
        shutil.rmtree(machine, ignore_errors=True)
        (machine / "temp").mkdir(parents=True)
        self._check_out(machine / "workspace", shallow)
        context = self._context(machine, inputs or {})
        variables = os.environ | self._variables(machine) | (env or {})

        for step in STEPS:
            name = step.get("id", step["name"])
            context[f"steps.{name}.outcome"] = "skipped"
            if not _should_run(step, context, job):
                continue
            status = 0
            if name == "install" and not install:
                _link_installation(Path(_expand(step["working-directory"], context)))
            else:
                status = self._run_shell(step, context, variables)
            context[f"steps.{name}.outcome"] = "failure" if status else "success"
            if status:
                excused = _holds(step["continue-on-error"].removeprefix("${{ ").removesuffix(" }}"), context)
                (job.excused if excused else job.failed).append(name)

        job.outputs = {name: _expand(output["value"], context) for name, output in ACTION["outputs"].items()}
        if (machine / "summary").exists():
            job.summary = (machine / "summary").read_text()
        if self.forge.writes and self.forge.summaries:
            job.posted = self.forge.summaries[-1].body
        return job

    def _check_out(self, workspace, shallow):
        """What actions/checkout leaves by default: a test merge of the branch into its base."""
        self.origin.git("checkout", "-qB", "test-merge", "main")
        self.origin.git("merge", "-q", "--no-ff", "--no-edit", "feature")
        self.origin.clone(workspace, *(["--depth=1"] if shallow else []))
        self.origin.git("checkout", "-q", "feature")

    def _context(self, machine, inputs):
        context = {
            "runner.temp": str(machine / "temp"),
            "github.token": TOKEN,
            "toJSON(matrix)": json.dumps(self.matrix),
            "github.event.pull_request.number": self.number,
        }
        assert inputs.keys() <= ACTION["inputs"].keys()
        for name, declared in ACTION["inputs"].items():
            context[f"inputs.{name}"] = inputs.get(name, _expand(declared["default"], context))
        return context

    def _variables(self, machine):
        event = {"pull_request": self.forge.pull | {"body": self.body}}
        (machine / "event.json").write_text(json.dumps(event))
        return {
            "PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}",
            "GITHUB_API_URL": self.forge.url,
            "GITHUB_EVENT_NAME": self.event,
            "GITHUB_EVENT_PATH": str(machine / "event.json"),
            "GITHUB_ACTION_PATH": str(ACTION_FOLDER),
            "GITHUB_JOB": "review",
            "GITHUB_OUTPUT": str(machine / "output"),
            "GITHUB_REPOSITORY": "octo/app",
            "GITHUB_STEP_SUMMARY": str(machine / "summary"),
            "GITHUB_WORKFLOW": "Review",
            "GITHUB_WORKSPACE": str(machine / "workspace"),
            "RUNNER_TEMP": str(machine / "temp"),
        }

    def _run_shell(self, step, context, variables):
        own = {name: _expand(value, context) for name, value in step.get("env", {}).items()}
        output = Path(variables["GITHUB_OUTPUT"])
        output.write_text("")
        script = self.folder / "step.sh"
        script.write_text(step["run"])
        with subprocess.Popen(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", script],
            cwd=_expand(step.get("working-directory", variables["GITHUB_WORKSPACE"]), context),
            env=variables | own,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as self.running:
            self.job.log += self.running.communicate()[0]
        for line in output.read_text().splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
        return self.running.returncode


def _link_installation(folder):
    (folder / "venv").symlink_to(sys.prefix)
    (folder / "runtime").symlink_to(os.environ["COPILOT_CLI_PATH"])


def _expand(text, context):
    def value(match):
        name = match[1]
        return context.get(name, "") if ".outputs." in name else context[name]

    return re.sub(r"\$\{\{ (\S+) \}\}", value, text)


def _should_run(step, context, job):
    terms = step.get("if", "success()").removeprefix("${{ ").removesuffix(" }}").split(" && ")
    statuses = {"always()": True, "!cancelled()": not job.cancelled, "success()": not (job.failed or job.cancelled)}
    if not statuses.keys() & terms:
        terms.append("success()")
    return all(statuses[term] if term in statuses else _holds(term, context) for term in terms)


def _holds(comparison, context):
    name, wanted = re.fullmatch(r"(\S+) == '(\w*)'", comparison).groups()
    return _expand(f"${{{{ {name} }}}}", context) == wanted
