"""What the author says the change is for."""

import pytest

from evidence_bridge.tools.window import estimate_tokens
from tests.support import run
from tests.support.model import Step, finish, reader
from tests.support.replies import Captured

DONE = reader(Step(calls=[finish()]))
CLAIMS = ["> PAY-12-retry", "> The second try is deliberate.", "> From the pull request."]


@pytest.fixture
def branch(repo):
    repo.commit({"a": "one\n"}).git("checkout", "-qb", "PAY-12-retry")
    return repo.commit({"a": "two\n"}, "Retry\n\nThe second try is deliberate.")


@pytest.mark.parametrize("source", [{}, {"uncommitted": True}])
@pytest.mark.parametrize("name", ["review", "draft"])
def test_a_stage_is_given_the_authors_claims_as_claims(branch, briefed, name, source):
    evidence = Captured(branch, base="main", **source).evidence
    prompt = briefed(name, evidence, branch, description="From the pull request.").first_prompt()
    assert [claim for claim in CLAIMS if claim not in prompt] == []
    assert "never that it is harmless" in prompt


def test_sealed_keeps_only_the_description_and_editing_it_voids_no_saved_review(branch, model, tmp_path):
    model.plays(DONE)
    description = tmp_path / "description"
    description.write_bytes("From the pull request.\r\n".encode("utf-16"))
    command = ["review", "--base", "main", "--sealed", "--remember", "--description", description]
    run(*command, cwd=branch)
    assert [claim for claim in CLAIMS if claim in model.last.prompts[0]] == CLAIMS[2:]
    description.write_text("")
    assert "Cost: 0 requests" in run(*command, cwd=branch).out


def test_the_claims_take_a_tenth_of_the_limit_and_say_what_was_left_out(branch, briefed):
    branch.commit({"a": "three\n"}, "Long\n\n" + "word " * 5000)
    evidence = Captured(branch, base="main").evidence
    prompt = briefed("review", evidence, branch, 20_000, description="more " * 50_000).first_prompt()
    claims = prompt.partition("The author's claims")[2].partition("The overview")[0]
    assert 1500 < estimate_tokens(claims) <= 2000
    assert "The rest of it did not fit." in claims
    assert "1 more commit message did not fit." in claims


def test_the_branch_is_that_of_the_change_whatever_is_checked_out(branch, briefed):
    branch.git("checkout", "-qb", "unrelated", "main")
    evidence = Captured(branch, base="main", head="PAY-12-retry").evidence
    assert "Branch:\n> PAY-12-retry" in briefed("review", evidence, branch).first_prompt()
