"""The operator's environment, read once, and what the runtime is told of it.

The runtime inherits only the variables that it needs to reach a model and to sign in, since others can change how it
behaves. A custom provider is chosen with the Copilot CLI's own `COPILOT_PROVIDER_*` variables.
"""

import os
import subprocess
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import anyio

from evidence_bridge.credentials import GITHUB_TOKEN_VARIABLES, Credentials, parse_headers
from evidence_server import EvidenceError
from evidence_server.host import platforms

# In the runtime's order of preference.
HOST_VARIABLES = ("COPILOT_GH_HOST", "GH_HOST")
# How GitHub's tokens start: that of a job or an App, a classic one, and those of a person that Copilot takes.
_JOB_TOKEN_PREFIX = "ghs_"
CLASSIC_TOKEN_PREFIX = "ghp_"
_PERSONAL_TOKEN_PREFIXES = ("github_pat_", "gho_", "ghu_")

_INHERITED = {
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME"),
    *platforms.SYSTEM_VARIABLES,
    # Reaching the model.
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "COPILOT_OFFLINE"),
    # Signing in through `gh auth` and its keyring.
    *HOST_VARIABLES,
    *("GH_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
}
_PROVIDER_PREFIX = "COPILOT_PROVIDER_"
# We run it, not the runtime, so that we know the key and can keep it out of what we write.
_KEY_COMMAND = "COPILOT_PROVIDER_API_KEY_COMMAND"
_TEXT_SETTINGS = ("type", "wire_api", "transport", "api_key", "bearer_token", "model_id", "wire_model")
_NUMBER_SETTINGS = ("max_prompt_tokens", "max_output_tokens")
_KEY_COMMAND_SECONDS = 60


