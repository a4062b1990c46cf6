"""Custom providers: their variables, and the failures of a local server, each with its cause and its cure."""

import re
import socket
import ssl

import pytest
import trustme

from evidence_bridge import draft, review
from evidence_bridge.turns.environment import Environment
from tests.support import NEWEST_RUNTIME, run
from tests.support.github import proxy_variables
from tests.support.model import FULL_CLI, PUBLICATION, ModelServer, Step, reader, reviewed, say, use
from tests.support.repos import numbered

pytestmark = pytest.mark.long

SLICED = {"max_prompt_tokens": 16_000}


@pytest.fixture
def large(edited):
    """The standard change, grown to several slices under `SLICED`."""
    return edited.write({f"part{number}.txt": numbered(f"row {number}", 500) for number in range(3)})


def sessions_that_asked(events):
    return len({event["session"] for event in events})


@pytest.mark.parametrize(
    ("option", "variables", "reported", "sent"),
    [
        ("mine", {}, "mine", "mine"),
        (None, {"COPILOT_PROVIDER_MODEL_ID": "known"}, "known", "known"),
        ("mine", {"COPILOT_PROVIDER_MODEL_ID": "known"}, "mine", "mine"),
        (None, {"COPILOT_PROVIDER_MODEL_ID": "known", "COPILOT_PROVIDER_WIRE_MODEL": "deployed"}, "known", "deployed"),
    ],
)
@pytest.mark.runtime
def test_a_model_needs_no_copilot_model_variable(model, stage, monkeypatch, option, variables, reported, sent):
    monkeypatch.delenv("COPILOT_MODEL")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    model.plays(reader(reviewed()))
    result = stage(review, model=option)
    assert result.outcome == "completed"
    assert result.model.id == reported
    assert model.last.body["model"] == sent


def test_with_no_model_status_works_and_a_stage_asks_for_one(model, stage, monkeypatch):
    monkeypatch.delenv("COPILOT_MODEL")
    assert "(supported)" in run("status").out
    assert stage(draft).error.startswith("model_unavailable: a custom provider needs a model")


