"""The server as a process: what no well-behaved client would send, and how it ends."""

import json
import signal
import subprocess
import time

import pytest

from evidence_server import capture
from evidence_server.serving.freshness import CHECK_INTERVAL_SECONDS, UNKNOWN
from tests.support import EVIDENCE, run

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}


def request(number, term="note"):
    call = {"name": "evidence_search", "arguments": {"term": term}}
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}


@pytest.fixture
def server(edited, tmp_path):
    command = [EVIDENCE, "serve", "--repo", edited, "--events", tmp_path / "log"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(line):
            print(line if isinstance(line, str) else json.dumps(line), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        ask({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": HELLO})
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin, flush=True)
        process.ask = ask
        yield process
        process.kill()


def test_a_request_past_the_limit_is_refused_and_serving_goes_on(server, tmp_path):
    assert "result" in server.ask(json.dumps(request(1)).ljust(1024 * 1024))
    refusal = server.ask(json.dumps(request(2)).ljust(1024 * 1024 + 1))
    assert refusal["id"] == 2
    assert "at most 1 MiB" in refusal["error"]["message"]
    id_last = request("x-3", "a" * 5_000_000)
    id_last["id"] = id_last.pop("id")
    assert server.ask(id_last)["id"] == "x-3"
    assert "2 matches" in server.ask(request(4))["result"]["content"][0]["text"]
    server.stdin.close()
    assert server.wait() == 0
    assert (tmp_path / "log").read_text().count('"refused"') == 2


def test_calls_sent_just_before_the_end_of_input_are_answered(server):
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "unwanted"}}
    ids = [*range(1, 30), 7]
    lines = [request("unwanted"), cancel, {"jsonrpc": "2.0", "id": "odd", "method": "nothing"}, *map(request, ids)]
    output, _ = server.communicate("\n".join(map(json.dumps, lines)), timeout=60)
    answers = [answer for answer in map(json.loads, output.splitlines()) if isinstance(answer["id"], int)]
    assert sorted(answer["id"] for answer in answers) == sorted(ids)
    assert all("2 matches" in answer["result"]["content"][0]["text"] for answer in answers)
    assert server.returncode == 0


def test_an_unknown_tool_is_the_protocols_error_and_is_logged(server, tmp_path):
    error = server.ask(request(1) | {"params": {"name": "evidence_write"}})["error"]
    assert error["code"] == -32602
    assert "evidence_list" in error["message"]
    logged = json.loads((tmp_path / "log").read_text().splitlines()[-1])
    assert (logged["tool"], logged["message"]) == ("evidence_write", error["message"])


def test_a_client_that_stops_reading_ends_it_quietly(capfd, server):
    server.stdout.close()
    print(json.dumps(request(1)), file=server.stdin, flush=True)
    assert server.wait(timeout=60) == 1
    assert capfd.readouterr().err == ""


def test_a_git_that_hangs_is_unknown_and_neither_holds_the_server_nor_fills_the_store(
    edited, store, tmp_path, wrap_git
):
    hang = tmp_path / "hang"
    wrap_git(f'case "$*" in *ls-files*) while [ -e {hang} ]; do sleep 0.1; done;; esac')
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([EVIDENCE, "serve", "--repo", edited], **pipes) as process:
        hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": HELLO}
        print(json.dumps(hello), file=process.stdin, flush=True)
        process.stdout.readline()
        print(json.dumps(request(2)), file=process.stdin, flush=True)
        process.stdout.readline()
        hang.touch()
        time.sleep(CHECK_INTERVAL_SECONDS)
        try:
            output, _ = process.communicate(json.dumps(request(1)), timeout=60)
        finally:
            hang.unlink()
    assert json.loads(output)["result"]["content"][0]["text"].endswith(UNKNOWN)
    assert process.returncode == 0
    assert len(list(store.iterdir())) == 1


def test_an_interrupt_ends_it(server):
    server.send_signal(signal.SIGINT)
    assert server.wait() == 130


def test_missing_or_damaged_evidence_exits_before_serving(edited, store):
    token = capture(edited)
    hello = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": HELLO}).encode() + b"\n"
    patch = store / token / "changes.patch"
    patch.write_bytes(patch.read_bytes().upper())
    for given, code in ((token, "evidence_corrupt"), ("0" * 64, "evidence_missing")):
        done = run("serve", "--manifest", given, stdin=hello, status=1)
        assert done.out == ""
        assert done.err.startswith(f"error: {code}: ")
    assert "give --patch a file" in run("serve", "--patch", "-", status=2).err


def test_a_handshake_may_follow_discovery(edited):
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    lines = [
        {"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": {"_meta": envelope}},
        {"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": HELLO},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        request(3),
    ]
    done = run("serve", "--repo", edited, stdin="\n".join(map(json.dumps, lines)).encode())
    discovered, greeted, answered = (json.loads(line)["result"] for line in done.out.splitlines())
    assert "2026-07-28" in discovered["supportedVersions"]
    assert greeted["protocolVersion"] == HELLO["protocolVersion"]
    assert "2 matches" in answered["content"][0]["text"]


def test_an_oversized_notification_gets_no_reply(server):
    notice = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"id": 9, "text": "a" * 2_000_000}}
    print(json.dumps(notice), file=server.stdin, flush=True)
    assert server.ask(request(1))["id"] == 1


def test_a_cancelled_read_is_neither_marked_nor_logged_as_served(edited, tmp_path, wrap_git):
    started, go_on = tmp_path / "started", tmp_path / "go-on"
    wrap_git(f"touch {started}; while [ ! -e {go_on} ]; do sleep 0.02; done")
    command = [EVIDENCE, "serve", "--repo", edited, "--events", tmp_path / "log"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)

        send(id=0, method="initialize", params=HELLO)
        send(id=1, method="tools/call", params={"name": "evidence_read"})
        while not started.exists():
            time.sleep(0.02)
        send(method="notifications/cancelled", params={"requestId": 1})
        send(id=2, method="ping")
        assert [json.loads(process.stdout.readline())["id"] for _ in range(2)] == [0, 2]
        go_on.touch()
        send(id=3, method="tools/call", params={"name": "evidence_list"})
        output, _ = process.communicate(timeout=60)
    assert "unread chunks: 1-2" in output
    calls = [event for event in map(json.loads, (tmp_path / "log").read_text().splitlines()) if "tool" in event]
    assert [(event["error"], event["chunks"]) for event in calls] == [("cancelled", []), (None, [])]


def test_a_reply_that_could_not_be_written_passes_no_gate(server, tmp_path):
    server.stdout.close()
    read = request(1) | {"params": {"name": "evidence_read", "arguments": {}}}
    print(json.dumps(read), file=server.stdin, flush=True)
    assert server.wait(60) == 1
    assert "output failed" in run("coverage", tmp_path / "log", "--require-complete", status=3).out
