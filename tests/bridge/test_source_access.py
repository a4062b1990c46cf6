"""A stage's view of the code round the change, and of the repository's conventions."""

import json
import re

import pytest

from evidence_bridge import HostTool, draft, report, review
from tests.support import run
from tests.support.model import PUBLICATION, Step, reader, reviewed, say
from tests.support.replies import Captured
from tests.support.repos import numbered, snapshot

CALLER = numbered("# note", 30) + "print(fetch_total(cart))\n"


def finds_the_stale_caller(request):
    if request.step == 0:
        return Step(calls=[("evidence_read", {}), ("source_search", {"term": "fetch_total"})])
    path, line, text = re.search(r"^## (\S+).*\n(\d+) (.*)", request.results[1], re.M).groups()
    # It misstates the line, as models do.
    return reviewed({"body": "Stale call.", "path": path, "line": int(line) - 2, "quote": text, "severity": "high"})


RARER_SOURCES = ["staged", "old commit, dirty checkout", "bare clone", "stored"]


@pytest.mark.parametrize(
    "source", ["working tree", *(pytest.param(each, marks=pytest.mark.long) for each in RARER_SOURCES)]
)
def test_the_stale_caller_in_an_untouched_file_is_found_on_its_line(repo, model, tmp_path, source):
    repo.commit({"cart.py": "def fetch_total(cart):\n    pass\n", "shop/page.py": CALLER})
    repo.write({"cart.py": "def get_total(cart):\n    pass\n"})
    options = []
    if source == "staged":
        repo.git("add", "-A")
        options = ["--staged"]
    elif source == "stored":
        options = ["--manifest", Captured(repo).token, "--repo", ".", "--exclude", "vendor"]
    elif source != "working tree":
        options = ["--commit", repo.commit().id("HEAD")]
        repo.commit({"shop/page.py": "mended\n"})
    if source == "bare clone":
        repo = repo.clone(tmp_path / "bare", "--bare")
    elif options:
        repo.write({"shop/page.py": "edited since\n", "stray.py": "fetch_total()\n"})
    model.plays(finds_the_stale_caller)
    before = snapshot(repo)
    result = json.loads(run("review", *options, "--format", "json", "--fail-on", "high", cwd=repo, status=3).out)
    (finding,) = result["output"]["unplaced"]
    assert (finding["path"], finding["line"], finding["source_line"]) == ("shop/page.py", None, 31)
    assert result["source_access"]
    assert result["output"]["complete"]
    assert snapshot(repo) == before


# What a finding states, with the line in the diff and the line in the source that it gets.
PLACES = [
    ({"path": "src/app.py", "line": 19, "quote": "app 19"}, None, 19),
    ({"path": "src/app.py", "line": 1, "quote": "app 1"}, None, 1),
    ({"path": "src/app.py", "line": 15, "quote": "total = price"}, 10, None),
    ({"path": "./src/util.py", "line": 1}, None, 1),
    ({"path": "src/util.py", "line": 1, "quote": "invented"}, None, None),
    ({"path": "src/util.py", "line": 7}, None, None),
    ({"path": "ghost.py", "line": 1, "severity": "low"}, None, None),
]


def test_only_the_source_gives_a_source_line(model, stage):
    model.plays(reader(reviewed(*({"body": f"Wrong {n}."} | place[0] for n, place in enumerate(PLACES)))))
    result = stage(review)
    findings = sorted(result.output.findings + result.output.unplaced, key=lambda finding: finding.body)
    for finding, (stated, line, source_line) in zip(findings, PLACES, strict=True):
        assert (finding.line, finding.source_line, finding.repeated) == (line, source_line, False), stated
        assert source_line is None or f"{finding.path}:{source_line}" in report(result, "markdown")


@pytest.mark.parametrize("exclude", ["secrets/", ["secrets/"]], ids=["a string", "a list"])
def test_no_argument_reaches_what_is_hidden(edited, model, stage, tmp_path, exclude):
    edited.commit(
        {"secrets/key": "PRIVATE", "secrets/AGENTS.md": "PRIVATE", ".gitignore": ".env\n", "crypt": "PRIVATE"}
    )
    edited.write({".env": "PRIVATE", tmp_path / "outside": "PRIVATE", ".git/description": "PRIVATE", "new.txt": "x\n"})
    edited.write({".git/info/attributes": "crypt filter=x\n", "crypt": "PRIVATE too", "secrets/other": "PRIVATE"})
    edited.git("config", "filter.x.clean", "cat")
    for name, target in {"to-outside": "../outside", "to-env": ".env", "to-secrets": "secrets"}.items():
        (edited / name).symlink_to(target)
    paths = [".env", "secrets/key", "crypt", ".git/description", "../outside", str(tmp_path / "outside")]
    paths += ["to-outside", "to-env", "to-secrets/key", "src/../secrets/key"]
    calls = [("source_read", {"path": path, "side": side}) for path in paths for side in ("new", "old")]
    calls += [("source_search", {"term": "PRIVAT"}), ("evidence_read", {}), ("source_read", {"path": "src/util.py"})]
    model.plays(Step(calls=calls), say(PUBLICATION))
    result = stage(draft, Captured(edited, exclude=["secrets/other"]).evidence, repo=edited, exclude=exclude)
    assert result.outcome == "completed"
    assert "1 untouched source" in model.last.results[-1]
    assert "PRIVATE" not in str(model.last.body)


