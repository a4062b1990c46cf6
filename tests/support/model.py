"""A scripted model server on loopback. With the mock of GitHub, it is all of a Copilot test that is not real."""

import json
import os
import re
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import urlsplit

from tests.support import EXE, PEERS, wire
from tests.support.repos import addition, numbered

# The folder where tests/full-cli has installed the full CLI, which then takes the small runtime's place.
FULL_CLI = os.environ.get("EVIDENCE_TEST_FULL_CLI")

# A file that sorts first and is more than a page long, so that the rest of a change has to be read with a tool.
FILLER = {"0.txt": numbered("a row that fills the first page", 1800)}
FILLER_PATCH = addition(b"0.txt", FILLER["0.txt"].encode())
_READ = re.compile(r"^evidence \w{8} \| read \|.*page (\d+) of (\d+)$", re.M)


def runtime_path():
    if FULL_CLI:
        return f"{FULL_CLI}/node_modules/.bin/copilot"
    if named := os.environ.get("EVIDENCE_TEST_RUNTIME"):  # by tests/windows/python
        return named
    found = next(PEERS.glob(f"node_modules/@github/copilot-sdk-*/prebuilds/*/copilot-runtime{EXE}"), None)
    assert found, "the Copilot runtime is not installed; tests/run installs it"
    return str(found)


@dataclass
class Step:
    """One answer of the model. `stall` holds the stream open; `drip` spaces the text's characters in time.

    `input_tokens` is the whole input that the server reports, by default a quarter of the request's bytes.
    `cached_tokens` is the part of it that was read from a cache, and `newly_cached_tokens` the part written to one.
    `more` are further messages of the same answer, each after some reasoning. With a `status` other than 200,
    `text` is the error's message and `error` holds its other fields. `nano_aiu` is the cost, as Copilot reports it.
    A `broken` stream loses its connection just before its end. `events` are streamed in place of the usual ones.
    """

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    finish: str | None = None
    status: int = 200
    stall: bool = False
    drip: float = 0
    input_tokens: int | None = None
    cached_tokens: int = 0
    newly_cached_tokens: int = 0
    more: list = field(default_factory=list)
    error: dict = field(default_factory=dict)
    error_body: dict | None = None  # the whole body of an error, in place of the usual one
    nano_aiu: int = 0
    broken: bool = False
    events: list = field(default_factory=list)

    @property
    def texts(self):
        return [self.text, *self.more]


def say(answer, **options):
    return Step(answer if isinstance(answer, str) else json.dumps(answer), **options)


def use(tool, **arguments):
    return Step(calls=[(tool, arguments)])


def finding(arguments):
    return ("report_finding", arguments)


def finish(highest="none", **fields):
    return ("finish_review", {"summary": "Looked.", "highest": highest} | fields)


def _as_json(arguments):
    """Arguments that are given as text are sent as they are, JSON or not."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class Request:
    """What the model server received. `format` is its key in `wire.FORMATS`."""

    def __init__(self, body, format="completions"):
        self.body = body
        self.format = format
        conversation = wire.FORMATS[format].read(body)
        self.tools = conversation.tools
        self.system = "\n".join(conversation.system)
        self.prompts = conversation.prompts
        calls = sorted(conversation.results, key=lambda call: int(call.removeprefix("call_")))
        self.results = [conversation.results[call] for call in calls]
        self.step = conversation.steps

    @property
    def pages(self):
        """The pages of `evidence_read` that the model has been sent: the one in its first prompt, then its results."""
        in_prompt = _READ.search(self.prompts[0])
        first = [self.prompts[0][in_prompt.start() :]] if in_prompt else []
        return first + [text for text in self.results if _READ.match(text) and "\n(repeated call" not in text]


class ModelServer:
    def __init__(self, tls=None):
        self.requests = []
        self.closing = threading.Event()
        self.ids = count(1)
        self._script = None
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), ModelHandler)
        self._http.model = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}/v1"
        self.env = {
            "COPILOT_CLI_PATH": runtime_path(),
            "COPILOT_OFFLINE": "true",
            "COPILOT_SKIP_CLI_DOWNLOAD": "1",
            "COPILOT_PROVIDER_BASE_URL": self.url,
            "COPILOT_MODEL": "scripted",
        }
        if FULL_CLI:
            self.env["XDG_CACHE_HOME"] = f"{FULL_CLI}/cache"  # so that it unpacks itself only once

    def plays(self, *steps):
        """Answer each request with the next step; the last one repeats. A step may be a function of the request."""
        self._script = list(steps)
        self.requests.clear()

    def answer(self, request):
        self.requests.append(request)
        step = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        return step(request) if callable(step) else step

    @property
    def last(self):
        return self.requests[-1]

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()


class ModelHandler(BaseHTTPRequestHandler):
    """Answers for `server.model`, in the format that the request's path names."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        model = self.server.model
        raw = wire.decompressed(self.rfile.read(int(self.headers["Content-Length"])), self.headers)
        request = Request(json.loads(raw), urlsplit(self.path).path.rpartition("/")[2])
        request.headers = self.headers
        request.tokens = len(raw) // 4
        step = model.answer(request)
        if step.input_tokens is None:
            step = replace(step, input_tokens=request.tokens)
        calls = [wire.Call(f"call_{next(model.ids)}", name, _as_json(arguments)) for name, arguments in step.calls]
        format = wire.FORMATS[request.format]
        try:
            if step.status != 200:
                usual = {"error": {"message": step.text or "scripted failure"} | step.error}
                self.send_json(step.status, step.error_body or usual)
            elif request.body.get("stream"):
                self._stream(step, step.events or list(format.stream(step, calls)))
            else:
                self.send_json(200, format.whole(step, calls))
        except OSError:
            pass  # the turn was aborted

    def send_json(self, status, body):
        data = json.dumps(body).encode()
        self._start(status, {"Content-Type": "application/json", "Content-Length": len(data)})
        self.wfile.write(data)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Retry-After": 0}).items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, step, events):
        closing = self.server.model.closing
        *pieces, last = events
        headers = {"Content-Type": "text/event-stream"}
        if step.broken:
            headers["Content-Length"] = 10**9  # so that the client knows that it did not get all
        self._start(200, headers)
        for event in pieces:
            self._send_event(event)
            closing.wait(step.drip)
        if step.stall:
            closing.wait(120)
            return
        if step.broken:
            return
        if step.nano_aiu:
            last["copilot_usage"] = {"total_nano_aiu": step.nano_aiu, "token_details": []}
        self._send_event(last)
        if "type" not in last:
            self.wfile.write(b"data: [DONE]\n\n")

    def _send_event(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


PUBLICATION = {"commitMessage": "Compute the total\n\nIt was missing.", "title": "Compute it", "description": "Why."}


def reviewed(*findings, **fields):
    return say({"complete": True, "limitations": [], "summary": "Looked.", "findings": list(findings)} | fields)


def reader(answer, at_once=10**6):
    """A model that reads the pages that it lacks, so many at a time, and answers when it has all or is refused."""

    def step(request):
        if not request.pages and not request.results:
            return use("evidence_read")
        places = [_READ.match(page).groups() for page in request.pages]
        total = places[0][1] if places else "0"
        wanted = [page for page in range(1, int(total) + 1) if (str(page), total) not in places][:at_once]
        if wanted and not any(text.startswith("error") for text in request.results):
            return Step(calls=[("evidence_read", {"page": page}) for page in wanted])
        return answer(request) if callable(answer) else answer

    return step
