"""The import of the SDK, and the download of its runtime if there is no other. Deadlines still work meanwhile.

The import takes over a second, and the first download can take minutes. Neither can be interrupted where it runs.
"""

import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

import anyio.to_thread

from evidence_bridge.turns.environment import Environment
from evidence_server import EvidenceError

# What the SDK's own command prints before the runtime's path.
_PATH_LABEL = "Runtime cached at: "


async def load(environment: Environment, home: Path) -> str:
    """Import the SDK, and return the path of the runtime to start. Raises `runtime_failed` if there is none."""
    path = environment.runtime_path()
    # It runs beside the download. Its threads are daemons, so that a program that gives up on it can exit.
    threading.Thread(target=import_module, args=["copilot"], daemon=True).start()
    path = path or await _download(environment, home)
    await anyio.to_thread.run_sync(import_module, "copilot", abandon_on_cancel=True)  # waits for that import
    return path


async def _download(environment: Environment, home: Path) -> str:
    """Return the SDK's runtime, downloaded once. A process does that, since it can be killed and given variables."""
    # With -P, and away from the checkout, nothing in the change under review can pose as the SDK.
    command = [sys.executable, "-P", "-m", "copilot", "download-runtime"]
    variables = environment.variables | {"PYTHONIOENCODING": "utf-8"}
    done = await anyio.run_process(command, stdin=subprocess.DEVNULL, check=False, cwd=home, env=variables)
    _, found, path = done.stdout.decode(errors="replace").partition(_PATH_LABEL)
    if found:
        return path.strip()
    complaint = environment.credentials.hide_in_error(done.stderr.decode(errors="replace"))
    cause = complaint.strip().rpartition("\n")[2].removeprefix("Error: ")
    cure = "Run `npm install -g @github/copilot`, or set COPILOT_CLI_PATH"
    raise EvidenceError("runtime_failed", f"no Copilot runtime was found. {cure} ({cause})")
