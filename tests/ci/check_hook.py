"""The hook under the real pre-commit, which installs it from a copy of the working tree. .ci/run names this file."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.ci.committing import DRAFTED, TYPED, drafts, git, last_message, start_git
from tests.support import ROOT
from tests.support.model import Step
from tests.support.repos import Repo

PRE_COMMIT = [sys.executable, "-m", "pre_commit"]


def configuration(project, arguments=(), **top_level):
    """The manual's, pointed at the copy of this project."""
    block = re.search(
        r"^```yaml\n(default_install_hook_types.*?)^```", (ROOT / "docs/drafting.md").read_text(), re.M | re.S
    )
    settings = yaml.safe_load(block[1])
    (source,) = settings["repos"]
    source.update(repo=str(project), rev=project.id("HEAD"))
    source["hooks"][0]["args"] = list(arguments)
    return {".pre-commit-config.yaml": yaml.safe_dump(settings | top_level)}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    names = os.fsdecode(Repo(ROOT, create=False).git("ls-files", "-z")).split("\0")
    files = {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}
    return Repo(tmp_path_factory.mktemp("project") / "repo").commit(files)


@pytest.fixture(scope="module")
def pre_commit_home(project, tmp_path_factory):
    """The hook's environment is built once, while HOME is still the real one with pip's settings."""
    folder = tmp_path_factory.mktemp("pre-commit")
    repo = Repo(folder / "repo").commit(configuration(project))
    env = os.environ | {"PRE_COMMIT_HOME": str(folder / "home")}
    subprocess.run([*PRE_COMMIT, "install-hooks"], cwd=repo, env=env, check=True)
    return folder / "home"


@pytest.fixture
def install(changed, project, pre_commit_home, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(pre_commit_home))

    def with_arguments(*arguments, **top_level):
        changed.write(configuration(project, arguments, **top_level))
        subprocess.run([*PRE_COMMIT, "install"], cwd=changed, check=True)

    return with_arguments


@pytest.mark.parametrize(
    ("arguments", "edits"),
    [([], ["staged"]), (["-a"], ["named", "other", "staged"]), (["named.txt"], ["named"])],
    ids=["staged", "all", "path"],
)
def test_the_draft_is_of_what_is_committed(changed, install, model, arguments, edits):
    install()
    model.plays(drafts(f"{DRAFTED}\n#12 is fixed."))
    printed = git(changed, "commit", *arguments)
    assert last_message(changed) == f"{DRAFTED}\n #12 is fixed.", printed
    assert re.findall(r"\+(\w+) edit", model.last.pages[0]) == edits


def test_the_hook_drafts_though_the_configuration_filters_out_the_message_file(changed, install, model):
    install("--focus", "Briefly", files="^src/")
    model.plays(drafts())
    printed = git(changed, "commit")
    assert last_message(changed) == DRAFTED, printed


def test_pre_commit_tells_the_hook_of_the_users_own_message(changed, install, model):
    install()
    model.plays(drafts())
    # Only the source shows that this message is the user's, since it is empty.
    git(changed, "commit", "-m", "", "--edit")
    assert last_message(changed) == TYPED
    assert model.requests == []


def test_without_a_runtime_the_commit_goes_on(changed, install, model, monkeypatch):
    install()
    monkeypatch.setenv("COPILOT_CLI_PATH", "missing")
    assert "runtime_failed" in git(changed, "commit")
    assert last_message(changed) == TYPED


def test_without_a_sign_in_the_commit_goes_on(changed, install, model, monkeypatch):
    install()
    monkeypatch.delenv("COPILOT_PROVIDER_BASE_URL")  # the runtime stays offline
    assert "not signed in" in git(changed, "commit")
    assert last_message(changed) == TYPED


def test_after_a_timeout_the_commit_goes_on(changed, install, model):
    install("--timeout", "1")
    model.plays(Step(stall=True))
    assert "timed_out" in git(changed, "commit")
    assert last_message(changed) == TYPED


def test_after_an_interrupt_of_the_hook_the_commit_goes_on(changed, install, model, runtimes):
    def interrupt(request):
        (runtime,) = runtimes()
        hook = re.search(r"PPid:\s+(\d+)", Path(f"/proc/{runtime}/status").read_text())[1]
        os.kill(int(hook), signal.SIGINT)
        return Step(stall=True)

    install()
    model.plays(interrupt)
    assert "cancelled" in git(changed, "commit")
    assert last_message(changed) == TYPED


def test_ctrl_c_stops_git_itself_and_loses_no_work(changed, install, model):
    def press_ctrl_c(request):
        os.killpg(commit.pid, signal.SIGINT)
        return Step(stall=True)

    install()
    before = changed.git("status", "--short")
    model.plays(press_ctrl_c)
    with start_git(changed, "commit") as commit:
        commit.communicate()
    assert commit.returncode == -signal.SIGINT
    assert changed.git("status", "--short") == before
