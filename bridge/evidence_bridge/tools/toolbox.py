"""All the tools of one session: the evidence tools, the source tools and the host's own.

Every result is charged to the session's window before it is sent, and compared with what the runtime says that the
provider received. In a stage, a reply that the model already has is not sent again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio.to_thread
from blake3 import blake3

from evidence_bridge.tools.budget import Account
from evidence_bridge.tools.calls import Answering, Call, Durability, ToolOutput
from evidence_bridge.tools.delivery import Delivery
from evidence_bridge.tools.hosttools import HostTool, call_host
from evidence_bridge.tools.loops import Pace
from evidence_bridge.tools.specs import EVIDENCE_TOOLS, SOURCE_TOOLS, ToolSpec
from evidence_bridge.tools.window import CALL_TOKENS, Window, estimate_tokens
from evidence_server import Reply
from evidence_server.host import Source, shorten

_ALREADY_SENT = "(repeated call: you already have this same reply above. Do not ask for it again)"
# What is kept of a host's failure when the window has no room for all of it.
_FAILURE_BYTES = 600


@dataclass(frozen=True)
class Receipt:
    """What became of one call. `hash` and `size` are of the text that we sent; a denied call has none."""

    chunks: list[int]
    hash: str | None = None
    size: int | None = None
    durability: Durability | None = None


def offered_tools(
    host_tools: Sequence[HostTool], answer_tools: Sequence[ToolSpec], *, evidence: bool, source: bool
) -> list[ToolSpec]:
    """The tools of a session. A host's tool takes the place of a source tool of the same name."""
    specs = [*(EVIDENCE_TOOLS if evidence else ()), *(SOURCE_TOOLS if source else ()), *answer_tools]
    specs += (ToolSpec(tool.name, tool.description, tool.parameters) for tool in host_tools)
    return list({spec.name: spec for spec in specs}.values())


