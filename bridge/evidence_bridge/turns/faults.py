"""The errors for what goes wrong between the runtime and the model's provider. Each names the cause and the cure.

The code matters to a caller. After `provider_error` or `stalled` its next session is worth trying, so a refusal that
every session would meet gets another code: `authentication`, `quota`, `rate_limit` or `model_unavailable`.
"""

import re
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from evidence_bridge.turns import signin
from evidence_bridge.turns.environment import Environment
from evidence_bridge.turns.events import RequestFailed
from evidence_server import EvidenceError

if TYPE_CHECKING:
    from copilot.session_events import SessionErrorData

_MESSAGE_CHARS = 2000

# Providers share no code for these faults, so they are known by their words.
_PROMPT_TOO_LONG = re.compile(
    r"exceeds? the (available )?context|context[ _](length|window)|prompt (is|as) too long|prompt token count", re.I
)
# In the words of llama.cpp (twice), OpenAI and vLLM, Anthropic, Copilot, and LM Studio.
_CONTEXT_SIZE = re.compile(
    r'(?:"n_ctx":|context size \(|context length is|tokens >|exceeds the limit of|context length of only) ?(\d+)'
)
# llama.cpp, when requests that each fit have filled the context that they share.
_SHARED_CONTEXT_FULL = re.compile(r"context size has been exceeded", re.I)
_NO_TOOL_SUPPORT = re.compile(r"does not support tools|requires --jinja|--enable-auto-tool-choice")
_NO_SUCH_MODEL = re.compile(r"model_not_supported|model_not_found|Auto is unavailable")
_NO_TEMPERATURE = re.compile(r"\btemperature\b", re.I)
_UNTRUSTED = re.compile(r"certificate verify failed|unable to verify the first certificate|self.signed certificate")
# In the runtime's own words.
_NO_CALL_ID = re.compile(r"missing choices\[\d+\]\.tool_calls\[\d+\]\.id")
_NO_CONNECTION = re.compile(r"\bconnect|\bdns\b|ECONN|ENOTFOUND|sending request|fetch failed|timed out", re.I)
# A status and its standard phrase, which is all that is left of a reason given in a field such as `detail`.
_BARE_STATUS = re.compile(r"\b[45]\d\d( [A-Z][a-z]+)*( status code \(no body\))?$")
_NO_RESPONSE = "No response was returned"

_OTHER_API = "Set COPILOT_PROVIDER_WIRE_API=responses if the provider has that API"
_ONE_AT_A_TIME = "In a review, lower --jobs"


def provider_fault(
    error: "SessionErrorData",
    last_failure: RequestFailed | None,
    prompt_limit: int,
    environment: Environment,
    home: Path,
) -> EvidenceError:
    """Return the error for a request that the runtime gave up. `last_failure` often has words that `error` lacks."""
    cause = _sentence(environment.credentials.hide_in_error(error.message))
    details = f"{cause} {last_failure.message}" if last_failure else cause
    if _BARE_STATUS.search(cause) and last_failure and last_failure.message.startswith("{"):
        cause += f". The answer was: {_sentence(last_failure.message)}"

    if error.error_type == "quota" or error.status_code == HTTPStatus.PAYMENT_REQUIRED:
        return refusal(HTTPStatus.PAYMENT_REQUIRED, cause, environment, home)
    if error.error_type in ("authentication", "authorization"):
        if last_failure:
            cause += f". The answer was: {_sentence(last_failure.message)}"
        return refusal(error.status_code or HTTPStatus.UNAUTHORIZED, cause, environment, home)
    if error.error_type == "rate_limit":
        return EvidenceError("rate_limit", f"{cause}. Wait, and try again. {_ONE_AT_A_TIME}")
    if _NO_TOOL_SUPPORT.search(details):
        cure = "Choose a model that supports tool calls, and turn them on in its server"
        return EvidenceError("model_unavailable", f"{cause}. {cure}")
    if error.status_code == HTTPStatus.NOT_FOUND or _NO_SUCH_MODEL.search(details):
        cure = "Check --model and COPILOT_PROVIDER_BASE_URL" if environment.has_provider else "Choose another --model"
        return EvidenceError("model_unavailable", f"{cause}. {cure}")
    if _UNTRUSTED.search(details):
        cure = "Set SSL_CERT_FILE and NODE_EXTRA_CA_CERTS to a PEM file that holds the authority's certificate"
        return EvidenceError("model_unavailable", f"the server's certificate is not trusted. {cure}. It said: {cause}")
    if environment.has_provider and (mismatch := _mismatch(error.status_code, cause, details)):
        return mismatch

    message = cause + _context_cure(details, environment, prompt_limit)
    size = _context_size(details)
    if size and size < prompt_limit:
        return EvidenceError("model_unavailable", message)
    if last_failure and last_failure.status is None and environment.has_provider:
        # With no status, an object is the provider's own error, and so is text that speaks of no connection.
        if last_failure.message.startswith("{") or not _NO_CONNECTION.search(details):
            message += ". The provider sent this error in the middle of an answer. Try again, or see its log"
        else:
            message += ". Check that the server at COPILOT_PROVIDER_BASE_URL is running"
    return EvidenceError("provider_error", message)


