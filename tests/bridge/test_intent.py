"""What the author says the change is for."""

import pytest

from evidence_bridge import draft, review
from evidence_bridge.tools.window import estimate_tokens
from tests.support import run
from tests.support.model import PUBLICATION, Step, finish, reader, say
from tests.support.replies import Captured

DONE = reader(Step(calls=[finish()]))
CLAIMS = ["> PAY-12-retry", "> The second try is deliberate.", "> From the pull request."]


@pytest.fixture
def branch(repo):
    repo.commit({"a": "one\n"}).git("checkout", "-qb", "PAY-12-retry")
    return repo.commit({"a": "two\n"}, "Retry\n\nThe second try is deliberate.")


@pytest.mark.parametrize("source", [{}, {"uncommitted": True}])
@pytest.mark.parametrize(("function", "answer"), [(review, DONE), (draft, reader(say(PUBLICATION)))])
def test_a_stage_is_given_the_authors_claims_as_claims(branch, model, stage, function, answer, source):
    model.plays(answer)
    stage(function, Captured(branch, base="main", **source).evidence, repo=branch, description="From the pull request.")
    assert [claim for claim in CLAIMS if claim not in model.last.prompts[0]] == []
    assert "never that it is harmless" in model.last.prompts[0]


def test_sealed_keeps_only_the_description_and_editing_it_voids_no_saved_review(branch, model, tmp_path):
    model.plays(DONE)
    description = tmp_path / "description"
    description.write_bytes("From the pull request.\r\n".encode("utf-16"))
    command = ["review", "--base", "main", "--sealed", "--remember", "--description", description]
    run(*command, cwd=branch)
    assert [claim for claim in CLAIMS if claim in model.last.prompts[0]] == CLAIMS[2:]
    description.write_text("")
    assert "Cost: 0 requests" in run(*command, cwd=branch).out


def test_the_claims_take_a_tenth_of_the_limit_and_say_what_was_left_out(branch, model, stage):
    branch.commit({"a": "three\n"}, "Long\n\n" + "word " * 5000)
    model.plays(DONE)
    evidence = Captured(branch, base="main").evidence
    stage(review, evidence, repo=branch, description="more " * 50_000, max_prompt_tokens=20_000)
    claims = model.last.prompts[0].partition("The author's claims")[2].partition("The overview")[0]
    assert 1500 < estimate_tokens(claims) <= 2000
    assert "The rest of it did not fit." in claims
    assert "1 more commit message did not fit." in claims


def test_the_branch_is_that_of_the_change_whatever_is_checked_out(branch, model, stage):
    branch.git("checkout", "-qb", "unrelated", "main")
    model.plays(DONE)
    stage(review, Captured(branch, base="main", head="PAY-12-retry").evidence, repo=branch)
    assert "Branch:\n> PAY-12-retry" in model.last.prompts[0]
