"""Noticing a provider that cuts the prompt without a word, as Ollama does past its context size.

Our own estimate can be twice an honest count, so it is no yardstick. But whatever the tokenizer, a prompt that gains
a lot of text must be reported as longer.
"""

from dataclasses import dataclass

_SMALLEST_ADDITION_BYTES = 4000
# Usual text has three to four bytes a token.
_MOST_BYTES_A_TOKEN = 20


@dataclass
class _Stretch:
    """The input that was reported for one request, or zero if none was, and the bytes added to the prompt since."""

    tokens_at_start: int = 0
    added_bytes: int = 0

    @property
    def can_be_judged(self) -> bool:
        return bool(self.tokens_at_start) and self.added_bytes >= _SMALLEST_ADDITION_BYTES

    def grew_too_little(self, tokens: int) -> bool:
        return self.can_be_judged and tokens - self.tokens_at_start < self.added_bytes / _MOST_BYTES_A_TOKEN


class PromptGrowth:
    """Compares what one session adds to its prompt with the input that the provider reports."""

    def __init__(self) -> None:
        self._step = _Stretch()
        # A model that reads one chunk at a time never adds enough in a single step.
        self._small_steps = _Stretch()

    def add_prompt(self, text: str) -> None:
        """Count a new prompt. Providers may drop the model's earlier reasoning here, so small steps start afresh."""
        self._small_steps = _Stretch()
        self.add(text)

    def add(self, text: str) -> None:
        """Count text that the next request will hold and the last one did not."""
        size = len(text.encode(errors="replace"))
        self._step.added_bytes += size
        self._small_steps.added_bytes += size

    def reset(self) -> None:
        """The runtime shortened the history, so the next count cannot be compared with the last."""
        self._step = _Stretch()
        self._small_steps = _Stretch()

    def was_cut(self, input_tokens: int) -> bool:
        """Take a request's reported input, cached tokens included. Zero means that the provider does not count."""
        if not input_tokens:
            return False
        cut = self._step.grew_too_little(input_tokens) or self._small_steps.grew_too_little(input_tokens)
        self._step = _Stretch(input_tokens)
        if self._small_steps.can_be_judged or not self._small_steps.tokens_at_start:
            self._small_steps = _Stretch(input_tokens)
        return cut
