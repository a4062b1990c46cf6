"""The path of a user who is signed in to Copilot: the real runtime, with GitHub played on loopback."""

import json
import re
import shutil
import socket

import pytest
from click.testing import CliRunner

from evidence_bridge import draft, review
from evidence_bridge.cli.review import review as review_command
from evidence_bridge.cli.runtime import models, status
from evidence_bridge.turns.environment import Environment
from tests.support import NEWEST_RUNTIME, run
from tests.support.github import COMPLETIONS, META, MODELS, RESPONSES, USER, offer, proxy_variables, signed_in
from tests.support.model import PUBLICATION, Step, reader, reviewed, say, use
from tests.support.repos import numbered

pytestmark = [pytest.mark.long, pytest.mark.runtime]

FINDING = {"body": "Wrong.", "path": "src/app.py", "line": 10, "severity": "high"}
# The organisation's settings, which a runtime fetches of its own accord. The oldest asks only for the first.
POLICY = {f"GET api.github.com/copilot_internal/{name}" for name in ("managed_settings", "team_customizations")}


@pytest.fixture
def github(model, monkeypatch, tmp_path):
    with signed_in(model, monkeypatch, tmp_path) as github:
        github.models = [
            # The runtime knows this name, and would take it as its default.
            offer("gpt-5.4", policy={"state": "disabled"}),
            offer("chat-only", tool_calls=False),
            offer("unaccepted", policy={"state": "unconfigured"}),
            offer("tiered", 92_200, tier=27_200, vision=True, efforts=["low", "high"]),
            offer("small", 16_000),
            offer("responding", supported_endpoints=["/responses"]),
        ]
        yield github


@pytest.fixture
def large(edited):
    """The standard change, grown past the cheaper tier of the model `tiered` but not past its whole window."""
    return edited.write({f"part{number}.txt": numbered(f"row {number}", 1300) for number in range(4)})


def printed(command, *arguments):
    """A command's output. It runs in this process, which has already spent the second that the SDK takes to load."""
    return CliRunner().invoke(command, arguments, standalone_mode=False, catch_exceptions=False).stdout


def test_status_names_the_user(github):
    assert "signed in  yes, as octocat" in run("status").out


def test_models_lists_those_that_work_with_the_limit_that_is_enforced(github):
    assert [line.split() for line in printed(models).splitlines()[1:]] == [
        ["tiered", "Acme", "27200", "100200", "8000", "low,high"],
        ["small", "Acme", "16000", "24000", "8000", "-"],
        ["responding", "Acme", "100000", "108000", "8000", "-"],
        ["unaccepted", "Acme", "100000", "108000", "8000", "-"],
    ]
    assert json.loads(printed(models, "--json"))[0] == {
        "id": "tiered",
        "name": "tiered",
        "vendor": "Acme",
        "max_prompt_tokens": 27_200,
        "max_prompt_tokens_at_any_price": 92_200,
        "max_context_window_tokens": 100_200,
        "max_output_tokens": 8000,
        "efforts": ["low", "high"],
        "vision": True,
    }


def test_a_large_review_on_the_default_model_is_complete_and_as_planned(github, model, large):
    model.plays(reader(reviewed()))
    plan = json.loads(printed(review_command, "--plan", "--format", "json", "--repo", str(large)))
    assert model.requests == []
    result = json.loads(run("review", "--require-complete", "--format", "json", cwd=large).out)
    assert result["model"] == {
        "id": "tiered",
        "effort": None,
        "prompt_limit": 27_200,
        "prompt_limit_source": "exact",
        "vision": True,
    }
    assert {request.body["model"] for request in model.requests} == {"tiered"}
    assert plan["prompt_limit"] == 27_200
    assert plan["prompt_limit_source"] == "exact"
    assert len(plan["slices"]) == sum(request.step == 0 for request in model.requests)
    assert len(plan["slices"]) > 1


def test_a_plan_downloads_no_runtime(github, edited, monkeypatch, tmp_path):
    for name in ("COPILOT_CLI_PATH", "COPILOT_SKIP_CLI_DOWNLOAD"):
        monkeypatch.delenv(name)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    done = run("review", "--plan", cwd=edited, env={"PATH": str(tmp_path / "bin")})
    assert "the prompt limit is estimated" in done.err
    assert github.requests == []


@pytest.mark.parametrize(("name", "endpoint"), [("tiered", COMPLETIONS), ("responding", RESPONSES)])
def test_a_review_asks_github_for_nothing_but_the_sign_in_and_the_model(github, model, stage, name, endpoint):
    model.plays(reader(reviewed(FINDING)))
    result = stage(review, model=name)
    assert [finding.body for finding in result.output.findings] == ["Wrong."]
    assert set(github.requests) - POLICY == {USER, META if NEWEST_RUNTIME else MODELS, endpoint}


def test_a_draft_reports_its_cached_tokens_and_its_cost(github, model, stage):
    model.plays(use("evidence_list"), say(PUBLICATION, cached_tokens=500, nano_aiu=7000))
    result = stage(draft, effort="high")
    assert result.output.title == PUBLICATION["title"]
    assert model.last.body["reasoning_effort"] == "high"
    assert result.usage.cached_tokens == 500
    assert result.usage.nano_aiu == 7000
    assert result.usage.cost == 2  # the model's multiplier for each request


