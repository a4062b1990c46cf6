"""`draft` captures in a child process. A user must not be able to tell."""

import json
import os
import signal
import subprocess

import pytest

from tests.support import EVIDENCE, run


def test_another_process_captures_and_its_warning_is_given_once(edited, tmp_path, wrap_git):
    edited.commit()
    wrap_git(f'echo $PPID >>"{tmp_path}/parents"')
    command = [EVIDENCE, "draft", "--exclude", "absent"]
    with subprocess.Popen(command, cwd=edited, stderr=subprocess.PIPE) as process:
        complaints = process.stderr.read().decode()
    assert complaints.count("warning: --exclude absent matches no changed path\n") == 1
    assert str(process.pid) not in (tmp_path / "parents").read_text().split()


@pytest.mark.parametrize(("source", "status"), [("--commit absent", 1), ("--staged --uncommitted", 2)])
def test_a_failure_is_told_as_capture_tells_it(edited, source, status):
    drafting = run("draft", *source.split(), cwd=edited, status=status)
    assert drafting.err == run("capture", *source.split(), cwd=edited, status=status).err


def test_no_module_of_the_checkout_is_run(edited, tmp_path):
    posing = f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
    edited.commit({"pickle.py": posing, "evidence_server/__init__.py": posing})
    assert "no changes" in run("draft", "--format", "commit", cwd=edited).err
    assert not (tmp_path / "ran").exists()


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
