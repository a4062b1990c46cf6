"""Everyday clones and checkouts, through the command. A cure that it prints is run as printed."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support import run
from tests.support.repos import snapshot

LONG_AGO = (10**9, 10**9)
GIT_VERSION = tuple(map(int, re.findall(r"\d+", subprocess.check_output(["git", "--version"], text=True))[:2]))


def captured(folder, *options, **more):
    return json.loads(run("show", "--json", *options, cwd=folder, **more).out)


def labels(manifest):
    return {change["path"]: change["labels"] for change in manifest["changes"]}


def paste(message, folder):
    (command,) = re.findall(r"`(.*?)`", message)
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)


@pytest.fixture
def origin(repo):
    """`feature` leaves `main` at the tag v1, and each goes on by two commits."""
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit({"src/app.py": "1\n", "api/.gitattributes": "made.py linguist-generated\n", "api/made.py": "1\n"})
    repo.git("tag", "-a", "-m", "release", "v1")
    repo.git("branch", "feature")
    repo.commit({"theirs/a": "1\n"}).commit({"theirs/b": "1\n"}).git("tag", "-a", "-m", "release", "v2")
    repo.git("checkout", "-q", "feature")
    return repo.commit({"src/app.py": "2\n"}).commit({"api/made.py": "2\n"})


FEATURE = {"src/app.py": [], "api/made.py": ["generated"]}


def test_a_base_that_is_behind_gets_a_notice_that_counts_the_commits_of_others(origin, tmp_path):
    clone = origin.clone(tmp_path / "clone", "--branch=main")
    clone.git("checkout", "-qb", "mine")
    clone.commit({"mine": "1\n"})
    assert captured(clone, "--base", "main")["notices"] == []
    clone.git("branch", "-f", "main", "v1")
    (notice,) = captured(clone, "--base", "main")["notices"]
    assert notice.startswith("main is behind origin/main, so this change takes in 2 commits")
    assert list(labels(captured(clone, *notice.split()[-2:]))) == ["mine"]
    clone.git("branch", "--unset-upstream", "main")
    assert captured(clone, "--base", "main", "--uncommitted")["notices"] == [notice]


def test_a_base_that_is_behind_needs_no_notice_if_the_change_is_the_same(origin, tmp_path):
    clone = origin.clone(tmp_path / "clone")
    clone.git("branch", "--track", "main", "origin/main")
    clone.git("update-ref", "refs/heads/main", "origin/main~")
    assert captured(clone, "--base", "main")["notices"] == []


def test_a_branch_that_only_the_remote_has_is_named(origin, tmp_path):
    clone = origin.clone(tmp_path / "clone")
    assert "give origin/main~1 in its place" in run("capture", "--base", "main~1", cwd=clone, status=1).err


@pytest.mark.parametrize(
    ("cloning", "base"),
    [
        ("--depth=1", "main"),
        ("--single-branch", "origin/main"),
        ("--filter=tree:0", "origin/main"),
        *(
            pytest.param(*case, marks=pytest.mark.long)
            for case in [
                ("--depth=1", "origin/main"),
                ("--depth=1", "v2"),
                ("--depth=1", "HEAD~2"),
                ("--depth=1", "{id}"),
                ("--depth=1", "{id:.10}"),
                ("--depth=1 --no-single-branch", "origin/main"),
                ("--depth=1 --origin=fork", "refs/remotes/fork/main"),
                ("--single-branch", "main~1"),
                ("--filter=tree:1 --sparse", "origin/main"),
                ("--filter=blob:none --sparse", "origin/main"),
            ]
        ),
    ],
)
def test_the_cure_for_what_a_clone_lacks_works_when_pasted(origin, tmp_path, cloning, base):
    clone = origin.clone(tmp_path / "clone", *cloning.split())
    options = ["--base", base.format(id=origin.id("main"))]
    error = run("capture", *options, cwd=clone, status=1).err
    assert ("partial clone" in error) == ("--filter" in cloning)
    assert ("shallow" in error) == ("--depth" in cloning)
    paste(error, clone)
    assert labels(captured(clone, *options)) == FEATURE


@pytest.mark.long
@pytest.mark.parametrize("cloning", ["--depth=1", "--filter=tree:0", "--filter=tree:0 --bare"])
def test_the_cure_works_from_outside_the_repository(origin, tmp_path, cloning):
    origin.clone(tmp_path / "a clone", *cloning.split())
    options = ["--repo", "a clone", "--commit", "HEAD"]
    paste(run("capture", *options, cwd=tmp_path, status=1).err, tmp_path)
    assert labels(captured(tmp_path, *options)) == {"api/made.py": ["generated"]}


@pytest.mark.long
@pytest.mark.parametrize("end", ["--staged", "--uncommitted"])
def test_the_cure_for_a_partial_clone_works_for_uncommitted_work(origin, tmp_path, end):
    clone = origin.clone(tmp_path / "clone", "--filter=tree:0")
    paste(run("capture", "--base", "origin/main", end, cwd=clone / "src", status=1).err, clone / "src")
    assert labels(captured(clone, "--base", "origin/main", end)) == FEATURE


def test_attributes_that_the_clone_lacks_are_named_and_excuse_nothing(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    attributes = "made.py linguist-generated\nuv.lock -linguist-generated\n"
    repo.commit({"api/.gitattributes": attributes, "other/.gitattributes": "* text\n"})
    repo.commit({"api/made.py": "1\n", "api/uv.lock": "1\n"})
    clone = repo.clone(tmp_path / "clone", "--filter=blob:none", "--sparse")
    clone.git("cat-file", "blob", "HEAD:api/made.py")
    manifest = captured(clone, "--commit", "HEAD")
    assert labels(manifest) == {"api/made.py": [], "api/uv.lock": []}
    (notice,) = manifest["notices"]
    assert notice.endswith(": api/.gitattributes")
    paste(notice, clone)
    assert captured(clone, "--commit", "HEAD") == captured(repo, "--commit", "HEAD")


def test_a_worktree_that_points_to_a_windows_path_is_told_so(repo, tmp_path):
    repo.commit({"src/a": "1\n"}).git("worktree", "add", "-q", tmp_path / "linked")
    (tmp_path / "linked/.git").write_text("gitdir: C:/work/repo/.git/worktrees/linked\r\n")
    error = run("capture", cwd=tmp_path / "linked/src", status=1).err
    assert "linked/.git points to C:/work/repo/.git/worktrees/linked, which does not exist here" in error
    assert "Windows path" in error


def test_a_worktree_whose_repository_moved_gets_a_cure_that_works(repo, tmp_path):
    repo.commit({"a": "1\n"}).git("worktree", "add", "-q", tmp_path / "linked")
    shutil.move(repo, tmp_path / "moved")
    paste(run("capture", cwd=tmp_path / "linked", status=1).err, tmp_path / "moved")
    assert captured(tmp_path / "linked")["changes"] == []


@pytest.mark.skipif(GIT_VERSION < (2, 38), reason="safe.bareRepository came with git 2.38")
def test_a_bare_repository_that_git_opens_only_by_name_opens_by_name(origin, tmp_path):
    bare = origin.clone(tmp_path / "bare", "--bare")
    env = {"GIT_CONFIG_PARAMETERS": "'safe.bareRepository'='explicit'"}
    assert f"give --repo {bare}" in run("capture", "--base", "main", cwd=bare, env=env, status=1).err
    assert labels(captured(tmp_path, "--repo", bare, "--base", "main", env=env)) == FEATURE
    assert labels(captured(bare, "--base", "main", env=env | {"GIT_DIR": "."})) == FEATURE


@pytest.mark.skipif(GIT_VERSION < (2, 43), reason="attr.tree came with git 2.43")
def test_attributes_from_another_tree_say_what_the_files_mean(repo):
    repo.commit({".gitattributes": "vault filter=crypt\n*.txt text eol=crlf\n"}).git("branch", "rules")
    repo.git("config", "attr.tree", "rules")
    repo.git("config", "filter.crypt.clean", "tr a-z A-Z")
    repo.commit({".gitattributes": None, "vault": "old\n", "a.txt": "1\n"})
    repo.write({"vault": "secret\n", "a.txt": "1\r\n"})
    assert labels(captured(repo)) == {"vault": ["withheld"]}


def test_a_file_outside_a_sparse_index_is_captured_and_no_object_is_touched(repo):
    repo.commit({"in/a": "1\n", "out/deep/b": "1\n"}).git("sparse-checkout", "set", "--cone", "--sparse-index", "in")
    repo.write({"out/deep/b": "2\n"})
    before = snapshot(repo)
    assert labels(captured(repo)) == {"out/deep/b": []}
    assert snapshot(repo) == before


@pytest.fixture
def large_files(repo, tmp_path):
    """A filter that writes the pointers that Git LFS does, on a committed model and picture."""
    script = """data=$(mktemp); cat >"$data"
    printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:%s\\nsize %d\\n' \\
        $(sha256sum <"$data" | cut -c-64) $(wc -c <"$data"); rm "$data"
    """
    (tmp_path / "clean").write_text(script)
    repo.git("config", "filter.lfs.clean", f"sh {tmp_path}/clean")
    return repo.commit({".gitattributes": "*.bin filter=lfs\n*.png filter=lfs\n", "m.bin": b"\0one", "a.png": b"\0one"})


def test_a_large_file_that_was_only_touched_is_no_change(large_files):
    os.utime(large_files / "m.bin", LONG_AGO)
    os.utime(large_files / "a.png", LONG_AGO)
    assert captured(large_files)["changes"] == []


def test_an_edit_of_the_same_size_is_a_change_and_a_picture_is_only_a_binary(large_files):
    manifest = captured(large_files.write({"m.bin": b"\0two", "a.png": b"\0two"}))
    assert labels(manifest) == {"m.bin": ["withheld"], "a.png": []}
    assert manifest["changes"][0]["binary"]


def test_a_staged_large_file_is_its_pointer_and_a_new_mode_is_not_lost(large_files):
    large_files.write({"m.bin": b"\0two"}).git("add", "m.bin")
    os.utime(large_files / "m.bin", LONG_AGO)
    (large_files / "a.png").chmod(0o755)
    picture, model = captured(large_files)["changes"]
    assert picture["new_mode"] == "100755"
    assert model["labels"] == ["lfs-pointer"]
    assert model["new_id"] == large_files.id(":m.bin")


def test_a_filtered_file_that_the_branch_committed_is_shown_as_git_stores_it(repo):
    repo.git("config", "filter.strip.clean", "grep -v output")
    repo.commit({".gitattributes": "*.ipynb filter=strip\n"}).write({"a.ipynb": "code\noutput\n"})
    os.utime(repo / "a.ipynb", LONG_AGO)
    text = run("read", "--base", "HEAD~", "--uncommitted", cwd=repo.commit()).out
    assert "1+code" in text
    assert "output" not in text


@pytest.mark.parametrize("base", ["FETCH_HEAD", "upstream/main"])
def test_the_cure_deepens_the_base_that_was_meant(origin, tmp_path, base):
    fork = origin.clone(tmp_path / "fork", "--bare", *(["--single-branch"] if "upstream" in base else []))
    clone = fork.clone(tmp_path / "clone", "--depth=1")
    clone.git("remote", "add", "upstream", origin.path.as_uri())
    clone.git("fetch", "-q", "--depth=1", "upstream" if "upstream" in base else "origin", "main")
    paste(run("capture", "--base", base, cwd=clone, status=1).err, clone)
    assert labels(captured(clone, "--base", base)) == FEATURE
