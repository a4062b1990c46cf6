"""The limits that stop a model that goes round in circles. The runtime has none of its own.

A session has a cap on its steps, and a lower one on steps in a row that only repeat earlier calls. Before either
cap its calls are refused, so that it has the chance to answer.
"""

import json

from evidence_bridge.tools.calls import Call, ToolOutput, failure
from evidence_bridge.tools.meter import Meter
from evidence_server import EvidenceError
from evidence_server.host import LIMITS, loggable

# No chunk costs much less, so a window holds at most its size over this.
_SMALLEST_CHUNK_TOKENS = 100


class LoopLimits:
    """The caps on the steps of one session, which has `chunks` chunks to read."""

    def __init__(self, meter: Meter, chunks: int) -> None:
        self._meter = meter
        self._most_steps = LIMITS.session_steps + min(chunks, int(meter.limit) // _SMALLEST_CHUNK_TOKENS)
        self._repeats = 0  # steps in a row that brought nothing new
        self._calls: set[str] = set()
        self._called = False
        self._advanced = False

    def note_call(self, call: Call) -> None:
        """Take a call of this step. One that was never made before is progress."""
        text = json.dumps([call.name, loggable(call.arguments)], sort_keys=True)
        self._called = True
        self._advanced |= text not in self._calls
        self._calls.add(text)

    def note_new_chunks(self) -> None:
        """Count this step as progress. A repeated call can still bring chunks, as when its first reply was refused."""
        self._advanced = True

    def begin_step(self) -> None:
        """Weigh the step that has ended. Raises `looping` past either cap."""
        if self._advanced:
            self._repeats = 0
        elif self._called:
            self._repeats += 1
        self._called = self._advanced = False
        if self._repeats >= LIMITS.repeated_steps:
            raise _looping(f"repeated the same calls for {self._repeats} steps")
        if self._meter.steps > self._most_steps:
            raise _looping(f"gave no answer within {self._most_steps} steps")

    def refusal(self) -> ToolOutput | None:
        """Return the failure that the latest call gets if the session is near a cap."""
        if self._meter.steps > self._most_steps - LIMITS.closing_steps:
            return failure("over_budget", "this session is out of steps; answer now and say what is unread")
        if self._repeats >= LIMITS.repeated_steps // 2 and not self._advanced:
            return failure("over_budget", "you are repeating the same calls; answer now and say what is unread")
        return None


def check_length(message_chars: int) -> None:
    """Raise `looping` for a message without end. The runtime sets no limit, and a small model can repeat itself."""
    if message_chars > LIMITS.message_chars:
        raise _looping(f"wrote more than {LIMITS.message_chars} characters without stopping")


def _looping(what: str) -> EvidenceError:
    return EvidenceError("looping", f"the model {what}. Try again, or choose a stronger model with --model")
