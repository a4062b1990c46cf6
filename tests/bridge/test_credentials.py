"""A key or token that we were given appears in nothing that we write."""

import base64
import json
from pathlib import Path

import pytest

from evidence_bridge import report, review
from evidence_bridge.credentials import Credentials
from evidence_bridge.known_forges import FORGES
from evidence_server import capture, open_evidence
from tests.support import run
from tests.support.model import Step, reader, reviewed, say, use

KEY = "sk_live-0123456789abcdefghijklmnop"


def written(result):
    formats = [report(result, form) for form in ("json", "text", "markdown", "sarif", "github")]
    return "\n".join([*formats, Path(result.events.path).read_text()])


@pytest.mark.runtime
def test_a_key_that_ends_in_a_carriage_return_works_and_is_not_written(edited, model, tmp_path):
    model.plays(reader(reviewed()))
    files = ["--result", tmp_path / "result.json", "--events", tmp_path / "events"]
    done = run("review", *files, "--format", "sarif", cwd=edited, env={"COPILOT_PROVIDER_API_KEY": f"{KEY}\r"})
    assert model.last.headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in done.out + done.err + (tmp_path / "result.json").read_text() + (tmp_path / "events").read_text()


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("COPILOT_PROVIDER_API_KEY", KEY, KEY),
        ("COPILOT_PROVIDER_API_KEY", "hunter2", "hunter2"),
        ("COPILOT_PROVIDER_BEARER_TOKEN", KEY, KEY),
        ("COPILOT_PROVIDER_HEADERS", f"X-Team: blue\r\nX-Auth: Token {KEY}\r\n", KEY),
        ("COPILOT_PROVIDER_API_KEY_COMMAND", "echo sk_live-0123456789$(echo abcdefghijklmnop)", KEY),
        ("HTTPS_PROXY", "http://me:p%40ssword@127.0.0.1:9", "p@ssword"),
        ("HTTPS_PROXY", "me:password9@127.0.0.1:9", base64.b64encode(b"me:password9").decode()),
        ("GH_TOKEN", KEY, KEY),
    ],
    ids=["key", "short key", "bearer", "header", "command", "proxy", "basic", "github"],
)
def test_a_credential_that_an_error_repeats_is_taken_out(model, stage, monkeypatch, name, value, secret):
    monkeypatch.setenv(name, value)
    # The second stands where a long message is cut.
    model.plays(Step(f"refused {secret}, as said".ljust(970, ".") + f" {secret} {secret}", status=400))
    result = stage(review)
    assert "refused ******, as said" in result.error
    assert secret[:6] not in written(result)


def test_a_key_that_the_change_holds_and_the_model_repeats_is_taken_out(repo, model, stage, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_API_KEY", KEY)
    evidence = open_evidence(capture(repo.commit().write({"a.py": f"KEY = '{KEY}'\n"})))
    finding = {"body": f"It commits {KEY}.", "path": "a.py", "line": 1, "quote": f"KEY = '{KEY}'", "severity": "high"}
    answer = say(reviewed(finding, summary=f"I saw {KEY}").text, drip=0.0001)
    model.plays(use("evidence_read"), use("evidence_search", term=KEY), answer)
    result = stage(review, evidence)
    assert [(each.line, each.body) for each in result.output.findings] == [(1, "It commits ******.")]
    assert KEY not in written(result)
    assert "KEY = '******'" in report(result, "text", evidence=evidence)
    events = [json.loads(line) for line in Path(result.events.path).read_text().splitlines()]
    assert "".join(event["text"] for event in events if event["type"] == "text") == answer.text.replace(KEY, "******")


def test_a_short_key_is_an_ordinary_word_outside_errors(model, stage, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_API_KEY", "ollama")
    model.plays(reader(reviewed(summary="It adds ollama support.")))
    assert stage(review).output.summary == "It adds ollama support."


def test_no_part_of_a_key_is_left_where_a_models_text_is_cut(model, stage, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_API_KEY", KEY)
    model.plays(use("evidence_read"), say("." * 580 + KEY), reviewed())
    result = stage(review)
    assert "It began" in result.output.summary
    assert KEY[:12] not in written(result)


@pytest.mark.parametrize("name", [name for forge in FORGES.values() for name in forge.tokens])
def test_a_forges_row_has_its_token_hidden(name):
    assert Credentials({name: KEY}).hide(f"It is {KEY}.") == "It is ******."
