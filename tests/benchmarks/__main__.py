"""Every figure in docs/performance.md. Each baseline runs beside ours, interleaved, and medians are compared."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import capturing, compact, limits, names, peers, reviews, serving, source, stage, steps
from tests.benchmarks.inputs import Inputs
from tests.benchmarks.measure import Table
from tests.support.repos import GIT_ENV

GROUPS = {
    "capture": capturing,
    "serve": serving,
    "compact": compact,
    "source": source,
    "names": names,
    "peers": peers,
    "stage": stage,
    "steps": steps,
    "reviews": reviews,
    "limits": limits,
}

chosen = sys.argv[1:] or list(GROUPS)
if not set(chosen) <= set(GROUPS):
    sys.exit(f"the groups are: {' '.join(GROUPS)}")
git = subprocess.check_output(["git", "--version"], text=True).strip()
print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}, {git}")
table = Table()
with tempfile.TemporaryDirectory() as folder:
    os.environ.update(GIT_ENV, EVIDENCE_STORE=f"{folder}/store")
    inputs = Inputs(Path(folder))
    for name in chosen:
        GROUPS[name].measure(inputs, table)
print(f"\nmissed: {'; '.join(table.missed)}" if table.missed else "\nevery target holds")
sys.exit(bool(table.missed))
