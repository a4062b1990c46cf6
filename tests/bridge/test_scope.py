"""What a review answers for: `--only`, and changes that hold nothing for a model."""

import pytest

from evidence_bridge import report, review
from tests.support import run
from tests.support.formats import FORMATS
from tests.support.model import Step, finish, reader, use
from tests.support.replies import Captured, lines_of

DONE = reader(Step(calls=[finish()]))


@pytest.fixture
def teams(repo):
    repo.commit({"ours/a": "one\n", "quiet/a": "one\n", "theirs/b": "one\n"})
    return repo.write({"ours/a": "two\n", "theirs/b": "two\n", "theirs/tool.jar": b"\0"})


def test_only_narrows_the_required_reading_and_every_format_says_so(teams, model, gated):
    model.plays(use("evidence_read", path="theirs/b"), Step(calls=[finish()]))
    result, status = gated(Captured(teams).evidence, repo=teams, only="ours")
    assert status == 0
    assert [{line[0] for line in lines_of([page])} for page in model.last.pages] == [{"ours/a"}, {"theirs/b"}]
    for form in (*FORMATS, "annotations", "gitlab"):
        assert "only ours was to be reviewed" in report(result, form)


def test_a_folder_that_did_not_change_is_no_change_and_one_that_does_not_exist_is_a_mistake(teams, model):
    assert "no changes in quiet" in run("review", "--only", "quiet", "--fail-on", "low", cwd=teams).out
    assert "--only qiuet matches no path" in run("review", "--only", "qiuet", "--sealed", cwd=teams, status=2).err
    assert model.requests == []


@pytest.mark.parametrize(
    ("files", "why", "complete"),
    [
        ({"uv.lock": "two\n"}, "a lock file", True),
        ({"logo.png": b"\0two", "private": "x\n"}, "a harmless binary or excluded", True),
        ({"private": "x\n"}, "excluded", False),
    ],
)
def test_with_nothing_to_read_no_runtime_is_needed_and_the_headline_says_why(repo, stage, files, why, complete):
    repo.commit({"uv.lock": "one\n", "logo.png": b"\0one"}).write(files)
    result = stage(review, Captured(repo, exclude=["private"]).evidence, repo=repo, env={"COPILOT_CLI_PATH": "/none"})
    assert result.output.complete == complete
    assert report(result).split("\n")[0].endswith(f"nothing was read, since every changed path is {why}")


@pytest.mark.parametrize("change", ["rename", "mode", "empty", "submodule"])
def test_a_change_with_no_text_is_still_shown_to_a_model(repo, model, stage, change):
    repo.commit({"uv.lock": "one\n"})
    if change == "empty":
        repo.write({"__init__.py": ""}).git("add", "-A")
    else:
        commands = {
            "rename": ["mv", "uv.lock", "poetry.lock"],
            "mode": ["update-index", "--chmod=+x", "uv.lock"],
            "submodule": ["update-index", "--add", "--cacheinfo", f"160000,{repo.id('HEAD')},lib"],
        }
        repo.git(*commands[change])
    model.plays(DONE)
    output = stage(review, Captured(repo, staged=True).evidence, repo=repo).output
    assert model.requests
    assert output.complete
    assert any("whose code was not read" in text for text in output.limitations) == (change == "submodule")


def test_a_clean_tree_says_what_was_compared_and_what_else_to_try(repo):
    told = run("review", cwd=repo.commit({"a": "one\n"})).err
    assert f"the working tree (staged, unstaged and untracked) against {repo.id('HEAD')[:12]}" in told
    assert "--branch" in told
    assert "--commit HEAD" in told


def test_a_mistyped_folder_is_found_out_for_every_source_that_has_a_repository(teams, tmp_path):
    token = Captured(teams, exclude=["quiet"]).evidence.token
    (tmp_path / "patch").write_bytes(teams.git("diff"))
    for source in (["--manifest", token], ["--patch", tmp_path / "patch", "--repo", teams]):
        assert "matches no path" in run("review", *source, "--only", "qiuet", cwd=teams, status=2).err
        run("review", *source, "--only", "quiet", "--fail-on", "low", cwd=teams)


def test_a_dot_is_the_whole_repository(teams):
    assert "2 files" in run("review", "--only", "./", "--plan", "--max-prompt-tokens", "99999", cwd=teams).out
