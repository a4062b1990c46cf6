"""The one count of the tokens that a session has used, which also notices a prompt that the provider cut.

Every limit on a session reads it. Ollama, for one, cuts a prompt past its context size without a word. Our estimate can
be twice an honest count, so it is no yardstick for that. But whatever the tokenizer, a prompt that gains a lot of text
must be reported as longer.
"""

from math import ceil

from evidence_bridge.tools.window import CALL_TOKENS, estimate_tokens

# Errs high for prose and code. Text is counted as it streams, where a closer estimate would cost too much.
_STREAMED_CHARS_A_TOKEN = 3
# Usual text has three to four bytes a token, and tools in a provider's shortest form bring a request to five.
# So a first request with more than this has been cut. Ollama keeps half of its context, which gives six or more.
_MOST_FIRST_BYTES_A_TOKEN = 6
# Cached tokens are added to the input, since some providers count them apart. For the others that counts them twice,
# so the input alone is held against this.
_MOST_FIRST_BYTES_A_TOKEN_WITHOUT_CACHE = 8
# Padded tables and some scripts have more honestly, so the input must also fall short of this share of the runtime's
# own count. The most frugal tokenizer that we measured gives about 0.85 of that.
_LEAST_HONEST_SHARE = 0.75
# A prompt that gains less than this says nothing of a cut.
_TELLING_BYTES = 4000
# A provider that reports fewer tokens than this for the text that a prompt gained has dropped some.
_MOST_HONEST_BYTES_A_TOKEN = 20


class Meter:
    """The steps and tokens that one session has used, in a context window of `limit` tokens.

    Exact counts come from the runtime and the provider at each step. What was added since is estimated.
    """

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.steps = 0
        self.history = 0  # in the window, before this step's results
        self.results = 0  # of this step
        self.last_request = 0  # its input and output
        self.added = 0  # since that request
        self.written_chars = 0  # by the request that is under way
        self.is_counted = False  # whether that request is, although more of its text may come
        self.was_cut = False
        self._bytes = 0
        # For each request that a later one must outgrow: the bytes that it had been given, and its reported input.
        self._earlier: list[tuple[int, int]] = []

    @property
    def next_input(self) -> int:
        """The provider's last count, and our estimate of what was added since."""
        return self.last_request + self.added

    @property
    def written(self) -> int:
        """About how many tokens the request that is under way has written."""
        return ceil(self.written_chars / _STREAMED_CHARS_A_TOKEN)

    def room(self, share: float) -> float:
        """Return the tokens that this step's results may take together, if so much of the window may be filled."""
        return self.limit * share - self.history

    def add_prompt(self, prompt: str) -> None:
        """Count a prompt that is about to be sent."""
        self.added += estimate_tokens(prompt)
        self.add_received(prompt)
        del self._earlier[:-1]  # providers may drop the model's earlier reasoning here

    def add_calls(self, calls: int) -> None:
        """Count so many calls of tools, each of which gets at least a refusal."""
        self.history += calls * CALL_TOKENS
        self.added += calls * CALL_TOKENS

    def add_result(self, tokens: int) -> None:
        """Count a tool's result that is about to be sent."""
        self.results += tokens
        self.added += tokens

    def add_received(self, text: str) -> None:
        """Count the bytes of a text as the provider gets it, after any mask."""
        self._bytes += len(text.encode(errors="replace"))

    def count_history(self, tokens: int, limit: int) -> None:
        """Take the runtime's count before a request, and its limit if that is lower than ours."""
        self.history = tokens
        self.results = 0
        if limit:
            self.limit = min(self.limit, limit)

    def count_request(self, input_tokens: int, output_tokens: int, *, cached: int = 0, estimated: bool = False) -> None:
        """Take what a request used. Its input should include the `cached` tokens."""
        self.is_counted = True
        self.last_request = input_tokens + output_tokens
        self.added = 0
        if estimated:
            return
        self.was_cut |= self._shows_a_cut(input_tokens, cached)
        self._earlier.append((self._bytes, input_tokens))
        # The runtime acts on the larger of its own count and the provider's.
        self.history = max(self.history, input_tokens) + output_tokens

    def note_history_loss(self) -> None:
        """Compare no later request with an earlier one, since the runtime has shortened the history."""
        self._earlier.clear()

    def _shows_a_cut(self, input_tokens: int, cached: int) -> bool:
        """Return whether a request's input is too small for its text, or for what it has gained since any other."""
        if self.steps == 1:
            least = self._bytes / _MOST_FIRST_BYTES_A_TOKEN - cached
            least = max(least, self._bytes / _MOST_FIRST_BYTES_A_TOKEN_WITHOUT_CACHE)
            return input_tokens < min(least, self.history * _LEAST_HONEST_SHARE)
        for earlier_bytes, earlier_tokens in self._earlier:
            gained = self._bytes - earlier_bytes
            if gained >= _TELLING_BYTES and input_tokens - earlier_tokens < gained / _MOST_HONEST_BYTES_A_TOKEN:
                return True
        return False
