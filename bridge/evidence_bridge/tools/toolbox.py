"""All the tools of one session, and the way from a call to the one that answers it."""

from collections.abc import Sequence
from dataclasses import replace

import anyio.to_thread

from evidence_bridge.host_source import SourcePerCall
from evidence_bridge.tools.calls import Call, ToolOutput
from evidence_bridge.tools.delivery import Delivery
from evidence_bridge.tools.hosttools import HostTool, call_host
from evidence_bridge.tools.policy import Policy
from evidence_bridge.tools.specs import EVIDENCE_TOOLS, SOURCE_TOOLS, ToolSpec
from evidence_server import Reply
from evidence_server.host import SOURCE_TABLE, Source, shorten

# What is kept of a host's failure when the window has no room for all of it.
_FAILURE_BYTES = 600


def offered_tools(own: Sequence[ToolSpec], host_tools: Sequence[HostTool]) -> list[ToolSpec]:
    """Return the tools that a session is offered. A host's tool takes the place of another of the same name."""
    hosts = [ToolSpec(tool.name, tool.description, tool.parameters) for tool in host_tools]
    return list({spec.name: spec for spec in (*own, *hosts)}.values())


class Toolbox:
    """A session's evidence tools, source tools and host's tools. No result leaves it unless `policy` admits it."""

    def __init__(
        self,
        policy: Policy,
        delivery: Delivery | None,
        source: Source | SourcePerCall | None = None,
        host_tools: Sequence[HostTool] = (),
        *,
        vision: bool = False,
    ) -> None:
        self.policy = policy
        self.delivery = delivery
        reading = [*(EVIDENCE_TOOLS if delivery else ()), *(SOURCE_TOOLS if source else ())]
        self.specs = offered_tools(policy.specs or reading, host_tools)
        self.host_tools = {tool.name: tool for tool in host_tools}
        self._source = source
        self._vision = vision

    async def answer(self, call: Call) -> ToolOutput:
        """Return the output for a call of an offered tool. Raises `EvidenceError` if the session must end."""
        return await self.policy.answer(call, self._run)

    async def _run(self, call: Call) -> ToolOutput:
        name = str(call.name)
        if name in self.host_tools:
            return await self._run_host_tool(self.host_tools[name], call.arguments)
        if self._source and name in SOURCE_TABLE:
            reply = await anyio.to_thread.run_sync(self._source.call, name, call.arguments, abandon_on_cancel=True)
            return self._in_place_of(call, reply) or ToolOutput(reply.text)
        assert self.delivery is not None
        # Not in a thread: the ledger must see calls, refusals and confirmations in one order.
        reply = self.delivery.call(name, call.arguments)
        if substitute := self._in_place_of(call, reply):
            self.delivery.withhold(reply)
            return substitute
        self.delivery.send(call.id, reply)
        return ToolOutput(reply.text)

    def _in_place_of(self, call: Call, reply: Reply) -> ToolOutput | None:
        """Return what to send instead of a reply, unless it is a page that the policy admits."""
        if reply.error:
            return ToolOutput(reply.text, failed=True)
        return self.policy.admit_page(call, reply)

    async def _run_host_tool(self, tool: HostTool, arguments: object) -> ToolOutput:
        output = await call_host(tool, arguments, vision=self._vision)
        refusal = self.policy.admit(output.text)
        if refusal is None:
            return output
        if output.failed:
            # Why the call failed matters more to the model than that its window is full.
            return replace(output, text=shorten(output.text, _FAILURE_BYTES), images=())
        text = refusal.text
        if tool.mutating:
            text += ". The call itself took effect, so do not repeat it"
        return ToolOutput(text, failed=True, durability=output.durability)
