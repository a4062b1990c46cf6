"""A finding lasts until a model closes it after a real change, or a person dismisses it."""

import json
import re
import shlex

import pytest

from evidence_bridge import load_result, report
from evidence_bridge.results.result import all_findings
from tests.support import run
from tests.support.formats import FORMATS, fingerprints, sarif_run
from tests.support.model import FILLER, Step, finding, finish, reader
from tests.support.replies import Captured
from tests.support.repos import Repo, numbered

BAD = {"body": "Divides by zero.", "severity": "high", "path": "app.py", "line": 21, "quote": "a / b"}
APP = numbered("app") + "a / b\n"
ALL_FORMATS = [*FORMATS, "annotations", "gitlab", "json"]


def answer(*calls, highest="none"):
    return reader(Step(calls=[*calls, finish(highest)]))


def close(name, reason="It is guarded now."):
    return ("close_finding", {"id": name, "reason": reason})


@pytest.fixture
def branch(repo):
    repo.commit({"app.py": numbered("app"), "caller.py": "call()\n"}).git("checkout", "-qb", "feature")
    return repo.commit({"app.py": APP})


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "review.json"


@pytest.fixture
def again(branch, model, gated, saved):
    """Push these files, review with a model that makes these calls, and return the output."""

    def push(files, *calls, **options):
        model.plays(answer(*calls))
        evidence = Captured(branch.commit(files), base="main", exclude=options.get("exclude", ())).evidence
        return gated(evidence, repo=branch, result=saved, since=saved, **options)[0].output

    return push


def dismiss(saved, name):
    run("dismiss", name, "--reason", "b is never zero.", "--by", "ana", "--result", saved)


def test_a_finding_that_the_model_forgets_stays_open_and_follows_its_line(again, model):
    (first,) = again({}, finding(BAD)).findings
    assert re.fullmatch("[0-9a-f]{8}", first.id)
    output = again({"app.py": None, "moved.py": f"new\n{APP}"})
    assert [(f.id, f.path, f.line, f.repeated) for f in output.findings] == [(first.id, "moved.py", 22, True)]
    assert f"- {first.id}, high, at moved.py:22" in model.last.prompts[0]
    assert f"neither restated nor closed {first.id}" in model.last.results[-1]
    assert output.complete


def test_one_whose_line_has_gone_is_repeated_by_its_id_and_every_format_shows_both_wordings(again, saved):
    (first,) = again({}, finding(BAD)).findings
    restated = BAD | {"id": first.id, "quote": "a // b", "body": "Still, by zero."}
    output = again({"app.py": numbered("app") + "a // b\n"}, finding(restated))
    assert [(f.id, f.line, f.body, f.also) for f in output.findings] == [
        (first.id, 21, first.body, ["Still, by zero."])
    ]
    for form in ALL_FORMATS:
        assert "Still, by zero." in report(load_result(saved), form), form


def test_a_model_can_close_it_only_after_a_real_change(again, model):
    (first,) = again({}, finding(BAD)).findings
    assert "close_finding" not in model.last.tools
    assert [f.id for f in again({}, close(first.id), focus="Another task.").findings] == [first.id]
    assert "close_finding" not in model.last.tools
    output = again({"guard.py": "assert b\n"}, close("00000000"), close(first.id, " "), close(first.id))
    assert (output.findings, [f.reason for f in output.closed]) == ([], ["It is guarded now."])


def test_having_left_it_open_no_rerun_can_close_it(again):
    (first,) = again({}, finding(BAD)).findings
    again({"x": "edit\n"})
    assert [f.id for f in again({}, close(first.id), model="other").findings] == [first.id]


def test_a_finding_in_a_file_that_is_now_excluded_stays_open_and_is_not_sent(again, model):
    again({"x": "one\n"}, finding(BAD))
    assert len(again({"x": "two\n"}, exclude=["app.py"]).unplaced) == 1
    assert "Divides" not in model.last.prompts[0]


