"""Choosing what to capture, from wherever the command is run, and every way in which that can fail."""

import ctypes
import json
import os
import shutil
import sys

import pytest

from evidence_server import EvidenceError, capture
from tests.support import EVIDENCE, run
from tests.support.replies import Captured
from tests.support.repos import numbered


@pytest.mark.portable
def test_each_source_takes_its_own_part(repo):
    repo.commit({"root": "1\n"}).commit({"second": "2\n"}).commit({"third": "3\n"})
    repo.write({"staged": "4\n", "loose": "5\n"}).git("add", "staged")
    assert list(Captured(repo).rows) == ["loose", "staged"]
    assert list(Captured(repo, staged=True).rows) == ["staged"]
    assert list(Captured(repo, commit="HEAD~2").rows) == ["root"]
    assert list(Captured(repo, commit=":/change").rows) == ["third"]
    assert list(Captured(repo, base="HEAD~2").rows) == ["second", "third"]
    assert list(Captured(repo, base="HEAD~2", head="HEAD~").rows) == ["second"]


def test_a_merge_commit_is_taken_against_its_first_parent(repo):
    repo.commit({"a": "1\n"}).git("checkout", "-qb", "side")
    repo.commit({"from-side": "2\n"}).git("checkout", "-q", "main")
    repo.commit({"from-main": "3\n"}).git("merge", "-q", "--no-edit", "side")
    assert list(Captured(repo, commit="HEAD").rows) == ["from-side"]


@pytest.mark.portable
def test_the_token_depends_on_the_change_alone(edited, tmp_path):
    token = capture(edited)
    shutil.copytree(edited, tmp_path / "copy")
    assert capture(edited / "src") == capture(tmp_path / "copy", store=tmp_path / "other") == token
    edited.git("checkout", "-q", "--detach")
    assert capture(edited) == token != capture(edited, context=1)


def test_a_bare_repository_has_ranges_but_no_working_tree(edited, tmp_path):
    bare = edited.commit().clone(tmp_path / "bare", "--bare")
    assert capture(bare, base="HEAD~") == capture(edited, base="HEAD~")
    with pytest.raises(EvidenceError, match=r"bare repository.*--commit"):
        capture(bare)


@pytest.mark.parametrize(("how", "paths"), [("-a", ["src/app.py", "logo.bin"]), ("src/app.py", ["src/app.py"])])
def test_a_commit_hook_sees_the_index_being_committed(edited, tmp_path, how, paths):
    edited.write({".git/hooks/pre-commit": f"#!/bin/sh\n{EVIDENCE} show --staged --json > {tmp_path}/seen\n"})
    (edited / ".git/hooks/pre-commit").chmod(0o755)
    edited.git("commit", "-m", "x", how)
    assert {change["path"] for change in json.loads((tmp_path / "seen").read_text())["changes"]} == set(paths)


@pytest.mark.parametrize("context", [0, 1, 1_000_000])
def test_context_lines(edited, context):
    text = Captured(edited, context=context).call("read", path="src/app.py")
    assert text.count(" app ") - text.count("@@ app") == min(2 * context, 19)


def test_an_exclusion_takes_whole_folders_and_one_that_misses_is_told(edited):
    edited.write({"a/node_modules/b/c": "1\n"})
    patterns = [word for glob in ("**/node_modules/", "/src", "/app.py") for word in ("--exclude", glob)]
    done = run("list", *patterns, cwd=edited)
    assert "2 excluded" in done.out
    assert done.err.count("matches no") == 1
    assert "--exclude /app.py" in done.err


def test_generated_files_come_last_as_the_base_declares_them(repo):
    repo.commit({".gitattributes": "api/* linguist-generated\nyarn.lock -linguist-generated\n", "z": numbered("z")})
    repo.write({"api/x.py": "1\n", "Cargo.lock": "2\n", "yarn.lock": "3\n", "z": None, "z.min.js": numbered("z", 21)})
    assert [(path, c["labels"]) for path, c in Captured(repo).changes.items()] == [
        ("yarn.lock", []),
        ("z.min.js", []),
        ("Cargo.lock", ["generated"]),
        ("api/x.py", ["generated"]),
    ]


@pytest.mark.parametrize("source", [{}, {"staged": True}, {"commit": "HEAD"}])
def test_the_number_of_git_processes_does_not_grow(repo, tmp_path, wrap_git, source):
    wrap_git(f"echo >> {tmp_path}/starts")
    repo.commit()
    starts = []
    for count in (2, 200):
        repo.commit({f"{count}/{n}": f"{n}\n" for n in range(count)})
        repo.write({f"{count}/{n}": "edit\n" for n in range(count)}).git("add", "-A")
        (tmp_path / "starts").unlink()
        assert len(Captured(repo, **source).rows) == count
        starts.append((tmp_path / "starts").stat().st_size)
        repo.commit()
    assert starts[1] <= starts[0] + 3  # up to four readers share many blobs


