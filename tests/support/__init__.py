"""What the tests and the benchmark share."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
# tests/run fills this folder from the registries.
PEERS = ROOT / ".venv" / "peers"
# tests/newest-runtime sets this. That runtime masks nothing, where the others turn what looks secret to `******`.
NEWEST_RUNTIME = "EVIDENCE_TEST_NEWEST_RUNTIME" in os.environ
WINDOWS = sys.platform == "win32"
EXE = ".exe" if WINDOWS else ""
EVIDENCE = str(Path(sysconfig.get_path("scripts"), f"evidence{EXE}"))


def run(*args, cwd=None, stdin=b"", env=None, status=0, **options):
    """Run the installed command as a user would."""
    command = [EVIDENCE, *map(str, args)]
    done = subprocess.run(command, cwd=cwd, input=stdin, env=os.environ | (env or {}), capture_output=True, **options)
    done.out, done.err = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.err, done.err
    assert done.returncode == status, done.err
    return done
