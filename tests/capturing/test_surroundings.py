"""Where and how the command is started: its folder, its environment and its git."""

import shutil

import pytest

from evidence_server import EvidenceError, capture
from tests.support import EVIDENCE, run
from tests.support.replies import Captured, accounted
from tests.support.repos import Repo

IGNORE_RULES = [
    {".gitignore": "spaces/\n"},
    {".gitignore": "/spaces/one\n"},
    {".gitignore": "spaces/one/*\n"},
    {".git/info/exclude": "one/\n"},
    {"spaces/one/.gitignore": "*\n"},
]


@pytest.fixture
def workspace(repo):
    repo.commit({".gitignore": "spaces/\n"}).write({"spaces/one/app.py": "edited\n"})
    return repo / "spaces/one"


@pytest.mark.parametrize("rule", IGNORE_RULES)
def test_no_change_seen_from_an_ignored_folder_is_an_error(repo, store, rule):
    repo.commit(rule).write({"spaces/one/src/app.py": "edited\n"})
    for folder in ("spaces/one", "spaces/one/src"):
        with pytest.raises(EvidenceError, match=f"{folder} is ignored by the git repository {repo},.*--patch -"):
            capture(repo / folder)
    assert list(store.iterdir()) == []


@pytest.mark.parametrize("source", [["--staged"], ["--base", "HEAD"]])
def test_so_it_is_for_every_git_source(workspace, source):
    assert "is ignored by the git repository" in run("list", *source, cwd=workspace, status=1).err


def test_any_other_change_gets_a_warning_and_the_usual_token(repo, workspace, caplog):
    repo.write({"outer.txt": "1\n"})
    warning = f"captured the repository {repo}, which ignores {workspace}"
    done = run("capture", cwd=workspace)
    assert f"warning: {warning}" in done.err
    assert done.out.strip() == capture(repo)
    assert not caplog.text
    capture(workspace)
    assert warning in caplog.text


def test_a_folder_that_git_sees_into_is_not_ignored(repo):
    repo.write({".gitignore": "/kept\n*.log\n", "kept/forced": "1\n", "new/x.log": "1\n"}).git("add", "-f", "kept")
    repo.commit()
    for folder in ("kept", "new"):
        assert Captured(repo / folder).rows == {}


@pytest.mark.parametrize(
    "variables",
    [
        {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"},
        {"GIT_CONFIG_PARAMETERS": "'safe.directory'='*'"},
    ],
)
def test_safe_directory_from_the_environment_is_obeyed(edited, wrap_git, monkeypatch, variables):
    token = capture(edited)
    wrap_git("export GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
    with pytest.raises(EvidenceError, match=r"git cannot open \S+ fatal: detected dubious ownership"):
        capture(edited)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert capture(edited) == token


def test_settings_from_the_environment_count_as_those_of_a_file_do(edited, tmp_path, monkeypatch):
    plain = Captured(edited.write({".gitattributes": "*.bin filter=spy\n"}))
    edited.write({tmp_path / "ignore": "*.env\n", "secret.env": "1\n"})
    settings = {"core.excludesFile": tmp_path / "ignore", "diff.suppressBlankEmpty": "true", "diff.default.binary": "1"}
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(settings)))
    for number, (key, value) in enumerate(settings.items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{number}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{number}", str(value))
    assert capture(edited) == plain.token
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", f"'filter.spy.clean'='touch {tmp_path}/ran'")
    assert Captured(edited).changes["logo.bin"]["labels"] == ["withheld"]
    assert not (tmp_path / "ran").exists()


def test_a_dotfiles_repository_gets_an_error_whose_cures_work(tmp_path):
    home = Repo(tmp_path / "dotfiles").commit({"profile": "1\n"}).write({"profile": "2\n"})
    git_dir = shutil.move(home / ".git", tmp_path / "dotfiles.git")
    env = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(home)}
    error = run("capture", cwd=home, env=env, status=1).err
    assert "GIT_DIR and GIT_WORK_TREE are ignored" in error
    assert "git diff HEAD | evidence capture --patch -" in error
    patch = home.git("--git-dir", git_dir, "diff", "HEAD")
    assert "modified profile" in run("list", "--patch", "-", cwd=home, env=env, stdin=patch).out
    assert "added profile" in run("list", "--repo", git_dir, "--commit", "HEAD", cwd=home, env=env).out


@pytest.mark.parametrize("variable", ["GIT_DIR", "GIT_WORK_TREE"])
def test_a_variable_that_names_another_place_is_refused_unless_the_repository_is_named(edited, tmp_path, variable):
    token = capture(edited)
    other = Repo(tmp_path / "other").commit({"f": "1\n"})
    env = {variable: str(other / ".git" if variable == "GIT_DIR" else other)}
    assert f"To capture this one, give --repo {edited}" in run("capture", cwd=edited, env=env, status=1).err
    assert run("capture", "--repo", ".", cwd=edited, env=env).out.strip() == token
    assert run("capture", cwd=edited, env={"GIT_DIR": ".git", "GIT_WORK_TREE": "."}).out.strip() == token


def test_a_hook_in_a_linked_worktree_sees_its_own_index_and_no_other_checkout_does(edited, tmp_path):
    edited.git("worktree", "add", "-q", tmp_path / "linked")
    edited.git("add", "notes.txt")
    hook = f"{EVIDENCE} list --staged > {tmp_path}/own && {EVIDENCE} list --staged --repo {edited} > {tmp_path}/main"
    edited.write({".git/hooks/pre-commit": f"#!/bin/sh\n{hook}\n"})
    (edited / ".git/hooks/pre-commit").chmod(0o755)
    Repo(tmp_path / "linked", create=False).write({"src/util.py": "edited\n"}).git("commit", "-am", "x")
    assert accounted((tmp_path / "own").read_text())[0] == ["src/util.py"]
    assert accounted((tmp_path / "main").read_text())[0] == ["notes.txt"]


@pytest.mark.parametrize("system", ["jj", "sl", "hg"])
def test_another_systems_workspace_is_refused_with_the_cure(repo, workspace, system):
    repo.write({"outer.txt": "1\n", f"spaces/one/.{system}/state": "", "spaces/one/src/a": "", f".{system}/state": ""})
    error = run("capture", cwd=workspace / "src", status=1).err
    assert f"`{system} diff --git | evidence capture --patch -`" in error
    assert "outer.txt" in run("list", "--repo", repo, cwd=workspace).out


@pytest.mark.parametrize(
    ("old_git", "version"),
    [
        ('[ -n "$GIT_TRACE2" ] && echo "version 2.31.8" >&2', "2.31"),
        ('unset GIT_TRACE2; case "$*" in *--version) echo "git version 2.9.5"; exit;; esac', "2.9"),
    ],
    ids=["with tracing", "from before tracing"],
)
def test_an_old_git_is_refused_by_its_version(edited, wrap_git, old_git, version):
    wrap_git(old_git)
    with pytest.raises(EvidenceError, match=rf"needs git 2\.32 or later, and \S+ is {version}\. Install"):
        capture(edited)


def test_the_version_costs_no_process(edited, wrap_git):
    wrap_git('case "$*" in *version*) exit 1;; esac')
    assert "notes.txt" in Captured(edited).rows
