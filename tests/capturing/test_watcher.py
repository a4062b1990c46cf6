"""What makes a capture stale and what does not, for every source that can move."""

import os
import shutil

import pytest

from evidence_server import EvidenceError, open_evidence
from evidence_server.capturing import watcher as watcher_module
from evidence_server.capturing.capture import capture_manifest, read_repository
from evidence_server.capturing.options import SourceOptions
from evidence_server.capturing.watcher import Watcher, can_move, disk_differs
from evidence_server.git.repository import Repository
from tests.support.repos import Repo, numbered, snapshot

SOURCES = {
    "worktree": {},
    "staged": {"staged": True},
    "commit": {"commit": "HEAD"},
    "base": {"base": "main"},
    "base uncommitted": {"base": "main", "uncommitted": True},
    "base staged": {"base": "main", "staged": True},
}
ON_DISK = {"worktree", "base uncommitted"}
STAGED = {"staged", "base staged"}
EVERY = set(SOURCES)


def watch(repo, own_log=None, **options):
    source = SourceOptions(repo.path, exclude=("vendor/",), **options)
    token, _ = capture_manifest(source, warn=print)
    return Watcher(source, open_evidence(token), own_log)


@pytest.fixture(autouse=True)
def exact_file_times(monkeypatch):
    """File times are trusted at once, so that each test shows that a quick look notices its edit."""
    monkeypatch.setattr(watcher_module, "_FILE_TIME_STEP_NS", -(10**9))


@pytest.fixture
def branch(repo):
    """A branch with one commit, a staged edit, an unstaged edit and an untracked file."""
    names = ("clean", "staged", "dirty", "vendor/lib")
    repo.commit({".gitignore": "*.log\n"} | {name: numbered(name) for name in names})
    repo.git("checkout", "-qb", "feature")
    repo.commit({"feature": "one\n"})
    repo.write({"staged": "two\n"}).git("add", "staged")
    return repo.write({"dirty": "three\n", "untracked": "four\n"})


def touch_everything(repo):
    for name in ("clean", "staged", "dirty", "untracked"):
        os.utime(repo / name, (1, 1))


def rewrite_keeping_size_and_time(repo):
    before = (repo / "dirty").stat()
    repo.write({"dirty": "THREE\n"})
    os.utime(repo / "dirty", ns=(before.st_atime_ns, before.st_mtime_ns))


def advance_main(repo):
    commit = repo.git("commit-tree", "-p", "main", "-m", "elsewhere", "main^{tree}").decode().strip()
    repo.git("branch", "-f", "main", commit)


def stage_excluded(repo):
    repo.write({"vendor/lib": "edited\n", "vendor/new": "new\n"}).git("add", "vendor")


