"""The messages that say why Copilot is not signed in, and how to sign in.

Signing in is the runtime's own work, and its status says only "Not authenticated". The cause is pieced together from
the errors of its last attempt, and from the variables that it was given. No message holds a token.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from evidence_bridge.credentials import GITHUB_TOKEN_VARIABLES
from evidence_bridge.turns.environment import HOST_VARIABLES, Environment
from evidence_server.host import platforms

NO_ACCESS_CURE = (
    "Check that the account has a Copilot plan, that its organisation's policy allows the Copilot CLI and this model, "
    "and that a fine-grained token has the Copilot Requests permission"
)
_CLASSIC_TOKEN_PREFIX = "ghp_"
_ERROR_CHARS = 300


def how_to_sign_in(home: Path) -> str:
    """Return the ways to sign in that a runtime with this home can see."""
    login = platforms.shell_command("copilot login", {"COPILOT_HOME": str(home), "COPILOT_DISABLE_KEYTAR": "1"})
    return (
        f"Run `gh auth login`, or set COPILOT_GITHUB_TOKEN, or run `{login}`, "
        "which stores the token in that folder in plain text"
    )


def how_to_renew(environment: Environment, home: Path) -> str:
    """Return the cure for a token that GitHub no longer accepts."""
    for name in GITHUB_TOKEN_VARIABLES:
        token = environment.get(name)
        # A login would not help, since a variable comes first.
        if token and not token.startswith(_CLASSIC_TOKEN_PREFIX):
            return f"The token in {name} may have expired. Replace it, or unset it to use a login"
    return f"The login may have expired. {how_to_sign_in(home)}"


def why_not_signed_in(errors: Sequence[str], environment: Environment, home: Path) -> str:
    """Return why Copilot is not signed in, and the cure. `errors` are the runtime's, from checking its token."""
    if environment.is_offline:
        return (
            "COPILOT_OFFLINE is set, but no custom provider is. Set COPILOT_PROVIDER_BASE_URL, "
            f"or unset COPILOT_OFFLINE and sign in. {how_to_sign_in(home)}"
        )
    if errors:
        error = environment.credentials.hide_in_error(errors[0])
        return _why_github_did_not_confirm(error[:_ERROR_CHARS], environment, home)
    # The runtime passes over such a token without a word.
    for name in GITHUB_TOKEN_VARIABLES:
        if environment.get(name).startswith(_CLASSIC_TOKEN_PREFIX):
            return (
                f"{name} holds a classic personal access token ({_CLASSIC_TOKEN_PREFIX}), which Copilot does not take. "
                f"Use a fine-grained token with the Copilot Requests permission. {how_to_sign_in(home)}"
            )
    return f"No token or login was found. {how_to_sign_in(home)}"


def _why_github_did_not_confirm(error: str, environment: Environment, home: Path) -> str:
    status = re.search(r"\((\d{3})\)", error)
    check_host = _check_host(environment)
    if status is None:
        check_network = "Check the network, HTTPS_PROXY, and SSL_CERT_FILE if a proxy inspects TLS"
        return f"GitHub could not be reached ({error}). {check_host}{check_network}"
    if status[1] == "401":
        return f"GitHub refused the token ({error}). {check_host}{how_to_renew(environment, home)}"
    if status[1] in ("403", "404"):
        return f"GitHub gives this token no access to Copilot ({error}). {check_host}{NO_ACCESS_CURE}"
    return f"GitHub could not check the token ({error}). {check_host}Try again later"


def _check_host(environment: Environment) -> str:
    """Return a sentence about the variable that points the runtime away from github.com, if one does."""
    for name in HOST_VARIABLES:
        host = environment.get(name)
        if host == "github.com":
            break
        if host:
            return f"{name} is {host}: correct it, or unset it for github.com. "
    return ""
