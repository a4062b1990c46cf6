import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.repos import GIT_ENV, Repo, numbered, release_change

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job starts with SIGINT ignored, and would pass that on to the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch, request):
    """Each test has its own store and home, and none of the user's git or Copilot settings."""
    if not request.node.get_closest_marker("live"):
        for name in os.environ:
            if name.startswith(("GIT_", "COPILOT_", "GH_", "GITHUB_", "GITLAB_", "CI_", "XDG_")):
                monkeypatch.delenv(name)
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(tmp_path / "home"))
        (tmp_path / "home").mkdir()
    for name, value in (GIT_ENV | {"EVIDENCE_STORE": str(tmp_path / "store")}).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "store"


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def edited(repo):
    """An uncommitted change: app.py's line 10 edited, notes.txt added and logo.bin changed."""
    repo.commit({"src/app.py": numbered("app"), "src/util.py": "untouched source\n", "logo.bin": b"\0old"})
    app = numbered("app").replace("app 10\n", "total = price * count\n")
    return repo.write({"src/app.py": app, "notes.txt": "first note\nsecond note\n", "logo.bin": b"\0new"})


@pytest.fixture(scope="session")
def django(tmp_path_factory):
    return release_change(tmp_path_factory.mktemp("django") / "repo", "Django", "4.2", "5.1")


@pytest.fixture
def wrap_git(tmp_path, monkeypatch):
    """Put shell commands in front of every start of the real git."""

    def wrap(commands):
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/git").write_text(f'#!/bin/sh\n{commands}\nexec {shutil.which("git")} "$@"\n')
        (tmp_path / "bin/git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    return wrap