def _mismatch(status: int | None, cause: str, details: str) -> EvidenceError | None:
    """Return the error for a provider that works, but not in the way that the runtime speaks chat completions."""
    if status == HTTPStatus.BAD_REQUEST and _NO_TEMPERATURE.search(details):
        fault = "This model refuses the `temperature: 0` that the runtime sends"
        cure = f"{_OTHER_API}, or give --effort, with which the temperature is 1"
        return EvidenceError("model_unavailable", f"{cause}. {fault}. {cure}")
    cure = f"{_OTHER_API}, or choose another --model"
    if _NO_CALL_ID.search(details):
        fault = "the provider sent a tool call with no id, which the runtime refuses"
        return EvidenceError("model_unavailable", f"{fault}. {cure}")
    if _NO_RESPONSE in cause:
        fault = "the provider's answer was empty, or in a form that the runtime cannot read, such as a list of parts"
        return EvidenceError("provider_error", f"{fault}. {cure}")
    if _BARE_STATUS.search(cause):
        fault = "The runtime passed on no reason, so see the provider's log"
        cure = f"If it refuses the request's size, lower --max-prompt-tokens. Otherwise: {cure}"
        return EvidenceError("provider_error", f"{cause}. {fault}. {cure}")
    return None


def refusal(status: int, cause: str, environment: Environment, home: Path) -> EvidenceError:
    """Return the error for a 401, 402 or 403."""
    custom = environment.has_provider
    if status == HTTPStatus.PAYMENT_REQUIRED:
        whose = "The provider's" if custom else "Copilot's"
        cure = "Raise the account's budget, wait until it is renewed, or choose a cheaper --model"
        return EvidenceError("quota", f"{cause}. {whose} quota is used up. {cure}")
    if custom:
        cure = "Set COPILOT_PROVIDER_API_KEY or COPILOT_PROVIDER_BEARER_TOKEN to a credential that the provider accepts"
    elif status == HTTPStatus.FORBIDDEN:
        cure = f"GitHub refused access (403). {signin.how_to_get_access(environment)}"
    else:
        cure = f"GitHub refused the token ({status:d}). {signin.how_to_renew(environment, home)}"
    return EvidenceError("authentication", f"{cause}. {cure}")


def bad_ending(finish_reason: str | None, *, is_filtered: bool) -> EvidenceError | None:
    """Return the error for an answer that ended at the model's output limit, or that the provider blocked."""
    if finish_reason == "length":
        cure = "Lower --effort, or raise the provider's output limit"
        return EvidenceError("length", f"the model's answer was cut off at its output limit. {cure}")
    if finish_reason == "content_filter" or is_filtered:
        cure = "--exclude the text that sets it off, or choose another --model"
        return EvidenceError("content_filter", f"the provider's content filter blocked the answer. {cure}")
    return None


def stalled(seconds: float, last_failure: RequestFailed | None, environment: Environment) -> EvidenceError:
    """Return the error for a model that sent nothing for so long. `last_failure` is a request still being retried."""
    message = f"the model showed no activity for {seconds:g} s; see --idle-timeout"
    if environment.has_provider:
        message += f". A server sends nothing while it reads a prompt or queues a request. {_ONE_AT_A_TIME}"
    return EvidenceError("stalled", message + _while_retrying(last_failure, environment))


def timed_out(seconds: float, last_failure: RequestFailed | None, environment: Environment) -> EvidenceError:
    """Return the error for a deadline that passed."""
    message = f"no answer within the deadline of {seconds:g} s; see --timeout"
    return EvidenceError("timed_out", message + _while_retrying(last_failure, environment))


def _while_retrying(failure: RequestFailed | None, environment: Environment) -> str:
    if failure is None:
        return ""
    error = _sentence(f"{failure.status or ''} {failure.message}")
    return f". The runtime was retrying the provider, whose last error was: {error}" + _context_cure(error, environment)


def _context_cure(error: str, environment: Environment, prompt_limit: int | None = None) -> str:
    """Return sentences to add to an error that speaks of a full context. For any other there are none."""
    if _SHARED_CONTEXT_FULL.search(error):
        return (
            f". The server's context is full, and requests that run at once share it. {_ONE_AT_A_TIME}; "
            "otherwise lower --max-prompt-tokens. A busy server may also need a longer --idle-timeout"
        )
    if not _PROMPT_TOO_LONG.search(error):
        return ""
    size = _context_size(error)
    if size is None or (prompt_limit and size >= prompt_limit):
        below = f" from {prompt_limit}" if prompt_limit else ""
        return f". The prompt did not fit the model's context. Lower --max-prompt-tokens{below}"
    cure = f". The model's context holds {size} tokens. Give --max-prompt-tokens {size}"
    if environment.has_provider:
        cure += ", or start the server with a larger context. A draft or a review needs at least about 6000"
    return cure


def _context_size(error: str) -> int | None:
    """Return the size of the context, if the error says that the prompt was too long for it and gives the figure."""
    found = _CONTEXT_SIZE.search(error)
    if found and _PROMPT_TOO_LONG.search(error):
        return int(found[1])
    return None


def _sentence(text: str) -> str:
    """Return another program's message on one line and with no full stop, so that ours can follow."""
    return " ".join(text[:_MESSAGE_CHARS].split()).removesuffix(".")
