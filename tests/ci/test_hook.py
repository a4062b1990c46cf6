"""`evidence prepare-commit-msg` as a plain git hook. check_hook.py runs it under pre-commit."""

import pytest

from tests.ci.committing import DRAFTED, TYPED, drafts, git, last_message
from tests.support import EVIDENCE, run

SIGNED = "Signed-off-by: Test <test@example.com>"


def install(repo, options="", file='"$1"'):
    hook = ".git/hooks/prepare-commit-msg"
    repo.write({hook: f'#!/bin/sh\nexec "{EVIDENCE}" prepare-commit-msg --source "$2" {options} {file}\n'})
    (repo / hook).chmod(0o755)


def test_a_draft_survives_the_comment_character_and_keeps_the_sign_off(changed, model, tmp_path):
    install(changed)
    (tmp_path / "template").write_text("; Say why.\n")
    model.plays(drafts("Compute it\n\n; is a comment here\n#12 is not"))
    git(changed, "-c", "core.commentChar=;", "commit", "--signoff", "--verbose", "--template", tmp_path / "template")
    assert last_message(changed) == f"Compute it\n\n ; is a comment here\n#12 is not\n\n{SIGNED}"
    assert "staged edit" in model.last.pages[0]
    assert "other edit" not in model.last.pages[0]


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


def test_a_draft_follows_the_commit_template_in_the_commit_encoding(changed, model):
    pair = "Co-authored-by: Zoë <zoe@example.com>"
    template = f"type: subject\r\n\r\n# Explain the café.\r\nTicket:\r\n\r\n{pair}\r\n"
    changed.write({".git/template": template.encode("latin-1"), "private-name.txt": "untracked\n"})
    changed.git("config", "commit.template", ".git/template")
    changed.git("config", "i18n.commitEncoding", "ISO-8859-1")
    install(changed, "--focus Briefly")
    model.plays(drafts(f"fix: café → tea\n\nTicket: none\n{SIGNED}"))
    git(changed, "commit", "--quiet", "--signoff", "--trailer", "Refs: #5")

    message = f"fix: café ? tea\n\nTicket: none\n{pair}\n{SIGNED}\nRefs: #5\n"
    assert changed.git("cat-file", "commit", "HEAD").partition(b"\n\n")[2] == message.encode("latin-1")
    assert "Briefly" in model.last.prompts[0]
    assert "> # Explain the café.\n> Ticket:" in model.last.prompts[0]
    assert "private-name" not in model.last.prompts[0]


@pytest.mark.long
def test_a_sign_off_shares_one_block_with_the_drafts_trailers(changed, model):
    install(changed)
    model.plays(drafts("Compute it\n\nChangelog: fixed\nSigned-off-by: Nobody <no@example.com>"))
    git(changed, "commit", "-s")
    assert last_message(changed) == f"Compute it\n\nChangelog: fixed\n{SIGNED}"


@pytest.mark.long
def test_with_no_editor_the_templates_comments_are_not_committed(changed, model):
    changed.write({".git/template": "\ufeff# Say why.\n"}).git("config", "commit.template", ".git/template")
    install(changed, "--focus Briefly", file="")
    model.plays(drafts())
    git(changed, "commit", "--no-edit")
    assert last_message(changed) == DRAFTED


def test_a_subject_from_an_earlier_hook_is_left_alone(changed, model):
    changed.write({".git/template": "Ticket:\n", ".git/message": "fix: mine\nTicket:\n"})
    changed.git("config", "commit.template", ".git/template")
    run("prepare-commit-msg", "--source", "template", ".git/message", cwd=changed)
    assert (changed / ".git/message").read_text() == "fix: mine\nTicket:\n"
    assert model.requests == []


def test_an_unknown_encoding_does_not_fail_the_commit(changed, model):
    changed.write({".git/message": "\n"}).git("config", "i18n.commitEncoding", "klingon")
    assert "unknown encoding: klingon" in run("prepare-commit-msg", ".git/message", cwd=changed).err