def test_source_never_counts_as_reading_the_change(filled, model, gated):
    model.plays(Step(calls=[("source_read", {"path": path}) for path in ("src/app.py", "notes.txt")]), reviewed())
    result, status = gated()
    assert status == 3
    assert {"src/app.py", "notes.txt"} <= {entry.path for entry in result.coverage.unread}


def test_looking_round_leaves_room_for_the_required_reading(edited, model, gated, logged):
    edited.commit({"long.txt": numbered("some words", 20_000)}).write({"notes.txt": numbered("a note", 1400)})
    browse = Step(calls=[("source_read", {"path": "long.txt", "page": page}) for page in range(1, 20)])
    model.plays(browse, Step(calls=[("evidence_read", {"page": page}) for page in (2, 3)]), reviewed())
    result, status = gated(max_prompt_tokens=32_000)
    assert any("kept for your unread chunks" in text for text in model.last.results)
    assert not logged(result, "truncated", "compacted")
    assert status == 0


def test_a_plan_leaves_three_tenths_of_the_window_for_looking_round(edited, model):
    edited.write({"long.txt": numbered("some words", 20_000)})

    def fullest(*options):
        plan = json.loads(
            run("review", "--plan", "--format", "json", "--max-prompt-tokens", 50_000, *options, cwd=edited).out
        )
        return max(each["tokens"] for each in plan["slices"]) / 50_000

    assert 0.43 < fullest() <= 0.48
    assert 0.53 < fullest("--sealed") <= 0.58


def test_a_host_tool_of_the_same_name_wins(model, stage):
    async def handler(_):
        return "the host's own"

    model.plays(Step(calls=[("source_read", {"path": "src/util.py"}), ("evidence_read", {})]), say(PUBLICATION))
    stage(draft, tools=[HostTool("source_read", "Reads.", handler)])
    assert model.last.results[0] == "the host's own"
    assert model.last.tools.count("source_read") == 1


def test_a_blobless_clone_says_what_it_could_not_search(edited, model, stage, tmp_path):
    edited.commit().git("config", "uploadpack.allowFilter", "true")
    clone = edited.clone(tmp_path / "clone", "--filter=blob:none", "--no-checkout")
    clone.git("diff", "HEAD~", "HEAD")  # fetches the change's own blobs
    model.plays(Step(calls=[("source_search", {"term": "untouched"}), ("evidence_read", {})]), say(PUBLICATION))
    stage(draft, Captured(clone, commit="HEAD").evidence, repo=clone)
    assert re.search(r"not searched.*src/util.py", model.last.results[0])


def test_a_change_that_edits_the_conventions_is_judged_by_the_old_ones(edited, model, stage):
    edited.commit({"AGENTS.md": "OLD-RULE\n", "src/AGENTS.md": "SRC-RULE\n", "docs/AGENTS.md": "DOCS-RULE\n"})
    edited.write({"AGENTS.md": "NEW-RULE\n", "src/app.py": "changed\n"})
    model.plays(reader(reviewed()))
    result = stage(review, focus="FOCUS-TEXT")
    assert result.conventions.used == ["AGENTS.md", "src/AGENTS.md"]
    before_the_diff = model.last.prompts[0].removesuffix(model.last.pages[0])
    assert re.findall(r"\w+-(?:RULE|TEXT)", before_the_diff) == ["FOCUS-TEXT", "OLD-RULE", "SRC-RULE"]
    assert "search for its users" in model.last.prompts[0]
    assert not re.search("-RULE|FOCUS", model.last.system)


@pytest.mark.parametrize("flag", ["--no-conventions", "--sealed"])
def test_conventions_can_be_turned_off(edited, model, flag):
    edited.commit({"AGENTS.md": "A-RULE\n"}).write({"notes.txt": "changed\n"})
    model.plays(reader(reviewed()))
    result = json.loads(run("review", flag, "--format", "json", cwd=edited).out)
    assert "A-RULE" not in model.last.prompts[0]
    assert result["conventions"] == {"used": [], "left_out": []}
    assert result["source_access"] == (flag != "--sealed")


def test_conventions_past_a_tenth_of_the_limit_are_named_as_left_out(edited, model):
    edited.commit({"AGENTS.md": numbered("A long rule", 900), "src/AGENTS.md": "SHORT-RULE\n"})
    edited.write({"src/app.py": "changed\n"})
    model.plays(reader(reviewed()))
    done = run("review", "--format", "json", "--max-prompt-tokens", 32_000, cwd=edited)
    conventions = json.loads(done.out)["conventions"]
    assert conventions["used"] == ["src/AGENTS.md"]
    assert [file["path"] for file in conventions["left_out"]] == ["AGENTS.md"]
    assert "AGENTS.md were left out" in done.err
    assert "A long rule" not in model.last.prompts[0]


def test_a_draft_gets_the_template_the_style_of_subjects_and_the_commits_bodies(edited, briefed):
    edited.commit({".github/pull_request_template.md": "## Test plan\n- [ ] ran\n"}, message="feat(cart): a style")
    edited.commit({"notes.txt": "changed\n"}, message="Subject\n\nThe reason, in the body.")
    evidence = Captured(edited, commit="HEAD").evidence
    briefing = briefed("draft", evidence, edited)
    assert briefing.conventions.used == [".github/pull_request_template.md"]
    for text in ("## Test plan", "feat(cart): a style", "The reason, in the body."):
        assert text in briefing.first_prompt()
    assert "Test plan" not in briefed("review", evidence, edited).first_prompt()
