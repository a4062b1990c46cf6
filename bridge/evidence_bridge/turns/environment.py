"""What the runtime is told of the operator's environment.

It inherits only the variables that it needs to reach a model and to sign in, since others can change how it behaves.
A custom provider is chosen with the Copilot CLI's own `COPILOT_PROVIDER_*` variables.
"""

import os
import shlex
import shutil
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from evidence_server import EvidenceError

# Each in the runtime's order of preference.
TOKEN_VARIABLES = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
HOST_VARIABLES = ("COPILOT_GH_HOST", "GH_HOST")

_INHERITED = {
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME"),
    # Reaching the model.
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "COPILOT_OFFLINE"),
    # Signing in, by a token or through `gh auth` and its keyring.
    *TOKEN_VARIABLES,
    *HOST_VARIABLES,
    *("GH_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
}
_PROVIDER_PREFIX = "COPILOT_PROVIDER_"
_TEXT_SETTINGS = ("type", "wire_api", "transport", "api_key", "bearer_token", "model_id", "wire_model")
_NUMBER_SETTINGS = ("max_prompt_tokens", "max_output_tokens")
# Carries the operator's whole environment past the runtime, to the command that prints a provider's key.
_KEY_COMMAND_EXPORTS = "EVIDENCE_KEY_COMMAND_EXPORTS"


def runtime_path() -> str | None:
    """The program that `COPILOT_CLI_PATH` names, else `copilot` on PATH. None leaves it to the SDK's own download."""
    named = os.environ.get("COPILOT_CLI_PATH")
    if named and os.path.isfile(named):
        return os.path.abspath(named)
    if found := shutil.which(named or "copilot"):
        return os.path.abspath(found)
    if named:
        raise EvidenceError(
            "runtime_failed", f"COPILOT_CLI_PATH names {named}, which is not a program. Correct or unset it"
        )
    return None


def runtime_variables(model: str | None) -> dict[str, str]:
    """The whole environment of a runtime. `model` is the operator's option, if there is one."""
    variables = {"COPILOT_AUTO_UPDATE": "false"}
    for name, value in os.environ.items():
        if name in _INHERITED or name.startswith(_PROVIDER_PREFIX):
            variables[name] = value
    if not _setting("base_url"):
        return variables

    # The full CLI does not start without one, even to report its version. Each session names its own.
    variables["COPILOT_MODEL"] = requested_model(model) or "none"
    if _setting("api_key_command"):
        variables[_KEY_COMMAND_EXPORTS] = _exports()
    if provider_is_local():
        # The full CLI would send even these requests to a proxy, whose loopback is not ours.
        exempt = variables.get("no_proxy") or variables.get("NO_PROXY")
        variables["no_proxy"] = variables["NO_PROXY"] = ",".join(filter(None, [exempt, _provider_host()]))
    return variables


def is_offline() -> bool:
    """Whether the runtime is told to stay away from GitHub."""
    return os.environ.get("COPILOT_OFFLINE") == "true"


def requested_model(option: str | None) -> str | None:
    """The model that the operator named, by the option or else by a variable."""
    if model := option or os.environ.get("COPILOT_MODEL"):
        return model
    if _setting("base_url"):
        return _setting("model_id") or _setting("wire_model")
    return None


def provider() -> dict[str, Any] | None:
    """The custom provider, as the SDK takes it, or None for Copilot's own models."""
    url = _setting("base_url")
    if not url:
        return None
    config: dict[str, Any] = {"type": "openai", "base_url": url}
    for name in _TEXT_SETTINGS:
        if value := _setting(name):
            config[name] = value
    for name in _NUMBER_SETTINGS:
        if value := _setting(name):
            config[name] = _positive_number(name, value)
    if command := _setting("api_key_command"):
        config["api_key_command"] = f'eval "${_KEY_COMMAND_EXPORTS}"; {command}'
    if version := _setting("azure_api_version"):
        config["azure"] = {"api_version": version}
    if headers := _setting("headers"):
        config["headers"] = _parse_headers(headers)
    return config


def provider_is_local() -> bool:
    """Whether a custom provider is on this machine, where it usually serves one request at a time."""
    host = _provider_host()
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _provider_host() -> str:
    url = _setting("base_url")
    if not url:
        return ""
    try:
        host = urlsplit(url).hostname
    except ValueError:
        host = None
    if not host:
        raise EvidenceError(
            "invalid_arguments", f"{_PROVIDER_PREFIX}BASE_URL must be a whole URL, such as http://localhost:8080/v1"
        )
    return host


def _setting(name: str) -> str | None:
    return os.environ.get(_PROVIDER_PREFIX + name.upper()) or None


def _positive_number(name: str, value: str) -> int:
    if not value.isdecimal() or int(value) == 0:
        raise EvidenceError("invalid_arguments", f"{_PROVIDER_PREFIX}{name.upper()} must be a positive whole number")
    return int(value)


def _parse_headers(text: str) -> dict[str, str]:
    """`Name: value` lines. As in the Copilot CLI, a backslash and an `n` also end a line."""
    headers = {}
    for line in text.replace("\\n", "\n").split("\n"):
        if line.strip():
            name, _, value = line.partition(":")
            headers[name.strip()] = value.strip()
    return headers


def _exports() -> str:
    """Shell commands that restore our environment. With `command`, a read-only variable does not end the shell."""
    lines = []
    for name, value in os.environ.items():
        if name.isascii() and name.isidentifier() and name != "PWD":
            lines.append(f"command export {name}={shlex.quote(value)} 2>/dev/null")
    return "\n".join(lines)
