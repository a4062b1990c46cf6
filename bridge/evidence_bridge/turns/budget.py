"""Keeping a session inside its context window, where the runtime would silently drop what overflows."""

import re

from evidence_bridge.turns.hosttools import ToolOutput, failure

# Roughly one match for each token: a short word, a capital, three digits, some punctuation, an
# indent, two letters of a small alphabet, one common three-byte character, or a byte of a rare one.
_PIECE = re.compile(
    rb" ?[A-Z]?[a-z]{1,6}| ?[A-Z]|[0-9]{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n?|\s{1,16}"
    rb"| ?(?:[\xc2-\xdf][\x80-\xbf]){1,2}|[\xe0\xe3-\xe9\xeb-\xed][\x80-\xbf]{2}|."
)
# No text is counted cheaper than this, since some providers count by length.
_MOST_BYTES_A_TOKEN = 3.6
# The runtime starts to summarise history at 80% of the window, and drops it at 100%.
BELOW_COMPACTION, BELOW_TRUNCATION = 0.78, 0.95
# A call's own tokens and those of its refusal.
CALL_TOKENS = 90


def estimate_tokens(text: str) -> int:
    data = text.encode(errors="replace")
    return max(len(_PIECE.findall(data)), int(len(data) / _MOST_BYTES_A_TOKEN))


class Budget:
    """Exact counts come from the runtime at each model step; the results of the current step are estimated."""

    def __init__(self, limit: int, share: float) -> None:
        self._limit, self._share = limit, share
        self._used = self._step = 0

    def history(self, tokens: int, limit: int) -> None:
        """The runtime's count before a request."""
        self._used, self._step, self._limit = tokens, 0, min(self._limit, limit or self._limit)

    def billed(self, input_tokens: int, output_tokens: int) -> None:
        """The provider's count after it. The runtime acts on the larger of the two."""
        self._used = max(self._used, input_tokens) + output_tokens

    def expect(self, calls: int) -> None:
        self._used += calls * CALL_TOKENS

    def refusal(self, tokens: int, reserved: int = 0) -> ToolOutput | None:
        """Charge a result to the window, or return the failure to send in its place."""
        room = self._limit * self._share - self._used
        if self._step + tokens + reserved <= room:
            self._step += tokens
            return None
        if self._step + tokens <= room:
            return failure("over_budget", "the remaining context is kept for your unread chunks; read those")
        if tokens <= room and self._share == BELOW_TRUNCATION:
            return failure("over_budget", "too much was asked for in one step; ask for this again next")
        return failure("over_budget", "no context left for this; answer now and say what is unread")