# Each action, and the sources that it makes stale.
ACTIONS = {
    "touch": (touch_everything, set()),
    "write an ignored file": (lambda repo: repo.write({"build.log": "x\n"}), set()),
    "edit and stage excluded files": (stage_excluded, set()),
    "advance the base branch": (advance_main, set()),
    "edit a clean file": (lambda repo: repo.write({"clean": "edited\n"}), ON_DISK),
    "edit a dirty file": (rewrite_keeping_size_and_time, ON_DISK),
    "edit an untracked file": (lambda repo: repo.write({"untracked": "FOUR\n"}), ON_DISK),
    "add a file": (lambda repo: repo.write({"new": ""}), ON_DISK),
    "delete a file": (lambda repo: repo.write({"clean": None}), ON_DISK),
    "change a mode": (lambda repo: (repo / "dirty").chmod(0o755), ON_DISK),
    "stage": (lambda repo: repo.git("add", "dirty"), STAGED),
    "move into an excluded folder": (lambda repo: repo.git("mv", "clean", "vendor/clean"), ON_DISK | STAGED),
    "commit": (lambda repo: repo.git("commit", "-qm", "more"), EVERY),
    "merge into the base": (
        lambda repo: repo.git("branch", "-f", "main", "HEAD"),
        {"base", "base uncommitted", "base staged"},
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("name", ACTIONS)
def test_an_action_makes_exactly_these_sources_stale(branch, name):
    action, expected = ACTIONS[name]
    watchers = {source: watch(branch, **options) for source, options in SOURCES.items()}

    def stale():
        return {source for source, watcher in watchers.items() if watcher.has_moved()}

    assert stale() == set()
    action(branch)
    assert stale() == expected


def test_a_changed_submodule_that_moves_again_is_noticed(repo):
    inner = Repo(repo / "inner").commit(message="one")
    repo.commit()
    inner.commit(message="two")
    watcher = watch(repo)
    assert not watcher.has_moved()
    inner.commit(message="three")
    assert watcher.has_moved()


def test_a_change_that_is_undone_is_noticed_from_an_ignored_folder_too(repo):
    repo.commit({".gitignore": "build/\n"}).write({"new": "text\n", "build/output": ""})
    watcher = watch(Repo(repo / "build", create=False))
    repo.write({"new": None})
    assert watcher.has_moved()


@pytest.mark.portable
def test_an_edit_before_the_first_check_is_noticed(repo):
    watcher = watch(repo)
    repo.write({"first": "text\n"})
    assert watcher.has_moved()


@pytest.mark.parametrize(("time_step", "captures"), [(-1, 1), (3600, 2)])
def test_an_unchanged_source_is_captured_again_only_while_its_files_are_new(branch, monkeypatch, time_step, captures):
    watcher = watch(branch)
    diffs = []

    def counting(*args):
        diffs.append(read_repository(*args))
        return diffs[-1]

    monkeypatch.setattr(watcher_module, "_FILE_TIME_STEP_NS", time_step * 10**9)
    monkeypatch.setattr(watcher_module, "read_repository", counting)
    assert [watcher.has_moved(), watcher.has_moved()] == [False, False]
    assert len(diffs) == captures


@pytest.mark.portable
def test_the_servers_own_log_in_the_checkout_does_not_count(branch):
    branch.write({"calls.jsonl": "an earlier launch\n"})
    watcher = watch(branch, own_log=branch / "calls.jsonl")
    branch.write({"calls.jsonl": "an earlier launch\nthis launch\n"})
    assert not watcher.has_moved()


@pytest.mark.parametrize("rule", ["core.autocrlf", "core.attributesFile", "info/attributes"])
def test_a_new_rule_for_line_ends_makes_it_stale_with_no_file_written(repo, tmp_path, rule):
    watcher = watch(repo.commit().write({"windows.txt": "one\r\n"}))
    assert not watcher.has_moved()
    (tmp_path / "attributes").write_text("* text\n")
    if rule == "info/attributes":
        repo.write({".git/info/attributes": "* text\n"})
    else:
        repo.git("config", rule, "true" if rule == "core.autocrlf" else tmp_path / "attributes")
    assert watcher.has_moved()


def test_the_disk_differs_by_content_from_a_commit_or_the_index(repo, store):
    first = repo.commit({"file": "one\n"}).id("HEAD")
    second = repo.commit({"file": "two\n"}).id("HEAD")

    def differs():
        return [disk_differs(Repository(repo.path), store, commit) for commit in (first, second, None)]

    os.utime(repo / "file", (1, 1))
    assert differs() == [True, False, False]
    repo.write({"file": "three\n"})
    assert differs() == [True, True, True]
    repo.git("add", "file")
    assert differs() == [True, True, False]


def test_a_check_runs_no_program_of_the_repository_and_leaves_no_trace(branch, store, tmp_path):
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    branch.write({".gitattributes": "dirty filter=x diff=x\n"})
    for setting in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"):
        branch.git("config", setting, str(program))
    watchers = [watch(branch, **options) for options in SOURCES.values()]
    branch.write({"clean": "edited\n"})
    files, captures = snapshot(branch), set(store.iterdir())
    assert sum(watcher.has_moved() for watcher in watchers) == len(ON_DISK)
    assert not (tmp_path / "ran").exists()
    assert snapshot(branch) == files
    assert set(store.iterdir()) == captures


def test_a_source_that_is_gone_is_a_failure(branch):
    watchers = [watch(branch, **options) for options in SOURCES.values()]
    shutil.rmtree(branch / ".git")
    for watcher in watchers:
        with pytest.raises(EvidenceError, match="not a git repository"):
            watcher.has_moved()


@pytest.mark.parametrize(
    ("options", "moves"),
    [
        ({}, True),
        ({"commit": "a" * 40}, False),
        ({"commit": "a" * 64}, False),
        ({"commit": "a" * 12}, True),
        ({"base": "a" * 40}, True),
        ({"base": "main", "head": "a" * 40}, True),
        ({"base": "a" * 40, "head": "b" * 40}, False),
    ],
)
def test_only_full_commit_ids_cannot_move(options, moves):
    assert can_move(SourceOptions(**options)) == moves
