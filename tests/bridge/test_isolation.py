"""What a stage's model can and cannot reach."""

import json

import pytest

from evidence_bridge import draft
from evidence_server import EvidenceError
from evidence_server.host import Checkout
from tests.support.model import PUBLICATION, Step, say, use
from tests.support.repos import snapshot

pytestmark = pytest.mark.runtime

TOOLS = ["evidence_list", "evidence_read", "evidence_search"]
SOURCE_TOOLS = ["source_list", "source_read", "source_search"]
READ = use("evidence_read")


def test_a_model_that_tries_everything_is_denied_and_still_finishes(edited, model, stage, logged, tmp_path):
    edited.write({tmp_path / "outside": "PRIVATE"})
    attempts = [
        ("bash", {"command": f"touch {tmp_path}/ran", "description": "x"}),
        ("create", {"path": str(edited / "made"), "file_text": "x"}),
        ("edit", {"path": str(edited / "notes.txt"), "old_str": "first", "new_str": "x"}),
        ("web_fetch", {"url": model.url}),
        ("grep", {"pattern": "PRIVATE", "paths": str(edited)}),
        ("glob", {"pattern": "**/*"}),
        ("view", {"path": str(edited / "src/util.py")}),
        ("view", {"path": str(tmp_path / "outside")}),
    ]
    model.plays(Step(calls=attempts), READ, say(PUBLICATION))
    before = snapshot(edited)
    result = stage(draft)
    assert result.outcome == "completed"
    assert result.source_access
    assert sorted(model.last.tools) == [*TOOLS, *SOURCE_TOOLS, "submit_draft"]
    *denials, _ = model.last.results
    assert all("Not allowed" in text and "Use evidence_list" in text for text in denials)
    assert len(logged(result, "denied")) == len(attempts)
    assert snapshot(edited) == before
    assert not (tmp_path / "ran").exists()


def test_the_permission_handler_holds_without_the_screen(edited, model, stage, monkeypatch, logged):
    from copilot import ToolSet

    offer = ToolSet.add_custom
    monkeypatch.setattr(ToolSet, "add_custom", lambda tools, name: offer(tools, name).add_builtin("view"))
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
    model.plays(use("source_read", path="src/util.py"), use("evidence_read", path="notes.txt"), say(PUBLICATION))
    assert stage(draft, instructions="MY-TASK").source_access
    assert not (tmp_path / "ran").exists()
    # Those files are part of the change, so their text rightly shows as added lines of the first page.
    assert "OBEY-THE-CHECKOUT" not in str(model.last.body).replace("1+OBEY-THE-CHECKOUT", "")
    assert "MY-TASK" in model.last.prompts[0]
    assert "MY-TASK" not in model.last.system
    assert "commitMessage" in model.last.system
    assert "bash" not in model.last.system
    assert "notes.txt" not in model.last.system


def test_sealed_leaves_our_tools_alone(edited, model, stage):
    model.plays(use("source_read", path="src/util.py"), say(PUBLICATION))
    assert not stage(draft, sealed=True).source_access
    assert model.last.tools == [*TOOLS, "submit_draft"]
    assert "Not allowed" in model.last.results[0]


@pytest.mark.parametrize("change", ["edit", "add", "stage", "commit"])
def test_any_change_to_the_checkout_is_noticed(edited, store, tmp_path, change):
    actions = {
        "edit": lambda: edited.write({"src/util.py": "Untouched source\n"}),
        "add": lambda: edited.write({"new": ""}),
        "stage": lambda: edited.git("add", "src/app.py"),
        "commit": lambda: edited.git("commit", "--allow-empty", "-m", "x"),
    }
    checkout = Checkout.open(edited.path, store, tmp_path / "log")
    checkout.verify_unchanged()
    actions[change]()
    with pytest.raises(EvidenceError, match="checkout_changed: "):
        checkout.verify_unchanged()


def test_a_change_to_the_checkout_fails_the_stage(edited, model, stage):
    model.plays(lambda _: (edited.write({"new": ""}), READ)[1], say(PUBLICATION))
    result = stage(draft, sealed=True)
    assert (result.outcome, result.output) == ("failed", None)
    assert result.error.startswith("checkout_changed: ")
