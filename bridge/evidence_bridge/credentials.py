"""Our own keys and tokens, and the masking that takes them out of all that we write.

A long one is taken out of every result, event and report. A short one may be an ordinary word, as `ollama` is, so it is
taken out only of other programs' error messages.
"""

import base64
import json
import os
from collections import deque
from collections.abc import Mapping
from typing import Self, TypeVar
from urllib.parse import unquote

from pydantic import BaseModel

from evidence_bridge.known_forges import FORGES
from evidence_server.host import Secrets

Record = TypeVar("Record", bound=BaseModel)

# What stands in a credential's place. The Copilot runtime masks what looks like a secret in the same way.
MASK = "******"
# In the runtime's order of preference.
GITHUB_TOKEN_VARIABLES = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
_VALUE_VARIABLES = (
    *GITHUB_TOKEN_VARIABLES,
    *("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN", "CI_JOB_TOKEN"),
    *(name for forge in FORGES.values() for name in forge.tokens),
)
_URL_VARIABLES = (
    "COPILOT_PROVIDER_BASE_URL",
    *(forge.address for forge in FORGES.values()),
    *("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"),
)
_LONG_CHARS = 20
# The latest long ones that this process met. A report is made apart from its stage, which may have had its own `env` or
# key command, and it quotes captured code. The bound is for a host that gets a fresh key for every request.
_MET: deque[str] = deque(maxlen=1000)


def parse_headers(text: str) -> dict[str, str]:
    """Return the headers in `Name: value` lines. As in the Copilot CLI, a backslash and an `n` also end a line."""
    headers = {}
    for line in text.replace("\\n", "\n").split("\n"):
        if line.strip():
            name, _, value = line.partition(":")
            headers[name.strip()] = value.strip()
    return headers


class Credentials:
    """The keys and tokens to hide: those in some sets of environment variables, and any that are added later."""

    def __init__(self, *environments: Mapping[str, str]) -> None:
        self._values: list[str] = []  # the longest first, since one may hold another
        for variables in environments:
            self._add_variables(variables)

    @classmethod
    def of_process(cls) -> Self:
        """Return the process's own credentials, and the long ones of the turns and stages that it has run."""
        credentials = cls()
        credentials._values = sorted(set(_MET), key=len, reverse=True)
        credentials._add_variables(os.environ)
        return credentials

    def _add_variables(self, variables: Mapping[str, str]) -> None:
        for name in _VALUE_VARIABLES:
            self.add(variables.get(name, ""))
        for value in parse_headers(variables.get("COPILOT_PROVIDER_HEADERS", "")).values():
            self.add(value)
        for name in _URL_VARIABLES:
            self._add_password(variables.get(name, ""))

    def add(self, value: str) -> None:
        """Add a credential. In a value such as `Token abc`, the last word is a credential by itself."""
        words = value.split()
        if not words:
            return
        forms = {value.strip(), words[-1], *(word for word in words if len(word) >= _LONG_CHARS)}
        _MET.extend(form for form in forms.difference(self._values) if len(form) >= _LONG_CHARS)
        self._values = sorted(forms.union(self._values), key=len, reverse=True)

    def _add_password(self, url: str) -> None:
        # Not by `urlsplit`: a proxy's address may have no scheme, and a malformed one is quoted by its error.
        login = url.split("://", 1)[-1].rpartition("@")[0]
        password = login.partition(":")[2]
        if password:
            self.add(password)
            self.add(unquote(password))
            self.add(base64.b64encode(unquote(login).encode(errors="replace")).decode())  # as a header carries it

    @property
    def _long(self) -> list[str]:
        return [value for value in self._values if len(value) >= _LONG_CHARS]

    def added_to(self, secrets: Secrets) -> Secrets:
        """Return rules by which the long credentials are secret too. Of `Token abc` that is only the last word."""
        long = self._long
        return secrets.knowing(value for value in long if not any(word in long for word in value.split()[1:]))

    def hide(self, text: str) -> str:
        """Return any text, without the long credentials."""
        return _masked(text, self._long)

    def hide_in_error(self, text: str) -> str:
        """Return another program's message, without any credential. Call it before the message is shortened."""
        return _masked(text, self._values)

    def hide_in(self, record: Record) -> Record:
        """Return a result or an event, without the long credentials in any of its fields."""
        if not self._long:
            return record
        text = json.dumps(record.model_dump())
        hidden = _masked(text, [json.dumps(value)[1:-1] for value in self._long])
        if hidden == text:
            return record
        return record.model_validate(json.loads(hidden))

    def settled_length(self, stream: str) -> int:
        """Return how much of a streamed text can be written now. The rest could be the start of a long credential."""
        longest = max(map(len, self._long), default=0)
        for start in range(max(len(stream) - longest, 0), len(stream)):
            if any(value.startswith(stream[start:]) for value in self._long):
                return start
        return len(stream)


def _masked(text: str, values: list[str]) -> str:
    for value in values:
        text = text.replace(value, MASK)
    return text
