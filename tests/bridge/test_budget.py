"""`--token-budget`, by the provider's own count of what it was sent."""

import asyncio
import json
from itertools import count

import pytest

from evidence_bridge import draft, review
from evidence_bridge.stages.budget import Account, Budget
from evidence_server import EvidenceError
from tests.support import run
from tests.support.model import PUBLICATION, Step, finish, reader, say, use
from tests.support.replies import Captured
from tests.support.repos import numbered

SMALL = {"max_prompt_tokens": 32_000}


def account_of(budget, prompt=1000, reading=0):
    """Return a session's account, which holds the first prompt."""
    account = Account(budget, 100_000, prompt, reading)
    account.add_prompt(" a" * prompt)
    return account


def open_account(budget):
    account = account_of(budget)
    budget.accounts.append(account)
    return account


@pytest.mark.parametrize(("reading", "least"), [(2000, 3400), (30_000, 35_422)], ids=["one request", "two"])
def test_a_session_that_could_not_read_and_answer_is_not_opened(reading, least):
    async def opens(total):
        async with account_of(Budget(total), reading=reading).opened():
            return True

    assert asyncio.run(opens(least))
    with pytest.raises(EvidenceError, match=f"over_budget: .*at least {least}.*--token-budget"):
        asyncio.run(opens(least - 1))


def test_a_session_waits_for_what_another_holds_and_gets_what_that_did_not_spend():
    budget = Budget(6000)
    story = []

    async def session():
        account = account_of(budget)
        async with account.opened():
            story.append(budget.spent)
            await asyncio.sleep(0)
            account.count_request(1000, 100)

    async def both():
        await asyncio.gather(session(), session())

    asyncio.run(both())
    assert story == [0, 1100]
    assert budget.free == 3800


def test_no_request_starts_unless_its_whole_history_can_be_paid_for():
    account = open_account(Budget(2500))
    account.require()
    account.count_request(1000, 100)
    assert not account.ran_short
    with pytest.raises(EvidenceError, match="1100 of the budget's 2500 tokens are spent"):
        account.require()
    assert account.ran_short


@pytest.mark.parametrize(
    ("tokens", "unread", "essential", "refusal"),
    [
        (8600, 0, True, None),
        (8601, 0, True, "answer now"),
        (3400, 0, False, None),
        (3401, 0, False, "answer now"),
        (1000, 3000, False, "kept for your unread chunks"),
    ],
)
def test_looking_round_leaves_enough_to_read_and_to_be_told_to_answer(tokens, unread, essential, refusal):
    account = open_account(Budget(10_000))
    output = account.refusal(tokens, unread, essential=essential)
    assert refusal in output.text if refusal else output is None
    assert account.ran_short == bool(refusal)


def test_the_first_request_shows_how_a_provider_counts():
    budget = Budget()
    account = account_of(budget)
    account.count_request(2000, 100)
    account.add_result(500)
    assert account.next_input == 3100
    account.count_request(9000, 100)
    assert budget.price(500) == 1000


def test_a_message_is_cut_off_only_a_little_past_the_budget():
    account = open_account(Budget(10_000))
    account.written_chars = 3 * 9500
    account.follow()
    account.written_chars += 3
    with pytest.raises(EvidenceError, match="over_budget"):
        account.follow()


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


@pytest.mark.long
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


@pytest.mark.long
def test_what_a_budget_leaves_is_done_by_the_next_run(repo, large, model, gated, tmp_path):
    statuses = []
    while 0 not in statuses and len(statuses) < 6:
        model.plays(reader(Step(calls=[finish()])))
        files = dict.fromkeys(("result", "since"), tmp_path / "review.json")
        statuses.append(gated(large, repo=repo, token_budget=60_000, **files, **SMALL)[1])
        assert spent(model) <= 60_000
    assert (statuses[0], statuses[-1]) == (3, 0)


@pytest.mark.long
def test_near_its_budget_the_model_is_told_to_finish_and_can(repo, model, stage):
    repo.commit({"big.txt": numbered("source", 20_000)}).write({"a": "one\n"})
    browse = browsing("source_read")

    def obedient(request):
        return Step(calls=[finish()]) if "answer now" in "".join(request.results) else browse(request)

    model.plays(obedient)
    assert stage(review, Captured(repo).evidence, repo=repo, token_budget=30_000).output.complete
    assert spent(model) <= 30_000


def test_a_draft_has_a_budget_too(model, stage):
    model.plays(use("evidence_read"), say(PUBLICATION))
    assert stage(draft, token_budget=500).error.startswith("over_budget: ")
    assert model.requests == []
    assert stage(draft, token_budget=20_000).outcome == "completed"


@pytest.mark.long
def test_a_plan_estimates_the_whole_bill(repo, model, stage):
    # Lines of a usual length, since the scripted model counts by bytes.
    repo.commit().write(
        {f"{name}/f": numbered(f"the {name} of the total is the sum of its parts", 500) for name in "abc"}
    )
    command = ["review", "--plan", "--max-prompt-tokens", "32000", "--format", "json"]
    planned = json.loads(run(*command, cwd=repo).out)["total_tokens"]
    search = use("source_search", term="a 7")
    model.plays(reader(lambda request: Step(calls=[finish()]) if "matches" in "".join(request.results) else search))
    stage(review, Captured(repo).evidence, repo=repo, **SMALL)
    assert 0.8 < planned / spent(model) < 1.6


@pytest.mark.long
def test_with_keep_working_the_checkout_may_change(edited, model, stage):
    def edits(_request):
        edited.write({"notes.txt": f"edited {len(model.requests)}\n", f"new-{next(names)}": "x\n"})
        return Step(calls=[finish()])

    names = count()
    model.plays(reader(edits))
    assert "--keep-working" in stage(review).error
    assert stage(review, keep_working=True).output.complete
