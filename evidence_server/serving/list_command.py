"""The `evidence list` command that shows an agent the present change, once its server's capture is stale."""

import os
import re
import sys
from dataclasses import asdict, replace
from functools import cache
from tempfile import TemporaryDirectory

from evidence_server import platforms
from evidence_server.capturing.options import SourceOptions
from evidence_server.escapes import show_line, size
from evidence_server.storing.store import locate_store

# What the fullest overview can spare.
_COMMAND_BYTES = 3000
# No quoting keeps these literal in all the shells of Windows.
_EXPANDED_ON_WINDOWS = re.compile('["$`%!\u201c-\u201e]')


def command_line(options: SourceOptions, *, in_sandbox: bool = False) -> str | None:
    """Return the line of a stale reply that gives the command. None if that cannot be shown whole and exact.

    It names the repository and the store, since the agent's shell has another folder and other variables.
    """
    store = _temporary_store().name if in_sandbox and not options.store else locate_store(options.store)
    given = asdict(replace(options, repo=os.path.abspath(options.repo or "."), store=store))
    patterns = [("exclude", pattern) for pattern in given.pop("exclude")]
    words = [_program(), "list"]
    for name, value in [*given.items(), *patterns]:
        if value is None or value is False:
            continue
        words.append("--" + name.replace("_", "-"))
        if value is not True:
            text = platforms.with_slashes(str(value))
            if platforms.WINDOWS and _EXPANDED_ON_WINDOWS.search(text):
                return None
            words.append(platforms.quoted(text))
    command = " ".join(words)
    if show_line(command) != command or size(command) > _COMMAND_BYTES:
        return None
    return f"stale: if you can run commands, this shows the present change (as do read and search): `{command}`"


@cache
def _temporary_store() -> TemporaryDirectory[str]:
    """Return a private folder that a sandboxed command can write to. It is removed when the server exits."""
    return TemporaryDirectory(prefix="evidence-")


def _program() -> str:
    """Return our own path, since the agent's shell may have another `PATH`. PowerShell runs no quoted path."""
    if platforms.WINDOWS or os.path.basename(sys.argv[0]) != "evidence":
        return "evidence"
    return platforms.quoted(os.path.abspath(sys.argv[0]))
