"""A stage captures its change as `capture` does, and can be cancelled meanwhile."""

import json
import os
import signal
import subprocess

import pytest

from tests.support import EVIDENCE, run


def test_a_warning_is_given_once(edited):
    edited.commit()
    complaints = run("draft", "--exclude", "absent", cwd=edited).err
    assert complaints.count("warning: --exclude absent matches no changed path\n") == 1


@pytest.mark.parametrize(("source", "status"), [("--commit absent", 1), ("--staged --uncommitted", 2)])
def test_a_failure_is_told_as_capture_tells_it(edited, source, status):
    drafting = run("draft", *source.split(), cwd=edited, status=status)
    assert drafting.err == run("capture", *source.split(), cwd=edited, status=status).err


def test_ctrl_c_during_the_capture_gives_a_cancelled_result(edited, tmp_path, wrap_git):
    os.mkfifo(tmp_path / "started")
    wrap_git(f': >"{tmp_path}/started"; exec sleep 60')
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [EVIDENCE, "draft", "--format", "json"]
    with subprocess.Popen(command, cwd=edited, start_new_session=True, **pipes) as process:
        (tmp_path / "started").read_bytes()
        os.killpg(process.pid, signal.SIGINT)
        printed, complaints = process.communicate()
    assert (process.returncode, json.loads(printed)["outcome"]) == (130, "cancelled")
    assert b"Traceback" not in complaints
