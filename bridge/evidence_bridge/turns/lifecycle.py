"""The frame round any work with a model: its deadline, its cancelling, one stream of events, and a last event.

However the work ends (by its answer, a fault, the deadline, the `cancel` event or the host cancelling its task), it
has cleaned up, and the last event has been sent, before control returns to the host.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from evidence_bridge.turns import faults
from evidence_bridge.turns.environment import Environment
from evidence_bridge.turns.events import BridgeEvent, Done, Failed, RequestFailed, Usage
from evidence_bridge.turns.observer import Observer
from evidence_bridge.turns.options import TurnOptions
from evidence_bridge.turns.outcome import Totals, as_fault, cancelled
from evidence_bridge.turns.runtime import Setup, started
from evidence_server import EvidenceError
from evidence_server.host import EventLog


class Lifecycle:
    """One run of some work with a model. `session` names its Copilot session, if it has exactly one."""

    def __init__(self, options: TurnOptions, log: EventLog | None = None) -> None:
        self.environment = Environment(options.env)
        self.credentials = self.environment.credentials
        self.usage = Totals()
        self.session: str | None = None
        self.error: EvidenceError | None = None
        self._options = options
        self._log = log
        self._observer = Observer(options.on_event)
        self._retrying: dict[str | None, RequestFailed] = {}  # by session

    def emit(self, event: BridgeEvent) -> None:
        """Count an event, log it and tell the host. It never raises."""
        event = self.credentials.hide_in(event)
        self.usage.count(event)
        if isinstance(event, RequestFailed):
            self._retrying[event.session] = event
        elif isinstance(event, Usage):
            self._retrying.pop(event.session, None)
        if self._log:
            self._log.write(event)
        self._observer.tell(event)

    @asynccontextmanager
    async def runtime(self, store: Path) -> AsyncIterator[Setup]:
        """Start the runtime and choose the model."""
        async with started(store, self.environment, self._options.model) as runtime:
            yield Setup(runtime, await runtime.choose(self._options), self._options, self.emit)

    async def run_to_the_end(self, work: Callable[[], Awaitable[None]], finish: Callable[[], Awaitable[None]]) -> None:
        """Run `work` under the deadline, then `finish` at every ending, and then send the last event.

        `error` holds the work's fault when `finish` runs. One that `finish` raises takes its place.
        """

        async def work_and_finish() -> None:
            self.error = cancelled()  # stands if the host cancels its task
            try:
                self.error = await self._supervise(work)
            finally:
                with anyio.CancelScope(shield=True):
                    self.error = await _fault_of(finish) or self.error
                if self.error:
                    self.emit(Failed(session=self.session, code=self.error.code, message=self.error.message))
                else:
                    self.emit(Done(session=self.session))
                await self._observer.catch_up(self._options.tool_timeout)

        # In a task of its own. A shield holds against cancel scopes, but not against asyncio's `Task.cancel`,
        # and the task group turns the second into the first.
        async with anyio.create_task_group() as group:
            group.start_soon(work_and_finish)

    async def _supervise(self, work: Callable[[], Awaitable[None]]) -> EvidenceError | None:
        cancel = self._options.cancel or asyncio.Event()
        error = None

        async def stop_when_asked() -> None:
            await cancel.wait()
            group.cancel_scope.cancel()

        async with anyio.create_task_group() as group:
            group.start_soon(stop_when_asked)
            with anyio.move_on_after(self._options.timeout) as deadline:
                error = await _fault_of(work)
            group.cancel_scope.cancel()
        if cancel.is_set():
            return cancelled()
        if deadline.cancelled_caught:
            last_failure = next(reversed(self._retrying.values()), None)
            return faults.timed_out(self._options.timeout or 0, last_failure, self.environment)
        return error


async def _fault_of(work: Callable[[], Awaitable[None]]) -> EvidenceError | None:
    try:
        await work()
    except Exception as error:
        return as_fault(error)
    return None
