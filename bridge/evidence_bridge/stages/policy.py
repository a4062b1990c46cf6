"""The rules of a stage's session: its judge, its budget, its loop limits, and the room kept for required reading.

The session stays below the point where the runtime would summarise its history. A page that it already has is not
sent again.
"""

import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

from evidence_bridge.stages.budget import Account
from evidence_bridge.stages.judge import Judge
from evidence_bridge.stages.loops import LoopLimits, check_length
from evidence_bridge.stages.reading_tools import reading_tools
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.tools.calls import Call, ToolOutput, failure
from evidence_bridge.tools.policy import NO_CONTEXT, Policy
from evidence_bridge.tools.window import BELOW_COMPACTION, estimate_tokens
from evidence_server import Reply

_ALREADY_SENT = "(repeated call: you already have this same reply above. Do not ask for it again)"
# Looking round leaves this much for the answer, so that the runtime does not summarise before a correction.
_ANSWER_SHARE = 0.08
_MOST_ANSWER_TOKENS = 4000
# With less room than this, about one small page, asking for less is no use.
_USEFUL_TOKENS = 2500
# The arguments that make a call a search.
_SOUGHT = {"term", "name"}


class StagePolicy(Policy):
    """The policy of one session of a stage. Its meter is its `account`.

    The judge is told of every call but those of `host_tools`, which may have taken the name of an answer tool.
    """

    def __init__(
        self,
        judge: Judge[Any],
        reading: Reading,
        account: Account,
        *,
        source_access: bool = False,
        host_tools: Collection[str] = (),
    ) -> None:
        super().__init__(account)
        self.judge = judge
        self.reading = reading
        self.account = account
        self.specs = [*reading_tools(source_access=source_access), *judge.specs]
        self.ending_tool = None if judge.ending_tool in host_tools else judge.ending_tool
        self._loops = LoopLimits(account, len(reading.required) or len(reading.tools.view.evidence.chunks))
        self._host_tools = host_tools
        self._arguments: dict[str, object] = {}  # of this step's calls, by id
        self._results_in_history: set[str] = set()  # the identity of each

    async def answer(self, call: Call, run: Callable[[Call], Awaitable[ToolOutput]]) -> ToolOutput:
        self.note_call(call)
        output = None if call.name in self._host_tools else await self.judge.reply(call)
        output = output or self._loops.refusal() or await run(call)
        if self.judge.ending is None:
            self.account.require()
        return output

    def admit_page(self, call: Call, page: Reply) -> ToolOutput | None:
        if _identity(page.text, call.arguments) in self._results_in_history:
            first_line, *_, last_line = page.text.split("\n")
            return ToolOutput(f"{first_line}\n{_ALREADY_SENT}\n{last_line}")
        return self.admit(page.text, [shown.number for shown in page.shown])

    def admit(self, result: str, chunks: Sequence[int] = ()) -> ToolOutput | None:
        """Count a result that shows these chunks as sent, or return the failure to send in its place."""
        reading = self.reading
        tokens = estimate_tokens(result)
        is_wanted = reading.is_wanted(chunks)
        reserved = 0 if is_wanted else reading.reserved()
        # A draft can answer from any part of the change, and a review only from all of its own.
        is_essential = is_wanted and bool(reading.required or not reading.seen)
        refusal = self.account.refusal(tokens, reserved, essential=is_essential)
        refusal = refusal or self._window_refusal(tokens, reserved, looking_round=not is_wanted)
        if refusal is None:
            self.meter.add_result(tokens)
        return refusal

    def _window_refusal(self, tokens: int, reserved: int, *, looking_round: bool) -> ToolOutput | None:
        """Return the failure for a result of so many tokens, unless it leaves `reserved` tokens of the window free."""
        free = self.meter.room(BELOW_COMPACTION) - self.meter.results
        if looking_round:
            free -= min(self.meter.limit * _ANSWER_SHARE, _MOST_ANSWER_TOKENS)
        if tokens + reserved <= free:
            return None
        left = int(free - reserved)
        if looking_round and left >= _USEFUL_TOKENS:
            cause = f"this takes {tokens} tokens and {left} are free; ask for fewer lines or chunks"
            return failure("over_budget", cause)
        if tokens <= free:
            return failure("over_budget", "the remaining context is kept for your unread chunks; read those")
        return NO_CONTEXT

    def begin_step(self) -> None:
        self._arguments.clear()
        self._loops.begin_step()
        self.judge.begin_step()

    def note_streamed(self, message_chars: int) -> None:
        if not self.account.is_counted:
            self.account.follow()
        check_length(message_chars)

    def note_message(self, text: str, calls: Sequence[Call]) -> None:
        self._arguments.update((call.id, call.arguments) for call in calls)
        self.judge.note_message(text, [call for call in calls if call.name not in self._host_tools])
        # The runtime answers some calls itself, and then goes on without us.
        if calls and self.ending_tool not in {call.name for call in calls}:
            self.account.require()

    def note_abandoned(self, text: str, calls: Sequence[Call]) -> None:
        self.judge.note_abandoned(text, [call for call in calls if self._is_new_to_judge(call)])

    def note_call(self, call: Call) -> None:
        self._loops.note_call(call)
        is_new = self._is_new_to_judge(call)
        self._arguments[call.id] = call.arguments
        if is_new:
            self.judge.note_call(call)

    def _is_new_to_judge(self, call: Call) -> bool:
        return call.id not in self._arguments and call.name not in self._host_tools

    def note_result(self, call_id: str, received: str, chunks: Sequence[int]) -> None:
        # A masked page differs from any reply of ours, so it is sent again when it is asked for.
        identity = _identity(received, self._arguments.get(call_id))
        if chunks and identity not in self._results_in_history:
            self._loops.note_new_chunks()
        self._results_in_history.add(identity)

    def note_history_loss(self) -> None:
        self._results_in_history.clear()


def _identity(page: str, arguments: object) -> str:
    """Return what makes two pages the same. The last line is left out, since it says what else has been read."""
    body = page.rpartition("\n")[0]
    # Two searches that find the same read alike, and still tell the model different things.
    if isinstance(arguments, dict) and arguments.keys() & _SOUGHT:
        narrowing = {name: value for name, value in arguments.items() if value and name != "page"}
        return f"{json.dumps(narrowing, sort_keys=True)}\n{body}"
    return body
