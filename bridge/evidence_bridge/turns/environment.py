"""What the runtime is told of the operator's environment: its own home, a few variables, and the provider."""

import os
import shlex
import shutil
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from evidence_server import EvidenceError

_PASSED = {
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME"),
    # Reaching the model.
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "COPILOT_MODEL", "COPILOT_OFFLINE"),
    # Signing in, by a token or through `gh auth` and its keyring.
    *("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_GH_HOST", "GH_HOST"),
    *("GH_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
}
_PROVIDER = "COPILOT_PROVIDER_"
_PROVIDER_FIELDS = (
    "type",
    "wire_api",
    "transport",
    "api_key",
    "api_key_command",
    "bearer_token",
    "model_id",
    "wire_model",
)


def runtime_path() -> str | None:
    """None leaves it to the SDK's own download."""
    named = os.environ.get("COPILOT_CLI_PATH")
    found = named if named and os.path.isfile(named) else shutil.which(named or "copilot")
    if named and not found:
        raise EvidenceError("runtime_failed", f"COPILOT_CLI_PATH names {named}, which is not a program")
    return found and os.path.abspath(found)


def runtime_variables() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name in _PASSED or name.startswith(_PROVIDER)}
    return kept | {"COPILOT_AUTO_UPDATE": "false"}


def provider() -> dict[str, Any] | None:
    """The custom provider that the Copilot CLI's own variables choose, as the SDK takes it."""
    url = _variable("base_url")
    if not url:
        return None
    config: dict[str, Any] = {"type": "openai", "base_url": url}
    config |= {name: value for name in _PROVIDER_FIELDS if (value := _variable(name))}
    for name in ("max_prompt_tokens", "max_output_tokens"):
        if value := _variable(name):
            if not value.isdecimal() or not int(value):
                raise EvidenceError("invalid_arguments", f"{_PROVIDER}{name.upper()} must be a positive whole number")
            config[name] = int(value)
    if version := _variable("azure_api_version"):
        config["azure"] = {"api_version": version}
    if headers := _variable("headers"):
        pairs = (line.partition(":") for line in headers.replace("\\n", "\n").split("\n") if line.strip())
        config["headers"] = {name.strip(): value.strip() for name, _, value in pairs}
    return config


def provider_is_local() -> bool:
    """Whether a custom provider is on this machine, where it usually serves one request at a time."""
    host = urlsplit(_variable("base_url") or "").hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _variable(name: str) -> str | None:
    return os.environ.get(_PROVIDER + name.upper())


def sign_in_cure(home: Path) -> str:
    if provider():
        return f"Set {_PROVIDER}API_KEY or {_PROVIDER}BEARER_TOKEN to a credential that the provider accepts"
    return (
        f"Run `COPILOT_HOME={shlex.quote(str(home))} COPILOT_DISABLE_KEYTAR=1 copilot login`, "
        "or `gh auth login`, or set COPILOT_GITHUB_TOKEN"
    )
