"""The messages that say why Copilot is not signed in, and how to sign in.

Signing in is the runtime's own work, and its status says only "Not authenticated". The cause is pieced together from
the errors of its last attempt, and from the variables that it was given. No message holds a token.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from evidence_bridge.credentials import GITHUB_TOKEN_VARIABLES
from evidence_bridge.turns.environment import CLASSIC_TOKEN_PREFIX, HOST_VARIABLES, Environment
from evidence_server.host import platforms

_NO_ACCESS_CURE = (
    "Check that the account has a Copilot plan, that its organisation's policy allows the Copilot CLI and this model, "
    "and that a fine-grained token has the Copilot Requests permission"
)
_JOB_TOKEN_CURE = (
    "A job's own token needs the permission `copilot-requests: write`, which a fork's job never has, and an "
    'organisation whose policy "Allow use of Copilot CLI billed to the organization" is on. Otherwise set '
    "COPILOT_GITHUB_TOKEN, or the Action's `copilot-token`, to a fine-grained token with the permission "
    "Copilot Requests"
)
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
    if environment.has_job_token:
        return _JOB_TOKEN_CURE
    # A login would not help, since a variable comes first.
    if name := environment.token_variable:
        return f"The token in {name} may have expired. Replace it, or unset it to use a login"
    return f"The login may have expired. {how_to_sign_in(home)}"


def how_to_get_access(environment: Environment) -> str:
    """Return the cure for a token to which GitHub refuses Copilot."""
    return _JOB_TOKEN_CURE if environment.has_job_token else _NO_ACCESS_CURE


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
    # Such a token is passed over.
    for name in GITHUB_TOKEN_VARIABLES:
        if environment.get(name).startswith(CLASSIC_TOKEN_PREFIX):
            return (
                f"{name} holds a classic personal access token ({CLASSIC_TOKEN_PREFIX}), which Copilot does not take. "
                f"Use a fine-grained token with the Copilot Requests permission. {how_to_sign_in(home)}"
            )
    if not environment.token_variable and any(map(environment.get, GITHUB_TOKEN_VARIABLES)):
        cure = "Set COPILOT_GITHUB_TOKEN to a fine-grained token with the Copilot Requests permission"
        return f"The job's own token is for GITHUB_SERVER_URL, so it is not sent to Copilot. {cure}"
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
        return f"GitHub gives this token no access to Copilot ({error}). {check_host}{how_to_get_access(environment)}"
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
