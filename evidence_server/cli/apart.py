"""Capturing in a child process, so that a command can use its own for other work. A thread would only take turns."""

import gc
import pickle
import subprocess
import sys
from collections.abc import Callable

from evidence_server.capturing.capture import capture_manifest
from evidence_server.capturing.options import SourceOptions


def capture_apart(options: SourceOptions, warn: Callable[[str], None]) -> str:
    """Capture a change from git, and return its token. It warns and fails as `capture_manifest` does."""
    # With -P, nothing in the checkout can pose as a module.
    command = [sys.executable, "-P", "-m", __name__]
    child = subprocess.run(command, input=pickle.dumps(options), capture_output=True, check=False)
    if child.returncode != 0:
        # Whatever the cause, meeting it again here gives its own error.
        token, _ = capture_manifest(options, warn)
    else:
        token, warnings = pickle.loads(child.stdout)
        for warning in warnings:
            warn(warning)
    return token


def _capture_for_parent() -> None:
    gc.disable()
    warnings: list[str] = []
    token, _ = capture_manifest(pickle.load(sys.stdin.buffer), warnings.append)
    pickle.dump((token, warnings), sys.stdout.buffer)


if __name__ == "__main__":
    _capture_for_parent()
