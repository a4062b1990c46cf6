"""Saving a review, resuming it, and after a push reviewing only what moved."""

import json
import os
import re
import resource
import signal
import subprocess
import threading

import pytest

from evidence_bridge import load_result, report
from tests.support import EVIDENCE, run
from tests.support.model import Step, reader, reviewed, say, use
from tests.support.replies import Captured, lines_of
from tests.support.repos import numbered

SMALL = {"max_prompt_tokens": 20_000}


def judge(request):
    """Judges each file alone: a line that says BUG is a high finding."""
    findings = []
    for path, number, marker, text in lines_of(request.pages):
        if marker == "+" and "BUG" in text:
            findings.append({"body": "A bug.", "path": path, "line": number, "quote": text, "severity": "high"})
    return reviewed(*findings)


def paths_read(model):
    pages = {text for request in model.requests for text in request.pages}
    return sorted({line[0] for line in lines_of(pages)})


def slice_of(request):
    return int(re.search(r"yours is slice (\d+)", request.prompts[0])[1])


@pytest.fixture
def branch(repo):
    """Three large files, each a slice of a small window, on a branch off main."""
    repo.commit({"untouched.py": "call()\n"}).git("checkout", "-qb", "feature")
    return repo.commit({f"{name}/f": numbered(name, 800) for name in "abc"})


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved" / "review.json"


@pytest.fixture
def again(branch, model, gated, saved):
    """Review the branch as it stands, building on the last review."""

    def run_review(step=None, **options):
        model.plays(step or reader(judge))
        evidence = options.pop("evidence", None) or Captured(branch, base=options.pop("base", "main")).evidence
        return gated(evidence, **{"repo": branch, "result": saved, "since": saved} | SMALL | options)

    return run_review


def test_after_a_push_only_what_moved_is_read_and_every_format_says_so(branch, again, model, saved, logged):
    first, _ = again()
    assert load_result(saved) == first
    branch.commit({"b/f": numbered("b", 700) + "more\n"})
    second, status = again()
    assert (status, paths_read(model)) == (0, ["b/f"])
    assert second.coverage.carried == len(logged(second, "start")[0]["skipped"]) > 0
    assert (second.coverage.unread, second.coverage.delivered) == ([], second.coverage.chunks)
    assert "report anything in them that the new text breaks" in model.last.prompts[0]
    for form in ("text", "markdown", "sarif", "github"):
        assert "Skipped, as unchanged" in report(second, form)

    third, status = again()
    assert (status, model.requests) == (0, [])
    assert (third.output.complete, third.output.findings) == (True, second.output.findings)
    assert "(3 paths): a/f, b/f, c/f" in third.output.limitations[0]


@pytest.mark.parametrize("move", ["an empty commit", "a rebase"])
def test_the_same_patch_makes_no_request(branch, again, model, move):
    branch.commit({"a/f": "BUG one\n"})
    first, _ = again()
    if move == "a rebase":
        branch.git("checkout", "-q", "main")
        branch.commit({"elsewhere": "new on main\n"}).git("rebase", "-q", "main", "feature")
    second, status = again(Step(status=400), evidence=Captured(branch.commit(), base="main").evidence)
    assert (status, model.requests, second.output.complete) == (3, [], True)
    assert [(f.id, f.repeated) for f in second.output.findings] == [(first.output.findings[0].id, True)]


def test_a_rebase_costs_only_the_files_that_it_changed(repo, model, gated, saved):
    repo.commit({"a": numbered("a"), "b": numbered("b")}).git("checkout", "-qb", "feature")
    repo.commit({name: numbered(name) + "more\n" for name in "ab"})
    for _ in range(2):
        model.plays(reader(judge))
        assert gated(Captured(repo, base="main").evidence, repo=repo, result=saved, since=saved)[1] == 0
        read = paths_read(model)
        repo.git("checkout", "-q", "main")
        repo.commit({"b": f"first {len(read)}\n" + numbered("b")}).git("rebase", "-q", "main", "feature")
    assert read == ["b"]


