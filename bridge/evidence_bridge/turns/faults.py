"""What went wrong between the runtime and the model's provider, as an error that names the cause and the cure."""

from pathlib import Path
from typing import Any

from evidence_bridge.turns import environment
from evidence_bridge.turns.events import RequestFailed
from evidence_server import EvidenceError


def provider_fault(data: Any, home: Path) -> EvidenceError:
    """The error for a `session.error` event."""
    if data.error_type == "authentication":
        return EvidenceError("authentication", f"{data.message[:500]} {environment.sign_in_cure(home)}")
    if data.error_type == "rate_limit":
        return EvidenceError("rate_limit", data.message[:2000])
    return EvidenceError("provider_error", data.message[:2000])


def stalled(seconds: float, last_failure: RequestFailed | None) -> EvidenceError:
    """The error for a model that sent nothing for so long. `last_failure` is a request still being tried again."""
    cause = f"the model showed no activity for {seconds:g} s; see --idle-timeout"
    return EvidenceError("stalled", cause + _while_retrying(last_failure))


def timed_out(seconds: float, last_failure: RequestFailed | None) -> EvidenceError:
    """The error for a deadline that passed."""
    cause = f"no answer within the deadline of {seconds:g} s; see --timeout"
    return EvidenceError("timed_out", cause + _while_retrying(last_failure))


def _while_retrying(failure: RequestFailed | None) -> str:
    if failure is None:
        return ""
    status = f"{failure.status} " if failure.status else ""
    return f". The runtime was retrying the provider, whose last error was: {status}{failure.message}"
