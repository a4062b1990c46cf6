"""Noticing a provider that cuts the prompt without a word, as Ollama does past its context size.

Our own estimate can be twice an honest count, so it is no yardstick. But whatever the tokenizer, a prompt that gains
a lot of text must be reported as longer.
"""

_SMALLEST_ADDITION_BYTES = 4000
# Usual text has three to four bytes a token.
_MOST_BYTES_A_TOKEN = 20


class PromptGrowth:
    """Compares what one session adds to its prompt with the input that the provider reports."""

    def __init__(self) -> None:
        self._reported_tokens = 0
        self._added_bytes = 0

    def add(self, text: str) -> None:
        """Count text that the next request will hold and the last one did not."""
        self._added_bytes += len(text.encode(errors="replace"))

    def reset(self) -> None:
        """The runtime shortened the history, so the next count cannot be compared with the last."""
        self._reported_tokens = 0

    def was_cut(self, input_tokens: int) -> bool:
        """Take a request's reported input, cached tokens included. Zero means that the provider does not count."""
        if not input_tokens:
            return False
        before = self._reported_tokens
        added = self._added_bytes
        self._reported_tokens = input_tokens
        self._added_bytes = 0
        if not before or added < _SMALLEST_ADDITION_BYTES:
            return False
        return input_tokens - before < added / _MOST_BYTES_A_TOKEN
