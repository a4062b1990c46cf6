"""Everyday work that must not turn a red gate green, through the real command."""

import json

import pytest

from tests.support import run
from tests.support.model import FILLER, Step, finding, finish, reader
from tests.support.replies import lines_of
from tests.support.repos import Repo, numbered

CLEAN = numbered("app")
APP = CLEAN + "run('ls ' + name)\n"
BAD = {"body": "Injects.", "severity": "high", "path": "app.py", "line": 21, "quote": "run('ls ' + name)"}


class Loop:
    """The daily loop on a branch whose uncommitted line has a high finding, which is `first`."""

    def __init__(self, repo, model, has_commits=True):
        self.repo = repo
        self.model = model
        repo.commit({"app.py": CLEAN, "docs/a.md": "a\n"}).git("checkout", "-qb", "feature")
        if has_commits:
            repo.commit({"README": "one\n"})
        repo.write({"app.py": APP})
        (self.first,) = self.review(finding(BAD))["findings"]
        self.close = ("close_finding", {"id": self.first["id"], "reason": "It is guarded now."})

    def review(self, *calls, status=3, source=("--base", "main", "--uncommitted"), options=(), step=None):
        self.model.plays(step or reader(Step(calls=[*calls, finish()])))
        command = ["review", *source, "--remember", "--fail-on", "high", "--format", "json", *options]
        return json.loads(run(*command, cwd=self.repo, status=status).out)["output"]

    def stays_open(self, *calls, **options):
        output = self.review(*calls, **options)
        (kept,) = [each for each in output["findings"] + output["unplaced"] if each["id"] == self.first["id"]]
        assert (kept["severity"], kept["body"]) == ("high", "Injects.")
        return kept

    def paths_read(self):
        pages = [text for request in self.model.requests for text in request.pages]
        return {line[0] for line in lines_of(pages)}


@pytest.fixture
def loop(repo, model):
    return Loop(repo, model)


@pytest.mark.long
def test_a_formatter_a_noqa_and_a_move_to_another_file(loop):
    for text in (APP.replace("'", '"'), APP.replace("name)", "name)  # noqa")):
        loop.repo.write({"app.py": text})
        assert loop.stays_open()["line"] is None
        assert f"neither restated nor closed {loop.first['id']}" in loop.model.last.results[-1]
    loop.repo.write({"app.py": CLEAN, "moved.py": "def ls(name):\n    run('ls ' + name)\n"})
    kept = loop.stays_open()
    assert (kept["path"], kept["line"]) == ("moved.py", 2)


@pytest.mark.long
def test_a_stash_or_another_source_even_if_the_model_then_closes_it(loop):
    loop.repo.git("stash")
    assert loop.review(source=(), status=0) is None
    assert loop.review(loop.close, status=0)["closed"]
    loop.repo.git("stash", "pop")
    assert loop.stays_open(loop.close)["line"] == 21
    loop.stays_open(source=("--base", "main"))
    loop.stays_open()


@pytest.mark.long
def test_a_fix_that_is_reverted(loop):
    loop.repo.write({"app.py": CLEAN + "run(['ls', name])\n"})
    assert [each["reason"] for each in loop.review(loop.close, status=0)["closed"]] == ["It is guarded now."]
    assert loop.review(status=0)["closed"] == []
    loop.repo.write({"app.py": APP, "README": "two\n"})
    loop.stays_open()


@pytest.mark.long
def test_only_keeps_it_counting_and_does_not_keep_a_full_run_from_closing_it(loop):
    loop.stays_open(options=("--only", "docs/"))
    assert loop.model.requests == []
    loop.repo.write({"app.py": "check(name)\n" + APP, "docs/a.md": "b\n"})
    output = loop.review(loop.close, options=("--only", "docs/"))
    assert any(f"Not given to the model, so still open: {loop.first['id']}" in text for text in output["limitations"])
    loop.review(loop.close, status=0)


@pytest.mark.long
def test_a_renamed_branch_a_new_branch_and_a_new_worktree(loop, tmp_path):
    loop.repo.git("branch", "-m", "renamed")
    assert "This branch had no review yet" in " ".join(loop.review()["limitations"])
    loop.repo.commit().git("switch", "-qc", "next")
    loop.stays_open()
    loop.repo.git("worktree", "add", "-qb", "second", tmp_path / "second")
    first_checkout, loop.repo = loop.repo, Repo(tmp_path / "second", create=False)
    loop.stays_open()
    loop.repo = first_checkout
    loop.repo.git("switch", "-qc", "unrelated", "main")
    loop.repo.commit({"other": "text\n"})
    assert loop.review(status=0)["unplaced"] == []


