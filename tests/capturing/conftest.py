import os
import shutil

import pytest


@pytest.fixture
def wrap_git(tmp_path, monkeypatch):
    """Put shell commands in front of every start of the real git."""

    def wrap(commands):
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/git").write_text(f'#!/bin/sh\n{commands}\nexec {shutil.which("git")} "$@"\n')
        (tmp_path / "bin/git").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    return wrap
