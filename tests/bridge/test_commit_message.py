"""A drafted commit message is ready for git."""

import pytest

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.commit_message import ready_for_git
from tests.ci.committing import drafts, last_message
from tests.support import run

CHANGE_ID = "Change-Id: I8473b95934b5732ac55d26311a706c9c2bde9940"
SIGNED = "Signed-off-by: A Person With A Very Long Name Indeed <a.person.with.a.long.name@example.com>"
TRAILERS = f"{CHANGE_ID}\nAcked-by: One\n  and another\n{SIGNED}\n(cherry picked from commit {'a' * 40})"
LONG = "The total was computed before the discount had been applied, so that every invoice was too high."
WRAPPED = "The total was computed before the discount had been applied, so that\nevery invoice was too high."
URL = f"https://example.com/{'long-path/' * 9}"
CODE = f"total = compute({'argument, ' * 9})"


@pytest.mark.parametrize("options", [[], pytest.param(["--sealed"], marks=pytest.mark.long)], ids=["usual", "sealed"])
def test_a_commit_that_is_described_again_keeps_its_trailers_and_gains_none(edited, model, options):
    edited.commit(message=f"wip\n\n{TRAILERS}")
    invented = "Reviewed-by: Nobody <no@example.com>\nChange-Id: I0000\nFixes: #99"
    model.plays(drafts(f"```text\nFix it\n\n{LONG}\n{SIGNED}\n\n    {CODE}\n\n{URL}\n\n{SIGNED}\n{invented}\n```"))
    drafted = run("draft", "--commit", "HEAD", "--format", "commit", *options, cwd=edited)
    edited.git("commit", "--amend", "-F", "-", stdin=drafted.stdout)
    assert last_message(edited) == f"Fix it\n\n{WRAPPED}\n\n    {CODE}\n\n{URL}\n\n{TRAILERS}"


@pytest.mark.long
def test_new_work_does_not_take_the_last_commits_trailers(edited, model):
    edited.git("commit", "--allow-empty", "-m", f"Earlier\n\n{CHANGE_ID}")
    edited.git("checkout", "-qb", "fix/123-totals")
    model.plays(drafts(f"Fix it\n\nRefs: #123\n{CHANGE_ID}"))
    assert run("draft", "--format", "commit", cwd=edited).out == "Fix it\n\nRefs: #123\n"


@pytest.mark.parametrize(
    ("written", "ready"),
    [
        ("```Fix it```", "Fix it"),
        ("```Fix it\n\nWhy.\n```", "Fix it\n\nWhy."),
        ("~~~ git-commit\r\nFix it\r\n\r\nWhy.\r\n~~~\r\n", "Fix it\n\nWhy."),
        (f"```\nFix it\n\n```py\n{CODE}\n```\n```", f"Fix it\n\n```py\n{CODE}\n```"),
        ("Fix it\nWhy.", "Fix it\n\nWhy."),
        (f"Fix it\n\n{LONG[:74]}\n{LONG[75:]}", f"Fix it\n\n{WRAPPED}"),
        (f"Fix it\n\n- {LONG}\n- Short.", "Fix it\n\n- " + WRAPPED.replace("\n", "\n  ") + "\n- Short."),
        (f"Fix it\n\nSee {URL} too.", f"Fix it\n\nSee\n{URL}\ntoo."),
        (f"Fix it\n\n{'x' * 60} `git commit --amend`", f"Fix it\n\n{'x' * 60}\n`git commit --amend`"),
        (f"Fix it\n\n{'x' * 66} fixes #12", f"Fix it\n\n{'x' * 66}\nfixes #12"),
        (f"Fix it\n\nNote: {'x' * 60} is needed.", f"Fix it\n\nNote: {'x' * 60} is\nneeded."),
        ("Fix it\n\nWhy.\n\nCo-authored-by: A Model <m@example.com>\n\nLink: https://example.com/1", "Fix it\n\nWhy."),
        ("Fix it\n\nBREAKING CHANGE: gone\nRefs: #9\nCloses: #8", "Fix it\n\nBREAKING CHANGE: gone"),
        (f"```text\nFix it\n```\n\n{SIGNED}", "Fix it"),
        (f"Fix it\n\nWhy: {'x' * 62} (see above)", f"Fix it\n\nWhy: {'x' * 62} (see\nabove)"),
        (f"Fix it\n\n#12 {'x' * 66} too", f"Fix it\n\n#12 {'x' * 66}\ntoo"),
    ],
)
def test_a_message_is_tidied(written, ready):
    assert ready_for_git(written, Authorship()) == ready


@pytest.mark.parametrize(
    "message",
    [
        f"fix: {LONG}",
        "Fix it\n\nShort lines\nstay as they are.",
        f"Fix it\n\n| {LONG} |\n> {LONG}\n$ {CODE}\n\t{CODE}\n\n[1]: {URL}",
        "Fix it\n\nBREAKING CHANGE: totals are in cents\n\nChangelog: fixed",
        "Fix it\n\nBefore: 120ms\nAfter: 30ms\nNote: see https://example.com for more",
        "Fix it\n\n```\nX-Request-Id: abc\n\norder-by: name\nFixes: #9\n```",
        f"Fix it\n\nRefs: #12, ABC-7\n{SIGNED}",
    ],
)
def test_a_message_that_is_ready_is_left_alone(message):
    assert ready_for_git(message, Authorship(f"See #12.\n\n{SIGNED}", branch="abc-7-totals")) == message


@pytest.mark.parametrize("trailer", ["Fixes: #1", "Fixes: #7", SIGNED.replace("Signed-off", "Reviewed")])
def test_a_trailer_that_only_resembles_the_authors_is_dropped(trailer):
    assert ready_for_git(f"Fix it\n\n{trailer}", Authorship(f"See #12 and other/repo#7.\n\n{SIGNED}")) == "Fix it"


@pytest.mark.long
def test_a_change_id_is_kept_where_git_sees_no_trailer(edited, model):
    edited.commit(message=f"wip\n\nFixes #12\n{CHANGE_ID}\n\nAcked-by: One")
    model.plays(drafts("Fix it"))
    drafted = run("draft", "--commit", "HEAD", "--format", "commit", cwd=edited)
    assert drafted.out == f"Fix it\n\n{CHANGE_ID}\nAcked-by: One\n"


def test_a_trailer_in_other_letter_case_is_the_same_one():
    assert ready_for_git(f"Fix it\n\n{SIGNED.lower()}", Authorship(SIGNED, trailers=SIGNED)) == f"Fix it\n\n{SIGNED}"
