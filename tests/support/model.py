"""A scripted chat-completions server on loopback: the only part of a Copilot test that is not real."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support import PEERS


def runtime_path():
    found = next(PEERS.glob("node_modules/@github/copilot-sdk-*/prebuilds/*/copilot-runtime"), None)
    assert found, "the Copilot runtime is not installed; tests/run installs it"
    return str(found)


@dataclass
class Step:
    """One answer of the model. `stall` holds the stream open; `drip` spaces the text's characters in time.

    `input_tokens` is the whole input that the server reports, by default a quarter of the request's bytes.
    `cached_tokens` is the part of it that is reported as read from a cache.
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


def say(answer, **options):
    return Step(answer if isinstance(answer, str) else json.dumps(answer), **options)


def use(tool, **arguments):
    return Step(calls=[(tool, arguments)])


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class Request:
    """What the model server received."""

    def __init__(self, body):
        self.body = body
        self.tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        by_role = lambda *roles: [text_of(m) for m in body["messages"] if m["role"] in roles]  # noqa: E731
        self.system = "\n".join(by_role("system", "developer"))
        self.prompts = by_role("user")
        results = [message for message in body["messages"] if message["role"] == "tool"]
        self.results = [text_of(m) for m in sorted(results, key=lambda m: int(m["tool_call_id"].removeprefix("call_")))]
        self.step = len(by_role("assistant"))


class ModelServer:
    def __init__(self):
        self.requests = []
        self.closing = threading.Event()
        self.ids = count(1)
        self._script = None
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self.env = {
            "COPILOT_CLI_PATH": runtime_path(),
            "COPILOT_OFFLINE": "true",
            "COPILOT_SKIP_CLI_DOWNLOAD": "1",
            "COPILOT_PROVIDER_BASE_URL": self.url,
            "COPILOT_MODEL": "scripted",
        }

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


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        model, raw = self.server.model, self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(json.loads(raw))
        request.headers = self.headers
        step = model.answer(request)
        calls = [
            {
                "index": index,
                "id": f"call_{next(model.ids)}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(step.calls)
        ]
        finish = step.finish or ("tool_calls" if calls else "stop")
        input_tokens = len(raw) // 4 if step.input_tokens is None else step.input_tokens
        usage = {"prompt_tokens": input_tokens, "completion_tokens": 7, "total_tokens": input_tokens + 7}
        if step.cached_tokens:
            usage["prompt_tokens_details"] = {"cached_tokens": step.cached_tokens}
        message = {"role": "assistant", **({"tool_calls": calls} if calls else {})}
        try:
            if step.status != 200:
                self._start(step.status, "application/json")
                self.wfile.write(json.dumps({"error": {"message": step.text or "scripted failure"}}).encode())
            elif request.body.get("stream"):
                self._stream(step, message, finish, usage)
            else:
                self._start(200, "application/json")
                choice = {"index": 0, "message": message | {"content": step.text}, "finish_reason": finish}
                self.wfile.write(
                    json.dumps({"id": "c", "model": "scripted", "choices": [choice], "usage": usage}).encode()
                )
        except ConnectionError:
            pass  # the turn was aborted

    def _start(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Retry-After", "0")
        self.end_headers()

    def _stream(self, step, message, finish, usage):
        def send(delta, finish=None, **extra):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            chunk = {"id": "c", "object": "chat.completion.chunk", "model": "scripted", "choices": [choice], **extra}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        closing = self.server.model.closing
        self._start(200, "text/event-stream")
        send(message | ({"reasoning_content": step.reasoning} if step.reasoning else {}))
        for piece in step.text if step.drip else filter(None, [step.text]):
            send({"content": piece})
            closing.wait(step.drip)
        if step.stall:
            closing.wait(120)
            return
        send({}, finish, usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")


PUBLICATION = {"commitMessage": "Compute the total\n\nIt was missing.", "title": "Compute it", "description": "Why."}


def reviewed(*findings, **fields):
    return say({"complete": True, "limitations": [], "summary": "Looked.", "findings": list(findings)} | fields)


def reader(answer, at_once=10**6):
    """A model that reads page 1, then the rest so many at a time, and answers when done or refused."""

    def step(request):
        if not request.results:
            return use("evidence_read")
        pages = re.search(r"page 1 of (\d+)", request.results[0])
        wanted = range(len(request.results) + 1, int(pages[1]) + 1 if pages else 0)[:at_once]
        if wanted and not request.results[-1].startswith("error"):
            return Step(calls=[("evidence_read", {"page": page}) for page in wanted])
        return answer(request) if callable(answer) else answer

    return step
