"""A drafted commit message is ready for git."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import width

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.commit_message import ready_for_git
from evidence_bridge.drafting.line_breaks import with_line_breaks
from tests.ci.committing import drafts, last_message
from tests.support import run
from tests.support.model import reader, use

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
        (f"Fix it\n\n{'x' * 66} after #12", f"Fix it\n\n{'x' * 66}\nafter #12"),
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
    assert drafted.out == f"Fix it\n\nFixes #12\n\n{CHANGE_ID}\nAcked-by: One\n"


def test_a_trailer_in_other_letter_case_is_the_same_one():
    assert ready_for_git(f"Fix it\n\n{SIGNED.lower()}", Authorship(SIGNED, trailers=SIGNED)) == f"Fix it\n\n{SIGNED}"


JAPANESE = "割引を適用する前に合計を計算していたため、すべての請求書の金額が高くなっていました。"
FULL_LINE = "あ" * 36


def body_of(text):
    return ready_for_git(f"Fix it\n\n{text}", Authorship()).removeprefix("Fix it\n\n")


def test_a_japanese_draft_follows_the_commit_instructions_and_is_wrapped(edited, model):
    edited.commit({".github/copilot-commit-instructions.md": "日本語で書くこと。\n"}).write({"new.txt": "new\n"})
    model.plays(drafts(f"合計を直す\n\n{JAPANESE[:3]}\n{JAPANESE[3:]}"))
    drafted = run("draft", "--format", "commit", cwd=edited)
    assert "日本語で書くこと。" in model.last.prompts[0]
    assert drafted.out == f"合計を直す\n\n{JAPANESE[:36]}\n{JAPANESE[36:]}\n"


@pytest.mark.parametrize(
    ("written", "wrapped"),
    [
        (f"{FULL_LINE}。次", f"{FULL_LINE[1:]}\nあ。次"),
        (f"{FULL_LINE[1:]}「次」", f"{FULL_LINE[1:]}\n「次」"),
        (f"{FULL_LINE[2:]}read-only", f"{FULL_LINE[2:]}\nread-only"),
        (f"{FULL_LINE[2:]}`合計 金額`を", f"{FULL_LINE[2:]}\n`合計 金額`を"),
        (f"{FULL_LINE[9:]}https://a.jp/合計金額。次", f"{FULL_LINE[9:]}\nhttps://a.jp/合計金額。次"),
        (f"{FULL_LINE}#12", f"{FULL_LINE[1:]}\nあ#12"),
        (f"・{FULL_LINE}\n・次", f"・{FULL_LINE[1:]}\n  あ\n・次"),
        (f"\u3000{FULL_LINE}", f"\u3000{FULL_LINE[1:]}\nあ"),
        (f"Note: {FULL_LINE}", f"Note: {FULL_LINE[3:]}\nあああ"),
        (f"{URL}\nを参照", f"{URL}\nを参照"),
        (f"{'합계를 ' * 10}계산\n합니다", f"{'합계를 ' * 9}합계를\n계산 합니다"),
        (f"{'x' * 68} mot\xa0: oui", f"{'x' * 68}\nmot\xa0: oui"),
        ("e\u0301 " * 35 + "e\u0301", "e\u0301 " * 35 + "e\u0301"),
    ],
    ids=[
        *("full stop", "bracket", "Latin word", "code", "address", "comment sign", "list", "indent", "label"),
        *("after an address", "Korean", "no-break space", "accents"),
    ],
)
def test_prose_in_any_script_is_wrapped_by_its_width(written, wrapped):
    assert body_of(written) == wrapped


@given(st.lists(st.sampled_from([JAPANESE, "计算总额，", "「合計」", "サーバー", "合計\n金額"]), min_size=1))  # noqa: RUF001
def test_unspaced_text_fits_and_gains_no_space(pieces):
    text = "".join(pieces)
    lines = body_of(text).split("\n")
    assert max(map(width, lines)) <= 72
    assert "".join(lines) == text.replace("\n", "")


@pytest.mark.long
def test_escaped_line_breaks_are_read_as_meant_and_no_unnamed_issue_is_closed(edited, model):
    edited.git("checkout", "-qb", "fix/45-totals")
    texts = {
        "commitMessage": r"Fix it\n\nSplit at `\n`.\n\nFixes #123\nCloses #45",
        "title": "Fix #123",
        "description": r"## Why\n\n```\ncode\n```",
    }
    model.plays(reader(use("submit_draft", **texts)))
    assert json.loads(run("draft", "--format", "json", cwd=edited).out)["output"] == {
        "commitMessage": "Fix it\n\nSplit at `\\n`.\n\nCloses #45",
        "title": "Fix `#123`",
        "description": "## Why\n\n```\ncode\n```",
    }


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"Fix it\n\nWhy.\n- One\n- Two", "Fix it\n\nWhy.\n- One\n- Two"),
        (r"Fix it\r\n\r\nWhy." + "\n", "Fix it\n\nWhy.\n"),
        (r"Don't use `a`\n\n`b` isn't '\n'.", "Don't use `a`\n\n`b` isn't '\\n'."),
        (r"Revert \"Fix it\"\n\nIt broke C:\\new.", 'Revert "Fix it"\n\nIt broke C:\\new.'),
    ],
)
def test_escaped_line_breaks_are_read_as_meant(written, meant):
    assert with_line_breaks(written) == meant


@pytest.mark.parametrize(
    "text",
    [
        r"Handle \n in names",
        r"End headers at \r\n\r\n or \n\n",
        r'Split on "\n\n", `a\n\nb` and blank lines (\n\n)',
        r"Read C:\new\notes",
        "Fix it\n\nIt printed one\\n\\ntwo.",
    ],
)
def test_a_mention_of_an_escape_stays(text):
    assert with_line_breaks(text) == text


@pytest.mark.parametrize(
    ("written", "ready"),
    [
        ("Fix it\n\nWhy.\n\nFixes #123", "Fix it\n\nWhy."),
        ("Fix it\n\nWhy.\nResolves o/r#1, closes GH-2 and #3.", "Fix it\n\nWhy."),
        ("Fix it\n\nRefs: #9\n\ncloses https://example.com/o/r/issues/1\nRefs #8\nFixes ABC-7", "Fix it"),
        ("```\nFix it\n```\n\nFixes #123", "Fix it"),
        (f"Fix it\n\nFixes #12\n{SIGNED}", f"Fix it\n\nFixes #12\n\n{SIGNED}"),
        ("Fix #123 at last", "Fix `#123` at last"),
        ("Fix it\n\nIt also\nfixes #123.", "Fix it\n\nIt also\nfixes `#123`."),
        ("Fix it\n\n- Closing issues #1, #12 and #3", "Fix it\n\n- Closing issues `#1`, #12 and `#3`"),
        ("Fix it\n\nFixes: #1\n\nWhy.\n\nNote: fixes #2", "Fix it\n\nFixes: `#1`\n\nWhy.\n\nNote: fixes `#2`"),
        ("Fix UTF-8\n\nIt prefixes #1, as in `Fixes #2`.", "Fix UTF-8\n\nIt prefixes #1, as in `Fixes #2`."),
    ],
)
def test_only_an_issue_that_the_authors_named_is_closed(written, ready):
    assert ready_for_git(written, Authorship(f"See #12.\n\n{SIGNED}")) == ready
