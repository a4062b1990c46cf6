"""The observer, which gives a host's `on_event`, plain or async, each event in order. Its faults cost no result."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager
from typing import Any

import anyio

from evidence_bridge.turns.events import BridgeEvent

_logger = logging.getLogger("evidence_bridge")


class Observer:
    """The caller of one `on_event`. An async one runs beside the work, so call `catch_up` after the last event."""

    def __init__(self, on_event: Callable[[Any], object] | None) -> None:
        self._on_event = on_event or (lambda _event: None)
        self._has_failed = False
        self._backlog: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()  # it is granted in the order of asking

    def tell(self, event: BridgeEvent) -> None:
        """Pass an event on. This never raises, and never waits for an async callback."""
        with self._failure_logged(event):
            returned = self._on_event(event)
            if inspect.iscoroutine(returned):
                task = asyncio.create_task(self._await_in_turn(event, returned))
                self._backlog.add(task)
                task.add_done_callback(self._backlog.discard)

    async def catch_up(self, seconds: float) -> None:
        """Give an async callback so long to take the events that are left, even in a cancelled task."""
        if not self._backlog:
            return
        with anyio.CancelScope(shield=True):
            _, busy = await asyncio.wait(self._backlog, timeout=seconds)
        for task in busy:
            task.cancel()
        if busy:
            _logger.error("the host's on_event was still busy %g s after the last event, and was cancelled", seconds)

    async def _await_in_turn(self, event: BridgeEvent, call: Coroutine[Any, Any, object]) -> None:
        with closing(call), self._failure_logged(event):
            async with self._turn:
                await call

    @contextmanager
    def _failure_logged(self, event: BridgeEvent) -> Iterator[None]:
        try:
            yield
        except Exception:
            # Once is enough to say so.
            if not self._has_failed:
                _logger.exception("the host's on_event raised on a '%s' event; the work goes on", event.type)
            self._has_failed = True
