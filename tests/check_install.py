"""Install from a wheel and from a git URL into clean environments, and there capture, serve and draft.

Run by .ci/run. The git URL gives the last commit, not the working tree.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tests.benchmarks.measure import Server
from tests.support import ROOT
from tests.support.model import PUBLICATION, ModelServer, reader, say
from tests.support.repos import Repo

PIP = [sys.executable, "-m", "pip", "--quiet"]


def check(source, folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    subprocess.run([*PIP, "--python", folder / "venv/bin/python", "install", "--no-compile", source], check=True)
    assert len(list(folder.glob("venv/lib/*/site-packages/evidence_*/py.typed"))) == 2
    # Many host programs have a `bridge` package of their own.
    repo = Repo(folder / "host").commit({"bridge/__init__.py": "raise ImportError"}).write({"new.txt": "hello\n"})
    evidence, store = folder / "venv/bin/evidence", ("--store", folder / "store")
    with closing(ModelServer()) as model:
        model.plays(reader(say(PUBLICATION)))

        def output(*command):
            env = os.environ | model.env | {"PYTHONPATH": str(repo)}
            return subprocess.check_output(command, cwd=repo, env=env, text=True).strip()

        token = output(evidence, "capture", *store)
        with Server(evidence, "serve", "--manifest", token, *store) as server:
            assert "1+hello" in server.call("evidence_read")
        assert json.loads(output(evidence, "draft", "--format", "json", *store))["output"] == PUBLICATION
        assert "1+hello" in model.last.pages[0]
        print(f"{output(evidence, '--version')} works from {Path(source).name}")


with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
    work = Path(name)
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", work, ROOT], check=True)
    list(pool.map(check, [next(work.glob("*.whl")), f"git+{ROOT.as_uri()}"], [work / "wheel", work / "git"]))
