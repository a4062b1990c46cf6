"""What each request of a session costs: by the provider's count, or in a stage by our estimate if it gives none."""

from typing import Any

from evidence_bridge.tools.budget import Account
from evidence_bridge.turns.events import Emit, Usage

# Errs high for prose and code. Text is counted as it streams, where a closer estimate would cost too much.
_CHARS_A_TOKEN = 3


class Meter:
    """Sends one `Usage` for each request that was answered, even in part."""

    def __init__(self, session: str, model: str, emit: Emit, account: Account | None) -> None:
        self._session = session
        self._model = model
        self._emit = emit
        self._account = account
        self._chars = 0
        self._is_paid = False
        self._is_answered = False

    def note_text(self, text: str) -> None:
        """The model wrote some more. Raises `over_budget` if it must be cut off."""
        self._chars += len(text)
        self._is_answered = True
        if self._account and not self._is_paid:
            self._account.follow(self._chars // _CHARS_A_TOKEN)

    def note_usage(self, data: Any) -> Usage:
        """Take the runtime's report of a request, whose counts are all zero if the provider gave none."""
        input_tokens = int(data.input_tokens or 0)
        cached_tokens = int(data.cache_read_tokens or 0)
        # The runtime's input includes what was read from a cache or written to one, on every wire format.
        # A cached part that exceeds it shows a provider that counts the two apart, against its format's rule.
        if cached_tokens > input_tokens:
            input_tokens += cached_tokens
        usage = Usage(
            session=self._session,
            model=data.model,
            input_tokens=input_tokens,
            output_tokens=int(data.output_tokens or 0),
            cached_tokens=cached_tokens,
            cost=data.cost or None,  # a custom provider's is always zero, which means unknown
            nano_aiu=data.copilot_usage.total_nano_aiu if data.copilot_usage else None,
        )
        self._is_answered = True
        if input_tokens or self._account is None:
            self._pay(usage)
        return usage

    def settle(self) -> None:
        """All that the latest request wrote has arrived. Pay for it by our estimate, unless it is paid for."""
        if self._account and self._is_answered and not self._is_paid:
            estimate = Usage(
                session=self._session,
                model=self._model,
                input_tokens=self._account.next_input,
                output_tokens=self._chars // _CHARS_A_TOKEN,
                estimated=True,
            )
            self._pay(estimate)

    def begin_request(self) -> None:
        self.settle()
        self._chars = 0
        self._is_paid = self._is_answered = False

    def _pay(self, usage: Usage) -> None:
        self._is_paid = True
        if self._account:
            self._account.spend(usage.input_tokens, usage.output_tokens)
        self._emit(usage)