def test_an_address_with_no_scheme_is_refused(model, stage, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_BASE_URL", model.url.removeprefix("http://"))
    assert stage(draft).error.startswith("invalid_arguments: COPILOT_PROVIDER_BASE_URL must be a whole URL")


@pytest.mark.runtime
def test_a_key_command_has_the_operators_variables_and_the_runtime_does_not(model, stage, monkeypatch):
    monkeypatch.setenv("VAULT_ENTRY", "it's $a `key`")
    monkeypatch.setenv("COPILOT_PROVIDER_API_KEY_COMMAND", "printenv VAULT_ENTRY")
    model.plays(reader(say(PUBLICATION)))
    assert stage(draft).outcome == "completed"
    assert model.last.headers["Authorization"] == "Bearer it's $a `key`"
    assert "VAULT_ENTRY" not in Environment().runtime_variables(None)


@pytest.mark.parametrize(
    ("kind", "header", "keys"),
    [("openai", "Authorization", ["Bearer 1", "Bearer 2"]), ("anthropic", "x-api-key", ["1", "1"])],
)
@pytest.mark.runtime
def test_a_key_command_gives_fresh_keys(model, stage, monkeypatch, tmp_path, kind, header, keys):
    monkeypatch.setenv("COPILOT_PROVIDER_TYPE", kind)
    monkeypatch.setenv("COPILOT_PROVIDER_API_KEY_COMMAND", f"echo >>{tmp_path}/runs; wc -l <{tmp_path}/runs")
    model.plays(use("evidence_list"), say(PUBLICATION))
    assert stage(draft).outcome == "completed"
    assert [request.headers[header] for request in model.requests] == keys


def test_a_key_command_that_fails_stops_the_review(model, large, stage, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_API_KEY_COMMAND", "exit 7")
    error = stage(review, **SLICED).error
    assert re.match(r"authentication: slice 1 of \d \(1 failed\).*COPILOT_PROVIDER_API_KEY_COMMAND", error), error


@pytest.mark.runtime
def test_a_local_server_is_not_reached_through_a_proxy(model, stage, monkeypatch):
    model.plays(reader(say(PUBLICATION)))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name, value in proxy_variables(closed.getsockname()[1]).items():
            monkeypatch.setenv(name, value)
        assert stage(draft).outcome == "completed"


@pytest.mark.parametrize(
    ("status", "text", "code", "cure"),
    [
        (402, "no credit", "quota", "Raise the account's budget"),
        (403, "bad key", "authentication", "COPILOT_PROVIDER_API_KEY"),
        (404, "no such model", "model_unavailable", "Check --model"),
        (400, "scripted does not support tools", "model_unavailable", "supports tool calls"),
        (400, "request (9000 tokens) exceeds the available context size (8192 tokens)", "model_unavailable", None),
        (400, "This model's maximum context length is 8192 tokens. You asked for 9000", "model_unavailable", None),
        (400, "prompt is too long: 9000 tokens > 8192 maximum", "model_unavailable", None),
    ],
    ids=["402", "403", "404", "no tools", "llama.cpp context", "OpenAI context", "Anthropic context"],
)
@pytest.mark.runtime
def test_a_fault_that_every_slice_would_meet_stops_the_review(model, large, stage, logged, status, text, code, cure):
    model.plays(Step(text, status=status))
    result = stage(review, **SLICED)
    assert result.error.startswith(f"{code}: slice 1 of ")
    assert (cure or "Give --max-prompt-tokens 8192") in result.error
    assert sessions_that_asked(logged(result, "request_failed")) == 1


@pytest.mark.runtime
def test_the_context_size_may_be_a_field_of_the_error(model, stage):
    model.plays(Step("the request exceeds the available context size", status=400, error={"n_ctx": 4096}))
    assert "Give --max-prompt-tokens 4096" in stage(draft).error


@pytest.mark.parametrize("text", ["prompt is too long", "prompt is too long: 16100 tokens > 16000 maximum"])
def test_one_slice_that_overflows_does_not_stop_the_others(model, large, stage, logged, text):
    model.plays(Step(text, status=400), reader(reviewed()))
    result = stage(review, **SLICED)
    assert result.error.startswith("provider_error: slice 1 of ")
    assert "Lower --max-prompt-tokens from 16000" in result.error
    assert sessions_that_asked(logged(result, "usage")) > 1


def test_a_deadline_that_passes_during_retries_names_the_providers_last_error(model, stage, logged):
    model.plays(Step("Context size has been exceeded.", status=500), say("", stall=True))
    result = stage(review, timeout=8 if FULL_CLI else 3)
    assert result.outcome == "timed_out"
    assert re.search("last error was: 500 .*Context size has been exceeded.*--jobs", result.error)
    assert "Context size has been exceeded" in logged(result, "request_failed")[0]["message"]


def test_a_stall_names_the_jobs_the_idle_timeout_and_the_last_error(model, stage):
    model.plays(Step("Loading model", status=503), say("", stall=True))
    result = stage(review, idle_timeout=2)
    assert result.outcome == "stalled"
    assert re.search("--idle-timeout.*--jobs.*last error was: 503 .*Loading model", result.error)


def test_a_server_on_this_machine_gets_one_slice_at_a_time(model, large, stage, logged):
    model.plays(reader(reviewed()))
    sessions = [event["session"] for event in logged(stage(review, **SLICED), "usage", "session_end")]
    assert len(set(sessions)) > 1
    assert sessions == sorted(sessions, key=sessions.index)


@pytest.mark.parametrize(
    ("url", "local"),
    [
        ("http://localhost:11434/v1", True),
        ("http://[::1]:8080/v1", True),
        ("https://localhost.example/v1", False),
        ("http://192.0.2.1/v1", False),
        ("", False),
    ],
)
def test_only_loopback_counts_as_local(monkeypatch, url, local):
    monkeypatch.setenv("COPILOT_PROVIDER_BASE_URL", url)
    assert Environment().provider_is_local == local


@pytest.mark.parametrize("function", [review, draft])
def test_a_model_that_never_calls_a_tool_is_told_of_its_template(model, stage, function):
    model.plays(say("Fine."))
    assert re.search("never called a tool.*chat template.*--jinja", stage(function).error)


def test_a_valid_review_that_never_called_a_tool_says_so_too(filled, model, stage):
    model.plays(reviewed())
    output = stage(review).output
    assert not output.complete
    assert "never called a tool" in " ".join(output.limitations)


def test_a_model_that_called_a_tool_is_not(model, stage):
    model.plays(use("evidence_list"), say("Fine."))
    error = stage(review).error
    assert error.startswith("invalid_output: ")
    assert "never called a tool" not in error


def chunk(delta, finish=None):
    return {"id": "c", "model": "scripted", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


NO_ID = {"index": 0, "id": "", "type": "function", "function": {"name": "evidence_read", "arguments": "{}"}}
RESPONSES = {"COPILOT_PROVIDER_WIRE_API": "responses"}


def failing_review(repo):
    failed = run("review", cwd=repo, status=1)
    assert "is running" not in failed.err
    return failed.err


@pytest.mark.parametrize(("cure", "options"), [(RESPONSES, []), ({}, ["--effort", "low"])])
@pytest.mark.runtime
def test_a_model_that_refuses_the_temperature_gets_cures_that_work(edited, model, cure, options):
    refusal = Step("Unsupported value: 'temperature' does not support 0 with this model.", status=400)
    model.plays(lambda request: refusal if request.body.get("temperature") == 0 else reader(reviewed())(request))
    if NEWEST_RUNTIME:  # it sends no temperature
        run("review", "--require-complete", cwd=edited)
        return
    error = failing_review(edited)
    assert all(word in error for word in ("refuses the `temperature: 0`", *cure, *options[:1]))
    run("review", *options, "--require-complete", cwd=edited, env=cure)


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([chunk({"content": [{"type": "text", "text": "Hello"}]}), chunk({}, "stop")], "a list of parts"),
        ([chunk({"tool_calls": [NO_ID]}), chunk({}, "tool_calls")], "with no id"),
    ],
)
def test_a_stream_that_the_runtime_cannot_read_is_named_with_a_cure(edited, model, events, cause):
    model.plays(lambda request: Step(events=events) if request.format == "completions" else reader(reviewed())(request))
    error = failing_review(edited)
    assert cause in error
    assert "COPILOT_PROVIDER_WIRE_API=responses" in error
    run("review", "--require-complete", cwd=edited, env=RESPONSES)


@pytest.mark.parametrize(
    "error", [{"message": "upstream overloaded", "code": 502}, "upstream overloaded"], ids=["object", "text"]
)
def test_an_error_inside_a_stream_is_the_providers(edited, model, error):
    model.plays(Step(events=[chunk({"content": "So"}), {"error": error}]))
    assert re.search("upstream overloaded.{,2}. The provider sent this error in the middle", failing_review(edited))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"detail": "No such field"}, "The runtime passed on no reason, so see the provider's log"),
        ({"error": {"detail": "No such field"}}, 'The answer was: {"detail":"No such field"}'),
    ],
    ids=["dropped by the runtime", "passed on"],
)
@pytest.mark.runtime
def test_a_bare_status_gets_the_providers_reason_or_a_cure(edited, model, body, words):
    model.plays(Step(status=422, error_body=body))
    assert re.search(f"provider_error: .*422 .*{re.escape(words)}", failing_review(edited))


def test_a_private_authority_can_be_trusted_as_the_error_says(edited, model, monkeypatch, tmp_path, request):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    private = ModelServer(tls)
    request.addfinalizer(private.close)
    private.plays(reader(reviewed()))
    monkeypatch.setenv("COPILOT_PROVIDER_BASE_URL", private.url)
    assert "certificate is not trusted. Set SSL_CERT_FILE and NODE_EXTRA_CA_CERTS" in failing_review(edited)
    trust = dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], str(tmp_path / "authority.pem"))
    run("review", "--require-complete", cwd=edited, env=trust)