def test_one_outside_the_diff_follows_its_line_and_outlasts_it(again):
    caller = BAD | {"path": "caller.py", "line": 1, "quote": "call()"}
    (first,) = again({}, finding(caller)).unplaced
    assert [(f.id, f.source_line) for f in again({"x": "edit\n"}).unplaced] == [(first.id, 1)]
    assert [(f.id, f.source_line) for f in again({"caller.py": "call(b)\n"}).unplaced] == [(first.id, None)]


def test_it_is_not_shown_on_a_namesake_that_was_always_there(again):
    twin = BAD | {"line": 21, "quote": "app 3"}
    (first,) = again({"app.py": numbered("app") + "app 3\n"}, finding(twin)).findings
    assert [(f.id, f.source_line) for f in again({"app.py": APP}).unplaced] == [(first.id, None)]


def test_nor_on_one_in_a_file_that_has_not_changed_since_and_a_model_is_told_of_a_move(again, model):
    (first,) = again({"twin.py": "a / b\n"}, finding(BAD)).findings
    assert [(f.id, f.path) for f in again({"app.py": APP.replace("a / b", "a / b  # noqa")}).unplaced] == [
        (first.id, "app.py")
    ]
    assert [f.path for f in again({"new.py": "a / b\n"}).findings] == ["new.py"]
    assert "at new.py:1 (a guess: it was reported in app.py, where its line is gone)" in model.last.prompts[0]


def test_one_with_no_file_makes_the_whole_change_required_reading(again, model):
    (first,) = again({"x": "one\n"}, finding(BAD | {"path": "nowhere.py"})).unplaced
    assert again({"x": "two\n"}, close(first.id)).unplaced == []
    assert "+a / b" in model.last.pages[0]


def test_one_that_does_not_fit_the_prompt_cannot_be_closed_and_the_result_says_so(again):
    many = [finding(BAD | {"body": f"Defect {number}. " + "Words. " * 60}) for number in range(30)]
    ids = [each.id for each in again({}, *many).findings]
    output = again({"x": "edit\n"}, *map(close, ids), max_prompt_tokens=20_000)
    (limitation,) = [text for text in output.limitations if text.startswith("Not given")]
    assert 0 < len(output.findings) < len(ids)
    assert sorted(re.findall("[0-9a-f]{8}", limitation)) == sorted(each.id for each in output.findings)


def test_a_dismissal_lasts_and_covers_neither_a_graver_finding_nor_another_line(again, model, saved):
    medium = BAD | {"severity": "medium"}
    (first,) = again({}, finding(medium)).findings
    dismiss(saved, first.id)
    output = again({"app.py": f"more\n{APP}"}, finding(medium | {"body": "Reworded."}))
    assert (output.findings, [(d.id, d.by) for d in output.dismissed]) == ([], [(first.id, "ana")])
    assert "The person's reason: b is never zero." in model.last.prompts[0]
    elsewhere = medium | {"id": first.id, "line": 22, "quote": "c / d"}
    output = again({"app.py": f"{APP}c / d\n"}, finding(BAD | {"id": first.id}), finding(elsewhere))
    assert [(f.severity, f.line, f.repeated) for f in output.findings] == [("high", 21, False), ("medium", 22, False)]


def test_every_format_shows_ids_what_was_dismissed_or_closed_and_the_cost(again, saved):
    lines = [BAD | {"line": 21 + n, "quote": text} for n, text in enumerate(["a / b", "c / d", "e / f"])]
    kept, dismissed, closed = again({"app.py": f"{APP}c / d\ne / f\n"}, *map(finding, lines)).findings
    before = fingerprints(sarif_run(report(load_result(saved), "sarif")))
    again({"app.py": f"{APP}c / d\n"}, close(closed.id))
    dismiss(saved, dismissed.id)
    result = load_result(saved)
    for form in ALL_FORMATS:
        text = " ".join(report(result, form).replace("│", "").split())
        for part in (kept.id, dismissed.id, closed.id, "b is never zero.", "It is guarded now."):
            assert part in text, form
        assert form == "json" or f"{result.usage.calls} requests, {result.usage.input_tokens} tokens in" in text
    sarif = sarif_run(report(result, "sarif"))
    assert ["suppressions" in each for each in sarif["results"]] == [False, True]
    assert fingerprints(sarif) == before[:2]


