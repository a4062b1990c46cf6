"""How a run ended, and what it cost."""

from dataclasses import dataclass
from typing import Literal

from evidence_bridge.turns.events import BridgeEvent, ToolStart, Usage
from evidence_server import EvidenceError

Outcome = Literal["completed", "no_changes", "invalid_output", "timed_out", "stalled", "cancelled", "failed"]
# The error codes that are outcomes of their own. Every other one is `failed`.
_OUTCOMES: dict[str, Outcome] = {name: name for name in ("invalid_output", "timed_out", "stalled", "cancelled")}


@dataclass
class Totals:
    """What a run has used in all. `calls` are requests to the model, and `input_tokens` includes the cached ones.

    `cost` and `nano_aiu` are in the runtime's own units, and null where it reports none. `estimated` means that
    some of the tokens are by our own count.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0
    tool_calls: int = 0
    cached_tokens: int = 0
    cost: float | None = None
    nano_aiu: float | None = None
    estimated: bool = False

    def count(self, event: BridgeEvent) -> None:
        if isinstance(event, ToolStart):
            self.tool_calls += 1
        if isinstance(event, Usage):
            self.calls += 1
            self.estimated |= event.estimated
            self.input_tokens += event.input_tokens
            self.output_tokens += event.output_tokens
            self.cached_tokens += event.cached_tokens
            if event.cost is not None:
                self.cost = (self.cost or 0) + event.cost
            if event.nano_aiu is not None:
                self.nano_aiu = (self.nano_aiu or 0) + event.nano_aiu


def outcome_of(error: EvidenceError | None) -> Outcome:
    if error is None:
        return "completed"
    return _OUTCOMES.get(error.code, "failed")


def cancelled() -> EvidenceError:
    return EvidenceError("cancelled", "the work was cancelled")


def as_fault(error: Exception) -> EvidenceError:
    """Return any exception as one of ours, so that even a bug does not cost the work so far."""
    if isinstance(error, ExceptionGroup):  # from a task group
        return as_fault(error.exceptions[0])
    return error if isinstance(error, EvidenceError) else EvidenceError("internal_error", repr(error))