@pytest.mark.long
def test_a_review_of_uncommitted_work_passes_only_to_a_branch_that_has_some_of_that_work(repo, model):
    loop = Loop(repo, model, has_commits=False)
    for name, files in {"reformatted": {"app.py": APP.replace("'", '"')}, "moved": {"moved.py": APP}}.items():
        repo.git("switch", "--discard-changes", "-qc", name, "main")
        repo.write(files)
        loop.stays_open()
    repo.git("stash", "--include-untracked")
    repo.git("switch", "-qc", "unrelated")
    repo.write({"other": "text\n"})
    assert loop.review(status=0)["unplaced"] == []


@pytest.mark.long
def test_an_amend_and_then_a_new_name_or_a_new_branch(loop):
    for number, command in enumerate([("branch", "-m", "renamed"), ("switch", "-qc", "next")]):
        loop.repo.git("commit", "-qa", "--amend", "-m", f"Amended {number}")
        loop.repo.git(*command)
        loop.stays_open()


@pytest.mark.long
def test_a_merge_brings_the_open_findings_of_the_other_branch(loop):
    run("dismiss", loop.first["id"], "--reason", "A constant.", cwd=loop.repo)
    loop.repo.commit().git("switch", "-qc", "trial")
    loop.repo.commit({"new.py": "eval(x)\n"})
    (new,) = loop.review(finding(BAD | {"path": "new.py", "line": 1, "quote": "eval(x)"}))["findings"]
    loop.repo.git("switch", "-q", "feature")
    loop.repo.git("merge", "-q", "trial")
    assert [each["id"] for each in loop.review()["findings"]] == [new["id"]]
    loop.repo.write({"new.py": "check(x)\neval(x)\n"})
    loop.review(("close_finding", {"id": new["id"], "reason": "Checked."}), status=0)
    loop.review(status=0)


@pytest.mark.long
def test_a_nit_on_the_same_text_or_with_its_id(loop):
    loop.repo.write({"app.py": APP + numbered("more", 8) + "run('ls ' + name)\n"})
    nit = BAD | {"severity": "low", "body": "A nit.", "line": 30}
    assert loop.stays_open(finding(nit), finding(nit | {"id": loop.first["id"], "line": 21}))["line"] == 21
    loop.repo.write({"app.py": APP})
    loop.stays_open()


@pytest.mark.long
def test_a_dismissed_line_that_is_written_again_elsewhere(loop):
    run("dismiss", loop.first["id"], "--reason", "A constant.", cwd=loop.repo)
    loop.repo.write({"app.py": "name = request.args\nrun('ls ' + name)\n" + CLEAN})
    (new,) = loop.review(finding(BAD | {"line": 2, "id": loop.first["id"]}))["findings"]
    assert new["id"] != loop.first["id"]
    assert "do not report them again" not in loop.model.last.prompts[0]


@pytest.mark.long
def test_a_closing_needs_its_file_read_and_its_session_to_end_well(loop):
    loop.repo.write({"README": "two\n"})
    closes_unread = Step(calls=[loop.close, finish()])
    loop.repo.write(FILLER)
    loop.stays_open(step=closes_unread)
    loop.repo.write(dict.fromkeys(FILLER))
    fails = reader(
        lambda request: Step(status=400) if "Closed" in "".join(request.results) else Step(calls=[loop.close])
    )
    loop.review(step=fails, status=1)
    assert "Injects." in run("report", cwd=loop.repo, status=1).out
    loop.stays_open()
    loop.repo.write({"README": "three\n"})
    loop.review(loop.close, status=0)
    assert loop.paths_read() == {"README", "app.py"}


@pytest.mark.long
def test_outside_the_diff_its_lines_come_with_it_and_a_model_is_called_for_it_alone(loop):
    loop.repo.commit().write({"logo.png": b"\0"})
    assert loop.stays_open(source=())["source_line"] == 21
    assert "  > 20 app 20\n  > 21 run('ls ' + name)" in loop.model.last.prompts[0]


NIT = BAD | {"severity": "low", "body": "A nit."}
ATTEMPTS = {
    "rejected, and then a nit": [[finding(BAD | {"line": "4-5"})], [finding(NIT), finish()]],
    "with a channel's mark": [[("report_finding<|channel|>commentary", BAD)], [finish()]],
    "inside the ending": [[finish(findings=[BAD])]],
    "as the ending's highest alone": [[finish("high", summary="Injects.")]],
}


@pytest.mark.parametrize("how", ATTEMPTS)
@pytest.mark.long
def test_no_attempt_to_report_is_lost(repo, model, how):
    repo.commit({"app.py": CLEAN}).write({"app.py": APP})
    model.plays(*(Step(calls=calls) for calls in ATTEMPTS[how]))
    done = run("review", "--fail-on", "high", "--format", "json", cwd=repo, status=3)
    output = json.loads(done.out)["output"]
    (high,) = [each for each in output["findings"] + output["unplaced"] if each["severity"] == "high"]
    assert "Injects." in high["body"]
    assert output["complete"]
