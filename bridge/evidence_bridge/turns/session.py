"""One locked-down Copilot session: its options, and asking it something. It is deleted afterwards.

The session has our tools and no others. The runtime's own are not offered, a hook refuses any call of them with
advice that the model can act on, and the permission handler refuses whatever still asks.
"""

import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING, Any

import anyio

from evidence_bridge.tools.calls import Call, ToolOutput
from evidence_bridge.tools.sdk import WHOLE_RESULTS, sdk_tools
from evidence_bridge.tools.specs import offered_text
from evidence_bridge.tools.toolbox import Toolbox
from evidence_bridge.turns import faults
from evidence_bridge.turns.events import Denied
from evidence_bridge.turns.listener import Listener
from evidence_bridge.turns.outcome import as_fault
from evidence_bridge.turns.runtime import Setup
from evidence_server import EvidenceError
from evidence_server.host import loggable, sendable

if TYPE_CHECKING:
    from copilot import PermissionRequest, PermissionRequestResult

# How often a waiting session looks whether the runtime is alive and the model active.
_TICK_SECONDS = 0.1


def new_session_id() -> str:
    """Return an id for a session that is yet to be opened, so that a plan can name it."""
    return str(uuid.uuid4())


class Session:
    """One Copilot session, to use in `async with session.opened():`. Its `listener` says what happened."""

    def __init__(self, setup: Setup, session_id: str, system: str, toolbox: Toolbox) -> None:
        self.id = session_id
        self.listener = Listener(session_id, setup, toolbox)
        self._setup = setup
        self._system = system
        self._toolbox = toolbox
        self._tool_names = [spec.name for spec in toolbox.specs]
        toolbox.policy.meter.add_prompt(system + offered_text(toolbox.specs))

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Open the session in the runtime. On leaving it is stopped and deleted, even if the task is cancelled."""
        with closing(self.listener):
            async with self._setup.runtime.session(self.id, **await self._options()) as self._session:
                yield

    async def ask(self, prompt: str) -> str:
        """Send a prompt, and return the text of the model's last step. Raises `EvidenceError` unless it ends well."""
        runtime = self._setup.runtime
        listener = self.listener
        listener.begin()
        try:
            await runtime.request("take the prompt", self._session.send(sendable(prompt)))
            while not listener.finished.is_set():
                self._check_activity()
                with anyio.move_on_after(_TICK_SECONDS):
                    await listener.finished.wait()
        finally:
            if not listener.idle:
                await runtime.clean_up(self._session.abort)  # giving up on a turn does not stop it
        if listener.error:
            raise listener.error
        if self._toolbox.delivery and self._toolbox.delivery.damage:
            raise self._toolbox.delivery.damage
        return listener.text

    async def _answer(self, call: Call) -> ToolOutput:
        try:
            output = self.listener.sent[call.id] = await self._toolbox.answer(call)
        except Exception as error:
            self.listener.fail(as_fault(error))
        if self.listener.error:
            # A reply would start the next request. The runtime cancels this handler when the turn is stopped.
            await anyio.sleep_forever()
        return output

    def _check_activity(self) -> None:
        """Raise if the runtime was killed or the stream has stalled, since neither sends an event."""
        setup = self._setup
        listener = self.listener
        if setup.runtime.dead:
            raise EvidenceError("runtime_failed", "the Copilot runtime exited during the turn")
        silence = time.monotonic() - listener.last_activity
        if not listener.running and silence > setup.options.idle_timeout:
            raise faults.stalled(setup.options.idle_timeout, listener.last_failure, setup.runtime.environment)
        tool_limit = setup.options.idle_timeout + setup.options.tool_timeout
        if silence > tool_limit:
            tool = next(iter(listener.running.values()))
            cause = f"the tool {tool} showed no activity for {tool_limit:g} s"
            raise EvidenceError("stalled", f"{cause}; see --idle-timeout")

    async def _provider(self) -> dict[str, Any] | None:
        environment = self._setup.runtime.environment
        provider = environment.provider()
        if provider is None:
            return None
        provider["max_prompt_tokens"] = self._setup.model.prompt_limit
        if not environment.has_key_command:
            return provider
        # The runtime can ask us before each request only for a bearer token. The other types have their own header.
        if provider["type"] == "openai":
            provider["bearer_token_provider"] = self._fresh_key
        else:
            provider["api_key"] = await self._fresh_key()
        return provider

    async def _fresh_key(self, _request: object = None) -> str:
        runtime = self._setup.runtime
        try:
            return await runtime.environment.fresh_key(runtime.home)
        except EvidenceError as error:
            self.listener.fail(error)  # the runtime would give it another cause
            raise

    async def _options(self) -> dict[str, Any]:
        from copilot import ModelCapabilitiesOverride, ModelSupportsOverride, ToolSet

        model = self._setup.model
        options: dict[str, Any] = {
            "model": model.id,
            "reasoning_effort": model.effort,
            "system_message": {"mode": "replace", "content": sendable(self._system)},
            "tools": sdk_tools(self._toolbox, self._answer),
            "available_tools": ToolSet().add_custom("*"),
            "hooks": {"on_pre_tool_use": self._screen},
            "on_permission_request": self._refuse_permission,
            "on_event": self.listener.on_event,
            "streaming": True,
        }
        if provider := await self._provider():
            options["provider"] = provider
            # Otherwise images are dropped in silence. A model without vision makes its provider say so.
            if self._toolbox.host_tools:
                options["model_capabilities"] = ModelCapabilitiesOverride(supports=ModelSupportsOverride(vision=True))
        return options | WHOLE_RESULTS

    async def _screen(self, call: dict[str, Any], _: object) -> dict[str, Any] | None:
        """Deny a call of a tool that is not offered. This sees every call first, even one that asks no permission."""
        name = call["toolName"]
        if name in self._tool_names:
            return None
        self._setup.emit(Denied(session=self.id, tool=name, arguments=loggable(call.get("toolArgs"))))
        if self.listener.error:
            await anyio.sleep_forever()  # as in `_answer`
        return {"permissionDecision": "deny", "permissionDecisionReason": self._advice()}

    def _refuse_permission(self, request: "PermissionRequest", _: object) -> "PermissionRequestResult":
        """Refuse every request for permission. This holds even if the screen fails. Our own tools never ask."""
        from copilot.rpc import PermissionDecisionReject

        path = getattr(request, "path", None)
        self._setup.emit(Denied(session=self.id, tool=request.kind, arguments=loggable(path)))
        return PermissionDecisionReject(feedback=self._advice())  # without feedback the turn would end

    def _advice(self) -> str:
        tools = ", ".join(self._tool_names) or "no tool"
        return f"Not allowed: this session is read-only, with no shell, writes or network. Use {tools}."
