"""The bridge's commands, as an operator runs them."""

import json
import os
import pty
import signal
import subprocess
import threading
from contextlib import suppress

import pytest

from tests.support import EVIDENCE, run
from tests.support.model import FILLER, FILLER_PATCH, PUBLICATION, Step, reader, reviewed, say, use
from tests.support.repos import addition, numbered

pytestmark = pytest.mark.long

FINDING = {"body": "Wrong.", "path": "f", "line": 1, "severity": "medium"}
PATCH = addition(b"f", b"text")


def test_a_draft_pipes_into_git_commit(edited, model):
    edited.write(FILLER)
    edited.git("add", "-A")
    model.plays(use("evidence_read", path="src"), say(PUBLICATION | {"commitMessage": "Add é\r\n\r\nBody \x1b[2J"}))
    done = run("draft", "--staged", "--format", "commit", cwd=edited)
    assert "Not read (2 paths): 0.txt, notes.txt" in done.err
    assert edited.git("rev-list", "--count", "HEAD") == b"1\n"
    edited.git("commit", "-F", "-", stdin=done.stdout)
    assert edited.git("log", "-1", "--format=%B").decode().strip() == "Add é\n\nBody \\x1b[2J"


@pytest.mark.parametrize(
    ("step", "gates", "status"),
    [
        (reader(reviewed(FINDING)), "--fail-on high", 0),
        (reviewed(), "--fail-on high", 3),
        (reviewed(), "--fail-on high --allow-incomplete", 0),
        (reader(reviewed(FINDING | {"line": 99})), "--fail-on medium", 3),
        (reviewed(), "--require-complete", 3),
        (Step(status=400), "--require-complete", 1),
    ],
)
def test_a_piped_patch_is_reviewed_with_no_checkout_and_gated(model, tmp_path, step, gates, status):
    model.plays(step)
    (tmp_path / "task").write_bytes("Check the naïve parts\r\n".encode("utf-8-sig"))
    patch = FILLER_PATCH + PATCH
    options = ["--format", "json", "--instructions", "task", *gates.split()]
    result = json.loads(run("review", "--patch", "-", *options, stdin=patch, cwd=tmp_path, status=status).out)
    assert result["outcome"] == ("failed" if status == 1 else "completed")
    assert not result["source_access"]
    assert result["model"]["prompt_limit_source"] == "estimated"
    assert "\nCheck the naïve parts\n" in model.last.prompts[0]


def test_a_failed_capture_is_a_result_too():
    result = json.loads(run("review", "--patch", "-", "--format", "json", status=1).out)
    assert (result["outcome"], result["manifest"]) == ("failed", None)
    assert "empty" in result["error"]
    assert "INCOMPLETE" in run("review", "--patch", "-", "--format", "sarif", status=1).out
    assert run("draft", "--patch", "-", "--format", "commit", status=1).out == ""


def test_a_clean_tree_needs_no_runtime(edited):
    done = run("draft", "--format", "commit", cwd=edited.commit(), env={"COPILOT_CLI_PATH": "/absent"})
    assert (done.out, done.err) == ("", "no changes\n")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_reaches_the_whole_group_and_gives_a_cancelled_result(edited, model, sent):
    asked = threading.Event()
    model.plays(lambda _: (asked.set(), say("", stall=True))[1])
    command = [EVIDENCE, "review", "--format", "json"]
    with subprocess.Popen(command, cwd=edited, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert asked.wait(60)
        os.killpg(process.pid, sent)
        result = json.load(process.stdout)
    assert (process.returncode, result["outcome"], len(model.requests)) == (130, "cancelled", 1)
    with open(result["events"]["path"]) as log:
        assert json.loads(log.readlines()[-1])["code"] == "cancelled"


def test_a_terminal_shows_progress(edited, model):
    model.plays(reader(say(reviewed().text, drip=0.02)))
    screen, terminal = pty.openpty()
    seen = b""
    with subprocess.Popen(
        [EVIDENCE, "review"], cwd=edited, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                seen += more
    os.close(screen)
    assert b"slices 0/1 | 100% read | 29:" in seen
    assert b"Review complete" in seen


def test_a_plan_calls_no_model(model):
    patch = b"".join(addition(b"%d" % n, numbered("row", 800).encode()) for n in range(3)) + addition(b"uv.lock", b"x")
    options = ["review", "--plan", "--patch", "-", "--max-prompt-tokens", 16_000, "--max-sessions", 2]
    text = run(*options, stdin=patch).out
    assert text.startswith("3 slices")
    assert text.count("NOT RUN") == 1
    assert "1 generated chunk" in text
    plan = json.loads(run(*options, "--format", "json", stdin=patch).out)
    assert [(each["paths"], each["run"]) for each in plan["slices"]] == [(["0"], True), (["1"], True), (["2"], False)]
    assert model.requests == []


def test_status_and_models_with_a_custom_provider(model):
    assert "1.0.89 (supported)" in run("status").out
    assert "a custom provider has no model list" in run("models", status=1).err


def test_no_sign_in_gives_the_commands_that_mend_it(model, monkeypatch, store):
    monkeypatch.delenv("COPILOT_PROVIDER_BASE_URL")
    cure = f"COPILOT_HOME={store}-copilot COPILOT_DISABLE_KEYTAR=1 copilot login"
    assert cure in run("status", status=1).out
    assert cure in run("draft", "--patch", "-", stdin=PATCH, status=1).err


@pytest.mark.parametrize(
    ("program", "message"), [("/absent", "not a program"), ("false", "could not start"), ("", "npm install -g")]
)
def test_a_missing_or_broken_runtime(program, message):
    env = {"COPILOT_CLI_PATH": program, "COPILOT_SKIP_CLI_DOWNLOAD": "1", "COPILOT_OFFLINE": "true"}
    env |= {} if program else {"PATH": os.path.dirname(EVIDENCE)}
    assert message in run("status", env=env, status=1).err
