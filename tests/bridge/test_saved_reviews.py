"""Saving a review, resuming it, and after a push reviewing only what moved."""

import json
import os
import re
import signal
import subprocess
import threading
from itertools import count

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from evidence_bridge import load_result, report
from evidence_bridge.results.result import all_findings
from tests.support import EVIDENCE, run
from tests.support.model import Step, reader, reviewed, say, use
from tests.support.replies import Captured, lines_of
from tests.support.repos import Repo, numbered

SMALL = {"max_prompt_tokens": 20_000}


def judge(request):
    """Judges each file alone: a line that says BUG is a high finding, and one that says CALLER a finding elsewhere."""
    findings = []
    for path, number, marker, text in lines_of(page for page in request.results if page.startswith("evidence ")):
        if marker == "+" and "BUG" in text:
            findings.append({"body": "A bug.", "path": path, "line": number, "quote": text, "severity": "high"})
        if marker == "+" and "CALLER" in text:
            findings.append({"body": f"Broken by {path}.", "path": "untouched.py", "line": 1, "severity": "high"})
    for path in re.findall(r"^added (\S*forbidden) \+0", request.prompts[0], re.M):
        findings.append({"body": "Must not exist.", "path": path, "line": None, "severity": "high"})
    return reviewed(*findings)


def paths_read(model):
    pages = {text for request in model.requests for text in request.results if text.startswith("evidence ")}
    return sorted({line[0] for line in lines_of(pages)})


def slice_of(request):
    return int(re.search(r"yours is slice (\d+)", request.prompts[0])[1])


@pytest.fixture
def branch(repo):
    """Three large files, each a slice of a small window, on a branch off main."""
    repo.commit({"untouched.py": "call()\n"}).git("checkout", "-qb", "feature")
    return repo.commit({f"{name}/f": numbered(name, 700) for name in "abc"})


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved" / "review.json"


@pytest.fixture
def again(branch, model, gated, saved):
    """Review the branch as it stands, building on the last review."""

    def run_review(step=None, **options):
        model.plays(step or reader(judge))
        evidence = Captured(branch, base=options.pop("base", "main")).evidence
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
    assert third.output == second.output


def test_a_file_with_a_finding_is_read_again_and_the_finding_is_a_repeat(branch, again, model):
    branch.commit({"a/f": "BUG one\n" + numbered("a", 700)})
    assert [finding.repeated for finding in again()[0].output.findings] == [False]
    branch.commit({"d": "BUG two\n", "a/f": "shifted\nBUG one\n" + numbered("a", 700)})
    result, status = again()
    assert (status, paths_read(model)) == (3, ["a/f", "d"])
    assert "high, at a/f:1 then: A bug." in model.last.prompts[0]
    assert [(f.path, f.line, f.repeated) for f in result.output.findings] == [("a/f", 2, True), ("d", 1, False)]
    branch.commit({"d": "mended\n"})
    assert [finding.path for finding in again()[0].output.findings] == ["a/f"]


def test_a_finding_outside_the_changed_files_concerns_its_whole_slice(branch, again, model):
    branch.commit({"a/f": "CALLER\n" + numbered("a", 700), "a/g": "beside it\n"})
    again()
    branch.commit({"d": "new\n"})
    result, status = again()
    assert (status, paths_read(model)) == (3, ["a/f", "a/g", "d"])
    assert (result.output.unplaced[0].source_line, result.output.unplaced[0].repeated) == (1, True)


@pytest.mark.parametrize("victim", ["b/f", "moved.py"])
def test_so_does_one_in_a_changed_file_that_is_not_the_slices_own(branch, again, victim):
    branch.git("mv", "untouched.py", "moved.py")
    branch.commit({"a/f": "CALLER\n" + numbered("a", 700)})

    def blames(request):
        broken = {"body": "a/f changed the signature.", "path": victim, "line": 1, "severity": "high"}
        return reviewed(*(broken for line in lines_of(request.results) if "CALLER" in line[3]))

    assert again(reader(blames))[1] == 3
    branch.commit({"d": "unrelated\n"})
    assert again(reader(blames))[1] == 3


@pytest.mark.parametrize("path", ["untouched.py", "uv.lock"])
def test_a_finding_does_not_make_a_large_lock_file_required_reading(repo, gated, model, saved, path):
    repo.commit({"untouched.py": "call()\n"}).git("checkout", "-qb", "feature")
    options = {"repo": repo, "result": saved, "since": saved, "max_sessions": 1}
    for files in ({"a": "one\n", "uv.lock": numbered("a package", 50_000)}, {"a": "two\n"}):
        model.plays(use("evidence_read"), reviewed({"body": "Stale.", "path": path, "line": 1, "severity": "low"}))
        assert gated(Captured(repo.commit(files), base="main").evidence, **options)[1] == 0


GRAVE = {"severity": "high", "path": "a/f", "line": 1, "body": "Any user can delete any account."}
UNREADABLE = {
    "cut off": Step(reviewed(GRAVE).text[:-10], finish="length"),
    "other keys": reviewed({"severity": "high", "where": "a/f", "reason": GRAVE["body"]}),
    "a rating in the summary": reviewed(summary=f"[High] {GRAVE['body']}"),
    "an unknown severity": reviewed(GRAVE | {"severity": "catastrophic"}),
}


@pytest.mark.parametrize("how", UNREADABLE)
def test_what_could_not_be_read_outlasts_a_resume_until_it_is_restated(again, model, how):
    whole = {"max_prompt_tokens": 128_000}
    again(reader(UNREADABLE[how]), **whole)
    result, status = again(reader(reviewed()), **whole)
    assert "Any user can delete" in model.last.prompts[0]
    assert status == 3
    assert "Any user can delete" in result.output.limitations[0]
    result, status = again(reader(reviewed(GRAVE)), **whole)
    assert (status, result.output.complete) == (3, True)


