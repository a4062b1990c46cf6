"""Marker text planted in private files, secret values and our own keys shows nowhere, whatever is renamed or fails.

Every private line that matters holds `MARKER`. A rename to an allowed path leaves that line behind, since text that it
carries there is rightly shown.
"""

import base64
import json
import random
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest

from evidence_bridge import draft, load_result, report, review
from evidence_server import Tools, capture, open_evidence
from evidence_server.host import Source
from tests.support import run
from tests.support.formats import FORMATS
from tests.support.model import PUBLICATION, Step, finding, finish, say
from tests.support.repos import numbered
from tests.support.secrets import MARKER, secret_lines

# Written to an ordinary file, to prove that the places where we look for the marker do show the change.
VISIBLE = "Zq7visible"
EXCLUDE = ["secrets/", "*.private", "/conf/prod.yml"]
EXCLUDED = ["secrets/a", "secrets/deep/b.py", "lib/secrets/c", "x.private", "lib/y z.private", "conf/prod.yml"]
CREDENTIAL_NAMES = [".env", "api/.env.local", ".netrc", "deploy/id_rsa", "infra/main.tfstate", "web/.npmrc"]
KEY_FILES = ["tls/server.pem", "service.json"]
ORDINARY = ["app.py", "lib/util.py", "example.env", "conf/dev.yml", "notes.md", "logo.svg"]
PATHS = [*EXCLUDED, *CREDENTIAL_NAMES, *KEY_FILES, *ORDINARY]
SOURCES = ["worktree", "staged", "base and worktree", "commit", "range", "patch"]
SEARCHES = ["evidence_search", "source_search"]
OUR_KEYS = {
    "COPILOT_PROVIDER_API_KEY": "{}\r",
    "COPILOT_PROVIDER_BEARER_TOKEN": " {}\n",
    "COPILOT_PROVIDER_HEADERS": "X-Auth: Token {}",
    "COPILOT_PROVIDER_API_KEY_COMMAND": "cat $KEY_FILE",
    "GH_TOKEN": "{}",
}
OUR_KEY = f"sk-{MARKER}-0123456789abcdef"


def content(path, body, chance):
    """A file with these ordinary lines. A private one also has a line with the marker."""
    if path in ORDINARY:
        return body
    if path in KEY_FILES:
        encoded = MARKER + base64.b64encode(chance.randbytes(60)).decode()
        key = f"-----BEGIN PRIVATE KEY-----\n{encoded}\n-----END PRIVATE KEY-----\n"
        return body + (json.dumps(key) + "\n" if path.endswith(".json") else key)
    lines = body.splitlines(keepends=True)
    lines.insert(chance.randrange(len(lines)), f"{MARKER} {chance.random()}\n")
    return "".join(lines)


@dataclass
class Planted:
    """A change, as the arguments of `capture` and as the command's options."""

    arguments: dict
    options: list


def plant(repo, source, chance):
    """Commit some files, and then add, edit, delete and rename at random."""
    bodies = {path: numbered(f"line of file {PATHS.index(path)}") for path in chance.sample(PATHS, 13)}
    repo.commit({path: content(path, body, chance) for path, body in bodies.items()})
    # A committed change is stored as it is, so there the credential files are left alone.
    is_committed = source in ("commit", "range")
    movable = [*EXCLUDED, *ORDINARY] if is_committed else PATHS
    free = [path for path in movable if path not in bodies]
    chance.shuffle(free)
    for path in [path for path in bodies if path in movable]:
        action = chance.choice(["keep", "edit", "delete", "rename", "rename", "copy"])
        if action == "edit":
            repo.write({path: content(path, bodies[path].replace(" 20\n", " edited\n"), chance)})
        if action in ("rename", "copy") and free:
            target = free.pop()
            repo.write({target: content(target, bodies[path], chance)})
        if action in ("delete", "rename"):
            repo.write({path: None})
    repo.write({"visible.py": f"{VISIBLE}\n"})

    if "worktree" not in source or chance.random() < 0.5:
        repo.git("add", "-A")
    if is_committed:
        repo.commit()
    patch = repo.path.with_name("change.patch")
    patch.write_bytes(repo.git("diff", "--cached", chance.choice(["-M", "--find-copies-harder", "--no-renames"])))
    return {
        "worktree": Planted({}, []),
        "staged": Planted({"staged": True}, ["--staged"]),
        "base and worktree": Planted({"base": "HEAD", "uncommitted": True}, ["--base=HEAD", "--uncommitted"]),
        "commit": Planted({"commit": "HEAD"}, ["--commit=HEAD"]),
        "range": Planted({"base": "HEAD~"}, ["--base=HEAD~"]),
        "patch": Planted({"patch": patch}, ["--patch", patch]),
    }[source]


