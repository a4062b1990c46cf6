"""Keeping a session inside its context window, where the runtime would silently drop what overflows."""

import re

from evidence_bridge.tools.calls import ToolOutput, failure

# Roughly one match for each token: a short word, a capital, three digits, some punctuation, an
# indent, two letters of a small alphabet, one common three-byte character, or a byte of a rare one.
_PIECE = re.compile(
    rb" ?[A-Z]?[a-z]{1,6}| ?[A-Z]|[0-9]{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n?|\s{1,16}"
    rb"| ?(?:[\xc2-\xdf][\x80-\xbf]){1,2}|[\xe0\xe3-\xe9\xeb-\xed][\x80-\xbf]{2}|."
)
# No text is counted cheaper than this, since some providers count by length.
MOST_BYTES_A_TOKEN = 3.6
# The runtime starts to summarise history at 80% of the window, and drops it at 100%.
BELOW_COMPACTION = 0.78
_BELOW_TRUNCATION = 0.95
# A call's own tokens and those of its refusal.
CALL_TOKENS = 90
# Looking round leaves this much for the answer, so that the runtime does not summarise before a correction.
_ANSWER_SHARE = 0.08
_MOST_ANSWER_TOKENS = 4000
# With less room than this, about one small page, asking for less is no use.
_USEFUL_TOKENS = 2500


def estimate_tokens(text: str) -> int:
    """A count that errs high for usual code and prose, whatever the model's tokenizer."""
    data = text.encode(errors="replace")
    return max(len(_PIECE.findall(data)), int(len(data) / MOST_BYTES_A_TOKEN))


class Window:
    """How much of the window one session has used, of `limit` tokens.

    A host's turn `may_be_summarised`, which makes room for its next step. A stage's session stays below that point.
    Exact counts come from the runtime at each model step. The results of the current step are estimated.
    """

    def __init__(self, limit: int, *, may_be_summarised: bool) -> None:
        self._limit = limit
        self._may_be_summarised = may_be_summarised
        self._share = _BELOW_TRUNCATION if may_be_summarised else BELOW_COMPACTION
        self._history = 0
        self._this_step = 0

    def count_history(self, tokens: int, limit: int) -> None:
        """Take the runtime's count before a request, and its limit if that is lower than ours."""
        self._history = tokens
        self._this_step = 0
        if limit:
            self._limit = min(self._limit, limit)

    def count_request(self, input_tokens: int, output_tokens: int) -> None:
        """Take the provider's count after a request. The runtime acts on the larger of the two."""
        self._history = max(self._history, input_tokens) + output_tokens

    def expect(self, calls: int) -> None:
        """Keep room for so many calls, each of which gets at least a refusal."""
        self._history += calls * CALL_TOKENS

    def refusal(self, tokens: int, reserved: int = 0, *, looking_round: bool = False) -> ToolOutput | None:
        """Charge a result to the window, or return the failure to send in its place.

        The result must leave `reserved` tokens free. In a stage, one that is `looking_round` also leaves some for the
        answer.
        """
        room = self._limit * self._share - self._history
        if looking_round and not self._may_be_summarised:
            room -= min(self._limit * _ANSWER_SHARE, _MOST_ANSWER_TOKENS)
        if self._this_step + tokens + reserved <= room:
            self._this_step += tokens
            return None
        left = int(room - self._this_step - reserved)
        if looking_round and not self._may_be_summarised and left >= _USEFUL_TOKENS:
            cause = f"this takes {tokens} tokens and {left} are free; ask for fewer lines or chunks"
            return failure("over_budget", cause)
        if self._this_step + tokens <= room:
            return failure("over_budget", "the remaining context is kept for your unread chunks; read those")
        if tokens <= room and self._may_be_summarised:
            return failure("over_budget", "too much was asked for in one step; ask for this again next")
        return failure("over_budget", "no context left for this; answer now and say what is unread")
