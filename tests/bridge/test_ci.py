"""`evidence ci`, on the real runtime, against a stand-in for GitHub. tests/ci has the recipes and a real Gitea."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from evidence_bridge import load_result
from evidence_bridge.cli.ci import ci as ci_command
from evidence_bridge.forges import api, memory
from evidence_bridge.results.result import result_json
from tests.support import EVIDENCE, run
from tests.support.forges import READ_ONLY, GitHub, GitLab
from tests.support.model import Step, finding, finish, reader
from tests.support.repos import numbered

APP = numbered("app") + "a / b\n"
BAD = {"body": "Divides by zero.", "severity": "high", "path": "app.py", "line": 21, "quote": "a / b"}
OTHER = {"body": "Never closed.", "severity": "high", "path": "new.py", "line": 1, "quote": "open(f)"}


@pytest.fixture
def forge(request, repo):
    repo.commit({"app.py": numbered("app")}).git("checkout", "-qb", "feature")
    with getattr(request, "param", GitHub)(repo.commit({"app.py": APP, "new.py": "open(f)\n"})) as running:
        yield running


@pytest.fixture
def ci(forge, model, monkeypatch, capfd):
    """Run the command in this process, with a model that makes these calls. Returns all that it printed."""
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=lambda _: None, time=time.time, monotonic=time.monotonic))

    def command(status, *calls, args=(), answer=None, **env):
        model.plays(reader(answer or Step(calls=[*calls, finish()])))
        forge.calls.clear()
        arguments = ["--repo", str(forge.repo), "--fail-on=high", *map(str, args)]
        done = CliRunner().invoke(ci_command, arguments, env=forge.env | env, standalone_mode=False)
        said = done.output + capfd.readouterr().err + str(done.exception or "")
        assert (1 if done.exception else done.return_value) == status, said
        return said

    return command


def remembered(forge):
    return memory.unpacked(forge.summary.split("\n")[1])


def closing(name):
    return ("close_finding", {"id": name, "reason": "It is checked now."})


def test_a_finding_lasts_until_it_is_closed_or_dismissed(forge, ci, model, repo, tmp_path):
    private = ["--exclude=plans/merger", f"--model={tmp_path}/model.gguf"]
    ci(3, finding(BAD), finding(OTHER), args=private)
    assert "Add a total" in model.last.prompts[0]
    assert f"against `main` at `{repo.id('main')[:12]}`" in forge.summary
    first, second = (record.id for record in remembered(forge).state.findings)
    assert "merger" not in result_json(remembered(forge))
    assert str(tmp_path) not in result_json(remembered(forge))

    forge.say("writer", f"/dismiss {second} The process ends here.")
    assert "does not count" not in ci(3, args=private)
    assert model.requests == []
    assert "1 dismissed" in forge.summary

    ci(3, closing(first), args=["--reread"])
    assert model.requests != []

    repo.commit({"app.py": APP.replace("a / b", "divide(a, b)")})
    ci(0, closing(first), args=["--result", tmp_path / "result.json"])
    assert [note.resolved for note in forge.on_lines] == [True, True]
    assert len(load_result(tmp_path / "result.json").output.closed) == 1

    repo.git("reset", "-q", "--hard", "HEAD^")
    ci(3)
    assert [first in note.body for note in forge.on_lines if not note.resolved] == [True]


def test_an_empty_change_passes_and_forgets_nothing(forge, ci, repo):
    ci(3, finding(BAD))
    words, head = forge.on_lines[0].body, repo.id("feature")
    repo.git("reset", "-q", "--hard", "main")
    said = ci(0)
    assert "no changes in" in said
    assert "--commit" not in said
    assert forge.on_lines[0].body == words
    repo.git("reset", "-q", "--hard", head)
    ci(3)


@pytest.mark.parametrize("old_base", ["feature^", "feature"])
def test_a_job_from_before_the_request_was_retargeted_closes_nothing(forge, ci, repo, tmp_path, old_base):
    repo.commit({"later.py": "x = 9\n"})
    ci(3, finding(BAD))
    summary, (record,) = forge.summary, remembered(forge).state.findings
    event = tmp_path / "old-event.json"
    event.write_text(json.dumps({"pull_request": forge.pull | {"base": {"sha": repo.id(old_base), "ref": "stack"}}}))
    said = ci(3, closing(record.id), GITHUB_EVENT_PATH=str(event))
    assert "the review is against stack, and the request's base is main" in said
    assert (forge.summary, forge.writes) == (summary, [])


@pytest.mark.parametrize("cloned", [[], ["--single-branch"]])
def test_a_base_that_has_moved_since_the_fetch_gives_the_same_change(forge, ci, repo, tmp_path, cloned):
    fork_point = repo.id("main")
    repo.git("checkout", "-q", "main")
    repo.commit({".evidenceignore": "new.py\n"})
    repo.git("clone", "-q", "--no-local", "--branch=feature", *cloned, ".", str(tmp_path / "clone"))
    repo.commit({"later.py": "x = 9\n"})
    ci(3, finding(BAD), args=["--number=7", "--repo", tmp_path / "clone"])
    assert f"against `main` at `{fork_point[:12]}`" in forge.summary
    assert ("Excluded, so not read" in forge.summary) == (not cloned)


def test_a_path_that_the_base_branch_has_since_ignored_is_not_sent(forge, ci, repo, tmp_path):
    repo.git("checkout", "-q", "main")
    repo.commit({".evidenceignore": "new.py\n"})
    repo.git("clone", "-q", "--no-local", "--branch=feature", ".", str(tmp_path / "clone"))
    ci(3, finding(BAD), args=["--number=7", "--repo", tmp_path / "clone"])
    assert "Excluded, so not read" in forge.summary


def test_a_finding_that_another_run_posts_meanwhile_counts(forge, ci):
    ci(3, finding(BAD))
    other_runs = forge.notes.copy()
    forge.notes.clear()

    def answer(request):
        forge.notes[:] = other_runs
        return Step(calls=[finish()])

    ci(3, answer=answer)
    assert "Divides by zero." in forge.summary


def test_a_damaged_memory_fails_the_run_with_its_cure(forge, ci, model):
    forge.say(forge.bot, "<!-- evidence-review:review:summary -->\n<!-- evidence-memory:AAAA -->\n\nFine.")
    for args in ([], ["--no-post"]):
        assert "Delete our summary comment" in ci(1, args=args)
        assert (model.requests, forge.writes) == ([], [])


def test_a_summary_of_an_earlier_release_is_replaced(forge, ci):
    forge.say(forge.bot, "<!-- evidence-review:review:summary -->\n\n## Review complete: 0 findings")
    ci(3, finding(BAD))
    assert "Divides by zero." in forge.summary


def test_a_memory_that_cannot_be_read_or_written_fails_the_job(forge, ci, model, tmp_path):
    args = ["--result", tmp_path / "result.json"]
    assert "could not be updated" in ci(1, args=args, GH_TOKEN=READ_ONLY)
    assert load_result(tmp_path / "result.json").outcome == "completed"
    assert "memory could not be read" in ci(1, args=args, GH_TOKEN="wrong")
    assert (model.requests, load_result(tmp_path / "result.json").outcome) == ([], "failed")


def test_no_post_reads_the_memory_and_writes_the_jobs_reports(forge, ci, tmp_path):
    job = {name: str(tmp_path / name) for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    ci(3, finding(BAD))
    said = ci(3, args=["--no-post"], RUNNER_TEMP=str(tmp_path), **job)
    assert forge.writes == []
    assert "will not remember this run" in said
    assert "\n::error file=app.py,line=21" in said
    assert "Divides by zero." in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    outputs = dict(line.split("=", 1) for line in (tmp_path / "GITHUB_OUTPUT").read_text().splitlines())
    assert load_result(outputs["result"]).output.findings[0].body == BAD["body"]
    assert len(json.loads(Path(outputs["sarif"]).read_text())["runs"][0]["results"]) == 1


@pytest.mark.parametrize("forge", [GitLab], indirect=True)
def test_code_quality_is_never_written_through_a_link(forge, ci, repo, tmp_path):
    (repo / "gl-code-quality-report.json").symlink_to(tmp_path / "elsewhere")
    ci(3, finding(BAD), args=["--number=7"], CI_PROJECT_DIR=str(repo), CI_MERGE_REQUEST_IID="")
    assert len(json.loads((repo / "gl-code-quality-report.json").read_text())) == 1
    assert not (tmp_path / "elsewhere").exists()


def test_a_run_that_is_ended_posts_and_remembers_what_it_has(forge, model):
    def after_a_finding(request):
        running.send_signal(signal.SIGTERM)
        return Step(stall=True)

    model.plays(Step(calls=[finding(BAD)]), after_a_finding)
    with subprocess.Popen([EVIDENCE, "ci"], cwd=forge.repo, env=os.environ | forge.env) as running:
        assert running.wait() == 130
    assert "INCOMPLETE" in forge.summary
    assert [record.body for record in remembered(forge).state.findings] == [BAD["body"]]


@pytest.mark.long
def test_a_run_that_times_out_posts_and_remembers_what_it_has(forge, model):
    model.plays(Step(calls=[finding(BAD)]), Step(stall=True))
    assert "timed_out" in run("ci", "--timeout=20", cwd=forge.repo, env=forge.env, status=1).err
    assert [record.body for record in remembered(forge).state.findings] == [BAD["body"]]


def test_it_needs_a_request_but_passes_a_merge_queue():
    assert "give --to and --number" in run("ci", status=2).err
    assert "No such option" in run("ci", "--base=main", status=2).err
    assert "merge queue" in run("ci", env={"GITHUB_EVENT_NAME": "merge_group"}).err