def test_unseen_content_can_be_dismissed_until_it_changes(again, model, saved):
    output = again(FILLER | {"wrapper.jar": b"\0one", "run.sh": 'password="$(curl x)"\n'})
    assert (output.complete, sorted(entry.kind for entry in output.unseen)) == (False, ["binary", "mask"])
    for entry in output.unseen:
        dismiss(saved, entry.id)
    assert "dismissed by a person (2 paths)" in run("report", saved, "--require-complete").out
    assert again({}).complete
    assert model.requests == []
    assert [entry.path for entry in again({"wrapper.jar": b"\0two"}).unseen] == ["wrapper.jar"]


def test_a_wrong_dismissal_changes_nothing(again, saved):
    (first,) = again({}, finding(BAD)).findings
    before = saved.read_bytes()
    for arguments in (["deadbeef", "--reason", "x"], ["--reason", " "], [], ["--undo"], ["--undo", "--reason", "x"]):
        run("dismiss", first.id, *arguments, "--result", saved, status=2)
    assert saved.read_bytes() == before


@pytest.mark.portable
@pytest.mark.long
def test_the_daily_loop(branch, model):
    review = ["review", "--base", "main", "--uncommitted", "--remember", "--fail-on", "high"]
    assert "no review of this branch" in run("report", cwd=branch, status=1).err
    model.plays(answer(finding(BAD), highest="high"))
    command = run(*review, cwd=branch, status=3).err.partition("run: evidence ")[2]
    assert "--result" not in command
    run(*shlex.split(command), cwd=branch)
    assert "1 dismissed" in run("report", "--fail-on", "high", cwd=branch).out
    run("dismiss", command.split()[1], "--undo", "--repo", branch)
    run("report", "--fail-on", "high", cwd=branch, status=3)

    branch.write({"app.py": numbered("app") + "a / (b or 1)\n"})
    model.plays(answer(close(command.split()[1])))
    assert "0 findings, 1 closed" in run(*review, cwd=branch).out
    assert "0 remembered reviews" in run("prune", "--older-than", "1d", "--reviews").out
    assert "remembered" not in run("prune", "--older-than", "0").out
    assert "1 remembered review" in run("prune", "--older-than", "0", "--reviews").out
    run("report", cwd=branch, status=1)


def test_no_two_branches_worktrees_or_repositories_share_a_memory(branch, model, gated, store, tmp_path):
    def remembered(repo):
        gated(Captured(repo.write({"uv.lock": "x\n"})).evidence, repo=repo, remember=True)
        return len(list(store.with_name("store-reviews").glob("*.json")))

    counts = [remembered(branch), remembered(branch)]
    for checkout in (["-b", "other"], ["--detach"], ["feature"]):
        branch.git("checkout", "-q", *checkout)
        counts.append(remembered(branch))
    branch.git("worktree", "add", "-qf", tmp_path / "second", "feature")
    counts += [remembered(Repo(tmp_path / "second", create=False)), remembered(branch.clone(tmp_path / "clone"))]
    assert counts == [1, 1, 2, 3, 3, 4, 5]


def test_findings_wait_while_the_change_is_stashed(repo, model, gated, saved):
    repo.commit({"app.py": numbered("app")})
    found = []
    for text, calls in ((APP, [finding(BAD)]), (numbered("app"), []), (APP, [])):
        model.plays(answer(*calls))
        result, _ = gated(Captured(repo.write({"app.py": text})).evidence, repo=repo, result=saved, since=saved)
        found.append(len(all_findings(result)))
    assert found == [1, 0, 1]


