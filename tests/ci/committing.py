"""Committing with the real git, and an editor that accepts whatever it is shown."""

import os
import subprocess

from tests.support.model import PUBLICATION, reader, say

DRAFTED = PUBLICATION["commitMessage"]
# Stands for a person who types a message only if the editor opens without one.
TYPED = "Typed by hand"
_EDITOR = (
    f"""f() {{ head -n 1 "$1" | grep -q . || {{ echo '{TYPED}' | cat - "$1" >"$1.new"; mv "$1.new" "$1"; }}; }}; f"""
)


def drafts(message=DRAFTED):
    return reader(say(PUBLICATION | {"commitMessage": message}))


def start_git(repo, *arguments):
    """In a process group of its own, as a shell would start it."""
    return subprocess.Popen(
        ["git", *arguments],
        cwd=repo,
        env=os.environ | {"GIT_EDITOR": _EDITOR},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
    )


def git(repo, *arguments):
    """Run a command that must succeed, and return all that it printed."""
    with start_git(repo, *arguments) as process:
        printed = process.communicate()[0]
    assert process.returncode == 0, printed
    return printed


def last_message(repo):
    return repo.git("log", "-1", "--format=%B").decode().rstrip()
