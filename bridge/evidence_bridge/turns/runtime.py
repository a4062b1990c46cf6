"""The Copilot runtime as a child process: isolated when it starts, and gone afterwards.

Every call of the SDK goes through `Runtime.request`, which bounds it and gives its failure a code, or through
`Runtime.clean_up`, which never raises.
"""

import logging
import re
import subprocess
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import anyio

from evidence_bridge.turns import faults, signin
from evidence_bridge.turns.environment import Environment
from evidence_bridge.turns.events import Emit
from evidence_bridge.turns.home import copilot_home, remove_abandoned_sessions, session_folder
from evidence_bridge.turns.models import ListedModel, ModelChoice, choose_model, usable_models
from evidence_bridge.turns.options import TurnOptions
from evidence_bridge.turns.sdk_loader import load
from evidence_server import EvidenceError
from evidence_server.host import platforms

if TYPE_CHECKING:
    from copilot import CopilotSession

T = TypeVar("T")
# The oldest runtime on which the isolation is tested.
MIN_VERSION = "1.0.89"
# Options of every session. Empty mode implies most of them. They are spelt out so that no new default opens a session.
_ISOLATION: dict[str, Any] = {
    "enable_file_hooks": False,
    "enable_config_discovery": False,
    "enable_on_demand_instruction_discovery": False,
    "enable_host_git_operations": False,
    "enable_skills": False,
    "skip_custom_instructions": True,
    # A signed-in session connects to this hosted server even in empty mode.
    "disabled_mcp_servers": ["github-mcp-server"],
}
_REQUEST_SECONDS = 60
# How long we wait for one step of cleaning up. A runtime that is only slow still carries it out.
_CLEAN_UP_SECONDS = 2
_CAUSE_CHARS = 1000
# How the runtime's own errors quote GitHub's 401, 402 or 403.
_REFUSED = re.compile(r'"kind":"http","status":(40[123])')

# The SDK logs a traceback for each failure that it also raises. A host's own handlers still get them.
logging.getLogger("copilot").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class SignIn:
    """The runtime's sign-in to GitHub. `detail` says as whom, or else why it is not `valid` and what to do."""

    valid: bool
    detail: str


