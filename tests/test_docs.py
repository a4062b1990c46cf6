"""The manual's examples run. Blocks tagged `shell` install things or need an account, and are left out."""

import json
import os
import re
import subprocess
import sys
import tomllib
from contextlib import closing
from typing import get_args

import pytest

from evidence_server.errors import Code
from tests.benchmarks.measure import Server
from tests.support import EVIDENCE, ROOT
from tests.support.model import PUBLICATION, ModelServer, reader, reviewed, say, use

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(*languages):
    return [
        pytest.param(language, code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (language, code) in enumerate(re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S))
        if language in languages
    ]


def step(request):
    if "add_note" in request.tools:
        return say("Noted.") if request.results else use("add_note", text="plan")
    finding = {"body": "Unchecked.", "path": "src/app.py", "line": 10}
    return reader(use("submit_draft", **PUBLICATION) if "submit_draft" in request.tools else reviewed(finding))(request)


@pytest.mark.long
@pytest.mark.parametrize(("language", "code"), blocks("sh", "python"))
def test_an_example_runs(edited, language, code):
    edited.git("checkout", "-qb", "feature")
    edited.git("checkout", "logo.bin")
    edited.write({"logo.png": b"\0"}).git("add", "logo.png")
    edited.git("commit", "-m", "A logo", "logo.png")
    edited.git("add", "-A")
    command = ["bash", "-euo", "pipefail", "-c", code] if language == "sh" else [sys.executable, "-c", code]
    with closing(ModelServer()) as model:
        model.plays(step)
        env = os.environ | model.env | {"PATH": f"{os.path.dirname(EVIDENCE)}:{os.environ['PATH']}"}
        done = subprocess.run(command, cwd=edited, env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("language", "code"), blocks("json", "toml"))
def test_a_client_configuration_launches_the_server(edited, tmp_path, language, code):
    folder = tmp_path if "${workspaceFolder}" in code else edited
    code = code.replace("${workspaceFolder}", str(edited))
    (servers,) = (json.loads(code) if language == "json" else tomllib.loads(code)).values()
    assert servers["evidence"]["command"] == "evidence"
    with Server(EVIDENCE, *servers["evidence"]["args"], cwd=folder) as server:
        assert f"repository: {edited}" in server.call("evidence_list")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)(?:#([^)]+))?\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_path_that_the_architecture_names_exists():
    """A path starts at the repository's root or at that of either package."""
    starts = [ROOT, ROOT / "evidence_server", ROOT / "bridge/evidence_bridge"]
    words = re.findall(r"`([\w./-]+)`", (ROOT / "docs/architecture.md").read_text())
    paths = [word for word in words if "/" in word or word.endswith((".py", ".md", ".toml"))]
    assert paths
    assert [path for path in paths if not any((start / path).exists() for start in starts)] == []


def test_every_error_code_is_listed_with_what_to_do():
    listed = re.findall(r"^\| `(\w+)` \| .+ \| .+ \|$", (ROOT / "docs/errors.md").read_text(), re.M)
    assert sorted(listed) == sorted(get_args(Code))
