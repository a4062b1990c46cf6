"""The Copilot runtime as a child process: isolated when it starts, watched while it runs, and gone afterwards."""

import asyncio
import importlib
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from evidence_bridge.turns import environment
from evidence_bridge.turns.models import ListedModel, ModelChoice, choose_model
from evidence_server.errors import EvidenceError

if TYPE_CHECKING:
    from copilot import CopilotClient

T = TypeVar("T")
# The oldest runtime on which the isolation is tested.
MIN_VERSION = (1, 0, 89)
_REQUEST_SECONDS = 60
_CLEAN_UP_SECONDS = 2
_PING_SECONDS = 0.25

# The SDK logs a traceback for each failure that it also raises. A host's own handlers still get them.
logging.getLogger("copilot").addHandler(logging.NullHandler())


def load_sdk() -> None:
    """Import the SDK before a deadline starts. It takes over a second, and cannot be interrupted."""
    importlib.import_module("copilot")


class Runtime:
    def __init__(self, client: "CopilotClient", home: Path) -> None:
        self.client, self.home = client, home
        self.version = ""
        self.dead = False

    @property
    def supported(self) -> bool:
        return tuple(map(int, re.findall(r"\d+", self.version)[:3])) >= MIN_VERSION

    async def request(self, what: str, call: Awaitable[T]) -> T:
        """The one place where the SDK's many exceptions become ours."""
        try:
            async with asyncio.timeout(_REQUEST_SECONDS):
                return await call
        except Exception as error:
            cause = str(error) or "it did not answer"
            raise EvidenceError("runtime_failed", f"the Copilot runtime could not {what}: {cause[:1000]}") from error

    async def tidy(self, call: Awaitable[object]) -> None:
        """A step of cleaning up, which a dead or hung runtime may not hold up."""
        try:
            async with asyncio.timeout(0 if self.dead else _CLEAN_UP_SECONDS):
                await call
        except TimeoutError:
            self.dead = True
        except Exception:
            pass  # the next step, and in the end a kill, makes up for it

    async def signed_in(self) -> bool:
        return (await self.request("report its sign-in", self.client.get_auth_status())).isAuthenticated

    async def models(self) -> list[ListedModel] | None:
        """None with a custom provider, which has no list."""
        from copilot.rpc import ModelsListRequest

        if environment.provider():
            return None
        if not await self.signed_in():
            raise EvidenceError("authentication", f"Copilot is not signed in. {environment.sign_in_cure(self.home)}")
        listed = await self.request("list its models", self.client.rpc.models.list(ModelsListRequest()))
        return ListedModel.usable(listed.models)

    async def choose(self, model: str | None, effort: str | None, limit: int | None) -> ModelChoice:
        if not self.supported:
            oldest = ".".join(map(str, MIN_VERSION))
            raise EvidenceError(
                "runtime_failed", f"Copilot {self.version} is older than {oldest}. Run `npm install -g @github/copilot`"
            )
        choice = choose_model(await self.models(), model, effort, limit)
        if choice.id is None and environment.provider():
            raise EvidenceError("model_unavailable", "a custom provider needs a model: give --model or COPILOT_MODEL")
        return choice

    async def watch(self) -> None:
        """A killed runtime sends no event."""
        with suppress(Exception):
            while True:
                await asyncio.sleep(_PING_SECONDS)
                await self.client.ping()
        self.dead = True


@asynccontextmanager
async def started(store: Path) -> AsyncIterator[Runtime]:
    from copilot import CopilotClient, RuntimeConnection

    home, path = environment.beside_store(store, "copilot"), environment.runtime_path()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise EvidenceError("store_failed", f"cannot make the Copilot home {home}: {error.strerror}") from error
    try:
        client = CopilotClient(
            connection=RuntimeConnection.for_stdio(path=path),
            mode="empty",
            base_directory=str(home),
            working_directory=str(home),
            env=environment.runtime_variables(),
            use_logged_in_user=not environment.provider() and os.environ.get("COPILOT_OFFLINE") != "true",
        )
    except Exception as error:
        raise EvidenceError(
            "runtime_failed",
            f"no Copilot runtime was found. Run `npm install -g @github/copilot`, or set COPILOT_CLI_PATH ({error})",
        ) from error
    runtime, watcher = Runtime(client, home), None
    try:
        await runtime.request("start", client.start())
        runtime.version = (await runtime.request("report its version", client.get_status())).version
        watcher = asyncio.create_task(runtime.watch())
        yield runtime
    finally:
        if watcher:
            watcher.cancel()
        await to_the_end(_stop(runtime))


async def _stop(runtime: Runtime) -> None:
    process: Any = runtime.client._cli_process  # the SDK leaves its pipes open, and has no public way to them
    if runtime.version:
        await runtime.tidy(runtime.client.stop())
    with suppress(Exception):
        await runtime.client.force_stop()
    for pipe in (process.stdin, process.stdout, process.stderr) if process else ():
        pipe.close()


async def to_the_end(work: Coroutine[Any, Any, None]) -> None:
    """Finish cleaning up even if cancelled meanwhile, then pass the cancellation on."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
