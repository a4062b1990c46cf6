"""The rules of a stage's session: its judge, its budget, its loop limits, and the room kept for required reading.

The session stays below the point where the runtime would summarise its history. A page that it already has is not
sent again.
"""

import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from evidence_bridge.stages.budget import Account, Budget
from evidence_bridge.stages.judge import Judge
from evidence_bridge.stages.loops import LoopLimits, check_length
from evidence_bridge.stages.meter import BELOW_COMPACTION, StageMeter
from evidence_bridge.stages.reading_tools import reading_tools
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.stages.streamed_message import StreamedMessage
from evidence_bridge.tools.calls import Call, ToolOutput, failure
from evidence_bridge.tools.policy import NO_CONTEXT, Policy
from evidence_bridge.tools.window import estimate_tokens
from evidence_server import Reply

# The id of the call that we make for the model, whose reply goes in the first prompt.
FIRST_PAGE = "first page"
_ALREADY_SENT = "(repeated call: you already have this same reply above. Do not ask for it again)"
# Looking round leaves this much for the answer, so that the runtime does not summarise before a correction.
_ANSWER_SHARE = 0.08
_MOST_ANSWER_TOKENS = 4000
# With less room than this, about one small page, asking for less is no use.
_USEFUL_TOKENS = 2500
# The arguments that make a call a search.
_SOUGHT = {"term", "name"}


class StagePolicy(Policy):
    """The policy of one session of a stage, whose first prompt takes about `prompt_tokens`.

    The judge is told of every call but those of `host_tools`, which may have taken the name of an answer tool.
    """

    def __init__(
        self,
        judge: Judge[Any],
        reading: Reading,
        budget: Budget,
        *,
        prompt_limit: int,
        prompt_tokens: int,
        source_access: bool = False,
        host_tools: Collection[str] = (),
    ) -> None:
        super().__init__(prompt_limit)
        self.meter: StageMeter = StageMeter(prompt_limit)
        self.specs = [*reading_tools(source_access=source_access), *judge.specs]
        self.ending_tool = None if judge.ending_tool in host_tools else judge.ending_tool
        self.account = Account(budget, self.meter, prompt_tokens, sum(reading.required.values()))
        self._loops = LoopLimits(self.meter, len(reading.required) or len(reading.tools.view.evidence.chunks))
        self.judge = judge
        self.reading = reading
        # Told the text of the first prompt's page and the chunks that it delivered, once the runtime has the prompt.
        self.on_first_page: Callable[[str, list[int]], None] = lambda _page, _chunks: None
        self._host_tools = host_tools
        self._streamed = StreamedMessage()
        self._noted: set[str] = set()  # the ids of this step's calls
        self._pages_in_flight: dict[str, tuple[str, str]] = {}  # the identity and the text of each, by call id
        self._pages_in_history: set[str] = set()

    async def answer(self, call: Call, run: Callable[[Call], Awaitable[ToolOutput]]) -> ToolOutput:
        self.note_call(call)
        output = None if call.name in self._host_tools else await self.judge.reply(call)
        output = output or self._loops.refusal() or await run(call)
        if self.judge.ending is None:
            self.account.require()
        return output

    def admit_page(self, call: Call, page: Reply) -> ToolOutput | None:
        identity = _identity(page, call.arguments)
        if identity in self._pages_in_history:
            first_line, *_, last_line = page.text.split("\n")
            return ToolOutput(f"{first_line}\n{_ALREADY_SENT}\n{last_line}")
        if refusal := self.admit(page.text, [shown.number for shown in page.shown]):
            return refusal
        self._pages_in_flight[call.id] = (identity, page.text)
        return None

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

    def estimated_usage(self) -> tuple[int, int]:
        return self.account.next_input, self.meter.written

    def note_prompt(self, received: str) -> None:
        if FIRST_PAGE not in self._pages_in_flight:
            return
        _, page = self._pages_in_flight[FIRST_PAGE]
        arrived = page if page in received else None
        chunks = self.reading.confirm(FIRST_PAGE, arrived)
        self.meter.add_received(arrived or "")
        self.note_result(FIRST_PAGE, arrived, chunks)
        self.on_first_page(page, chunks)

    def begin_step(self) -> None:
        self._noted.clear()
        self._loops.begin_step()
        self.judge.begin_step()

    def note_text(self, piece: str) -> None:
        self._streamed.add_text(piece)
        self._count_written(piece)

    def note_arguments(self, call_id: str, tool: str | None, piece: str) -> None:
        self._streamed.add_arguments(call_id, tool, piece)
        self._count_written(piece)

    def note_reasoning(self, piece: str) -> None:
        self._count_written(piece)

    def _count_written(self, piece: str) -> None:
        self.meter.written_chars += len(piece)
        if not self.meter.is_counted:
            self.account.follow()
        check_length(self._streamed.chars)

    def note_usage(self, input_tokens: int, output_tokens: int) -> None:
        self.account.spend(input_tokens, output_tokens)

    def note_message(self, text: str, calls: Sequence[Call]) -> None:
        calls = [self._as_written(call) for call in calls]
        self._streamed = StreamedMessage()
        self._noted.update(call.id for call in calls)
        self.judge.note_message(text, [call for call in calls if call.name not in self._host_tools])
        # The runtime answers some calls itself, and then goes on without us.
        if calls and self.ending_tool not in {call.name for call in calls}:
            self.account.require()

    def _as_written(self, call: Call) -> Call:
        """Return a call with the arguments that the model wrote. If they are not JSON, the runtime gives none."""
        return replace(call, arguments=call.arguments or self._streamed.call(call.id).arguments or {})

    def note_request_end(self) -> None:
        self.meter.written_chars = 0
        calls = [call for call in self._streamed.whole_calls() if self._is_new_to_judge(call)]
        self.judge.note_abandoned(self._streamed.text, calls)
        self._streamed = StreamedMessage()

    def note_unannounced(self, call_id: str) -> None:
        self.note_call(self._streamed.call(call_id))

    def note_call(self, call: Call) -> None:
        self._loops.note_call(call)
        if self._is_new_to_judge(call):
            self._noted.add(call.id)
            self.judge.note_call(call)

    def _is_new_to_judge(self, call: Call) -> bool:
        return call.id not in self._noted and call.name not in self._host_tools

    def note_result(self, call_id: str, received: str | None, chunks: Sequence[int]) -> None:
        identity, text = self._pages_in_flight.pop(call_id, (None, None))
        if identity and received == text:
            self._pages_in_history.add(identity)
            if chunks:
                self._loops.note_new_chunks()

    def note_history_loss(self) -> None:
        self._pages_in_history.clear()


def _identity(page: Reply, arguments: object) -> str:
    """Return what makes two pages the same. The last line is left out, since it says what else has been read."""
    body = page.text.rpartition("\n")[0]
    # Two searches that find the same read alike, and still tell the model different things.
    if isinstance(arguments, dict) and arguments.keys() & _SOUGHT:
        narrowing = {name: value for name, value in arguments.items() if value and name != "page"}
        return f"{json.dumps(narrowing, sort_keys=True)}\n{body}"
    return body