@pytest.mark.parametrize(("scrap", "status"), [('{"body": "', 0), ('{"severity": "high", "bo', 3)])
def test_only_a_scrap_that_says_nothing_is_dropped_by_a_resume(again, scrap, status):
    cut = Step('{"complete": true, "findings": [' + scrap, finish="length")
    result, _ = again(reader(cut), max_prompt_tokens=128_000)
    assert "cannot be read" in " ".join(result.partial_limitations)
    assert again(max_prompt_tokens=128_000)[1] == status


def test_on_a_resume_a_finding_explains_a_rating_that_stood_alone(again):
    assert again(reader(reviewed(severity="medium")), max_prompt_tokens=128_000)[1] == 3
    assert again(reader(reviewed(GRAVE | {"severity": "medium"})), max_prompt_tokens=128_000)[1] == 0


def test_when_a_resume_divides_a_slice_only_the_part_with_its_file_must_restate_a_claim(again):
    low = GRAVE | {"severity": "low", "path": "b/f"}
    again(reader(Step(reviewed(low).text[:-10], finish="length")), max_prompt_tokens=128_000)
    result, status = again(reader(lambda request: reviewed(*[low] * ("## added b/f" in request.results[0]))))
    assert status == 0, result.output.limitations
    assert len(result.saved.slices) > 1


def test_after_a_push_the_model_checks_what_could_not_be_read(branch, again, model):
    again(reader(UNREADABLE["cut off"]), max_prompt_tokens=128_000)
    branch.commit({"a/f": "mended\n"})
    assert again(max_prompt_tokens=128_000)[1] == 0
    assert "Any user can delete" in model.last.prompts[0]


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
        ({"sealed": True}, "--sealed"),
        ({"include_generated": True}, "--include-generated"),
    ],
)
def test_other_settings_skip_nothing(again, logged, options, why):
    again(max_prompt_tokens=128_000)
    result, _ = again(max_prompt_tokens=128_000, **options)
    assert result.coverage.carried == 0
    assert why in logged(result, "start")[0]["why_not_skipped"]


def test_nor_does_another_base_other_conventions_or_a_path_that_left(branch, again, logged):
    def why(**options):
        result, _ = again(max_prompt_tokens=128_000, **options)
        assert result.coverage.carried == 0
        return logged(result, "start")[0]["why_not_skipped"]

    assert why() is None
    branch.commit({"c/f": None, "d/AGENTS.md": "A rule.\n"})
    assert "left the change (1 path): c/f" in why()
    base = branch.id("HEAD")
    branch.commit({"a/f": "one\n"})
    assert "another base commit" in why(base=base)
    branch.commit({"d/f": "two\n"})
    assert "conventions" in why(base=base)


@pytest.mark.parametrize("killed_at", [1, 2, 3])
def test_a_review_killed_at_any_slice_resumes_to_the_same_result(branch, model, saved, gated, again, killed_at):
    branch.commit({f"{name}/f": numbered(name, 700) + "BUG\n" for name in "abc"})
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


CONTENTS = st.sampled_from([None, "", "fine\n", "also fine\n", "BUG\n", "CALLER\n", "large", "large BUG", "masked"])
PUSHES = st.tuples(
    st.dictionaries(st.sampled_from(["a/f", "a/g", "b/f", "uv.lock", "forbidden"]), CONTENTS, max_size=3),
    st.sampled_from(["honest"] * 4 + ["lazy", "fails on a", "fails"]),
)
repositories = count()


@pytest.mark.long
@settings(max_examples=25)
@given(st.lists(PUSHES, min_size=2, max_size=4))
def test_skipping_never_gives_a_pass_that_a_full_review_would_not(model, gated, tmp_path, pushes):
    repo = Repo(tmp_path / f"repo-{next(repositories)}").commit({"untouched.py": "call()\n"})
    repo.git("checkout", "-qb", "feature")
    repo.commit({"first": "always here\n"})
    saved = repo.path.with_suffix(".json")
    moods = {
        "honest": reader(judge),
        "lazy": reviewed(),
        "fails": Step(status=400),
        "fails on a": reader(lambda request: Step(status=400) if "a/f" in str(request.results) else judge(request)),
    }
    for files, mood in pushes:
        for path, content in files.items():
            large = numbered(path, 500)
            texts = {"large": large, "large BUG": f"{large}BUG\n", "masked": '# password="\nBUG\n# "\n'}
            if content is not None or (repo / path).exists():
                repo.write({path: texts.get(content, content)})
        evidence = Captured(repo.commit(), base="main").evidence
        model.plays(moods[mood])
        result, status = gated(evidence, since=saved, result=saved, **SMALL)
        event(f"exit {status}, skipped: {bool(result.coverage.carried)}")
        if status == 0 and mood != "lazy":
            model.plays(moods["honest"])
            full, full_status = gated(evidence, **SMALL)
            assert full_status == 0, all_findings(full) or full.output.limitations


def test_a_first_run_has_nothing_to_explain_and_an_older_result_has_no_record(branch, model, saved):
    model.plays(reader(judge))
    command = ["review", "--base", "main", "--result", saved, "--since", saved]
    assert run(*command, cwd=branch).err == ""
    older = {name: value for name, value in json.loads(saved.read_text()).items() if name not in ("stage", "saved")}
    saved.write_text(json.dumps(older))
    assert "nothing is skipped, since the saved result has no record" in run(*command, cwd=branch).err
