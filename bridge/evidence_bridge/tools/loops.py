"""Stopping a model that goes round in circles. The runtime has no limit of its own.

A session has a cap on its steps, and a lower one on steps in a row that only repeat earlier calls. Before either
cap its calls are refused, so that it has the chance to answer.
"""

import json

from evidence_bridge.tools.calls import ToolOutput, failure
from evidence_server import EvidenceError
from evidence_server.host import LIMITS

_CURE = "Try again, or choose a stronger model with --model"


class Pace:
    """Counts the steps of a session that has `chunks` chunks to read."""

    def __init__(self, chunks: int) -> None:
        self._most_steps = LIMITS.session_steps + chunks
        self._steps = 0
        self._repeats = 0  # steps in a row that brought nothing new
        self._calls: set[str] = set()
        self._called = False
        self._advanced = False

    def note_call(self, tool: str, arguments: object) -> None:
        call = json.dumps([tool, arguments], sort_keys=True, default=repr)
        self._called = True
        self._advanced |= call not in self._calls
        self._calls.add(call)

    def note_new_chunks(self) -> None:
        """A repeated call can still bring something, as when its first reply was refused."""
        self._advanced = True

    def step(self) -> None:
        """Count a request to the model. Raises `looping` past either cap."""
        self._steps += 1
        if self._advanced:
            self._repeats = 0
        elif self._called:
            self._repeats += 1
        self._called = self._advanced = False
        if self._repeats >= LIMITS.repeated_steps:
            raise EvidenceError("looping", f"the model repeated the same calls for {self._repeats} steps. {_CURE}")
        if self._steps > self._most_steps:
            raise EvidenceError("looping", f"the model gave no answer within {self._most_steps} steps. {_CURE}")

    def refusal(self) -> ToolOutput | None:
        """The failure that the latest call gets when the session is near a cap."""
        if self._steps > self._most_steps - LIMITS.closing_steps:
            return failure("over_budget", "this session is out of steps; answer now and say what is unread")
        if self._repeats >= LIMITS.repeated_steps // 2 and not self._advanced:
            return failure("over_budget", "you are repeating the same calls; answer now and say what is unread")
        return None