BLOCK = numbered("a line that is long enough to be worth folding", 12)


@pytest.mark.parametrize(
    ("first", "second", "reference"),
    [
        (dict.fromkeys("abc", f"{BLOCK}BUG\n"), {"a": "mended\n", "b": "mended too\n"}, "repeats"),
        ({"c": "kept\n", "b": f"kept\n{BLOCK.upper()}"}, {"b": "kept\nanother\n"}, "in b\n"),
    ],
)
def test_a_file_that_was_shown_as_a_reference_is_skipped_only_if_that_one_is(
    repo, model, gated, saved, first, second, reference
):
    tail = BLOCK.upper() if reference != "repeats" else ""
    repo.commit({"a": "kept\n", "b": "kept\n", "c": f"kept\n{tail}"}).git("checkout", "-qb", "feature")
    pages = []
    for files in (first | {"d": "other\n"}, second):
        model.plays(reader(reviewed()))
        gated(Captured(repo.commit(files), base="main").evidence, repo=repo, result=saved, since=saved)
        pages.append(model.last.pages[0])
    assert reference in pages[0]
    assert "c" in paths_read(model)
    assert "d" not in paths_read(model)


def test_a_finding_is_stored_once_however_many_pushes_leave_slices_unrun(branch, again, saved):
    sizes = []
    for push in range(3):
        branch.commit({"a/f": f"BUG\npush {push}\n" + numbered("a", 4000)})
        assert again(max_sessions=1)[1] == 3
        sizes.append(saved.stat().st_size)
        assert [each.body for each in load_result(saved).state.findings] == ["A bug."]
    assert sizes[2] < 1.1 * sizes[0]


def test_a_second_run_on_one_file_is_refused_and_a_dismissal_meanwhile_is_kept(branch, again, saved):
    branch.commit({"a/f": "BUG one\n"})
    (found,) = again()[0].output.findings
    branch.commit({"b/f": "BUG two\n"})
    errors = []

    def meanwhile(request):
        errors.append(run("review", "--base", "main", "--result", saved, cwd=branch, status=1).err)
        run("dismiss", found.id, "--reason", "Meant.", "--result", saved)
        return use("evidence_read")

    result, _ = again(lambda request: judge(request) if request.results or errors else meanwhile(request))
    assert "another review is writing it" in errors[0]
    assert [entry.id for entry in result.output.dismissed] == [found.id]
    assert [finding.path for finding in result.output.findings] == ["b/f"]
    assert load_result(saved) == result


def test_a_full_disk_leaves_no_earlier_pass_and_loses_no_dismissal(branch, again, saved):
    assert again()[1] == 0
    branch.commit({"a/f": "BUG\n"})

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = run(
        "review", "--base", "main", "--result", saved, "--since", saved, cwd=branch, status=1, preexec_fn=no_room
    )
    assert "not_saved" in done.err
    assert "out of date" in run("report", saved, "--fail-on", "high", status=1).err
    assert load_result(saved).saved.slices


def test_what_a_kill_leaves_beside_an_ignored_result_is_no_change(branch, again):
    branch.commit({".gitignore": "review.json\n"})
    again(result=branch / "review.json", since=None)
    (branch / ".review.json.evidence" / "next").write_text("half a result")
    assert Captured(branch).changes == {}


@pytest.mark.parametrize("path", ["untouched.py", "uv.lock"])
def test_a_finding_does_not_make_a_large_lock_file_required_reading(repo, gated, model, saved, path):
    repo.commit({"untouched.py": "call()\n"}).git("checkout", "-qb", "feature")
    options = {"repo": repo, "result": saved, "since": saved, "max_sessions": 1}
    for files in ({"a": "one\n", "uv.lock": numbered("a package", 50_000)}, {"a": "two\n"}):
        stale = {"body": "Stale.", "path": path, "line": 1, "severity": "low"}
        model.plays(use("evidence_read", chunks="1-2"), reviewed(stale))
        result, status = gated(Captured(repo.commit(files), base="main").evidence, **options)
        assert status == 0, result.output.limitations


