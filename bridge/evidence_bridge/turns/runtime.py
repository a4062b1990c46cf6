"""The Copilot runtime as a child process: isolated when it starts, and gone afterwards."""

import importlib
import logging
import os
import re
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

import anyio

from evidence_bridge.turns import environment
from evidence_bridge.turns.models import ListedModel, ModelChoice, choose_model
from evidence_server import EvidenceError
from evidence_server.host import Store

if TYPE_CHECKING:
    from copilot import CopilotClient

T = TypeVar("T")
# The oldest runtime on which the isolation is tested.
MIN_VERSION = (1, 0, 89)
_REQUEST_SECONDS = 60
# How long we wait for one step of cleaning up. A runtime that is only slow still carries it out.
_CLEAN_UP_SECONDS = 2

# The SDK logs a traceback for each failure that it also raises. A host's own handlers still get them.
logging.getLogger("copilot").addHandler(logging.NullHandler())


def load_sdk() -> None:
    """Import the SDK before a deadline starts. It takes over a second, and cannot be interrupted."""
    importlib.import_module("copilot")


class Runtime:
    """A running runtime. Get it from `started`."""

    def __init__(self, client: "CopilotClient", store: Store) -> None:
        self.client = client
        self.store = store
        self.home = store.copilot_home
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
        numbers = re.findall(r"\d+", self.version)[:3]
        return tuple(map(int, numbers)) >= MIN_VERSION

    async def request(self, what: str, call: Awaitable[T]) -> T:
        """Await a call of the SDK. This is the one place where its many exceptions become ours."""
        try:
            with anyio.fail_after(_REQUEST_SECONDS):
                return await call
        except Exception as error:
            cause = str(error) or "it did not answer"
            raise EvidenceError("runtime_failed", f"the Copilot runtime could not {what}: {cause[:1000]}") from error

    async def clean_up(self, step: Callable[[], Awaitable[object]]) -> None:
        """Run a step of cleaning up, even in a cancelled task. A dead or hung runtime cannot hold it up."""
        if self.dead:
            return
        # If it fails, the next step, and in the end a kill, makes up for it.
        with anyio.move_on_after(_CLEAN_UP_SECONDS, shield=True), suppress(Exception):
            await step()

    async def signed_in(self) -> bool:
        status = await self.request("report its sign-in", self.client.get_auth_status())
        return status.isAuthenticated

    async def models(self) -> list[ListedModel] | None:
        """The models that can be used. None with a custom provider, which has no list."""
        from copilot.rpc import ModelsListRequest

        if environment.provider():
            return None
        if not await self.signed_in():
            raise EvidenceError("authentication", f"Copilot is not signed in. {environment.sign_in_cure(self.home)}")
        listed = await self.request("list its models", self.client.rpc.models.list(ModelsListRequest()))
        return ListedModel.usable(listed.models)

    async def choose(self, model: str | None, effort: str | None, limit: int | None) -> ModelChoice:
        """Check the operator's wishes against what this runtime offers."""
        if not self.supported:
            oldest = ".".join(map(str, MIN_VERSION))
            raise EvidenceError(
                "runtime_failed", f"Copilot {self.version} is older than {oldest}. Run `npm install -g @github/copilot`"
            )
        choice = choose_model(await self.models(), model, effort, limit)
        if choice.id is None and environment.provider():
            raise EvidenceError("model_unavailable", "a custom provider needs a model: give --model or COPILOT_MODEL")
        return choice

    async def stop(self) -> None:
        """End the process, politely if it still answers."""
        process = self._process
        if self.version:
            await self.clean_up(self.client.stop)
        with anyio.CancelScope(shield=True), suppress(Exception):
            await self.client.force_stop()
        if process:
            # The SDK leaves them open.
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with suppress(OSError):
                    pipe.close()


@asynccontextmanager
async def started(store: Store, model: str | None = None) -> AsyncIterator[Runtime]:
    """Start a runtime that will run `model`. On leaving it is stopped, even if the task is cancelled."""
    try:
        store.copilot_home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise EvidenceError(
            "store_failed", f"cannot make the Copilot home {store.copilot_home}: {error.strerror}"
        ) from error
    store.remove_abandoned_sessions()
    runtime = Runtime(_new_client(store), store)
    try:
        await runtime.request("start", runtime.client.start())
        status = await runtime.request("report its version", runtime.client.get_status())
        runtime.version = status.version
        yield runtime
    finally:
        await runtime.stop()
        # A slow runtime can write a session's history after that session was cleaned up.
        store.remove_abandoned_sessions()


def _new_client(store: Store) -> "CopilotClient":
    from copilot import CopilotClient, RuntimeConnection

    path = environment.runtime_path()
    signs_in = not environment.provider() and os.environ.get("COPILOT_OFFLINE") != "true"
    try:
        return CopilotClient(
            connection=RuntimeConnection.for_stdio(path=path),
            mode="empty",
            base_directory=str(store.copilot_home),
            working_directory=str(store.copilot_home),
            env=environment.runtime_variables(),
            use_logged_in_user=signs_in,
        )
    except Exception as error:
        raise EvidenceError(
            "runtime_failed",
            f"no Copilot runtime was found. Run `npm install -g @github/copilot`, or set COPILOT_CLI_PATH ({error})",
        ) from error
