"""All the tools of one session: the evidence tools, the source tools and the host's own.

Every result is charged to the session's budget before it is sent, and compared with what the runtime says that the
provider received. In a stage, a reply that the model already has is not sent again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import anyio.to_thread
from blake3 import blake3

from evidence_bridge.tools.delivery import Delivery
from evidence_bridge.tools.hosttools import Durability, HostTool, ToolOutput, call_host
from evidence_bridge.tools.loops import Pace
from evidence_bridge.tools.sdk import sdk_tool
from evidence_bridge.tools.window import Budget, estimate_tokens
from evidence_server import Reply
from evidence_server.host import SOURCE_TOOLS, Reader, Source, ToolSpec, escapes

if TYPE_CHECKING:
    from copilot import Tool, ToolInvocation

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


def offered_tools(host_tools: Sequence[HostTool], *, evidence: bool, source: bool) -> list[ToolSpec]:
    """The tools of a session. A host's tool takes the place of a source tool of the same name."""
    specs = [*(Reader.TOOLS if evidence else ()), *(SOURCE_TOOLS if source else ())]
    specs += (ToolSpec(tool.name, tool.description, tool.parameters) for tool in host_tools)
    return list({spec.name: spec for spec in specs}.values())


class Toolbox:
    """A stage gives its sessions a `pace`. A host's turn has none, and may repeat itself as it likes."""

    def __init__(
        self,
        budget: Budget,
        host_tools: Sequence[HostTool],
        *,
        vision: bool,
        delivery: Delivery | None = None,
        source: Source | None = None,
        pace: Pace | None = None,
    ) -> None:
        self.budget = budget
        self.delivery = delivery
        self.pace = pace
        self.specs = offered_tools(host_tools, evidence=delivery is not None, source=source is not None)
        self.host_tools = {tool.name: tool for tool in host_tools}
        self._source = source
        self._vision = vision
        # Both by call id, until the runtime confirms the call.
        self._sent: dict[str, ToolOutput] = {}
        self._sent_pages: dict[str, str] = {}
        self._pages_in_history: set[str] = set()

    def sdk_tools(self) -> list["Tool"]:
        return [sdk_tool(spec, partial(self._handle, spec.name)) for spec in self.specs]

    async def _handle(self, name: str, call: "ToolInvocation") -> ToolOutput:
        return await self.answer(call.tool_call_id, name, call.arguments)

    async def answer(self, call: str, name: str, arguments: object) -> ToolOutput:
        """The result to send for one call of an offered tool."""
        output = self.pace.refusal() if self.pace else None
        if output is None:
            output = await self._run(call, name, arguments)
        self._sent[call] = output
        return output

    def confirm(self, call: str, received: str | None) -> Receipt:
        """Take the runtime's word for what the provider was given. `received` is None for a failure."""
        chunks = self.delivery.confirm(call, received) if self.delivery else []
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
            return replace(output, text=escapes.shorten(output.text, _FAILURE_BYTES), images=())
        text = refusal.text
        if tool.mutating:
            text += ". The call itself took effect, so do not repeat it"
        return ToolOutput(text, failed=True, durability=output.durability)

    def _charge(self, text: str, reading: Sequence[int] = ()) -> ToolOutput | None:
        """Charge a result that shows the chunks in `reading`, or return the failure to send in its place."""
        tokens = estimate_tokens(text)
        if self.delivery is None or self.delivery.is_wanted(reading):
            return self.budget.refusal(tokens)
        return self.budget.refusal(tokens, self.delivery.reserved(), looking_round=True)


def _identity(reply: Reply, arguments: object) -> str:
    """What makes two pages the same. The last line is left out, since it says what else has been read."""
    body = reply.text.rpartition("\n")[0]
    # Two searches that find nothing read alike, and still tell the model different things.
    term = arguments.get("term") if isinstance(arguments, dict) else None
    return blake3(f"{term!r}\n{body}".encode()).hexdigest()