class Toolbox:
    """A stage gives its sessions a `pace`, `answering` and an `account`. A host's turn has none."""

    def __init__(
        self,
        window: Window,
        host_tools: Sequence[HostTool],
        *,
        vision: bool,
        delivery: Delivery | None = None,
        source: Source | None = None,
        pace: Pace | None = None,
        answering: Answering | None = None,
        account: Account | None = None,
    ) -> None:
        self.account = account
        self.window = window
        self.delivery = delivery
        self.pace = pace
        self.answering = answering
        answer_tools = answering.specs if answering else ()
        self.specs = offered_tools(host_tools, answer_tools, evidence=delivery is not None, source=source is not None)
        self.host_tools = {tool.name: tool for tool in host_tools}
        self._source = source
        self._vision = vision
        # Both by call id, until the runtime confirms the call.
        self._sent: dict[str, ToolOutput] = {}
        self._sent_pages: dict[str, str] = {}
        self._pages_in_history: set[str] = set()
        self._noted: set[str] = set()  # the ids of this step's calls

    def note_prompt(self, prompt: str) -> None:
        """A prompt is about to be sent. Raises `over_budget` if its request cannot be paid for."""
        if self.account:
            self.account.add(estimate_tokens(prompt))
            self.account.require()

    def begin_step(self) -> None:
        """A request to the model starts. Raises `looping` if the session has had too many."""
        self._noted.clear()
        if self.pace:
            self.pace.step()
        if self.answering:
            self.answering.begin_step()

    def note_message(self, text: str, calls: Sequence[Call]) -> None:
        """The model wrote a message with these calls. Raises `EvidenceError` if the session must end."""
        self.window.expect(len(calls))
        self._noted.update(call.id for call in calls)
        if self.answering:
            self.answering.note_message(text, [call for call in calls if call.name not in self.host_tools])
        if self.account and calls:
            self.account.add(len(calls) * CALL_TOKENS)
            # The runtime answers some calls itself, and then goes on without us.
            if not any(self.ends_turn(str(call.name)) for call in calls):
                self.account.require()

    def note_call(self, call: Call) -> None:
        """The same for a call that may have come in no message."""
        if self.answering and call.id not in self._noted and call.name not in self.host_tools:
            self._noted.add(call.id)
            self.answering.note_call(call)

    def note_abandoned(self, text: str, calls: Sequence[Call]) -> None:
        """The same for what was streamed of a message that never came whole."""
        if self.answering:
            unknown = [call for call in calls if call.id not in self._noted and call.name not in self.host_tools]
            self.answering.note_abandoned(text, unknown)

    def ends_turn(self, name: str) -> bool:
        """Whether no request follows a success of this tool."""
        return self.answering is not None and name == self.answering.ending_tool and name not in self.host_tools

    async def answer(self, call: Call) -> ToolOutput:
        """The result to send for one call of an offered tool. Raises `EvidenceError` if the session must end."""
        self.note_call(call)
        output = None
        if self.answering and call.name not in self.host_tools:
            output = await self.answering.reply(call)
        if output is None and self.pace:
            output = self.pace.refusal()
        if output is None:
            output = await self._run(call.id, str(call.name), call.arguments)
        if self.account and not (self.answering and self.answering.is_over):
            self.account.require()
        self._sent[call.id] = output
        return output

    def confirm(self, call: str, received: str | None, chunks: list[int]) -> Receipt:
        """Take the runtime's word for what the provider was given: these `chunks`, in `received` unless it failed."""
        output = self._sent.pop(call, None)
        page = self._sent_pages.pop(call, None)
        if output is None:
            return Receipt(chunks)
        if page and received == output.text:
            self._pages_in_history.add(page)
            if self.pace and chunks:
                self.pace.note_new_chunks()
        data = output.text.encode()
        return Receipt(chunks, blake3(data).hexdigest(), len(data), output.durability)

    def forget_history(self) -> None:
        """The runtime shortened the history, so any reply may have to be sent again."""
        self._pages_in_history.clear()

    async def _run(self, call: str, name: str, arguments: object) -> ToolOutput:
        if name in self.host_tools:
            return await self._run_host_tool(self.host_tools[name], arguments)
        if self._source and name.startswith("source_"):
            reply = await anyio.to_thread.run_sync(self._source.call, name, arguments, abandon_on_cancel=True)
            return self._in_place_of(call, reply, arguments) or ToolOutput(reply.text)
        assert self.delivery is not None
        # Not in a thread: the ledger must see calls, refusals and confirmations in one order.
        reply = self.delivery.call(name, arguments)
        if substitute := self._in_place_of(call, reply, arguments):
            self.delivery.withhold(reply)
            return substitute
        self.delivery.send(call, reply)
        return ToolOutput(reply.text)

    def _in_place_of(self, call: str, reply: Reply, arguments: object) -> ToolOutput | None:
        """What to send instead of a page, if it is an error, a repeat or too large. Otherwise it is charged."""
        if reply.error:
            return ToolOutput(reply.text, failed=True)
        page = _identity(reply, arguments)
        if self.pace and page in self._pages_in_history:
            first_line, *_, last_line = reply.text.split("\n")
            return ToolOutput(f"{first_line}\n{_ALREADY_SENT}\n{last_line}")
        reading = [shown.number for shown in reply.shown]
        if refusal := self._charge(reply.text, reading):
            return refusal
        self._sent_pages[call] = page
        return None

    async def _run_host_tool(self, tool: HostTool, arguments: object) -> ToolOutput:
        output = await call_host(tool, arguments, vision=self._vision)
        refusal = self._charge(output.text)
        if refusal is None:
            return output
        if output.failed:
            # Why the call failed matters more to the model than that its window is full.
            return replace(output, text=shorten(output.text, _FAILURE_BYTES), images=())
        text = refusal.text
        if tool.mutating:
            text += ". The call itself took effect, so do not repeat it"
        return ToolOutput(text, failed=True, durability=output.durability)

    def _charge(self, text: str, reading: Sequence[int] = ()) -> ToolOutput | None:
        """Charge a result that shows the chunks in `reading`, or return the failure to send in its place."""
        tokens = estimate_tokens(text)
        is_wanted = self.delivery is None or self.delivery.is_wanted(reading)
        reserved = 0 if is_wanted or self.delivery is None else self.delivery.reserved()
        refusal = None
        if self.account and self.delivery:
            # A draft can answer from any part of the change, and a review only from all of its own.
            is_essential = is_wanted and bool(self.delivery.required or not self.delivery.seen)
            refusal = self.account.refusal(tokens, reserved, essential=is_essential)
        refusal = refusal or self.window.refusal(tokens, reserved, looking_round=not is_wanted)
        if self.account and not refusal:
            self.account.add(tokens)
        return refusal


def _identity(reply: Reply, arguments: object) -> str:
    """What makes two pages the same. The last line is left out, since it says what else has been read."""
    body = reply.text.rpartition("\n")[0]
    # Two searches that find nothing read alike, and still tell the model different things.
    term = arguments.get("term") if isinstance(arguments, dict) else None
    return blake3(f"{term!r}\n{body}".encode()).hexdigest()
