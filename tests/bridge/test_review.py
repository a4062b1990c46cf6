"""Reviews: slices, reminders, merging, and a megabyte of Django in a 32,000-token window."""

import re
import threading

import pytest

from evidence_bridge import review
from evidence_bridge.reviewing.slicer import divide
from tests.support import NEWEST_RUNTIME
from tests.support.model import Step, reader, reviewed, say, use
from tests.support.replies import HEADING, NUMBERED, Captured, lines_of
from tests.support.repos import addition, numbered

SMALL = {"max_prompt_tokens": 16_000}


def slice_of(request):
    return int(re.search(r"yours is slice (\d+)", request.prompts[0])[1])


def finding(body, **fields):
    return {"body": body, "path": "a/f", "line": 1, "quote": "a 1"} | fields


@pytest.fixture
def three_slices():
    files = [addition(b"%b/f" % name, numbered(name.decode(), 1100).encode()) for name in (b"a", b"b", b"c")]
    return Captured(patch=b"".join(files) + addition(b"uv.lock", b"locked")).evidence


@pytest.mark.long
@pytest.mark.parametrize("at_once", [1, 10**6], ids=["page by page", "all at once"])
def test_a_megabyte_in_a_small_window(django, model, stage, logged, at_once):
    folders = [f"django/{name}" for name in ("db", "core", "forms", "utils", "test", "views", "contrib/auth/*.py")]
    patch = django.git("diff", "HEAD~", "--", *folders) + addition(b"login.py", b"def login(password=None):")
    found = Captured(patch=patch)
    changed = [line for line in lines_of(found.pages("read")) if line[2] != " "]
    assert 900_000 < len(patch) < 1_300_000
    texts = [text.strip() for *_, text in changed]
    expected = {}

    def answer(request):
        """Quote distinctive lines, and misstate their numbers by up to three."""
        mine = [line for line in lines_of(request.pages) if line[2] != " " and len(line[3].strip()) > 50]
        findings = []
        for miss, (path, number, marker, text) in zip(
            range(-3, 4), [m for m in mine[::9] if texts.count(m[3].strip()) == 1], strict=False
        ):
            side, body = "old" if marker == "-" else "new", f"Defect {len(expected)} of slice {slice_of(request)}"
            expected[body] = path, side, number
            findings.append({"body": body, "path": path, "side": side, "line": number + miss, "quote": text})
        return reviewed(*findings)

    model.plays(reader(answer, at_once))
    result = stage(review, found.evidence, max_prompt_tokens=32_000)
    assert result.outcome == "completed", result.error
    assert result.output.complete, result.output.limitations
    assert not logged(result, "truncated", "compacted")
    assert len({event["session"] for event in logged(result, "usage")}) > 10

    received = set()
    for page in {text for request in model.requests for text in request.pages}:
        for line in page.split("\n"):
            if heading := HEADING.fullmatch(line):
                path = heading[2]
            elif shown := NUMBERED.fullmatch(line):
                received.add((path, int(shown[1]), shown[2], shown[3]))
    masked = {(entry.path, number) for entry in result.coverage.masked for number in entry.lines}
    missing = {line[:2] for line in changed if line not in received}
    assert masked == set() if NEWEST_RUNTIME else missing & masked
    assert len(missing - masked) <= result.coverage.folded < len(changed) / 10
    assert len(masked) < 100
    assert len(expected) > 70
    assert {f.body: (f.path, f.side, f.line) for f in result.output.findings} == expected


def test_a_model_that_reads_nothing_is_reminded_once_and_reported_incomplete(filled, model, stage):
    model.plays(reviewed())
    output = stage(review).output
    assert len(model.requests) == 2
    assert "You have not read chunks 3-" in model.last.prompts[1]
    assert not output.complete
    assert output.limitations[1].startswith("Not read (3 paths): 0.txt, notes.txt, src/app.py")
    assert output.limitations[0].startswith("The model never called a tool")


def test_a_reminded_model_can_finish(filled, model, stage):
    model.plays(use("evidence_search", term="t"), reviewed(), reader(reviewed(summary="Now.")))
    output = stage(review).output
    assert (output.complete, output.summary, output.limitations) == (
        True,
        "Now.",
        ["Binary, so not read (1 path): logo.png"],
    )


@pytest.mark.parametrize("second", [reviewed(), Step(status=400)], ids=["forgets it", "fails"])
def test_a_reminder_loses_no_finding(filled, model, stage, second):
    model.plays(reviewed({"body": "Early.", "path": "notes.txt", "line": 1}), second)
    result = stage(review)
    assert [finding.body for finding in (result.output.findings if result.output else result.partial)] == ["Early."]


def test_a_lone_surrogate_in_a_finding_is_no_pass(model, stage):
    model.plays(reader(reviewed(finding("Text.", path="a\ud800"))))
    output = stage(review).output
    assert [(each.body.count("Text."), each.severity) for each in output.unplaced] == [(1, "high")]


def test_a_reminder_earns_no_second_correction(filled, model, stage):
    model.plays(say("wrong"), reviewed(), say("wrong"))
    assert stage(review).outcome == "invalid_output"
    assert len(model.requests) == 3


def test_a_models_own_doubt_stands(model, stage):
    model.plays(reader(reviewed(complete=False, limitations=["Unsure."])))
    output = stage(review).output
    assert not output.complete
    assert "Unsure." in output.limitations


