"""`evidence prepare-commit-msg` as a plain git hook. check_hook.py runs it under pre-commit."""

import pytest

from tests.ci.committing import TYPED, drafts, git, last_message
from tests.support import EVIDENCE


def install(repo, options=""):
    hook = ".git/hooks/prepare-commit-msg"
    repo.write({hook: f'#!/bin/sh\nexec "{EVIDENCE}" prepare-commit-msg --source "$2" {options} "$1"\n'})
    (repo / hook).chmod(0o755)


def test_a_draft_survives_the_comment_character_and_keeps_the_sign_off(changed, model, tmp_path):
    install(changed)
    (tmp_path / "template").write_text("; Say why.\n")
    model.plays(drafts("Compute it\n\n; is a comment here\n#12 is not"))
    git(changed, "-c", "core.commentChar=;", "commit", "--signoff", "--verbose", "--template", tmp_path / "template")
    signed = "Signed-off-by: Test <test@example.com>"
    assert last_message(changed) == f"Compute it\n\n ; is a comment here\n#12 is not\n\n{signed}"
    assert "staged edit" in model.last.results[0]
    assert "other edit" not in model.last.results[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "Mine"], "Mine"),
        (["-m", "", "--edit"], TYPED),
        (["-F", "other.txt"], "other edit"),
        (["--amend"], "First"),
        (["--fixup", "HEAD"], "fixup! First"),
        (["--template", ".git/template"], f"{TYPED}\n\nTicket:"),
    ],
    ids=["-m", "empty -m", "-F", "amend", "fixup", "template"],
)
def test_the_users_own_message_is_left_alone(changed, model, arguments, message):
    install(changed.write({".git/template": "\n# Say why.\nTicket:\n"}))
    model.plays(drafts())
    git(changed, "commit", *arguments)
    assert last_message(changed) == message
    assert model.requests == []


@pytest.mark.parametrize(("how", "start"), [("--no-ff", "Merge branch"), ("--squash", "Squashed commit")])
def test_the_message_of_a_merge_is_left_alone(changed, model, how, start):
    changed.git("checkout", "-qb", "feature")
    changed.commit()
    changed.git("checkout", "-q", "main")
    install(changed)
    model.plays(drafts())
    git(changed, "merge", how, "--no-commit", "feature")
    git(changed, "commit")
    assert last_message(changed).startswith(start)
    assert model.requests == []


def test_a_wrong_option_does_not_fail_the_commit(changed):
    install(changed, "--no-such-option")
    assert "no commit message was drafted: No such option" in git(changed, "commit")
    assert last_message(changed) == TYPED


def test_with_nothing_staged_no_model_is_asked(changed, model):
    install(changed)
    changed.git("reset", "-q")
    model.plays(drafts())
    assert "no changes" in git(changed, "commit", "--allow-empty")
    assert last_message(changed) == TYPED
    assert model.requests == []