class Runtime:
    """The Copilot runtime's process, and the SDK's client of it. Get a running one from `started`."""

    def __init__(self, path: str, home: Path, environment: Environment, model: str | None) -> None:
        from copilot import CopilotClient, RuntimeConnection

        self.client = CopilotClient(
            connection=RuntimeConnection.for_stdio(path=path),
            mode="empty",
            base_directory=str(home),
            working_directory=str(home),
            env=environment.runtime_variables(model),
            use_logged_in_user=not environment.has_provider and not environment.is_offline,
        )
        self.environment = environment
        self.home = home
        self.version = ""

    @property
    def _process(self) -> "subprocess.Popen[bytes] | None":
        return self.client._cli_process  # the SDK has no public way to it

    @property
    def dead(self) -> bool:
        """Whether the process is gone. One that is only slow to answer is not dead."""
        return self._process is None or self._process.poll() is not None

    @property
    def supported(self) -> bool:
        """Whether the runtime is `MIN_VERSION` or later."""
        return _version_numbers(self.version) >= _version_numbers(MIN_VERSION)

    async def request(self, what: str, call: Awaitable[T]) -> T:
        """Await a call of the SDK. This is the one place where its many exceptions become ours."""
        try:
            with anyio.fail_after(_REQUEST_SECONDS):
                return await call
        except Exception as error:
            failed = f"the Copilot runtime could not {what}"
            if refused := _REFUSED.search(str(error)):
                raise faults.refusal(int(refused[1]), failed, self.environment, self.home) from error
            cause = "it did not answer" if isinstance(error, TimeoutError) else str(error) or repr(error)
            cause = self.environment.credentials.hide_in_error(cause)
            raise EvidenceError("runtime_failed", f"{failed}: {cause[:_CAUSE_CHARS]}") from error

    async def clean_up(self, step: Callable[[], Awaitable[object]]) -> None:
        """Run a step of cleaning up, even in a cancelled task. A dead or hung runtime cannot hold it up."""
        if self.dead:
            return
        # If it fails, the next step, and in the end a kill, makes up for it.
        with anyio.move_on_after(_CLEAN_UP_SECONDS, shield=True), suppress(Exception):
            await step()

    async def sign_in(self) -> SignIn:
        """Ask the runtime whether it is signed in to GitHub."""
        status = await self.request("report its sign-in", self.client.get_auth_status())
        if status.isAuthenticated:
            return SignIn(True, status.statusMessage or status.login or "an unnamed user")
        attempt = await self.request("report its sign-in", self.client.rpc.account.get_current_auth())
        return SignIn(False, signin.why_not_signed_in(attempt.auth_errors or [], self.environment, self.home))

    async def models(self) -> list[ListedModel] | None:
        """Return the models that can be used, the default first. None with a custom provider, which has no list."""
        from copilot.rpc import ModelsListRequest

        if self.environment.has_provider:
            return None
        sign_in = await self.sign_in()
        if not sign_in.valid:
            raise EvidenceError("authentication", f"Copilot is not signed in. {sign_in.detail}")
        listed = await self.request("list its models", self.client.rpc.models.list(ModelsListRequest()))
        # Only a session can tell the service's own list, so one is opened, with no prompt.
        async with self.session(str(uuid.uuid4()), available_tools=[]) as session:
            catalogue = await self.request("list its models", session.rpc.model.list())
        return usable_models(listed.models, catalogue.list)

    async def choose(self, options: TurnOptions) -> ModelChoice:
        """Return the model for the operator's options, checked against what this runtime offers."""
        if not self.supported:
            cure = "Run `npm install -g @github/copilot`"
            raise EvidenceError("runtime_failed", f"Copilot {self.version} is older than {MIN_VERSION}. {cure}")
        choice = choose_model(await self.models(), self.environment, options)
        if choice.id is None:
            raise EvidenceError("model_unavailable", "a custom provider needs a model: give --model or COPILOT_MODEL")
        return choice

    @asynccontextmanager
    async def session(self, session_id: str, **options: Any) -> AsyncIterator["CopilotSession"]:
        """Open an isolated session. On leaving it is ended and its history removed, even if the task is cancelled."""
        # It works in an empty folder, so that it has nothing of a checkout to discover.
        with session_folder(self.home, session_id) as folder:
            options |= _ISOLATION
            opening = self.client.create_session(session_id=session_id, working_directory=str(folder), **options)
            session = await self.request("open a session", opening)
            try:
                yield session
            finally:
                await self.clean_up(session.disconnect)
                await self.clean_up(lambda: self.client.delete_session(session_id))

    async def stop(self) -> None:
        """End the process, politely if it still answers."""
        process = self._process
        with platforms.ending_children(process):
            if self.version:
                await self.clean_up(self.client.stop)
            with anyio.CancelScope(shield=True), suppress(Exception):
                await self.client.force_stop()
        if process:
            # The SDK leaves them open.
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with suppress(OSError):
                    pipe.close()


@dataclass(frozen=True)
class Setup:
    """The runtime, the model and the options that all the sessions of one run share."""

    runtime: Runtime
    model: ModelChoice
    options: TurnOptions
    emit: Emit


@asynccontextmanager
async def started(store: Path, environment: Environment, model: str | None = None) -> AsyncIterator[Runtime]:
    """Start a runtime that will run `model`. On leaving it is stopped, even if the task is cancelled."""
    home = copilot_home(store)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise EvidenceError("store_failed", f"cannot make the Copilot home {home}: {error.strerror}") from error
    remove_abandoned_sessions(home)
    path = await load(environment, home)
    runtime = Runtime(path, home, environment, model)
    try:
        await runtime.request("start", runtime.client.start())
        status = await runtime.request("report its version", runtime.client.get_status())
        runtime.version = status.version
        yield runtime
    finally:
        await runtime.stop()
        # A slow runtime can write a session's history after that session was cleaned up.
        remove_abandoned_sessions(home)


def _version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
