"""GitHub's sign-in and Copilot services, played on loopback, so that the real runtime signs in with no account.

The mock is the runtime's proxy. It ends TLS itself with a throwaway certificate, and forwards nothing.
"""

import secrets
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import trustme

from tests.support.model import ModelHandler

HOSTS = ("api.github.com", "api.githubcopilot.com")
USER = "GET api.github.com/copilot_internal/user"
MODELS = "GET api.githubcopilot.com/models"
# Newer runtimes take the list of models from here, and ask for the other only to check an effort.
META = "GET api.githubcopilot.com/meta"
AUTO = "POST api.githubcopilot.com/auto"
COMPLETIONS = "POST api.githubcopilot.com/chat/completions"
RESPONSES = "POST api.githubcopilot.com/responses"
AUTO_TIER = {"id": "balance", "display_name": "Balance", "description": "", "type": "auto", "status": {"enabled": True}}


def offer(name, limit=100_000, *, tool_calls=True, vision=False, efforts=(), tier=None, **fields):
    """An entry of the service's model list. `tier` is the prompt limit of its default price tier."""
    supports = {"tool_calls": tool_calls, "streaming": True, "vision": vision}
    if efforts:
        supports["reasoning_effort"] = list(efforts)
    limits = {"max_prompt_tokens": limit, "max_context_window_tokens": limit + 8000, "max_output_tokens": 8000}
    entry = {"id": name, "name": name, "vendor": "Acme", "model_picker_enabled": True}
    entry["capabilities"] = {"type": "chat", "supports": supports, "limits": limits}
    if tier:
        tiers = {"default": {"max_prompt_tokens": tier}, "long_context": {"max_prompt_tokens": limit}}
        entry["billing"] = {"token_prices": tiers}
    return entry | fields


class GitHub:
    """Serves `models`, and hands requests for an answer to `model`, a `ModelServer`.

    `requests` lists all that was asked of it, as `METHOD host/path`. A request in `refusals` gets that status.
    `auto` is what the account is offered for `--model auto`, if anything.
    """

    def __init__(self, model, folder):
        self.model = model
        self.models = [offer("scripted")]
        self.auto = {"default_tier": AUTO_TIER["id"], "tiers": [AUTO_TIER]}
        self.requests = []
        self.refusals = {}

        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "authority.pem")
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(*HOSTS).configure_cert(self.tls)

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Proxy)
        self._http.github = self
        self._http.model = model
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.env = proxy_variables(self._http.server_port) | {
            "SSL_CERT_FILE": str(folder / "authority.pem"),
            "NODE_EXTRA_CA_CERTS": str(folder / "authority.pem"),
            # New each time, since the runtime caches replies by token.
            "COPILOT_GITHUB_TOKEN": "gho_" + secrets.token_hex(18),
        }

    def close(self):
        self._http.shutdown()
        self._http.server_close()


@contextmanager
def signed_in(model, monkeypatch, folder):
    """Turn an environment that has `model` as its custom provider into one that is signed in to the mock."""
    with closing(GitHub(model, folder)) as github:
        for name, value in github.env.items():
            monkeypatch.setenv(name, value)
        for name in ("COPILOT_OFFLINE", "COPILOT_PROVIDER_BASE_URL", "COPILOT_MODEL"):
            monkeypatch.delenv(name)
        yield github


def proxy_variables(port):
    """Send every request to this port of loopback, whatever proxy the machine has."""
    address = f"http://127.0.0.1:{port}"
    variables = {"HTTPS_PROXY": address, "HTTP_PROXY": address, "NO_PROXY": ""}
    return variables | {name.lower(): value for name, value in variables.items()}


class _Proxy(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        github = self.server.github
        if self.path.removesuffix(":443") not in HOSTS:
            github.requests.append(f"CONNECT {self.path}")
            self.send_error(502)
            return
        self.send_response(200)
        self.end_headers()
        # The runtime may hang up at any point.
        with suppress(OSError), github.tls.wrap_socket(self.connection, server_side=True) as connection:
            _Service(connection, self.client_address, self.server)

    def do_GET(self):
        self.server.github.requests.append(f"{self.command} {self.path}")
        self.send_error(502)

    do_POST = do_GET


class _Service(ModelHandler):
    def do_GET(self):
        github = self.server.github
        request = f"{self.command} {self.headers['Host']}{urlsplit(self.path).path}"
        github.requests.append(request)
        if request in github.refusals:
            self.send_json(github.refusals[request], {"message": "scripted refusal"})
        elif request == USER:
            self.send_json(200, {"login": "octocat", "endpoints": {"api": "https://api.githubcopilot.com"}})
        elif request == MODELS:
            self.send_json(200, {"data": github.models})
        elif request == META:
            self.send_json(200, {"models": {"data": github.models}, "auto": github.auto})
        elif request == AUTO:
            self._discard_body()
            self.send_json(200, {"session_token": "routed", "expires_at": 2**32, "selected_model": github.models[0]})
        elif request in (COMPLETIONS, RESPONSES):
            super().do_POST()
        else:
            self._discard_body()
            self.send_json(404, {"message": "Not Found"})

    def _discard_body(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET
