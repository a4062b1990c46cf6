"""`evidence post`, against a stand-in for each forge."""

import json
import os
import subprocess
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from evidence_bridge import load_result
from evidence_bridge.cli.post import post as post_command
from evidence_bridge.forges import api, memory
from evidence_bridge.results.result import all_findings, result_json
from tests.support import EVIDENCE, run
from tests.support.forges import READ_ONLY, TOKEN, Answer, GitHub, GitLab
from tests.support.model import Step, finding, finish, reader
from tests.support.replies import Captured
from tests.support.repos import numbered
from tests.support.results import review_result

APP = numbered("app") + "a / b\nc / d\n"
BAD = {"body": "Divides by zero.", "severity": "high", "path": "app.py", "line": 21, "quote": "a / b"}
OTHER = {"body": "Never closed.", "severity": "low", "path": "new.py", "line": 1, "quote": "open(f)"}


@pytest.fixture(params=[GitHub, GitLab])
def forge(request, repo):
    repo.commit({"app.py": numbered("app")}).git("checkout", "-qb", "feature")
    with request.param(repo.commit({"app.py": APP, "new.py": "open(f)\n"})) as running:
        yield running


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "review.json"


@pytest.fixture
def push(forge, repo, saved):
    """Push these files, and save a review that has just these findings. Returns their ids, by their words."""

    def save(files, *findings, **options):
        evidence = Captured(repo.commit(files) if files else repo, base="main").evidence
        result = review_result(evidence, findings, **options)
        saved.write_text(result_json(result))
        return {each.body: each.id for each in all_findings(result)}

    return save


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each pause, none of which is made."""
    asked = []
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=asked.append, time=time.time, monotonic=time.monotonic))
    return asked


@pytest.fixture
def post(forge, saved, waits, capfd):
    """Run the command in this process, so that it need not wait, and return what it said."""

    def command(*args, status=0, **env):
        forge.calls.clear()
        arguments = [str(saved), "--to", forge.name, *args]
        done = CliRunner().invoke(post_command, arguments, env=forge.env | env, standalone_mode=False)
        said = done.output + capfd.readouterr().err
        assert (done.exception, done.return_value) == (None, status), said
        assert TOKEN not in said
        return said

    return command


@pytest.mark.long
def test_the_installed_command_follows_a_request_through_its_life(forge, repo, model, gated, saved):
    def push(files, reported, *calls):
        model.plays(reader(Step(calls=[finding(reported), *calls, finish("none")])))
        evidence = Captured(repo.commit(files), base="main").evidence
        result, _ = gated(evidence, repo=repo, result=saved, since=saved)
        return {each.body: each.id for each in all_findings(result)}

    def post(status):
        forge.calls.clear()
        return run("post", saved, "--to", forge.name, "--fail-on", "high", env=forge.env, status=status).err

    repo.git("checkout", "-q", "main")
    repo.commit({"docs/a.md": "a\n"}).git("rebase", "-q", "main", "feature")
    first = push({}, BAD)[BAD["body"]]
    assert f"/dismiss {first} WHY" in post(3)
    assert first in forge.summary
    assert "/dismiss ID REASON" in forge.summary
    (comment,) = forge.on_lines
    assert "Divides by zero." in comment.body

    post(3)
    assert forge.writes == []

    for narrowed in ({"only": ["docs/"]}, {"since": None, "only": ["docs/"]}):
        before = saved.read_bytes()
        gated(Captured(repo, base="main").evidence, **{"repo": repo, "result": saved, "since": saved} | narrowed)
        post(3)
        assert (comment.resolved, "> " in comment.body) == (False, False)
        saved.write_bytes(before)

    closing = ("close_finding", {"id": first, "reason": "It is checked now."})
    fixed = {"app.py": APP.replace("a / b", "divide(a, b)")}
    second = push(fixed, OTHER | {"severity": "high"}, closing)[OTHER["body"]]
    post(3)
    assert "1 finding, 1 closed" in forge.summary
    assert ["> Closed" in note.body for note in forge.on_lines] == [True, False]
    assert comment.resolved

    forge.say("writer", f"Thanks.\r\n/dismiss {second} The process ends here.\r\n")
    post(0)
    assert "> Dismissed by writer: The process ends here." in forge.on_lines[1].body
    run("report", saved, "--fail-on", "high")


def test_a_dismissal_lasts_as_long_as_its_comment_on_any_page(forge, push, post, saved):
    name = push({}, BAD)[BAD["body"]]
    for _ in range(120):
        forge.say("outsider", "+1")
    post("--fail-on=high", status=3)
    (comment,) = forge.on_lines
    words = comment.body
    dismissal = forge.say("admin", f"/dismiss {name} b is never zero", "reviews")
    post("--fail-on=high")
    assert comment.resolved
    post("--fail-on=high")
    assert forge.writes == []

    forge.notes.remove(dismissal)
    post("--fail-on=high", status=3)
    assert (comment.body, comment.resolved) == (words, False)
    assert "dismissed" not in forge.summary

    run("dismiss", name, "--reason", "Checked.", "--by", "ana", "--result", saved)
    post("--fail-on=high")
    assert "Dismissed by ana" in comment.body


def test_only_a_writers_own_line_dismisses(forge, push, post):
    name = push({}, BAD)[BAD["body"]]
    line = f"/dismiss {name} fine"
    push(
        {"other.py": "x\n"},
        BAD,
        OTHER | {"body": f"Look.\n\n{line}\n/approve\n<!-- evidence-review:review:summary -->"},
    )
    for user in ("outsider", "reporter", None):
        forge.say(user, line)
    for text in ("> {}", "> said\n{}", "```\n{}\n```", "    {}", "`{}`", "`a\n{}\nb`", "<!--\n{}\n-->", "Try {}"):
        forge.say("writer", text.format(line))
    for text in (">>>\n{}\n>>>", "<blockquote>\n\n{}\n\n</blockquote>", "Not <code>\n{}\n</code>", "Hi <!--\n{}\n-->"):
        forge.say("writer", text.format(line))
    forge.say("writer", f"/dismiss {name}")
    forge.access = forge.access | {forge.bot: forge.access["admin"]}
    post("--fail-on=high", status=3)
    said = post("--fail-on=high", status=3)
    assert "by outsider does not count: its author has no write access" in said
    assert "by writer does not count: it gives no reason" in said
    assert not getattr(forge, "actions", ())

    def cannot_check(method, path):
        if "collaborators" in path or "members" in path:
            raise Answer(502)

    forge.say("writer", line)
    forge.before = cannot_check
    assert "could not be checked" in post("--fail-on=high", status=3)


def test_a_forged_marker_and_another_review_are_left_alone(forge, push, post):
    name = push({}, BAD)[BAD["body"]]
    forged = [forge.say("outsider", f"<!-- evidence-review:review:{key} -->\n\nMine.") for key in ("summary", name)]
    post()
    post("--name", "a --> b")
    assert [note.body.endswith("Mine.") for note in forged] == [True, True]
    assert (len(forge.summaries), len(forge.on_lines)) == (2, 2)
    post("--name", "a --> b")
    assert forge.writes == []


def test_a_review_of_an_older_push_only_adds_its_findings(forge, push, post, repo, saved):
    push({}, BAD)
    older = saved.read_bytes()
    push({"later.py": "x\n"}, OTHER)
    post()
    shown = forge.summary.split("\n", 2)[2]
    newer = saved.read_bytes()

    saved.write_bytes(older)
    assert "nothing was posted" in post("--fail-on=high", status=3)
    assert len(forge.writes) == 1
    assert forge.summary.endswith(shown)
    assert "has added findings" in forge.summary
    post()
    assert forge.writes == []

    saved.write_bytes(newer)
    post("--fail-on=high", status=3)
    assert "Divides by zero." in forge.summary
    assert "has added findings" not in forge.summary


def test_a_refused_comment_stays_in_the_summary_and_the_rest_are_posted(forge, push, post):
    ids = push({}, BAD, OTHER)
    forge.too_large.add("app.py")
    assert f"{ids[BAD['body']]} is shown only in the summary" in post()
    assert "Divides by zero." in forge.summary
    assert ["Never closed." in note.body for note in forge.on_lines] == [True]


def test_each_kind_of_line_takes_a_comment(forge, push, post):
    moved = APP.replace("app 5\n", "").replace("app 1\n", "top\nnext\napp 1\n")
    here = {"path": "moved.py", "severity": "low"}
    push(
        {"app.py": None, "moved.py": moved},
        here | {"body": "Removed.", "line": 5, "side": "old", "quote": "app 5"},
        here | {"body": "Unchanged.", "line": 8, "quote": "app 7"},
        here | {"body": "Both.", "line": 22, "end_line": 23, "quote": "a / b", "suggestion": "safe(a, b)\n```"},
    )
    assert "refused" not in post()
    assert len(forge.on_lines) == 3
    (both,) = (note for note in forge.on_lines if "Both." in note.body)
    if forge.name == "github":
        assert (both.place["start_line"], both.place["line"]) == (22, 23)
    else:
        assert both.place["new_line"] == 22
    assert f"````suggestion{':-0+1' * (forge.name == 'gitlab')}\nsafe(a, b)\n```\n````" in both.body


@pytest.mark.parametrize("ending", [{}, {"gaps": ["The token budget ran out"]}, {"error": "provider_error: 400"}])
def test_a_result_that_did_not_build_on_the_memory_loses_none_of_it(forge, push, post, saved, ending):
    push({}, BAD)
    post()
    (comment,) = forge.on_lines
    words = comment.body
    for _ in range(2):
        push({"more.py": "x\n"}, **ending)
        post("--fail-on=high", "--allow-incomplete", status=1 if "error" in ending else 3)
        assert ("INCOMPLETE" in forge.summary) == bool(ending)
        assert "Divides by zero." in forge.summary
        assert (forge.on_lines, comment.body, comment.resolved) == ([comment], words, False)
    assert [each.body for each in all_findings(load_result(saved))] == [BAD["body"]]


def test_limits_and_server_errors_are_waited_out_and_double_nothing(forge, push, post, waits):
    push({}, BAD, OTHER)
    early = [Answer(429, headers={"Retry-After": 7}), Answer(503), Answer(403, "secondary rate limit")]
    late = [Answer(502), Answer(504)]

    def raising(answers):
        def hook(method, path):
            if answers and method == "POST" and "graphql" not in path:
                raise answers.pop(0)

        return hook

    forge.before, forge.after = raising(early), raising(late)
    post()
    assert (early, late) == ([], [])
    assert {7, 60} <= set(waits)
    assert (len(forge.summaries), len(forge.on_lines)) == (1, 2)


def test_a_post_that_cannot_work_names_its_cure_and_still_applies_the_gates(forge, push, post, waits):
    push({}, BAD)
    variable = "GH_TOKEN" if forge.name == "github" else "GITLAB_TOKEN"
    assert f"{variable} " in post(status=1, **{variable: ""})
    said = post("--fail-on=high", status=3, **{variable: READ_ONLY})
    assert ("`pull-requests: write`" if forge.name == "github" else "scope `api`") in said
    assert "wrong-secret" not in post(status=1, **{variable: "wrong-secret\r"})

    def answering(answer):
        def hook(method, path):
            if path.endswith(("comments", "discussions")):
                raise answer

        forge.before = hook
        return post(status=1)

    assert "rate limit ends in 3600 s" in answering(Answer(429, headers={"Retry-After": 3600}))
    assert "500" in answering(Answer(500))
    for strange in (["text"], [{"id": 1, "body": 2, "user": "name", "notes": [{"system": False, "author": 3}]}], None):
        assert "not as its API documents" in answering(Answer(200, strange))
    assert sum(waits) < 60
    with GitHub(forge.repo) as elsewhere:
        assert "redirect" in answering(Answer(301, headers={"Location": elsewhere.url}))
        assert elsewhere.calls == []
    assert forge.notes == []


def test_a_run_that_is_killed_halfway_is_finished_by_the_next(forge, push, post, saved):
    push({}, BAD, OTHER)
    command = [EVIDENCE, "post", saved, "--to", forge.name]
    with subprocess.Popen(command, env=os.environ | forge.env) as running:
        forge.after = lambda method, path: forge.on_lines and running.kill()
    assert len(forge.on_lines) == 1
    post()
    assert (len(forge.summaries), len(forge.on_lines)) == (1, 2)


@pytest.mark.long
def test_a_huge_review_fits_and_names_every_finding(forge, push, post):
    lines = [f"line {number}" for number in range(1, 41)]
    reports = [
        {"body": f"{line} " + "is wrong. " * 700, "severity": "low", "path": "big.py", "line": number, "quote": line}
        for number, line in enumerate(lines, 1)
    ]
    ids = push({"big.py": "\n".join(lines) + "\n"}, *reports)
    assert "refused" not in post()
    assert len(ids) == len(forge.on_lines) == 40
    assert [name for name in ids.values() if name not in forge.summary] == []


def test_a_dismissal_may_follow_a_quote_and_give_its_id_as_reports_do(forge, push, post):
    name = push({}, BAD)[BAD["body"]]
    forge.say("writer", f">>>\nDivides by zero.\n>>>\n\n/dismiss [{name}], <code>b</code> is never zero")
    post("--fail-on=high")


def test_an_old_job_that_failed_before_its_capture_changes_nothing(forge, push, post, saved, tmp_path):
    old = forge.repo.id("HEAD")
    push({"later": "x\n"}, BAD)
    post()
    saved.unlink()
    run("review", "--base", "nowhere", "--head", old, "--result", saved, cwd=forge.repo, status=1)
    (tmp_path / "old.json").write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": old}}}))
    job = {"GITHUB_EVENT_PATH": str(tmp_path / "old.json"), "CI_COMMIT_SHA": old}
    assert "nothing was posted" in post(status=1, **job)
    assert forge.writes == []


def test_a_review_of_no_commit_is_refused(forge, post, repo, saved):
    uncommitted = Captured(repo.write({"later.py": "x\n"})).evidence
    saved.write_text(result_json(review_result(uncommitted)))
    assert "this review is of no commit" in post(status=1)
    assert forge.calls == []


def test_usual_proxy_settings_work_and_others_are_named(forge, push, post):
    push({}, BAD)
    exempt = "127.0.0.1,fd00::/8,[::1]"
    assert "posted: 2" in post(NO_PROXY=exempt, no_proxy=exempt, ALL_PROXY=f"socks5://{forge.url.split('/')[2]}")
    assert "SSL_CERT_FILE" in post("--fail-on=high", status=3, SSL_CERT_FILE="/no/such/file")


def refusing(forge, answer, words):
    """Have the forge give this answer to each write whose body holds these words."""
    usual = forge.answer

    def firewall(method, path, query, headers, fields):
        if words in fields.get("body", ""):
            raise answer
        return usual(method, path, query, headers, fields)

    forge.answer = firewall


def test_a_firewall_that_refuses_one_findings_words_stops_nothing_else(forge, push, post):
    ids = push({}, BAD, OTHER)
    refusing(forge, Answer(403, "Blocked"), BAD["body"])
    said = post()
    assert "Blocked" in said
    assert "TOKEN" not in said
    assert ids[BAD["body"]] in forge.summary
    assert ["Never closed." in note.body for note in forge.on_lines] == [True]
    push({})
    post("--fail-on=high", status=3)


def test_a_422_for_posting_too_quickly_is_waited_out(forge, push, post, waits):
    push({}, BAD)
    early = [Answer(422, "Validation Failed: was submitted too quickly")]

    def once(method, path):
        if early and method == "POST" and forge.summaries:
            raise early.pop()

    forge.before = once
    assert "refused" not in post()
    assert (60 in waits, len(forge.on_lines)) == (True, 1)


def test_the_next_page_is_asked_for_at_our_own_address(forge, push, post):
    name = push({}, BAD)[BAD["body"]]
    for _ in range(100):
        forge.say("outsider", "+1")
    forge.say("writer", f"/dismiss {name} fine")
    with GitHub(forge.repo) as elsewhere:
        forge.linked_url = elsewhere.url
        post("--fail-on=high")
    assert elsewhere.calls == []


def test_two_posts_at_once_end_as_one_summary_with_the_findings_of_both(forge, push, post):
    push({}, BAD | {"id": "0000aaaa"})
    post()
    first = forge.notes.copy()
    forge.notes.clear()
    push({}, OTHER | {"id": "0000aaaa"})
    post()
    forge.notes[:0] = first

    forge.say("writer", "/dismiss 0000aaaa b is never zero")
    push({})
    post("--fail-on=low", status=3)
    kept, retired = forge.summaries
    assert "1 finding" in kept.body
    assert "Divides by zero. Dismissed by writer" in kept.body
    assert "Never closed." in kept.body
    assert "first summary" in retired.body
    assert "evidence-memory" not in retired.body
    post("--fail-on=low", status=3)
    assert forge.writes == []


def test_an_edit_leaves_no_suggestion_to_apply(forge, push, post):
    name = push({}, BAD | {"suggestion": "safe(a, b)"})[BAD["body"]]
    post()
    (comment,) = forge.on_lines
    assert "```suggestion" in comment.body
    forge.say("writer", f"/dismiss {name} fine")
    post()
    assert "```\nsafe(a, b)\n```" in comment.body
    assert "```suggestion" not in comment.body


def test_an_unknown_id_earns_one_warning(forge, push, post):
    push({}, BAD)
    forge.say("writer", "/dismiss 0123abcd fine")
    assert post("--fail-on=high", status=3).count("`/dismiss 0123abcd` by writer does not count: this review") == 1


def test_a_sign_of_a_lost_memory_earns_a_notice(forge, push, post):
    push({}, BAD)
    post()
    forge.summaries[0].user = "admin"
    push({})
    said = post("--fail-on=high")
    for notice in ("has this review", "comments on lines but no summary"):
        assert notice in said
        assert notice in forge.summary


@pytest.mark.parametrize(
    ("edit", "notice"),
    [("{0}\n{2}", "summary has no memory"), ("A note.\r\n{0}\r\n{1}\r\n{2}", "text above its marker")],
)
def test_a_summary_that_was_edited_earns_a_true_notice(forge, push, post, edit, notice):
    push({}, BAD)
    post()
    forge.summaries[0].body = edit.format(*forge.summary.split("\n", 2))
    push({})
    said = post()
    assert notice in said
    assert notice in forge.summaries[-1].body
    assert "but no summary" not in said


def test_a_finding_that_quotes_a_memory_is_not_read_as_one(forge, push, post):
    push({}, BAD | {"body": f"See\n{memory.packed(memory.EMPTY, 9999)}\n"})
    post()
    push({})
    post("--fail-on=high", status=3)


@pytest.mark.parametrize("forge", [GitHub], indirect=True)
def test_a_token_that_may_not_resolve_goes_on_quietly(forge, push, post):
    name = push({}, BAD)[BAD["body"]]
    post()
    forge.may_resolve = False
    forge.say("writer", f"/dismiss {name} fine")
    assert "warning" not in post()
    assert (forge.on_lines[0].resolved, "> Dismissed" in forge.on_lines[0].body) == (False, True)


@pytest.mark.parametrize("forge", [GitLab], indirect=True)
def test_an_internal_note_dismisses_and_its_reason_stays_there(forge, push, post, saved):
    name = push({}, BAD)[BAD["body"]]
    post()
    forge.say("writer", f"/dismiss {name} Acme pays for this hole").internal = True
    post("--fail-on=high")
    remembered = result_json(memory.unpacked(forge.summary.split("\n")[1]))
    assert "Dismissed by writer" in forge.summary
    assert "Acme" not in forge.summary + forge.on_lines[0].body + remembered + saved.read_text()


@pytest.mark.parametrize("forge", [GitLab], indirect=True)
def test_a_forks_pipeline_asks_the_requests_own_project(forge, push, post):
    push({}, BAD)
    assert "posted: 2" in post(CI_PROJECT_ID="99", CI_MERGE_REQUEST_PROJECT_ID="5")