def test_repeats_outlast_a_review_that_failed_and_come_only_from_a_completed_one(branch, again):
    branch.commit({"a/f": "BUG one\n"})
    again()
    branch.commit({"b/f": "BUG two\n"})
    assert again(Step(judge_text("b/f"), finish="length"))[1] == 1
    assert [(f.path, f.repeated) for f in again()[0].output.findings] == [("a/f", True), ("b/f", False)]


def judge_text(path):
    return reviewed({"body": "A bug.", "path": path, "line": 1, "severity": "high"}).text


def test_the_same_capture_keeps_the_findings_of_a_slice_that_runs_again(again):
    assert again(say(judge_text("a/f")))[0].output.complete is False
    result, status = again()
    assert result.output.complete
    assert (status, [finding.path for finding in result.output.findings]) == (3, ["a/f"])


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"model": "other"}, "another model"),
        ({"effort": "high"}, "another effort"),
        ({"focus": "Locks."}, "another task"),
        ({"instructions": "Look."}, "another task"),
        ({"exclude": ["x"]}, "exclusions"),
        ({"only": ["a"]}, "--only"),
        ({"sealed": True}, "--sealed"),
        ({"include_generated": True}, "--include-generated"),
    ],
)
@pytest.mark.long
def test_other_settings_skip_nothing(again, logged, options, why):
    again(max_prompt_tokens=128_000)
    result, _ = again(max_prompt_tokens=128_000, **options)
    assert result.coverage.carried == 0
    assert why in logged(result, "start")[0]["why_not_skipped"]


def test_nor_do_other_conventions_or_a_path_that_left(branch, again, logged):
    def why(**options):
        result, _ = again(max_prompt_tokens=128_000, **options)
        assert result.coverage.carried == 0
        return logged(result, "start")[0]["why_not_skipped"]

    assert why() is None
    branch.commit({"c/f": None, "d/AGENTS.md": "A rule.\n"})
    assert "left the change (1 path): c/f" in why()
    base = branch.id("HEAD")
    branch.commit({"a/f": "one\n"})
    assert "left the change" in why(base=base)
    branch.commit({"d/f": "two\n"})
    assert "conventions" in why(base=base)


@pytest.mark.parametrize("killed_at", [1, 2, 3])
@pytest.mark.long
def test_a_review_killed_at_any_slice_resumes_to_the_same_result(branch, model, saved, gated, again, killed_at):
    branch.commit({f"{name}/f": numbered(name, 800) + "BUG\n" for name in "abc"})
    reached = threading.Event()

    def hangs(request):
        if slice_of(request) < killed_at:
            return reader(judge)(request)
        reached.set()
        return say("", stall=True)

    model.plays(hangs)
    command = [EVIDENCE, "review", "--base", "main", "--max-prompt-tokens", "20000", "--result", saved]
    with subprocess.Popen(command, cwd=branch, start_new_session=True) as process:
        assert reached.wait(60)
        os.killpg(process.pid, signal.SIGKILL)
    left = load_result(saved)
    assert (left.outcome, len(left.partial)) == ("failed", killed_at - 1)

    resumed, _ = again()
    assert {slice_of(request) for request in model.requests} == set(range(killed_at, 4))
    unbroken, _ = again(since=None)
    assert resumed.output == unbroken.output
    assert len(resumed.output.findings) == 3


def test_a_run_that_fails_at_once_leaves_no_all_clear_and_loses_no_progress(branch, again, model, saved):
    again()
    branch.commit({"b/f": "BUG\n"})
    assert again(max_prompt_tokens=10)[1] == 1
    run("report", saved, status=1)
    run("review", "--base", "no-such-branch", "--result", saved, "--since", saved, cwd=branch, status=1)
    assert "capture_failed" in run("report", saved, status=1).err
    assert (again()[1], paths_read(model)) == (3, ["b/f"])


