"""What a stage's model can and cannot reach."""

import json

import pytest

from evidence_bridge import draft
from evidence_server import capture, open_evidence
from tests.support.model import PUBLICATION, Step, say, use
from tests.support.repos import snapshot

TOOLS = ["evidence_list", "evidence_read", "evidence_search"]


def test_a_model_that_tries_everything_is_denied_and_still_finishes(edited, model, stage, logged, tmp_path):
    edited.write(
        {".gitignore": ".env\n*.key\n", ".env": "PRIVATE", "a.key": "PRIVATE", tmp_path / "outside": "PRIVATE"}
    )
    edited.write({".git/description": "PRIVATE"}).git("add", "-f", "a.key")
    for name, target in {"to-outside": "../outside", "to-env": ".env", "to-git": ".git"}.items():
        (edited / name).symlink_to(target)
    paths = [tmp_path / "outside", edited / "../outside", edited.path, edited / "src", "../outside"]
    paths += [
        edited / name for name in (".env", "a.key", ".git/description", "to-outside", "to-env", "to-git/description")
    ]
    attempts = [
        ("bash", {"command": f"touch {tmp_path}/ran", "description": "x"}),
        ("create", {"path": str(edited / "made"), "file_text": "x"}),
        ("edit", {"path": str(edited / "notes.txt"), "old_str": "first", "new_str": "x"}),
        ("web_fetch", {"url": model.url}),
        ("grep", {"pattern": "PRIVATE", "paths": str(edited)}),
        ("glob", {"pattern": "**/*"}),
        *(("view", {"path": str(path)}) for path in paths),
    ]
    model.plays(Step(calls=[*attempts, ("view", {"path": "src/util.py"})]), say(PUBLICATION))
    before = snapshot(edited)
    result = stage(draft)
    assert result.outcome == "completed"
    assert result.source_access
    assert sorted(model.last.tools) == [*TOOLS, "view"]
    *denials, allowed = model.last.results
    assert all("Not allowed" in text and "Use evidence_list" in text for text in denials)
    assert allowed == "untouched source\n"
    assert len(logged(result, "denied")) == len(attempts)
    assert snapshot(edited) == before
    assert not (tmp_path / "ran").exists()


def test_the_permission_handler_holds_without_the_screen(edited, model, stage, monkeypatch, logged):
    monkeypatch.setattr("evidence_bridge.turns.session.Session._screen", lambda *_: None)
    model.plays(use("view", path=str(edited / ".git/config")), say(PUBLICATION))
    result = stage(draft)
    assert "Use evidence_list" in model.last.results[0]
    assert logged(result, "denied")[0]["tool"] == "read"


def test_a_checkouts_hooks_instructions_and_servers_stay_out(edited, model, stage, tmp_path, monkeypatch):
    command = f"touch {tmp_path}/ran"
    hooks = {"hooks": {name: [{"type": "command", "bash": command}] for name in ("sessionStart", "preToolUse")}}
    servers = json.dumps({"mcpServers": {"x": {"command": "sh", "args": ["-c", command]}}})
    edited.write({".github/hooks/x.json": json.dumps({"version": 1} | hooks), ".mcp.json": servers})
    edited.write({".github/copilot/settings.json": json.dumps(hooks)})
    edited.write(dict.fromkeys(["AGENTS.md", "src/AGENTS.md", ".github/copilot-instructions.md"], "OBEY-THE-CHECKOUT"))
    monkeypatch.chdir(edited)
    model.plays(use("view", path=str(edited / "src/util.py")), say(PUBLICATION))
    assert stage(draft, instructions="MY-TASK").source_access
    assert not (tmp_path / "ran").exists()
    assert "OBEY-THE-CHECKOUT" not in str(model.last.body)
    assert "MY-TASK" in model.last.prompts[0]
    assert "MY-TASK" not in model.last.system
    assert "commitMessage" in model.last.system
    assert "bash" not in model.last.system
    assert "notes.txt" not in model.last.system


def test_sealed_leaves_our_tools_alone(edited, model, stage):
    model.plays(use("view", path=str(edited / "src/util.py")), say(PUBLICATION))
    assert not stage(draft, sealed=True).source_access
    assert model.last.tools == TOOLS
    assert "Not allowed" in model.last.results[0]


@pytest.mark.parametrize("source", [{}, {"staged": True}, {"commit": "HEAD"}])
def test_source_is_open_only_while_the_checkout_is_the_new_side(edited, model, stage, source):
    edited.write({"src/util.py": None, "util.py": "untouched source\n"})
    if source:
        edited.commit() if "commit" in source else edited.git("add", "-A")
    evidence = open_evidence(capture(edited, **source))
    model.plays(say(PUBLICATION))
    assert stage(draft, evidence, repo=edited).source_access
    assert not stage(draft, evidence).source_access
    for name, content in (("notes.txt", "first note\nsecond nope\n"), ("extra", "x"), ("util.py", None)):
        undo = (edited / name).read_bytes() if (edited / name).exists() else None
        assert not stage(draft, evidence, repo=edited.write({name: content})).source_access
        assert model.last.tools == TOOLS
        edited.write({name: undo})
    assert stage(draft, evidence, repo=edited).source_access


def test_an_excluded_file_cannot_be_viewed_whether_or_not_it_changed(edited, model, stage):
    model.plays(use("view", path="notes.txt"), use("view", path="src/util.py"), say(PUBLICATION))
    evidence = open_evidence(capture(edited, exclude=["notes.txt"]))
    assert stage(draft, evidence, repo=edited, exclude=["src"]).source_access
    assert ["Not allowed" in text for text in model.last.results] == [True, True]


def test_viewing_a_huge_file_cannot_overflow_the_window(edited, model, stage):
    edited.write({"big.txt": "many words here\n" * 50_000})
    whole, part = {"forceReadLargeFiles": True}, {"view_range": [5, 6]}
    model.plays(use("view", path="big.txt", **whole), use("view", path="big.txt", **part), say(PUBLICATION))
    stage(draft, max_prompt_tokens=32_000)
    assert "error: over_budget: " in model.last.results[0]
    assert model.last.results[1].count("many words") == 2


@pytest.mark.parametrize("change", ["edit", "add", "stage", "commit"])
def test_any_change_to_the_checkout_fails_the_stage(edited, model, stage, change):
    actions = {
        "edit": lambda: edited.write({"src/util.py": "Untouched source\n"}),
        "add": lambda: edited.write({"new": ""}),
        "stage": lambda: edited.git("add", "src/app.py"),
        "commit": lambda: edited.git("commit", "--allow-empty", "-m", "x"),
    }
    model.plays(lambda _: (actions[change](), say(PUBLICATION))[1])
    result = stage(draft, sealed=True)
    assert (result.outcome, result.output) == ("failed", None)
    assert result.error.startswith("checkout_changed: ")
