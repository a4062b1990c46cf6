"""The one count of the tokens that a session has used, which also notices a prompt that the provider cut.

Every limit on a session reads it. Ollama, for one, cuts a prompt past its context size without a word. Our estimate can
be twice an honest count, so it is no yardstick for that. But whatever the tokenizer, a prompt that gains a lot of text
must be reported as longer.
"""

from typing import NamedTuple

from evidence_bridge.tools.window import CALL_TOKENS

# A prompt that gains less than this says nothing of a cut.
_TELLING_BYTES = 4000
# Usual text has three to four bytes a token, so a provider that reports fewer tokens than this has dropped some.
_MOST_HONEST_BYTES_A_TOKEN = 20


class _PromptSize(NamedTuple):
    """One request's input: the tokens that the provider reported, and the bytes that we had added by then."""

    tokens: int
    bytes: int

    def can_be_compared_with(self, earlier: "_PromptSize") -> bool:
        return self.bytes - earlier.bytes >= _TELLING_BYTES

    def grew_too_little_since(self, earlier: "_PromptSize | None") -> bool:
        if earlier is None or not self.can_be_compared_with(earlier):
            return False
        return self.tokens - earlier.tokens < (self.bytes - earlier.bytes) / _MOST_HONEST_BYTES_A_TOKEN


class Meter:
    """The steps and tokens that one session has used, in a context window of `limit` tokens.

    Exact counts come from the runtime and the provider at each step. A step's own results are estimated.
    """

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.steps = 0
        self.history = 0  # in the window, before this step's results
        self.results = 0  # of this step
        self.is_counted = False  # whether the latest request is, although more of its text may come
        self.was_cut = False
        self._bytes = 0
        self._last_size: _PromptSize | None = None
        # A model that reads one chunk at a time never adds enough in a single step.
        self._older_size: _PromptSize | None = None

    def room(self, share: float) -> float:
        """Return the tokens that this step's results may take together, if so much of the window may be filled."""
        return self.limit * share - self.history

    def add_calls(self, calls: int) -> None:
        """Count so many calls of tools, each of which gets at least a refusal."""
        self.history += calls * CALL_TOKENS

    def add_result(self, tokens: int) -> None:
        """Count a tool's result that is about to be sent."""
        self.results += tokens

    def add_received(self, text: str) -> None:
        """Count the bytes of a text as the provider gets it, after any mask."""
        self._bytes += len(text.encode(errors="replace"))

    def count_history(self, tokens: int, limit: int) -> None:
        """Take the runtime's count before a request, and its limit if that is lower than ours."""
        self.history = tokens
        self.results = 0
        if limit:
            self.limit = min(self.limit, limit)

    def count_request(self, input_tokens: int, output_tokens: int, *, estimated: bool = False) -> None:
        """Take what a request used, cached tokens included. An input of zero means that the provider does not count."""
        self.is_counted = True
        if estimated:
            return
        if input_tokens:
            self._look_for_cut(_PromptSize(input_tokens, self._bytes))
        # The runtime acts on the larger of its own count and the provider's.
        self.history = max(self.history, input_tokens) + output_tokens

    def note_history_loss(self) -> None:
        """Compare no later request with an earlier one, since the runtime has shortened the history."""
        self._last_size = self._older_size = None

    def _look_for_cut(self, size: _PromptSize) -> None:
        if size.grew_too_little_since(self._last_size) or size.grew_too_little_since(self._older_size):
            self.was_cut = True
        self._last_size = size
        if self._older_size is None or size.can_be_compared_with(self._older_size):
            self._older_size = size
