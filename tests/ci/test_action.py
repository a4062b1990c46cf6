"""The action's own shell steps, on the real runtime. check_action.py has the slower cases."""

import json
import re
from pathlib import Path

import pytest

from tests.ci.runner import ACTION_FOLDER, STEPS
from tests.support import ROOT
from tests.support.model import Step, finish, reader, reviewed

COMMANDS = "::error::from the model\n##[error]from the model"
FINDING = {"body": f"Unchecked.\n{COMMANDS}", "path": "app.py", "line": 10, "severity": "high"}


@pytest.mark.long
def test_a_second_push_builds_on_the_first_review(pull_request, model):
    model.plays(reader(reviewed(FINDING)))
    first = pull_request.run({"focus": "Mind $(touch ran) and 'quotes'"})
    assert first.failed == ["review"], first.log
    assert "Mind $(touch ran) and 'quotes'" in model.last.prompts[0]
    (comment,) = pull_request.forge.on_lines
    assert (comment.place["path"], comment.place["line"]) == ("app.py", 10)
    assert "Add a total" in model.last.prompts[0]
    assert "10+total = price * count" in model.last.pages[0]
    assert "Unchecked." in first.summary
    assert (
        "Unchecked." in json.loads(Path(first.outputs["sarif"]).read_text())["runs"][0]["results"][0]["message"]["text"]
    )
    assert "##[error]from the model" in first.log
    assert [command for command in first.commands if "from the model" in command] == []

    pull_request.push({"app.py": (pull_request.origin / "app.py").read_text().replace("count", "checked(count)")})
    closing = ("close_finding", {"id": first.result["output"]["findings"][0]["id"], "reason": "It is checked."})
    model.plays(reader(Step(calls=[closing, finish()])))
    second = pull_request.run({"focus": "Mind $(touch ran) and 'quotes'"})
    assert second.failed == [], second.log
    assert pull_request.origin.id("feature")[:12] in pull_request.forge.summary
    assert "> Closed" in comment.body
    assert second.result["coverage"]["carried"] == 1
    assert "checked(count)" in model.last.pages[0]
    assert "a note" not in model.last.pages[0]


@pytest.mark.parametrize(
    "inputs", [{"fail-on": "critical"}, {"fail-on": ""}, {"require-complete": "yes"}, {"post": "no"}, {"cache": "1"}]
)
def test_a_misspelt_input_fails_the_job_and_is_named(pull_request, inputs):
    job = pull_request.run(inputs)
    assert job.failed == ["prepare"]
    assert job.commands[0].startswith(f"::error::{next(iter(inputs))} must be")


def test_a_merge_queue_passes_with_no_review_and_says_so(pull_request):
    pull_request.number, pull_request.event = "", "merge_group"
    job = pull_request.run()
    assert (job.failed, job.outputs["result"], pull_request.forge.calls) == ([], "", [])
    assert job.commands[0].startswith("::notice::Nothing is reviewed")


def test_an_event_with_no_pull_request_fails_the_job(pull_request):
    pull_request.number = ""
    job = pull_request.run()
    assert job.failed == ["prepare"]
    assert "no pull request" in job.log


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step["name"])
def test_a_step_keeps_the_rules_of_the_action(step):
    assert step["continue-on-error"] == "${{ inputs.advisory == 'true' }}"
    assert "${{" not in step.get("run", "")
    assert "uses" not in step
    assert "working-directory" in step


def test_the_action_installs_the_runtime_that_is_tested():
    (installed,) = re.findall(r"^RUNTIME_PACKAGE_VERSION=(.*)", (ACTION_FOLDER / "install.sh").read_text(), re.M)
    tested = json.loads((ROOT / "tests/package.json").read_text())["optionalDependencies"]
    assert set(tested.values()) == {installed}