def test_an_excluded_path_is_a_limitation_and_withheld_text_makes_it_incomplete(edited, model, stage):
    model.plays(reader(reviewed()))
    output = stage(review, Captured(edited, exclude=["src"]).evidence).output
    assert output.complete
    assert "Excluded, so not read (1 path): src/app.py" in output.limitations
    assert not stage(review, Captured(edited, exclude=["*"]).evidence).output.complete
    edited.write({".git/info/attributes": "*.py filter=x\n"}).git("config", "filter.x.clean", "cat")
    assert not stage(review).output.complete


def test_slices_run_together_see_everything_and_answer_for_their_own(three_slices, model, stage):
    together = threading.Barrier(3, timeout=60)

    def step(request):
        if request.step == 0:
            together.wait()
            return Step(calls=[("evidence_search", {"term": "c 600"}), ("evidence_read", {"path": "uv.lock"})])
        if request.step == 1:
            return use("evidence_read", page=2)
        return reviewed(finding("The same defect.", severity=["low", "high", "low"][slice_of(request) - 1]))

    model.plays(step)
    result = stage(review, three_slices, jobs=3, **SMALL)
    for request in model.requests[-1:] + [r for r in model.requests if r.step == 2]:
        assert "added c/f +1100" in request.prompts[0]
        assert "600+c 600" in request.results[0]
        assert "1+locked" in request.results[1]
        pages = [text for text in request.pages if "uv.lock" not in text]
        assert {line[0] for line in lines_of(pages)} == {f"{'abc'[slice_of(request) - 1]}/f"}
    assert result.output.complete
    assert result.output.summary == "Looked."
    assert result.coverage.unread == []
    assert [f.severity for f in result.output.findings] == ["high", "low"]


def test_browsing_cannot_crowd_out_a_slices_own_chunks(three_slices, model, stage):
    browse = Step(calls=[("evidence_read", {"path": path}) for path in ("b", "c", "b", "c")])
    model.plays(browse, use("evidence_read", page=2), reviewed())
    result = stage(review, three_slices, max_sessions=1, **SMALL)
    assert all(text.startswith("error: over_budget") for text in model.last.results[:4])
    assert [entry.path for entry in result.coverage.unread] == ["b/f", "c/f", "uv.lock"]
    assert not result.output.complete
    assert "--max-sessions allowed 1 of the 3 slices. Raise it" in result.output.limitations


@pytest.mark.parametrize("required", [False, True])
def test_generated_files_are_a_limitation_or_required_reading(three_slices, model, stage, required):
    model.plays(reader(reviewed()))
    output = stage(review, three_slices, include_generated=required, **SMALL).output
    assert output.complete
    assert output.limitations == ([] if required else ["Generated and not read (1 path): uv.lock"])


@pytest.mark.parametrize(
    ("fault", "options", "outcome", "kept"),
    [(Step(status=400), {}, "failed", ["1", "3"]), (say("", stall=True), {"timeout": 6}, "timed_out", ["1"])],
)
@pytest.mark.long
def test_a_failed_slice_keeps_the_others_findings_as_partial(three_slices, model, stage, fault, options, outcome, kept):
    good = reader(lambda request: reviewed(finding(str(slice_of(request)))))
    model.plays(lambda request: fault if slice_of(request) == 2 else good(request))
    result = stage(review, three_slices, jobs=1, **SMALL, **options)
    assert (result.outcome, result.output, [f.body for f in result.partial]) == (outcome, None, kept)
    assert result.partial_limitations[0].startswith("Not reviewed")
    assert "b/f" in result.partial_limitations[0]
    assert "b/f" in [entry.path for entry in result.coverage.unread]


def test_folders_and_files_stay_together_where_they_fit():
    paths = dict(enumerate(["a/x", "b/x", "b/y", "c/big", "c/big", "c/big", "c/small", "d"], 1))
    costs = dict(enumerate([6, 4, 4, 5, 5, 5, 3, 2], 1))
    assert divide(costs, paths, 10) == [[1, 7], [2, 3, 8], [4, 5], [6]]


@pytest.mark.parametrize(
    "pair",
    [
        ("p/a.c", "p/a.h"),
        ("include/a.h", "src/a.c"),
        ("p/a.py", "tests/test_a.py"),
        ("p/a.go", "p/a_test.go"),
        ("p/a.spec.ts", "p/a.ts"),
        ("main/Cart.java", "test/CartTest.java"),
    ],
)
def test_files_of_one_stem_stay_together_where_they_fit(pair):
    paths = dict(enumerate(sorted([*pair, "p/0.txt", "p/a-b.txt", "q/1.txt"])))
    costs = {number: 4 if path in pair else 5 for number, path in paths.items()}
    assert list(pair) in [sorted(paths[number] for number in part) for part in divide(costs, paths, 9)]
    assert len(divide(costs, paths, 7)) == 5


def test_a_name_that_many_folders_have_joins_only_folders_of_one_name():
    paths = dict(enumerate(["a/utils.py", "b/utils.py", "tests/a/test_utils.py", "tests/b/test_utils.py"]))
    assert divide(dict.fromkeys(paths, 5), paths, 10) == [[0, 2], [1, 3]]


def test_a_folders_own_files_stay_together_when_its_subfolders_do_not_fit():
    paths = dict(enumerate(["other", "p/a.py", "p/big/x.py", "p/z.py"]))
    assert divide(dict(enumerate([6, 4, 9, 4])), paths, 10) == [[0], [1, 3], [2]]