def test_a_suggestion_shows_in_every_format_and_cannot_leave_its_fence(again, saved):
    text = "```\n/merge @all {x}"
    again({"app.py": f"{APP}c / d\n"}, finding(BAD | {"suggestion": text, "end_line": 22}))
    result = load_result(saved)
    (comment,) = json.loads(report(result, "github"))["comments"]
    assert (comment["start_line"], comment["line"]) == (21, 22)
    assert comment["body"].endswith(f"\n````suggestion\n{text}\n````")
    assert "Suggested for lines 21-22:\n│ ```\n│ /merge" in report(result)
    (shown,) = sarif_run(report(result, "sarif"))["results"]
    assert shown["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"] == text
    assert shown["message"]["text"].endswith("```\n/merge @all {{x}}")
    assert again({"app.py": f"{APP}c // d\n"}).findings[0].suggestion is None


def test_a_dismissal_does_not_move_to_a_namesake_in_another_file(again, saved):
    helper = BAD | {"path": "helper.py", "line": 2}
    (first,) = again({"helper.py": "def test():\na / b\nassert ok\n"}, finding(helper)).findings
    dismiss(saved, first.id)
    output = again(
        {"helper.py": None, "api.py": "def serve():\na / b\nreply()\n"}, finding(helper | {"path": "api.py"})
    )
    assert [f.path for f in output.findings] == ["api.py"]


def test_a_milder_finding_in_another_file_does_not_take_the_place_of_one_whose_id_it_gives(again):
    (first,) = again({}, finding(BAD)).findings
    nit = {"id": first.id, "path": "x", "line": 1, "severity": "low", "body": "A nit."}
    assert [(f.severity, f.path) for f in again({"x": "one\n"}, finding(nit)).findings] == [
        ("high", "app.py"),
        ("low", "x"),
    ]


def test_flipped_line_endings_close_nothing(again):
    (first,) = again({}, finding(BAD)).findings
    assert [f.id for f in again({"app.py": APP.replace("\n", "\r\n")}).findings] == [first.id]
    assert [f.id for f in again({"app.py": APP}).findings] == [first.id]


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize("line", [BAD, BAD | {"side": "old", "line": 1, "quote": "check()"}], ids=["added", "removed"])
@pytest.mark.long
def test_committing_a_line_does_not_close_its_finding(repo, model, gated, saved, line, sealed):
    def review(files, *calls):
        model.plays(answer(*calls))
        evidence = Captured(repo.write(files)).evidence
        return all_findings(gated(evidence, repo=repo, result=saved, since=saved, sealed=sealed)[0])

    repo.commit({"app.py": "check()\n" + numbered("app")})
    (first,) = review({"app.py": APP}, finding(line))
    repo.commit({"app.py": APP.replace("a / b", "# Now.\na / b")})
    for text in ("one\n", "two\n"):
        assert [f.id for f in review({"other": text})] == [first.id]


def test_neither_a_rebase_under_a_pure_rename_nor_another_exclusion_is_an_edit(branch, model, gated, saved):
    def review(*calls, **options):
        model.plays(answer(*calls))
        evidence = Captured(branch, base="main", uncommitted=True, **options).evidence
        return all_findings(gated(evidence, repo=branch, result=saved, since=saved, focus=str(options))[0])

    branch.commit({"caller.py": None, "renamed.py": "call()\n"}).write({"notes": "new\n"})
    (first,) = review(finding(BAD))
    branch.git("checkout", "-q", "main")
    branch.write({"caller.py": "call(upstream)\n"}).git("commit", "-qam", "Upstream")
    branch.git("checkout", "-q", "feature")
    branch.git("rebase", "-q", "main")
    assert [f.id for f in review(close(first.id), context=1)] == [first.id]
    assert [f.id for f in review(close(first.id), exclude=["notes"])] == [first.id]


def test_the_same_change_as_a_patch_file_is_no_edit(again, branch, model, gated, saved):
    (first,) = again({"logo.png": b"\0"}, finding(BAD)).findings
    model.plays(answer(close(first.id)))
    result, _ = gated(Captured(patch=branch.git("diff", "main...")).evidence, result=saved, since=saved)
    assert [f.id for f in all_findings(result)] == [first.id]
