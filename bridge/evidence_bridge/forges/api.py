"""The HTTP client for a forge's REST API, with paging, retries, rate limits and errors.

The token goes only to the given address.
"""

import os
import re
import time
from collections.abc import Iterator
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from evidence_bridge.credentials import Credentials
from evidence_bridge.forges.forge import ForgeError, Unanswered
from evidence_bridge.known_forges import KnownForge
from evidence_server.host import shorten

_ATTEMPTS = 4
# All the waiting that one run may do for rate limits and server errors.
_PATIENCE_SECONDS = 300
_TIMEOUT_SECONDS = 30
_LIMITED_SECONDS = 60
# The forges limit how fast comments are made, and GitHub asks for this gap.
_SECONDS_BETWEEN_WRITES = 1
_MAX_PAGES = 200
_MESSAGE_BYTES = 300
# How GitHub's 422 says that comments come too fast.
_TOO_QUICKLY = re.compile(r'submitted too quickly|"code": ?"abuse"')


def variable(*names: str, default: str = "") -> str:
    """Return the first of these environment variables that is set. Raises `post_failed` if there is no value."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            if not (value.isascii() and value.isprintable()):
                raise ForgeError(f"{name} holds a character that a request cannot carry")
            return value
    if default:
        return default
    raise ForgeError(f"{' or '.join(names)} is not set")


class Api:
    """A connection to one forge's API. It needs no token until the first request."""

    def __init__(self, forge: KnownForge) -> None:
        try:
            self.address = httpx.URL(variable(forge.address, default=forge.default_address).rstrip("/"))
        except httpx.InvalidURL as error:
            raise ForgeError(f"the forge's address is not a URL: {error}") from None
        if self.address.scheme not in ("http", "https"):
            raise ForgeError("the forge's address must start with https://")
        headers = {"User-Agent": "evidence-server"}
        self._client = httpx.Client(headers=headers, timeout=_TIMEOUT_SECONDS, transport=_transport(self.address))
        self._forge = forge
        self._waited = 0.0
        self._next_write = 0.0

    def close(self) -> None:
        self._client.close()

    def get(self, path: str) -> Any:
        return _json(self._send("GET", self._url(path)))

    def every(self, path: str) -> Iterator[Any]:
        """Yield the entries of a list, from all of its pages.

        Each is asked for by its number, since behind a proxy a link to the next can name another address.
        """
        seen = 0
        for page in range(1, _MAX_PAGES + 1):
            response = self._send("GET", self._url(f"{path}?per_page=100&page={page}"))
            entries = _json(response)
            yield from entries
            seen += len(entries)
            # GitHub, GitLab and Gitea each have their own way to say that there is more.
            total = response.headers.get("x-total-count", "")
            is_short_of_total = entries and total.isdecimal() and seen < int(total)
            if not ("next" in response.links or response.headers.get("x-next-page") or is_short_of_total):
                return
        raise ForgeError(f"{path} has more than {_MAX_PAGES} pages")

    def query(self, url: httpx.URL, fields: dict[str, Any]) -> Any:
        """Send a POST that makes no comment, and return its answer."""
        return _json(self._send("POST", url, fields))

    def write(self, method: str, path: str, fields: dict[str, Any]) -> None:
        """Send a request that changes something, a second or more after the last.

        A POST that gets no answer is not sent again, since it may have made its comment: it raises `Unanswered`.
        """
        time.sleep(max(self._next_write - time.monotonic(), 0))
        try:
            self._send(method, self._url(path), fields)
        finally:
            self._next_write = time.monotonic() + _SECONDS_BETWEEN_WRITES

    def wait(self, attempt: int, error: ForgeError, seconds: float | None = None) -> None:
        """Pause before the next attempt, or raise `error` if there is to be none."""
        seconds = 2**attempt if seconds is None else max(seconds, 0)
        if attempt + 1 >= _ATTEMPTS or self._waited + seconds > _PATIENCE_SECONDS:
            raise error
        self._waited += seconds
        time.sleep(seconds)

    def _url(self, path: str) -> httpx.URL:
        return httpx.URL(f"{self.address}{path}")

    def _send(self, method: str, url: httpx.URL, fields: dict[str, Any] | None = None) -> httpx.Response:
        attempt = 0
        while True:
            try:
                response = self._attempt(method, url, fields)
            except Unanswered as error:
                if method == "POST":
                    raise
                self.wait(attempt, error)
            else:
                if response.is_success:
                    return response
                seconds = _asked_wait(response, attempt)
                if seconds is None:
                    raise self._refusal(response)
                message = f"{_answer(response)}. Its rate limit ends in {seconds:.0f} s: run this again then"
                self.wait(attempt, ForgeError(message, 429), seconds)
            attempt += 1

    def _attempt(self, method: str, url: httpx.URL, fields: dict[str, Any] | None) -> httpx.Response:
        headers = {self._forge.header: self._forge.scheme + variable(*self._forge.tokens)}
        try:
            response = self._client.request(method, url, json=fields, headers=headers)
        except httpx.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                cure = "Set SSL_CERT_FILE to a PEM file that holds its authority's certificate"
                raise ForgeError(f"the certificate of {url.host} is not trusted. {cure}") from None
            raise Unanswered(f"{method} {url.path} got no answer from {url.host}: {error!r}") from None
        if response.is_server_error:
            raise Unanswered(_answer(response), response.status_code)
        return response

    def _refusal(self, response: httpx.Response) -> ForgeError:
        cure = ""
        if response.is_redirect:
            cure = "The token does not follow a redirect: check the address and the repository's name"
        elif response.status_code in (401, 403, 404):
            cure = self._forge.cure
        return ForgeError(_answer(response), response.status_code, cure)


def _transport(address: httpx.URL) -> httpx.HTTPTransport:
    """Return a transport through the proxy that the environment names for this address, if any.

    httpx would itself refuse usual entries of NO_PROXY, and a kind of proxy that this address does not need.
    """
    proxies = {} if proxy_bypass(address.netloc.decode()) else getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    try:
        return httpx.HTTPTransport(proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"))
    except OSError as error:
        raise ForgeError(f"cannot read SSL_CERT_FILE or SSL_CERT_DIR: {error}") from None
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        raise ForgeError(f"cannot use the proxy that HTTPS_PROXY or its like names: {error}") from None


def _asked_wait(response: httpx.Response, attempt: int) -> float | None:
    """Return the seconds that a rate limit asks us to wait, or None if the answer is no rate limit.

    GitHub answers one with 403, as it does a missing permission, or with 422, as it does a wrong line.
    """
    if response.status_code == 422 and _TOO_QUICKLY.search(response.text):
        return _LIMITED_SECONDS * (attempt + 1)
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return float(headers["x-ratelimit-reset"]) - time.time() + 1
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return _LIMITED_SECONDS * (attempt + 1)
    return None


def _answer(response: httpx.Response) -> str:
    words = shorten(Credentials.of_process().hide_in_error(" ".join(response.text.split())), _MESSAGE_BYTES)
    return f"the forge answered {response.request.method} {response.url.path} with {response.status_code}: {words}"


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise ForgeError(f"{response.url.path} did not answer with JSON. Is this the address of the API?") from None