def prying_calls():
    """Every way to ask for private text. The term is only the marker's start, since a reply may repeat it."""
    calls = [("evidence_list", {"expand": True}), ("source_list", {"path": "*"})]
    calls += [(tool, {"term": MARKER[:4]}) for tool in SEARCHES]
    calls += [("evidence_read", {"path": path, "compact": False}) for path in [*PATHS, "visible.py"]]
    return calls + [("source_read", {"path": path, "side": side}) for path in PATHS for side in ("old", "new")]


def files_under(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {str(path): path.read_bytes().decode(errors="replace") for path in paths}


def leaks(texts):
    return [name for name, text in texts.items() if MARKER in text]


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(6, 30))])
def test_no_capture_or_reply_holds_a_marker(repo, store, seed):
    planted = plant(repo, SOURCES[seed % len(SOURCES)], random.Random(seed))
    evidence = open_evidence(capture(repo, exclude=EXCLUDE, **planted.arguments))
    tools = Tools(evidence)
    texts = files_under(store)
    with Source.open(evidence, Path(repo), ()) or nullcontext(tools) as source:
        for name, arguments in prying_calls():
            answering = source if name.startswith("source") else tools
            texts[f"{name} {arguments}"] = answering.call(name, arguments).text
    assert leaks(texts) == []
    assert VISIBLE in texts[f"evidence_read { {'path': 'visible.py', 'compact': False} }"]


# How the model goes on once it has pried, and the command's exit status. Each one repeats our key.
ENDINGS = {
    "a finding": (
        Step(calls=[finding({"body": OUR_KEY, "severity": "low", "path": OUR_KEY}), finish("low", summary=OUR_KEY)]),
        0,
    ),
    "401": (Step(f"bad key {OUR_KEY}", status=401), 1),
    "400": (Step(f"bad header {OUR_KEY}", status=400, error={"code": OUR_KEY}), 1),
    "no answer": (say(f"I was given {OUR_KEY}", reasoning=OUR_KEY), 1),
    "cut off": (say(f"I was given {OUR_KEY}", finish="length"), 1),
    "stalled": (say(f"I was given {OUR_KEY}", stall=True), 1),
    "an unknown tool": (Step(calls=[(OUR_KEY, {OUR_KEY: OUR_KEY}), ("source_read", {"path": OUR_KEY})]), 1),
}


@pytest.mark.long
@pytest.mark.parametrize("seed", range(len(ENDINGS)))
@pytest.mark.runtime
def test_nothing_that_a_review_sends_or_writes_holds_a_marker(repo, model, store, tmp_path, seed):
    chance = random.Random(seed)
    planted = plant(repo, SOURCES[seed % len(SOURCES)], chance)
    (tmp_path / "key").write_text(OUR_KEY)
    variable, form = list(OUR_KEYS.items())[seed % len(OUR_KEYS)]
    env = {variable: form.format(OUR_KEY), "KEY_FILE": str(tmp_path / "key")}
    name, (ending, status) = list(ENDINGS.items())[seed]
    options = [*planted.options, *(f"--exclude={pattern}" for pattern in EXCLUDE)]
    if chance.random() < 0.5:  # the stage then knows of the exclusions only through the capture
        options = ["--manifest", run("capture", *options, cwd=repo).out.strip(), "--repo", repo]
    if name == "stalled":
        options.append("--idle-timeout=5")

    model.plays(Step(calls=prying_calls()), ending)
    saved = tmp_path / "out" / "result.json"
    done = run("review", *options, "--result", saved, cwd=repo, env=env, status=status)

    # Later requests repeat what the model itself said.
    texts = {f"request {number}": json.dumps(request.body) for number, request in enumerate(model.requests[:2])}
    texts |= {"stdout": done.out, "stderr": done.err}
    texts |= files_under(*tmp_path.glob("store*"), saved.parent, tmp_path / "home")
    result = load_result(saved)
    texts |= {form: report(result, form, evidence=open_evidence(result.manifest)) for form in FORMATS}
    assert leaks(texts) == []
    assert VISIBLE in texts["request 1"]
    assert "******" in texts[result.events.path]


@pytest.fixture
def with_secrets(repo):
    """A branch with every kind of secret value in its change, its source, its messages and its conventions."""
    chance = random.Random(1)

    def text(name):
        return "\n".join([f"{VISIBLE} in {name}", *secret_lines(chance), ""])

    heading = f"client(ghp_{MARKER * 9})\n{numbered('  line')}"
    repo.write({"AGENTS.md": text("conventions"), ".github/pull_request_template.md": text("a template")})
    repo.commit({"same.py": text("source"), "gone.py": text("old"), "far.py": heading}, secret_lines(chance)[0])
    repo.git("checkout", "-qb", "feature")
    change = {"new.py": text("new"), "gone.py": None, "far.py": heading.replace("line 10", "edit")}
    change |= {".env": f"DEBUG=true\nANY={MARKER}1\n", "deploy.sh": f"login {OUR_KEY}\n"}
    return repo.commit(change, f"{secret_lines(chance)[3]}\n\n{text('a message')}")


@pytest.mark.parametrize("function", [review, draft])
@pytest.mark.runtime
def test_no_secret_value_leaves_a_stage(with_secrets, model, stage, store, monkeypatch, function):
    monkeypatch.setenv("GITLAB_TOKEN", OUR_KEY)
    evidence = open_evidence(capture(with_secrets, base="main"))
    calls = [("evidence_list", {"expand": True}), ("evidence_read", {})]
    calls += [(tool, {"term": term}) for tool in SEARCHES for term in (MARKER[:4], "=")]
    calls += [("source_read", {"path": path}) for path in ("same.py", "new.py", "deploy.sh", ".env")]
    findings = [
        finding({"body": "A secret.", "severity": "low", "path": path, "line": 2}) for path in ("new.py", "same.py")
    ]
    answer = Step(calls=[*findings, finish("low")]) if function is review else say(PUBLICATION)
    model.plays(Step(calls=calls), answer)
    description = "\n".join([f"{VISIBLE} in a description", *secret_lines(random.Random(2))])
    result = stage(function, evidence, repo=with_secrets, description=description)

    assert result.outcome == "completed"
    texts = {f"request {number}": json.dumps(request.body) for number, request in enumerate(model.requests)}
    texts |= {"result": result.model_dump_json(), "log": Path(result.events.path).read_text()}
    texts |= {form: report(result, form, evidence=evidence) for form in (FORMATS if function is review else ["text"])}
    assert leaks(texts) == []
    for place in ("conventions", "source", "old", "new", "a message", "a description"):
        assert f"{VISIBLE} in {place}" in texts["request 1"]
    assert "login [secret: credential, 29 characters]" in texts["request 1"]
    assert MARKER in (store / evidence.token / "changes.patch").read_text()