def test_sessions_past_the_cap_are_done_by_the_next_run(again):
    assert again(max_sessions=2)[1] == 3
    assert again(max_sessions=2)[1] == 0


def test_a_plan_shows_what_would_be_skipped_and_writes_nothing(branch, again, model, saved):
    again()
    before = saved.read_bytes()
    branch.commit({"b/f": "new\n"})
    model.plays(Step(status=400))
    options = ["review", "--plan", "--base", "main", "--since", saved, "--result", saved]
    plan = json.loads(run(*options, "--format", "json", cwd=branch).out)
    assert (plan["skipped"]["paths"], [each["paths"] for each in plan["slices"]]) == (["a/f", "c/f"], [["b/f"]])
    assert "(2 paths): a/f, c/f" in run(*options, cwd=branch).out
    assert (
        "nothing is skipped, since the saved review had another task" in run(*options, "--focus", "x", cwd=branch).err
    )
    assert (model.requests, saved.read_bytes()) == ([], before)


DAMAGE = {
    "cut short": lambda text: text[:-50],
    "emptied": lambda text: "",
    "another program's": lambda text: '{"version": 1}',
    "a list": lambda text: "[" * 100_000,
    "a later version": lambda text: text.replace('"version": 1', '"version": 2'),
    "completed with no output": lambda text: json.dumps(json.loads(text) | {"output": None}),
    "a chunk that is not there": lambda text: text.replace('"required": [', '"required": [999,'),
}


def test_a_damaged_or_foreign_file_is_an_error_and_is_left_alone(branch, again, model, saved):
    again()
    whole = saved.read_text()
    for name, damage in DAMAGE.items():
        saved.write_text(damage(whole))
        result, _ = again()
        assert result.error.startswith("invalid_result: "), name
        assert (model.requests, saved.read_text()) == ([], damage(whole))
    for option in ("--result", "--since"):
        assert "invalid_result" in run("review", "--base", "main", option, saved, cwd=branch, status=1).err
    assert saved.read_text() == damage(whole)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_as_windows_saves_it_still_opens(again, saved, encoding):
    result, _ = again(max_prompt_tokens=128_000)
    saved.write_bytes(saved.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_result(saved) == result


def test_a_file_that_the_change_could_have_written_is_refused(branch, again, saved, tmp_path):
    again(max_prompt_tokens=128_000)
    whole = saved.read_text()
    branch.write({".gitignore": "*.json\n", "forged": whole, "forced.json": whole, "ignored.json": whole})
    (branch / "link").symlink_to(saved.parent)
    (tmp_path / "way-in").symlink_to(branch / "link")
    branch.git("add", "-f", "forced.json")
    for name in (branch / "forged", branch / "absent", branch / "forced.json", tmp_path / "way-in/review.json"):
        for option in ("since", "result"):
            assert "is inside the checkout" in again(**{"since": None, option: name})[0].error, name
    assert again(since=branch / "ignored.json", result=branch / "ignored.json")[0].coverage.carried


def test_a_saved_review_holds_no_source_text_beyond_its_findings(branch, again, saved):
    branch.commit({"a/f": "PRIVATE before\nBUG\nPRIVATE after\n"})
    assert again()[1] == 3
    assert "PRIVATE" not in saved.read_text()


def test_a_first_run_has_nothing_to_explain_and_an_older_result_has_no_record(branch, model, saved):
    model.plays(reader(judge))
    command = ["review", "--base", "main", "--result", saved, "--since", saved]
    assert run(*command, cwd=branch).err == ""
    older = {
        name: value for name, value in json.loads(saved.read_text()).items() if name not in ("stage", "saved", "state")
    }
    saved.write_text(json.dumps(older))
    assert (
        "nothing is skipped, since the saved result has no record"
        in run(*command[:3], "--since", saved, cwd=branch).err
    )
