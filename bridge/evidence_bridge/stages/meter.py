"""What a stage adds to a session's meter: the next request's cost, and a check that the first was not cut."""

from math import ceil

from evidence_bridge.tools.meter import Meter
from evidence_bridge.tools.window import CALL_TOKENS, estimate_tokens

# The runtime starts to summarise history at 80% of the window.
BELOW_COMPACTION = 0.78
# Errs high for prose and code. Text is counted as it streams, where a closer estimate would cost too much.
_STREAMED_CHARS_A_TOKEN = 3
# Usual text has three to four bytes a token, so a first request with more than this has been cut.
_MOST_FIRST_BYTES_A_TOKEN = 8
# Padded tables have more honestly, so the provider must also fall short of this share of the runtime's own count.
_LEAST_HONEST_SHARE = 0.75


class StageMeter(Meter):
    """A meter that knows the prompts. So it can hold the first request, which has none before it, against its size."""

    def __init__(self, limit: float) -> None:
        super().__init__(limit)
        self.last_request = 0  # its input and output
        self.added = 0  # since that request
        self.written_chars = 0  # by the request that is under way

    @property
    def written(self) -> int:
        """About how many tokens the request that is under way has written."""
        return ceil(self.written_chars / _STREAMED_CHARS_A_TOKEN)

    def add_prompt(self, prompt: str) -> None:
        """Count a prompt that is about to be sent."""
        self.added += estimate_tokens(prompt)
        self.add_received(prompt)
        self._older_size = None  # providers may drop the model's earlier reasoning here

    def add_calls(self, calls: int) -> None:
        super().add_calls(calls)
        self.added += calls * CALL_TOKENS

    def add_result(self, tokens: int) -> None:
        super().add_result(tokens)
        self.added += tokens

    def count_request(self, input_tokens: int, output_tokens: int, *, estimated: bool = False) -> None:
        least = min(self._bytes / _MOST_FIRST_BYTES_A_TOKEN, self.history * _LEAST_HONEST_SHARE)
        if self.steps == 1 and 0 < input_tokens < least:
            self.was_cut = True
        self.last_request = input_tokens + output_tokens
        self.added = 0
        super().count_request(input_tokens, output_tokens, estimated=estimated)