def test_a_file_written_during_capture_is_captured_again(edited, tmp_path, wrap_git):
    once = f"mkdir {tmp_path}/once 2>/dev/null"
    wrap_git(f'case "$*" in *" -p "*) {once} && {{ {shutil.which("git")} "$@"; echo late >> notes.txt; exit; }};; esac')
    assert Captured(edited).changed(path="notes.txt")[-1] == "3+late"


@pytest.mark.parametrize("death", ["", "; kill -BUS $$"])
def test_a_file_that_keeps_changing_is_an_error_unless_excluded(edited, wrap_git, death):
    wrap_git(f'case "$*" in *" -p "*) echo more >> notes.txt{death};; esac')
    with pytest.raises(EvidenceError, match=r"notes\.txt changed during each of 3 attempts"):
        capture(edited)
    if not death:
        assert "src/app.py" in Captured(edited, exclude=["notes.txt"]).rows


def obey_permissions():
    """Take from root, in a child process, its power to read anything."""
    if os.geteuid() == 0:
        drop_from_bounding_set, overrides = 24, (1, 2)
        assert all(ctypes.CDLL(None).prctl(drop_from_bounding_set, power, 0, 0, 0) == 0 for power in overrides)


def test_unreadable_paths_are_reported_and_never_shown_as_deleted(repo):
    repo.commit({"shut/a": "1\n", "file": "1\n", "fine": "1\n"}).write({"file": "2\n", "fine": "2\n", "loose": "3\n"})
    for name in ("shut", "file", "loose"):
        (repo / name).chmod(0)
    try:
        manifest = json.loads(run("show", "--json", cwd=repo, preexec_fn=obey_permissions).out)
    finally:
        (repo / "shut").chmod(0o700)
    assert {c["path"]: (c["status"], c["reason"]) for c in manifest["changes"]} == {
        "fine": ("modified", None),
        "file": ("modified", "unreadable: Permission denied"),
        "loose": ("added", "unreadable: Permission denied"),
        "shut/a": ("modified", "unreadable: Permission denied"),
    }
    assert any("could not open directory 'shut/'" in notice for notice in manifest["notices"])


def test_reaching_the_rename_limit_gets_a_notice(repo):
    repo.commit({f"old{n}": f"old {n}\n" for n in range(1001)}).git("rm", "-qr", ".")
    assert "rename detection was skipped" in Captured(repo.write({f"new{n}": f"{n}\n" for n in range(1001)})).notices


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"commit": "mian"}, "'mian' names no commit.*spelling"),
        ({"base": "--output=x"}, "names no commit"),
        ({"base": "^HEAD"}, "names no commit"),
        ({"base": ""}, "names no commit"),
        ({"base": "HEAD~..HEAD"}, "--base A --head B"),
        ({"head": "HEAD"}, "--head needs --base"),
        ({"staged": True, "commit": "HEAD"}, "only one of"),
        ({"staged": True, "uncommitted": True}, "only one of"),
        ({"commit": "HEAD", "uncommitted": True}, "only one of"),
        ({"commit": "HEAD", "base": "HEAD"}, "only one of"),
        ({"base": "HEAD", "head": "HEAD", "staged": True}, "only one of"),
        ({"base": "HEAD", "head": "HEAD", "uncommitted": True}, "only one of"),
        ({"context": -1}, "0 to 1000000"),
        ({"context": 1_000_001}, "0 to 1000000"),
    ],
)
def test_a_bad_source_names_cause_and_cure(edited, options, message):
    with pytest.raises(EvidenceError, match=message):
        capture(edited, **options)


def test_unrelated_histories(edited):
    edited.git("checkout", "-q", "--orphan", "other")
    with pytest.raises(EvidenceError, match="share no history"):
        capture(edited.commit(), base="main")


@pytest.mark.parametrize("content", ["garbage\n", "1" * 40 + "\n"])
def test_a_broken_head_is_not_taken_for_an_unborn_one(edited, content):
    with pytest.raises(EvidenceError, match="capture_failed"):
        capture(edited.write({".git/refs/heads/main": content}))


def test_no_repository_and_no_git(edited, tmp_path):
    assert "is not a git repository. Run inside one" in run("capture", cwd=tmp_path / "home", status=1).err
    assert "is not a folder" in run("capture", "--repo", tmp_path / "absent", status=1).err
    without_git = {"PATH": os.path.dirname(sys.executable)}
    assert "git was not found on PATH. Install git" in run("capture", cwd=edited, env=without_git, status=1).err


def test_a_store_inside_the_checkout_is_refused(edited, tmp_path):
    (tmp_path / "link").symlink_to(edited / "src")
    for store in (edited / "store", edited / ".git/store", tmp_path / "link/store"):
        with pytest.raises(EvidenceError, match="inside the checkout"):
            capture(edited, store=store)
        assert not store.exists()


def test_a_clean_tree_says_no_changes(edited):
    edited.commit()
    for command in ("capture", "list", "read", "show"):
        done = run(command, cwd=edited)
        assert "no changes" in done.out + done.err
