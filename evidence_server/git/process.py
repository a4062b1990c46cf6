"""Starting git, with a clean environment and no hooks. No other module starts it.

Of the inherited `GIT_*` variables it keeps only those that give configuration or limit the search for
a repository. The rest could point git at another repository, or change what it prints.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from typing import IO

from evidence_server import platforms
from evidence_server.errors import EvidenceError
from evidence_server.escapes import decode, shorten, show_line

_KEPT = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES")
# Settings given in the environment, as CI containers give `safe.directory`.
_SETTING_VARIABLE = re.compile(r"GIT_CONFIG_(?:COUNT|KEY_\d+|VALUE_\d+|PARAMETERS)")
# The first to obey GIT_CONFIG_GLOBAL, which keeps the user's settings out of our private directory.
OLDEST_VERSION = (2, 32)
# With these, any command prints git's version on stderr, so the check needs no process of its own.
PRINT_VERSION = {"GIT_TRACE2": "2", "GIT_TRACE2_BRIEF": "1"}
_VERSION = re.compile(rb"^(?:git )?version (\d+)\.(\d+)", re.M)
# Half a usual pipe's capacity, so that git can go on writing while a block is worked on.
_BLOCK_BYTES = 32 * 1024
# So that many small objects take one read.
_BUFFER_BYTES = 256 * 1024
_FIXED = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    # No transport at all, for a git too old to know GIT_NO_LAZY_FETCH.
    "GIT_ALLOW_PROTOCOL": "",
}


class Git:
    """Runs git in one folder, with `env` added and `settings` (`key=value`) in force. No hook runs.

    What a successful command says on stderr is kept in `warnings`. Failures are `capture_failed`.
    """

    def __init__(self, folder: Path, env: dict[str, str] | None = None, settings: Sequence[str] = ()) -> None:
        program = platforms.find_program("git", os.environ.get("PATH", os.defpath))
        if program is None:
            raise EvidenceError(
                "capture_failed", "git was not found on PATH. Install git, or give a patch file with --patch"
            )
        self._folder = folder
        self._command = [program]
        for setting in ("core.fsmonitor=", f"core.hooksPath={os.devnull}", *settings, *platforms.GIT_SETTINGS):
            self._command += ("-c", setting)
        env = env or {}
        # A caller that replaces the user's configuration file wants none of their other settings either.
        self._env = _inherited(with_settings="GIT_CONFIG_GLOBAL" not in env) | _FIXED | env
        self.warnings: list[str] = []

    def require_version(self, trace: bytes) -> None:
        """Refuse a git that is too old. `trace` is the stderr of any command run with `PRINT_VERSION`."""
        found = _VERSION.search(trace) or _VERSION.search(self.run("--version"))
        if found is None:
            return
        major, minor = int(found[1]), int(found[2])
        if (major, minor) < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            raise EvidenceError(
                "capture_failed",
                f"capturing needs git {oldest} or later, and {self._command[0]} is {major}.{minor}. "
                "Install a newer git, or pipe `git diff` into --patch -",
            )

    def attempt(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Run a command whose failure the caller explains."""
        try:
            return subprocess.run(
                [*self._command, *args], cwd=self._folder, env=self._env, input=stdin, capture_output=True
            )
        except OSError as error:
            raise EvidenceError("capture_failed", f"cannot run git in {self._folder}: {error.strerror}") from error

    def ask(self, *args: str) -> str:
        """Return what a command prints, without the space around it. A failure means no answer, and gives none."""
        done = self.attempt(*args)
        return os.fsdecode(done.stdout.strip()) if done.returncode == 0 else ""

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        """The output of a command that must succeed."""
        return self.complete(*args, stdin=stdin).stdout

    def complete(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Run a command that must succeed, and return its output and its warnings."""
        done = self.attempt(*args, stdin=stdin)
        self._finish(args[0], done.returncode, done.stderr)
        return done

    @contextmanager
    def stream(self, *args: str, scratch: Path) -> Iterator[Iterator[bytes]]:
        """Start a command, and give its output in blocks as it comes.

        Their end means success; leaving early stops git.
        """
        with tempfile.TemporaryFile(dir=scratch) as stderr, self.start(*args, stderr=stderr) as process:

            def blocks() -> Iterator[bytes]:
                assert process.stdout is not None
                while block := process.stdout.read(_BLOCK_BYTES):
                    yield block
                status = process.wait()
                stderr.seek(0)
                self._finish(args[0], status, stderr.read())

            try:
                yield blocks()
            finally:
                platforms.kill(process)

    def start(self, *args: str, stderr: int | IO[bytes] = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        """Start a command with pipes for its input and output, such as `cat-file --batch`. The caller ends it."""
        command = [*self._command, *args]
        try:
            process = subprocess.Popen(
                command, _BUFFER_BYTES, cwd=self._folder, env=self._env, stdin=PIPE, stdout=PIPE, stderr=stderr
            )
        except OSError as error:
            raise EvidenceError("capture_failed", f"cannot run git in {self._folder}: {error.strerror}") from error
        platforms.widen_pipe(process.stdout)
        return process

    def _finish(self, command: str, status: int, stderr: bytes) -> None:
        if status != 0:
            cause = stderr_summary(stderr) or f"status {status}"
            raise EvidenceError("capture_failed", f"git {command} failed: {cause}")
        for line in stderr.split(b"\n"):
            if line:
                self.warnings.append(show_line(decode(line)))


def _inherited(*, with_settings: bool) -> dict[str, str]:
    env = {}
    for name, value in os.environ.items():
        if not name.startswith("GIT_") or name in _KEPT or (with_settings and _SETTING_VARIABLE.fullmatch(name)):
            env[name] = value
    return env


def stderr_summary(stderr: bytes) -> str:
    """git's message as one short line that is safe to print."""
    one_line = " ".join(decode(stderr).split())
    return shorten(show_line(one_line), 600)


def fields(output: bytes) -> list[bytes]:
    """The fields of `-z` output."""
    return output.split(b"\0")[:-1]


def nul_joined(items: Sequence[bytes]) -> bytes:
    """The input for a command that takes `-z`."""
    return b"".join(item + b"\0" for item in items)
