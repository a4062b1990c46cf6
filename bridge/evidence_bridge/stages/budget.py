"""A stage's token budget: input plus output, over all its sessions.

A provider bills a session's whole history at each request. So a session holds a part of the budget for the requests
that it has yet to make, and no request starts unless it is held. What the session does not spend goes back.

Before the budget runs out, results are refused, so that the model still has a request in which to answer.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf

import anyio

from evidence_bridge.stages.pages import page_tokens
from evidence_bridge.tools.calls import ToolOutput, failure
from evidence_bridge.tools.meter import Meter
from evidence_server import EvidenceError

# What one request is taken to write, until one has written more.
_USUAL_OUTPUT_TOKENS = 400
# A usual session reads what its prompt does not hold, looks round and answers.
_USUAL_REQUESTS = 3
# A message is cut off this far past the budget. One that is nearly finished is worth more than those tokens.
_MOST_OVERRUN = 1.05
# The first of several pages is of the smallest size.
_SHORT_PAGE_TOKENS = page_tokens(limit=0)


def usual_cost(prompt: int, reading: int, limit: int) -> int:
    """Return what a usual session spends in a window of `limit` tokens. It looks round and answers with all in hand."""
    inputs = [*_inputs_to_read(prompt, reading, limit), prompt + reading]
    return sum(inputs) + len(inputs) * _USUAL_OUTPUT_TOKENS


def _inputs_to_read(prompt: int, reading: int, limit: int) -> list[int]:
    """Return the input of each request, up to the first that holds all the reading. The prompt brings one page."""
    if reading <= page_tokens(limit):
        return [prompt + reading]
    return [prompt + _SHORT_PAGE_TOKENS, prompt + reading]


def affordable_reading(total: int, prompt: int) -> int:
    """Return the most that a session can read, and still make its usual requests with all of it in its history."""
    return total // _USUAL_REQUESTS - prompt - _USUAL_OUTPUT_TOKENS


class Budget:
    """The tokens that all the sessions of a stage may spend. With no `total` it refuses nothing."""

    def __init__(self, total: int | None = None) -> None:
        self.total = total or inf
        self.spent = 0
        # Both are learnt from the provider's counts, and only grow.
        self.output_tokens = _USUAL_OUTPUT_TOKENS
        self.rate = 1.0  # its count for one token of our estimate
        self.accounts: list[Account] = []
        self.given_back = anyio.Event()

    @property
    def free(self) -> float:
        """What is neither spent nor held."""
        return max(self.total - self.spent - sum(account.held for account in self.accounts), 0)

    @property
    def committed(self) -> int:
        """What is spent, with the requests that are under way."""
        return self.spent + sum(account.under_way for account in self.accounts)

    def price(self, estimate: int) -> int:
        """Return the provider's likely count for text that we estimate at so many tokens."""
        return int(estimate * self.rate)


class Account(Meter):
    """The meter of a stage's session, which pays for each request from the session's part of a budget.

    The session's `prompt` and required `reading` take about so many tokens. `ran_short` says whether it was ever
    refused anything.
    """

    def __init__(self, budget: Budget, limit: int, prompt: int, reading: int) -> None:
        super().__init__(limit)
        self.held = 0.0
        self.under_way = 0
        self.ran_short = False
        self._budget = budget
        self._prompt = prompt
        self._reading = reading

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Hold enough for the session's usual requests, waiting for that while others run, so that none starves.

        Raises `over_budget` if it cannot even read and answer.
        """
        budget = self._budget
        while budget.accounts and budget.free < self._ample():
            await budget.given_back.wait()
        inputs = _inputs_to_read(self._prompt, self._reading, int(self.limit))
        # One request's output is a part of the next one's input.
        least = budget.price(sum(inputs)) + (2 * len(inputs) - 1) * budget.output_tokens
        if budget.free < least:
            raise self.shortage(f"a session needs at least {least} to read and answer")
        self.held = min(self._ample(), budget.free)
        budget.accounts.append(self)
        try:
            yield
        finally:
            budget.accounts.remove(self)
            budget.given_back.set()
            budget.given_back = anyio.Event()

    def _ample(self) -> int:
        return _USUAL_REQUESTS * (self._budget.price(self._prompt + self._reading) + self._budget.output_tokens)

    @property
    def next_input(self) -> int:
        """The provider's last count, and its likely count of what was added since."""
        return self.last_request + self._budget.price(self.added)

    def require(self) -> None:
        """Hold what the next request will cost. Raises `over_budget` if the session must end instead."""
        if not self._hold(0, requests=1):
            raise self.shortage()

    def shortage(self, cause: str = "the rest is too little for this session to go on") -> EvidenceError:
        """Return the error for a session that cannot do its work within the budget."""
        self.ran_short = True
        spent = f"{self._budget.spent} of the budget's {self._budget.total} tokens are spent"
        return EvidenceError("over_budget", f"{spent}, and {cause}. Raise --token-budget")

    def refusal(self, tokens: int, unread: int, *, essential: bool) -> ToolOutput | None:
        """Return the failure to send in place of a result of so many tokens, unless the budget covers it.

        The model cannot answer without an `essential` result. Any other must leave enough for the `unread` tokens of
        required reading, and for one more request, in which to tell the model to answer.
        """
        if essential and self._hold(tokens, requests=1):
            return None
        if not essential and self._hold(tokens + unread, requests=2):
            return None
        if unread and not essential:
            return failure("over_budget", "the remaining token budget is kept for your unread chunks; read those")
        return failure("over_budget", "the token budget is nearly spent; answer now and say what is unread")

    def follow(self) -> None:
        """Count what the request that is under way has written. Raises `over_budget` if it must be cut off."""
        budget = self._budget
        self.under_way = self.next_input + self.written
        if self.written > budget.output_tokens and budget.committed > budget.total * _MOST_OVERRUN:
            raise self.shortage()

    def count_request(self, input_tokens: int, output_tokens: int, *, cached: int = 0, estimated: bool = False) -> None:
        """Pay for a request, and count it."""
        budget = self._budget
        # Only the first request is all our own text, so only it shows how this provider counts.
        if self.added and not self.last_request:
            budget.rate = max(budget.rate, input_tokens / self.added)
        budget.output_tokens = max(budget.output_tokens, output_tokens)
        cost = input_tokens + output_tokens
        budget.spent += cost
        self.held = max(self.held - cost, 0)
        self.under_way = 0
        super().count_request(input_tokens, output_tokens, cached=cached, estimated=estimated)

    def _hold(self, more: int, requests: int) -> bool:
        """Hold enough for so many requests with `more` in their history, if the budget has it."""
        budget = self._budget
        request = self.next_input + budget.price(more) + budget.output_tokens
        # One request's output is a part of the next one's input.
        needed = requests * request + (requests - 1) * budget.output_tokens
        if needed > self.held + budget.free:
            self.ran_short = True
            return False
        self.held = max(self.held, needed)
        return True
