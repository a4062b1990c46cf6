"""`--base` with `--uncommitted` or `--staged`: a branch's commits together with work that is not committed."""

import json

import pytest

from evidence_server import EvidenceError, Tools, capture, open_evidence
from tests.support import run
from tests.support.replies import Captured
from tests.support.repos import numbered, snapshot


@pytest.fixture
def branch(repo):
    """One commit of its own, and a main that has moved on."""
    repo.commit({"shared": "1\n"}).git("branch", "feature")
    repo.commit({"only-main": "1\n"}).git("checkout", "-q", "feature")
    return repo.commit({"shared": "2\n", "committed": "1\n"}, "Start the feature")


def test_the_branch_as_it_stands_on_disk(branch):
    branch.write({"staged": "1\n", "untracked": "1\n", "shared": "3\n"}).git("add", "staged")
    before = snapshot(branch)
    found = Captured(branch, base="main", uncommitted=True)
    assert list(found.rows) == ["committed", "shared", "staged", "untracked"]
    assert found.changed(path="shared") == ["1-1", "1+3"]
    assert not found.notices
    assert snapshot(branch) == before


def test_what_an_amend_would_commit(branch):
    branch.write({"staged": "1\n", "untracked": "1\n", "shared": "3\n"}).git("add", "staged")
    found = Captured(branch, base="HEAD~1", staged=True)
    branch.git("commit", "-q", "--amend", "--no-edit")
    assert found.patch == Captured(branch, commit="HEAD").patch


@pytest.mark.parametrize(("flag", "kind"), [("--uncommitted", "worktree"), ("--staged", "staged")])
def test_the_source_records_the_merge_base_and_the_commits(branch, flag, kind):
    manifest = json.loads(run("show", "--json", "--base", "main", flag, cwd=branch).out)
    assert manifest["source"] == {
        "kind": kind,
        "base": branch.id("HEAD~"),
        "head": None,
        "commits": 1,
        "subjects": ["Start the feature"],
    }


def test_uncommitted_alone_is_the_default_source(edited):
    assert capture(edited, uncommitted=True) == capture(edited)
    assert capture(edited, uncommitted=True, base="HEAD") == capture(edited)


def test_a_commit_undone_on_disk_is_not_called_staged(branch):
    found = Captured(branch.write({"shared": "1\n", "committed": None}), base="main", uncommitted=True)
    assert found.rows == {}
    assert not found.notices


def test_a_staged_return_to_the_base_gets_no_notice(branch):
    branch.write({"shared": "1\n"}).git("add", "shared")
    assert not Captured(branch, base="main", uncommitted=True).notices


def test_a_staged_change_undone_on_disk_still_gets_a_notice(branch):
    branch.write({"staged": "1\n"}).git("add", "staged")
    found = Captured(branch.write({"staged": None}), base="main", uncommitted=True)
    assert found.notices.endswith("undo (see it with --staged): staged")


def test_a_conflict_that_equals_the_merge_base_says_so(branch):
    branch.git("checkout", "-qb", "other", "HEAD~")
    branch.commit({"shared": "other\n"}).git("checkout", "-q", "feature")
    branch.git("merge", "other", check=False)
    found = Captured(branch.write({"shared": "1\n"}), base="main", uncommitted=True)
    assert found.changes["shared"]["reason"] == "the same as the merge base"


def test_the_branchs_own_commits_cannot_vouch_for_a_file(branch):
    branch.commit({".gitattributes": "shared linguist-generated\n", "x.pb.go": "// @generated\n"})
    branch.write({"shared": "3\n", "x.pb.go": "// @generated\nmore\n"})
    found = Captured(branch, base="main", uncommitted=True)
    assert [change["labels"] for change in found.changes.values()] == [[]] * 4


def test_a_rename_spans_commits_and_edits(branch):
    branch.commit({"first": numbered("x")}).git("mv", "first", "second")
    branch.commit().write({"second": None, "third": numbered("x", 21)})
    assert Captured(branch, base="HEAD~", uncommitted=True).rows == {"third": "renamed +1 -0"}


def test_commits_outside_a_sparse_checkout_are_covered(branch):
    branch.commit({"in/a": "1\n", "out/b": "1\n"}).commit({"out/b": "2\n", "out/c": "3\n"})
    branch.git("sparse-checkout", "set", "--cone", "in")
    assert Captured(branch, base="HEAD~", uncommitted=True).changed() == ["1-1", "1+2", "1+3"]


def test_a_bare_repository_has_no_uncommitted_work(branch, tmp_path):
    with pytest.raises(EvidenceError, match="no working tree"):
        capture(branch.clone(tmp_path / "bare", "--bare"), base="main", uncommitted=True)


def source_line(text):
    return next(line for line in text.splitlines() if line.startswith("source: "))


def test_branch_is_the_default_branch_with_uncommitted_and_only_it_records_a_name(branch):
    branch.write({"untracked": "1\n"})
    found = json.loads(run("show", "--json", "--branch", cwd=branch).out)
    assert found["source"].pop("base_name") == "main"
    assert found == json.loads(run("show", "--json", "--base", "main", "--uncommitted", cwd=branch).out)


def test_the_base_is_the_first_usual_one_that_exists(branch):
    def base():
        return open_evidence(capture(branch, branch=True)).manifest.source.base_name

    branch.git("branch", "-m", "main", "master")
    assert base() == "master"
    for ref in ("heads/main", "remotes/origin/master", "remotes/origin/main"):
        branch.git("update-ref", f"refs/{ref}", "master")
        assert base() == ref.partition("/")[2]
    branch.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    assert base() == "origin/main"  # since origin/HEAD leads nowhere
    branch.git("update-ref", "refs/remotes/origin/develop", "master")
    assert base() == "origin/develop"


def test_a_tag_named_as_the_base_is_not_taken_for_it(branch):
    branch.git("tag", "main", "HEAD")
    assert list(Captured(branch, branch=True).rows) == ["committed", "shared"]


@pytest.mark.parametrize("checked_out", ["feature", "main"])
def test_every_overview_names_the_base(branch, checked_out):
    branch.git("checkout", "-q", checked_out)
    evidence = open_evidence(capture(branch, branch=True))
    assert source_line(run("list", "--branch", cwd=branch).out).endswith(" with main")
    assert source_line(run("list", "--manifest", evidence.token).out).endswith(" with main")
    assert source_line(Tools(evidence).call("evidence_list").text).endswith(" with main")


def test_with_no_base_to_find_the_error_names_the_option(branch):
    branch.git("branch", "-m", "main", "trunk")
    assert "give --base REV --uncommitted" in run("list", "--branch", cwd=branch, status=1).err


@pytest.mark.parametrize("other", ["--base=main", "--staged", "--commit=HEAD", "--patch=x", f"--manifest={'0' * 64}"])
def test_branch_takes_no_other_source(branch, other):
    run("list", "--branch", other, cwd=branch, status=2)


def test_a_clean_tree_on_a_branch_that_is_ahead_names_the_option(branch):
    done = run("list", cwd=branch)
    assert "HEAD is 1 commit ahead of main: give --branch" in done.err
    assert "notice" not in done.out  # which would alter the token
    assert not run("list", cwd=branch.write({"more": "1\n"})).err
    branch.write({"more": None}).git("checkout", "-q", "main")
    assert not run("list", cwd=branch).err
