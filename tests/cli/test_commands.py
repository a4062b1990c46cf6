"""The command line: its streams, exit statuses and imports."""

import json
import re
import subprocess
import sys

import pytest

from tests.support import EVIDENCE, run
from tests.support.replies import Captured
from tests.support.repos import addition, numbered

COMMANDS = [
    "ci",
    "coverage",
    "dismiss",
    "post",
    "capture",
    "show",
    "verify",
    "prune",
    "list",
    "read",
    "search",
    "serve",
    "draft",
    "review",
    "report",
    "prepare-commit-msg",
    "status",
    "models",
]


def test_capture_prints_the_token_alone_and_other_commands_take_it(edited, store):
    done = run("capture", cwd=edited)
    token = done.out.strip()
    assert re.fullmatch(r"[0-9a-f]{64}\n", done.out)
    assert "3 files +3 -1" in done.err
    assert run("show", "--json", "--manifest", token).stdout == (store / token / "manifest.json").read_bytes()
    shown = run("show", "--manifest", token).out
    assert str(store / token / "changes.patch") in shown
    assert "src/app.py +1 -1" in shown
    assert run("verify", "--manifest", token).out.startswith(f"verified {token}")


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("list --unread --path src", {"unread": True, "path": "src"}),
        ("read --chunks 2 --page 1", {"chunks": "2"}),
        ("search NOTE --ignore-case --lines added", {"term": "NOTE", "ignore_case": True, "lines": "added"}),
    ],
)
def test_the_tool_commands_print_the_tools_text(edited, words, arguments):
    assert run(*words.split(), cwd=edited).out == Captured(edited).call(words.split()[0], **arguments) + "\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("read --page 9", 1, "error: not_found: "),
        ("read --page x", 2, "error: invalid_arguments: "),
        ("list --staged --commit HEAD", 2, "only one of"),
        (f"list --manifest {'a' * 64} --staged", 2, "finished capture"),
        ("serve --page-bytes 65537", 2, "65536"),
        ("lst", 2, "No such command"),
    ],
)
def test_failures_go_to_stderr(edited, words, status, message):
    done = run(*words.split(), cwd=edited, status=status)
    assert done.out == ""
    assert message in done.err


@pytest.mark.parametrize("command", ["show", "list", "read", "search x", "capture"])
def test_captured_text_cannot_drive_a_terminal(command):
    patch = b"Only in x: \x1b[2J\n" + addition(b"\\033]0;x\\007\\n[bold]\\302\\233", b"x\x1b[2J\rx\xc2\x9b")
    done = run(*command.split(), "--patch", "-", stdin=patch, env={"PYTHONIOENCODING": "ascii"})
    assert "\\x1b" in done.out + done.err
    assert not re.search("[\x1b\x07\r\x9b]", done.out + done.err)


def test_a_closed_or_full_output_is_no_traceback(edited):
    edited.write({f"file-{n}": numbered("x") for n in range(2000)})
    for redirect in ("| true", "> /dev/full"):
        done = subprocess.run(f"{EVIDENCE} show {redirect}", shell=True, cwd=edited, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        assert "Exception" not in done.stderr
    assert done.returncode == 1
    assert "No space left" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("show --json >&-", 1, "standard output is closed"),
        ("serve >&-", 1, "standard output is closed"),
        ("review >&-", 1, "standard output is closed"),
        ("serve <&-", 2, "standard input, and it is closed"),
        ("serve 0>/dev/null", 1, "Bad file descriptor"),
        ("list --patch - <&-", 2, "standard input, and it is closed"),
        ("capture <&- 2>&-", 0, ""),
        ("review --plan --max-prompt-tokens 0 2>&-", 2, ""),
        ("read --page x 2>/dev/full", 2, ""),
        ("capture 2>/dev/full", 0, ""),
    ],
)
def test_a_closed_standard_stream_is_no_traceback(edited, words, status, message, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # it hides a failure to flush at exit
    done = subprocess.run(f"{EVIDENCE} {words}", shell=True, cwd=edited, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert message in done.stderr
    assert done.returncode == status


@pytest.mark.long
def test_version_and_help_with_an_example_for_each_command():
    assert re.fullmatch(r"evidence, version \d+\.\d+\.\d+\n", run("--version").out)
    assert sorted(re.findall(r"^  (\w[\w-]*)  ", run("--help").out, re.M)) == sorted(COMMANDS)
    for command in COMMANDS:
        assert re.search(rf"Example: .*evidence {command}", run(command, "--help").out)


@pytest.mark.parametrize(
    ("words", "loaded"),
    [
        ("capture", []),
        ("list", ["pydantic"]),
        ("serve", ["mcp", "pydantic"]),
        ("--help", ["evidence_bridge", "pydantic"]),
    ],
)
def test_a_command_loads_only_what_it_needs(edited, words, loaded):
    program = """import atexit, json, sys
heavy = {"copilot", "evidence_bridge", "mcp", "pydantic", "rich"}
atexit.register(lambda: print(json.dumps(sorted(heavy & sys.modules.keys())), file=sys.stderr))
from evidence_server.cli.main import main
main()"""
    done = subprocess.run([sys.executable, "-c", program, words], cwd=edited, input="", capture_output=True, text=True)
    assert json.loads(done.stderr.splitlines()[-1]) == loaded
