"""Reviews that release 0.3.0 remembered keep their ids and dismissals, and can be built on.

The files in results/0.3.0 are frozen. That release made them from `branch` below with a scripted model, and only the
event log's path was replaced. `completed` has open, closed and dismissed findings, and the others built on it.
"""

import json
import shutil
from pathlib import Path

import pytest

from evidence_bridge import load_result
from evidence_bridge.folders import memory_file
from evidence_bridge.results.result import all_findings
from tests.support.model import Step, finding, finish, reader
from tests.support.replies import Captured
from tests.support.repos import numbered

FROZEN = Path(__file__).parent / "results" / "0.3.0"
STORED = json.loads((FROZEN / "completed.json").read_text())["output"]
OPEN = [each["id"] for each in STORED["findings"] + STORED["unplaced"]]
APP = numbered("app") + "a / b\n" + numbered("mid", 8) + "os.system(cmd)\n" + numbered("end", 8)


@pytest.fixture
def branch(repo):
    repo.commit({"app.py": numbered("app"), "caller.py": "call()\n"}).git("checkout", "-qb", "feature")
    repo.commit({"app.py": APP + "eval(x)\n", "tool.jar": b"\0one", "other.jar": b"\0two"})
    return repo.commit({"app.py": APP})


@pytest.fixture
def build_on(branch, model, gated, store):
    """Review the branch with a frozen file as its memory, and a model that tries to close every finding."""

    def run(name, *calls, renamed=False, **options):
        memory_file(store, branch.path).parent.mkdir()
        shutil.copy(FROZEN / f"{name}.json", memory_file(store, branch.path))
        if renamed:
            branch.git("branch", "-m", "renamed")
        closings = [("close_finding", {"id": each, "reason": "Fixed."}) for each in OPEN]
        model.plays(reader(Step(calls=[*closings, *calls, finish()])))
        options = {"instructions": "Review.", "remember": True} | options
        return gated(Captured(branch, base="main").evidence, repo=branch, **options)[0]

    return run


@pytest.mark.parametrize("name", ["completed", "no-changes", "failed", "rejected"])
def test_each_holds_every_id_and_dismissal(name):
    state = load_result(FROZEN / f"{name}.json").state
    assert sorted(each.id for each in state.open) == sorted(OPEN)
    assert state.decisions.keys() == {each["id"] for each in STORED["dismissed"]}


def test_on_the_same_patch_nothing_can_be_closed_and_a_dismissal_still_covers_its_line(build_on):
    again = finding({"body": "A shell.", "severity": "high", "path": "app.py", "line": 30})
    result = build_on("completed", again, renamed=True, focus="Read it again.")
    assert [each.id for each in all_findings(result)] == OPEN
    assert [each.id for each in result.output.dismissed] == [each["id"] for each in STORED["dismissed"]]
    assert result.output.findings[0].suggestion == "a / (b or 1)"


def test_after_an_edit_its_findings_can_be_closed(branch, build_on):
    branch.commit({"guard.py": "assert b\n"})
    assert sorted(each.id for each in build_on("no-changes").output.closed) == sorted(OPEN)


def test_a_slice_that_lost_a_finding_is_read_again(branch, build_on, model):
    branch.commit({"more.py": "more\n"})
    build_on("rejected")
    assert "+more" in model.last.pages[0]