class Environment:
    """The operator's environment `variables` and the credentials in them: a copy of those given, or the process's.

    `has_provider` is whether a custom provider takes the place of Copilot's own models, and `has_key_command` whether
    its key comes from `fresh_key`. `token_variable` is the one whose token signs in to Copilot, if one does: no other
    token reaches the runtime. `has_job_token` is whether that is a CI job's own, which the runtime takes unchecked.
    """

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        self.variables = platforms.environment(os.environ if variables is None else variables)
        self.credentials = Credentials(os.environ, self.variables)
        self.is_offline = self.get("COPILOT_OFFLINE") == "true"
        self.has_provider = bool(self._setting("base_url"))
        self.has_key_command = bool(self.get(_KEY_COMMAND)) and not self._setting("bearer_token")

        job_host = self.get("GITHUB_SERVER_URL").rpartition("://")[2].partition("/")[0].lower()
        self._host = next(filter(None, map(self.get, HOST_VARIABLES)), "")
        if not self._host and job_host.endswith(".ghe.com"):
            self._host = job_host  # the runtime would use github.com
        is_on_another_server = job_host not in ("", self._host.removeprefix("https://") or "github.com")
        self.token_variable = self._token_variable(is_on_another_server)
        self.has_job_token = self.get(self.token_variable or "").startswith(_JOB_TOKEN_PREFIX)

    def get(self, name: str) -> str:
        """Return a variable, trimmed of what a file saved on Windows leaves at its end. Empty if it is not set."""
        return self.variables.get(name, "").strip()

    @property
    def provider_is_local(self) -> bool:
        """Whether a custom provider is on this machine, where it usually serves one request at a time."""
        host = self._provider_host()
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def _token_variable(self, is_on_another_server: bool) -> str | None:
        for name in GITHUB_TOKEN_VARIABLES:
            token = self.get(name)
            # A job on Gitea or on GitHub Enterprise Server has its own server's token under these names.
            may_be_foreign = is_on_another_server and not token.startswith(_PERSONAL_TOKEN_PREFIXES)
            if token and not token.startswith(CLASSIC_TOKEN_PREFIX) and not may_be_foreign:
                return name
        return None

    def runtime_path(self) -> str | None:
        """Return the program that `COPILOT_CLI_PATH` names, else `copilot` on PATH. None means the SDK's download."""
        named = self.get("COPILOT_CLI_PATH")
        if named and os.path.isfile(named):
            return os.path.abspath(named)
        if found := platforms.find_program(named or "copilot", self.get("PATH"), batch_files=True):
            return found
        if named:
            raise EvidenceError(
                "runtime_failed", f"COPILOT_CLI_PATH names {named}, which is not a program. Correct or unset it"
            )
        return None

    def runtime_variables(self, model: str | None) -> dict[str, str]:
        """Return the whole environment of a runtime. `model` is the operator's option, if there is one."""
        variables = {"COPILOT_AUTO_UPDATE": "false"}
        for name in self.variables.keys() - {_KEY_COMMAND}:
            if name in _INHERITED or name.startswith(_PROVIDER_PREFIX):
                variables[name] = self.get(name)
        if not self.has_provider:
            if self.token_variable:
                variables[self.token_variable] = self.get(self.token_variable)
            if self._host:
                variables["GH_HOST"] = self._host
            return variables

        # The full CLI does not start without one, even to report its version. Each session names its own.
        variables["COPILOT_MODEL"] = self.requested_model(model) or "none"
        if self.provider_is_local:
            # The full CLI would send even these requests to a proxy, whose loopback is not ours.
            exempt = variables.get("no_proxy") or variables.get("NO_PROXY")
            variables["no_proxy"] = variables["NO_PROXY"] = ",".join(filter(None, [exempt, self._provider_host()]))
        return platforms.environment(variables)

    def requested_model(self, option: str | None) -> str | None:
        """Return the model that the operator named, by the option or else by a variable."""
        if model := option or self.get("COPILOT_MODEL"):
            return model
        if self.has_provider:
            return self._setting("model_id") or self._setting("wire_model") or None
        return None

    def provider(self) -> dict[str, Any] | None:
        """Return the custom provider, as the SDK takes it, or None for Copilot's own models."""
        if not self.has_provider:
            return None
        config: dict[str, Any] = {"type": "openai", "base_url": self._setting("base_url")}
        for name in _TEXT_SETTINGS:
            if value := self._setting(name):
                config[name] = value
        for name in _NUMBER_SETTINGS:
            if value := self._setting(name):
                config[name] = _positive_number(name, value)
        if version := self._setting("azure_api_version"):
            config["azure"] = {"api_version": version}
        if headers := self._setting("headers"):
            config["headers"] = parse_headers(headers)
        return config

    async def fresh_key(self, folder: os.PathLike[str]) -> str:
        """Return what the key command prints, run in `folder` with all the variables. Raises `authentication`."""
        cause = f"gave no key within {_KEY_COMMAND_SECONDS} s"
        with anyio.move_on_after(_KEY_COMMAND_SECONDS):
            done = await anyio.run_process(
                self.get(_KEY_COMMAND), stdin=subprocess.DEVNULL, check=False, cwd=folder, env=self.variables
            )
            key = done.stdout.decode(errors="replace").strip()
            self.credentials.add(key)
            if key and done.returncode == 0:
                return key
            cause = f"exited with status {done.returncode}" if done.returncode else "printed nothing"
        cure = "Try it by hand. It does not run in the current folder, so name any file by its whole path"
        raise EvidenceError("authentication", f"{_KEY_COMMAND} {cause}. {cure}")

    def _provider_host(self) -> str:
        if not self.has_provider:
            return ""
        try:
            host = urlsplit(self._setting("base_url")).hostname
        except ValueError:
            host = None
        if not host:
            raise EvidenceError(
                "invalid_arguments", f"{_PROVIDER_PREFIX}BASE_URL must be a whole URL, such as http://localhost:8080/v1"
            )
        return host

    def _setting(self, name: str) -> str:
        return self.get(_PROVIDER_PREFIX + name.upper())


def _positive_number(name: str, value: str) -> int:
    if not value.isdecimal() or int(value) == 0:
        raise EvidenceError("invalid_arguments", f"{_PROVIDER_PREFIX}{name.upper()} must be a positive whole number")
    return int(value)
