"""`--token-budget`, by the provider's own count of what it was sent."""

import json
from itertools import count

import pytest

from evidence_bridge import draft, review
from tests.support import run
from tests.support.model import PUBLICATION, Step, finish, reader, say, use
from tests.support.replies import Captured
from tests.support.repos import numbered

pytestmark = pytest.mark.long

SMALL = {"max_prompt_tokens": 32_000}


@pytest.fixture
def large(repo):
    repo.commit({"big.txt": numbered("source", 20_000)})
    return Captured(repo.write({f"{name}/f": numbered(name, 1200) for name in "abcdef"})).evidence


def spent(model):
    return sum(request.tokens for request in model.requests)


def browsing(tool, **reported):
    starts = count(1, 40)

    def step(_request):
        start = next(starts)
        return Step(calls=[(tool, {"path": "big.txt", "lines": f"{start}-{start + 39}"})], **reported)

    return step


@pytest.mark.parametrize(
    ("tool", "reported"), [("source_read", {}), ("bash", {}), ("source_read", {"input_tokens": 0})]
)
def test_a_model_that_never_stops_stays_within_its_budget_with_four_jobs(repo, large, model, stage, tool, reported):
    model.plays(browsing(tool, **reported))
    result = stage(review, large, repo=repo, token_budget=150_000, jobs=4, **SMALL)
    assert 30_000 < spent(model) <= 1.1 * 150_000
    assert result.usage.input_tokens + result.usage.output_tokens <= 1.1 * 150_000
    assert (result.usage.calls, result.usage.estimated) == (len(model.requests), bool(reported))
    assert not result.output.complete
    assert "--token-budget" in result.output.limitations[0]


def test_what_a_budget_leaves_is_done_by_the_next_run(repo, large, model, gated, tmp_path):
    statuses = []
    while 0 not in statuses and len(statuses) < 6:
        model.plays(reader(Step(calls=[finish()])))
        files = dict.fromkeys(("result", "since"), tmp_path / "review.json")
        statuses.append(gated(large, repo=repo, token_budget=60_000, **files, **SMALL)[1])
        assert spent(model) <= 60_000
    assert (statuses[0], statuses[-1]) == (3, 0)


def test_near_its_budget_the_model_is_told_to_finish_and_can(repo, model, stage):
    repo.commit({"big.txt": numbered("source", 20_000)}).write({"a": "one\n"})
    browse = browsing("source_read")

    def obedient(request):
        if not request.results:
            return use("evidence_read")
        return Step(calls=[finish()]) if "answer now" in request.results[-1] else browse(request)

    model.plays(obedient)
    assert stage(review, Captured(repo).evidence, repo=repo, token_budget=30_000).output.complete
    assert spent(model) <= 30_000


def test_a_draft_has_a_budget_too(model, stage):
    model.plays(use("evidence_read"), say(PUBLICATION))
    assert stage(draft, token_budget=500).error.startswith("over_budget: ")
    assert model.requests == []
    assert stage(draft, token_budget=20_000).outcome == "completed"


def test_a_plan_estimates_the_whole_bill(repo, large, model, stage):
    command = ["review", "--plan", "--max-prompt-tokens", "32000", "--format", "json"]
    planned = json.loads(run(*command, cwd=repo).out)["total_tokens"]
    search = use("source_search", term="a 7")
    model.plays(reader(lambda request: Step(calls=[finish()]) if "matches" in request.results[-1] else search))
    stage(review, large, repo=repo, **SMALL)
    assert 0.8 < planned / spent(model) < 1.6


def test_with_keep_working_the_checkout_may_change(edited, model, stage):
    def edits(_request):
        edited.write({"notes.txt": f"edited {len(model.requests)}\n", f"new-{next(names)}": "x\n"})
        return Step(calls=[finish()])

    names = count()
    model.plays(reader(edits))
    assert "--keep-working" in stage(review).error
    assert stage(review, keep_working=True).output.complete
