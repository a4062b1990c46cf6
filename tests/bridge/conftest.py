"""The real SDK and runtime, offline, against a scripted model. Nothing here is skipped: no runtime is a failure."""

import asyncio
import json
from contextlib import nullcontext
from pathlib import Path

import psutil
import pytest

from evidence_bridge import StageOptions, review
from evidence_bridge.cli.gates import Gates, exit_status
from evidence_bridge.stages.briefing import Briefing
from evidence_bridge.stages.runner import open_source
from evidence_server import capture, open_evidence
from tests.support import WINDOWS
from tests.support.model import FILLER, FULL_CLI, ModelServer, runtime_path
from tests.support.repos import numbered


@pytest.fixture
def edited(repo):
    """An uncommitted change that a review can cover: app.py's line 10 edited, notes.txt added, logo.png changed."""
    repo.commit({"src/app.py": numbered("app"), "src/util.py": "untouched source\n", "logo.png": b"\0old"})
    app = numbered("app").replace("app 10\n", "total = price * count\n")
    return repo.write({"src/app.py": app, "notes.txt": "first note\nsecond note\n", "logo.png": b"\0new"})


@pytest.fixture
def filled(edited):
    """The same change behind a long file, so that the first prompt holds only the start of that."""
    return edited.write(FILLER)


@pytest.fixture
def runtimes(tmp_path):
    """The ids of this test's running runtimes."""

    def running():
        program = str(runtime_name(tmp_path))
        return [each.pid for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [""])[0] == program]

    return running


def runtime_name(tmp_path):
    """A link of the test's own, which tells its runtimes from other tests'. On Windows the tests take turns."""
    return runtime_path() if WINDOWS else tmp_path / "runtime"


@pytest.fixture
def model(monkeypatch, tmp_path, runtimes):
    """Every test that uses it also proves that it left no process and no session behind."""
    server = ModelServer()
    if not WINDOWS:
        runtime_name(tmp_path).symlink_to(runtime_path())
    for name, value in (server.env | {"COPILOT_CLI_PATH": str(runtime_name(tmp_path))}).items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()
    assert runtimes() == []
    # The full CLI also keeps its settings and its own logs there.
    lasting = ("*.lock", "config.json", "logs/*.log") if FULL_CLI else ("*.lock", ".evidence-lock")
    files = [path for path in (tmp_path / "store-copilot").rglob("*") if path.is_file()]
    assert [path for path in files if not any(map(path.match, lasting))] == []


@pytest.fixture
def stage(request):
    """Run `draft` or `review` on the standard change, or on another capture."""

    def run(function, evidence=None, **options):
        if evidence is None:
            edited = request.getfixturevalue("edited")
            evidence, options = open_evidence(capture(edited)), {"repo": edited} | options
        return asyncio.run(function(evidence, StageOptions(**options)))

    return run


@pytest.fixture
def briefed():
    """The briefing that a stage would give for a capture of a repository. No runtime is started."""

    def make(name, evidence, repo, limit=128_000, **given):
        options = StageOptions(repo=repo, **given)
        with open_source(evidence, options) or nullcontext() as source:
            return Briefing(name, evidence, source, options, limit)

    return make


@pytest.fixture
def logged():
    def read(result, *types):
        events = map(json.loads, Path(result.events.path).read_text().splitlines())
        return [event for event in events if not types or event["type"] in types]

    return read


@pytest.fixture
def gated(stage):
    """A review's result, and the exit status that it gets under `--fail-on high --require-complete`."""

    def run(evidence=None, **options):
        result = stage(review, evidence, **options)
        return result, exit_status(result, Gates("high", require_complete=True))

    return run
