"""One locked-down Copilot session: its options, its tools, and asking it something. It is deleted afterwards."""

import shutil
import tempfile
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from evidence_bridge.sdk_tools import WHOLE_RESULTS, sdk_tool, table_as_sdk_tools
from evidence_bridge.turns import environment
from evidence_bridge.turns.budget import Budget, estimate_tokens
from evidence_bridge.turns.delivery import Delivery
from evidence_bridge.turns.events import Denied, Emit
from evidence_bridge.turns.gate import SourceFiles, feedback, view_tokens
from evidence_bridge.turns.hosttools import VIEW, HostTool, ToolOutput, call_host, sendable
from evidence_bridge.turns.listener import Listener
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.runtime import Runtime, to_the_end
from evidence_server.answering.tools import TABLE
from evidence_server.errors import EvidenceError
from evidence_server.eventlog import loggable

if TYPE_CHECKING:
    from copilot import CopilotSession, PermissionRequest, PermissionRequestResult, ToolInvocation

# Empty mode implies most of these. They are spelt out so that no change of a default opens the session.
_ISOLATION: dict[str, Any] = {
    "enable_file_hooks": False,
    "enable_config_discovery": False,
    "enable_on_demand_instruction_discovery": False,
    "enable_host_git_operations": False,
    "enable_skills": False,
    "skip_custom_instructions": True,
}
_TICK_SECONDS = 0.1


@dataclass(frozen=True)
class Setup:
    """What all the sessions of one turn or stage share. `share` is how much of the window they may fill."""

    runtime: Runtime
    model: ModelChoice
    system: str
    tools: Sequence[HostTool]
    source: SourceFiles | None
    share: float
    idle_timeout: float
    tool_timeout: float
    emit: Emit


class Session:
    def __init__(self, setup: Setup, delivery: Delivery | None) -> None:
        self.id = str(uuid.uuid4())
        self._setup, self._delivery = setup, delivery
        self._budget = Budget(setup.model.prompt_limit, setup.share)
        self._listener = Listener(self.id, setup.runtime.home, setup.emit, self._budget, delivery)
        self._own_tools = {*(TABLE if delivery else ()), *(tool.name for tool in setup.tools)}
        self._feedback = feedback(delivery is not None, setup.source)
        self._session: CopilotSession | None = None

    async def __aenter__(self) -> Self:
        runtime = self._setup.runtime
        # The runtime works in an empty folder, so that it has nothing of a checkout to discover.
        self._folder = tempfile.mkdtemp(prefix="session-", dir=runtime.home)
        try:
            self._session = await runtime.request("open a session", runtime.client.create_session(**self._options()))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await to_the_end(self._close())

    async def ask(self, prompt: str) -> str:
        """The model's answer, if the turn finished normally."""
        assert self._session is not None
        setup, listener = self._setup, self._listener
        listener.begin()
        await setup.runtime.request("take the prompt", self._session.send(sendable(prompt)))
        while not await listener.finished_within(_TICK_SECONDS):
            if setup.runtime.dead:
                raise EvidenceError("runtime_failed", "the Copilot runtime exited during the turn")
            patience = setup.idle_timeout + (setup.tool_timeout if listener.running else 0)
            if time.monotonic() - listener.last_activity > patience:
                who = f"the tool {next(iter(listener.running.values()))}" if listener.running else "the model"
                raise EvidenceError("stalled", f"{who} showed no activity for {patience:g} s; see --idle-timeout")
        if listener.error:
            raise listener.error
        return listener.text

    async def _close(self) -> None:
        runtime = self._setup.runtime
        if self._session:
            if not self._listener.idle:
                await runtime.tidy(self._session.abort())  # giving up on a turn does not stop it
            await runtime.tidy(self._session.disconnect())
            await runtime.tidy(runtime.client.delete_session(self.id))
        self._listener.close()
        # The session's state holds captured text, and a dead runtime cannot delete it.
        for folder in (self._folder, runtime.home / "session-state" / self.id):
            shutil.rmtree(folder, ignore_errors=True)

    def _options(self) -> dict[str, Any]:
        from copilot import ModelCapabilitiesOverride, ModelSupportsOverride, ToolSet

        setup, model = self._setup, self._setup.model
        tools = table_as_sdk_tools(self._answer_evidence) if self._delivery else []
        tools += [sdk_tool(t.name, t.description, t.parameters, partial(self._answer_host, t)) for t in setup.tools]
        surface = ToolSet().add_custom("*")
        options: dict[str, Any] = {
            "session_id": self.id,
            "model": model.id,
            "reasoning_effort": model.effort,
            "system_message": {"mode": "replace", "content": sendable(setup.system)},
            "tools": tools,
            "available_tools": surface.add_builtin(VIEW) if setup.source else surface,
            "hooks": {"on_pre_tool_use": self._screen},
            "on_permission_request": self._decide,
            "on_event": self._listener.on_event,
            "working_directory": self._folder,
            "streaming": True,
        }
        if provider := environment.provider():
            options["provider"] = provider | {"max_prompt_tokens": model.prompt_limit}
            # Otherwise images are dropped in silence. A model without vision makes its provider say so.
            if setup.tools:
                options["model_capabilities"] = ModelCapabilitiesOverride(supports=ModelSupportsOverride(vision=True))
        return options | _ISOLATION | WHOLE_RESULTS

    async def _answer_evidence(self, name: str, call: "ToolInvocation") -> ToolOutput:
        assert self._delivery is not None
        return self._delivery.answer(call.tool_call_id, name, call.arguments, self._budget)

    async def _answer_host(self, tool: HostTool, call: "ToolInvocation") -> ToolOutput:
        output = await call_host(tool, call.arguments, vision=self._setup.model.vision)
        self._listener.durability[call.tool_call_id] = output.durability
        refusal = self._budget.refusal(estimate_tokens(output.text), self._reserved())
        if refusal and tool.mutating and not output.failed:
            return ToolOutput(f"{refusal.text}. The call itself took effect, so do not repeat it", failed=True)
        return refusal or output

    def _reserved(self) -> int:
        return self._delivery.reserved() if self._delivery else 0

    def _screen(self, call: dict[str, Any], _: object) -> dict[str, Any] | None:
        """Sees every call first, even of a tool that is not offered and so would ask no permission."""
        name, arguments, source = call["toolName"], call.get("toolArgs"), self._setup.source
        if name in self._own_tools:
            return None
        reason = self._feedback
        if name == VIEW and source and isinstance(arguments, dict) and (file := source.resolve(arguments.get("path"))):
            refusal = self._budget.refusal(view_tokens(file, arguments), self._reserved())
            if not refusal:
                return {"modifiedArgs": arguments | {"path": str(file)}}
            reason = refusal.text
        else:
            self._setup.emit(Denied(session=self.id, tool=name, arguments=loggable(arguments)))
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def _decide(self, request: "PermissionRequest", _: object) -> "PermissionRequestResult":
        """The second lock, which holds even if the screen fails."""
        from copilot.rpc import PermissionDecisionApproveOnce, PermissionDecisionReject

        source, path = self._setup.source, getattr(request, "path", None)
        if request.kind == "read" and source and source.resolve(path):
            return PermissionDecisionApproveOnce()
        self._setup.emit(Denied(session=self.id, tool=request.kind, arguments=loggable(path)))
        return PermissionDecisionReject(feedback=self._feedback)  # without feedback the turn would end
