"""The daily command, `review --branch --remember --fail-on high`, with `--plan` and with `--format patch`."""

import json

import pytest

from tests.support import run
from tests.support.model import Step, reader, reviewed
from tests.support.repos import numbered, snapshot

DAILY = ("review", "--branch", "--remember", "--fail-on", "high")


@pytest.fixture
def branch(repo):
    repo.commit({"base": "1\n"}).git("checkout", "-qb", "feature")
    return repo.commit({name: numbered(name, 3) for name in "abc"})


def test_a_plan_of_the_daily_command_writes_nothing_and_says_that_no_gate_was_applied(branch, model, store):
    reviews = store.with_name(f"{store.name}-reviews")
    assert run(*DAILY, "--plan", cwd=branch).out.startswith("1 slice")
    assert [path.name for path in store.parent.glob(f"{store.name}-*")] == []

    model.plays(reader(reviewed({"body": "A bug.", "path": "a", "line": 1, "quote": "a 1", "severity": "high"})))
    run(*DAILY, cwd=branch, status=3)
    branch.write({"b": "new\n"})
    before = snapshot(reviews), snapshot(branch)
    model.plays(Step(status=400))
    for form in ("text", "sarif", "patch"):
        done = run(*DAILY, "--plan", "--format", form, cwd=branch)
        assert done.out.endswith("This is only a plan: nothing was reviewed.\n")
        assert "the gate was not applied" in done.err
    assert (model.requests, (snapshot(reviews), snapshot(branch))) == ([], before)


@pytest.mark.long
def test_every_skipped_path_is_counted_when_a_review_is_run_again(branch, model):
    model.plays(reader(reviewed()))
    run(*DAILY, cwd=branch)
    branch.write({"c": "new\n"})
    assert "read them (2 paths): a, b." in " ".join(run(*DAILY, cwd=branch).out.split())
    assert "(3 paths): a, b, c" in run(*DAILY, "--plan", cwd=branch).out
    result = json.loads(run(*DAILY, "--format", "json", cwd=branch).out)
    assert result["coverage"]["carried"] == 3
    assert "read them (3 paths): a, b, c." in result["output"]["limitations"][0]