def test_auto_leaves_the_choice_to_copilot_and_fits_the_smallest_model(github, model, stage):
    github.models = [offer("gpt-5.4"), offer("small", 16_000)]
    model.plays(reader(say(PUBLICATION)))
    result = stage(draft, model="auto")
    assert result.outcome == "completed"
    assert result.model.prompt_limit == 16_000


@pytest.mark.skipif(not NEWEST_RUNTIME, reason="older runtimes pick a model themselves")
def test_an_account_without_auto_stops_a_review_at_its_first_slice(github, model, large, stage):
    github.auto = None
    error = stage(review, model="auto", jobs=1).error
    assert re.match(r"model_unavailable: slice 1 of \d+ \(1 failed\).*Choose another --model", error), error


@pytest.mark.parametrize("name", ["gpt-5.4", "chat-only"])
def test_a_model_that_cannot_work_is_refused_before_any_request(github, model, stage, name):
    assert stage(review, model=name).error.startswith("model_unavailable: ")
    assert model.requests == []


@pytest.mark.parametrize(
    ("step", "code", "cure"),
    [
        (Step(status=401), "authentication", "The token in COPILOT_GITHUB_TOKEN may have expired"),
        (Step(status=402), "quota", "Raise the account's budget"),
        (Step(status=403), "authentication", "Copilot Requests permission"),
        (Step(status=400, error={"code": "model_not_supported"}), "model_unavailable", "Choose another --model"),
    ],
    ids=["401", "402", "403", "unsupported"],
)
def test_a_refusal_stops_a_review_at_its_first_slice(github, model, large, stage, logged, step, code, cure):
    model.plays(step)
    result = stage(review, jobs=1)
    assert result.error.startswith(f"{code}: slice 1 of ")
    assert "scripted failure" in result.error
    assert cure in result.error
    assert len({event["session"] for event in logged(result, "request_failed")}) == 1


@pytest.mark.parametrize(
    ("variables", "refusals", "words"),
    [
        ({"COPILOT_GITHUB_TOKEN": ""}, {}, "No token or login was found.*copilot login.*in plain text"),
        ({"COPILOT_GITHUB_TOKEN": "", "GH_TOKEN": "ghp_" + "x" * 36}, {}, "GH_TOKEN holds a classic"),
        ({"GH_HOST": "wrong.invalid"}, {}, "could not be reached.*GH_HOST is wrong.invalid"),
        ({}, {USER: 401}, "refused the token.*COPILOT_GITHUB_TOKEN may have expired"),
        ({}, {USER: 403}, "no access to Copilot.*has a Copilot plan"),
        ({}, {USER: 503}, "Try again later"),
        ({}, {MODELS: 403, META: 403}, "could not list its models.*has a Copilot plan"),
    ],
    ids=["no token", "classic token", "wrong host", "expired", "no plan", "outage", "no models"],
)
def test_each_failure_to_sign_in_is_told_apart(github, stage, monkeypatch, variables, refusals, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    github.refusals = refusals
    error = stage(draft).error
    assert re.match(f"authentication: .*{words}", error)
    assert not re.search(r"gh[op]_\w", error)


def test_a_job_token_is_checked_and_its_refusal_gets_its_own_cures(github, monkeypatch):
    monkeypatch.setenv("COPILOT_GITHUB_TOKEN", "ghs_" + "a" * 36)
    github.refusals = {MODELS: 403, META: 403}
    assert re.search("signed in  no. .*`copilot-requests: write`.*billed to the organization", printed(status))


JOB, PERSONAL = "ghs_" + "a" * 36, "github_pat_" + "b" * 36


@pytest.mark.parametrize(
    ("variables", "passed"),
    [
        ({"COPILOT_GITHUB_TOKEN": PERSONAL, "GH_TOKEN": JOB, "GITEA_TOKEN": "c"}, {"COPILOT_GITHUB_TOKEN": PERSONAL}),
        ({"COPILOT_PROVIDER_BASE_URL": "https://models.example", "GH_TOKEN": JOB}, {}),
        ({"GITHUB_SERVER_URL": "https://github.com", "GH_TOKEN": JOB}, {"GH_TOKEN": JOB}),
        ({"GITHUB_SERVER_URL": "https://a.ghe.com", "GH_TOKEN": JOB}, {"GH_TOKEN": JOB, "GH_HOST": "a.ghe.com"}),
        (
            {"GITHUB_SERVER_URL": "https://a.ghe.com", "GH_HOST": "github.com", "GH_TOKEN": JOB},
            {"GH_HOST": "github.com"},
        ),
        ({"GITHUB_SERVER_URL": "https://gitea.example", "GITHUB_TOKEN": "d" * 40}, {}),
        (
            {"GITHUB_SERVER_URL": "https://git.example", "GH_TOKEN": JOB, "GITHUB_TOKEN": PERSONAL},
            {"GITHUB_TOKEN": PERSONAL},
        ),
    ],
)
def test_the_runtime_gets_only_the_token_that_signs_in_and_only_for_its_own_server(variables, passed):
    given = Environment(variables).runtime_variables(None)
    assert {name: value for name, value in given.items() if name.endswith(("_TOKEN", "_HOST"))} == passed


def test_status_tells_a_dead_network_from_a_missing_sign_in(github, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name, value in proxy_variables(closed.getsockname()[1]).items():
            monkeypatch.setenv(name, value)
        text = printed(status)
    assert re.search("signed in  no. GitHub could not be reached.*HTTPS_PROXY", text)
    assert "copilot login" not in text
