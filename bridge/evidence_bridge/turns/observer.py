"""The observer, which gives a host's `on_event`, plain or async, each event in order. Its faults cost no result."""

import asyncio
import inspect
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

import anyio

from evidence_bridge.turns.events import BridgeEvent

_logger = logging.getLogger("evidence_bridge")


class Observer:
    """The caller of one `on_event`. An async one runs beside the work, so call `catch_up` after the last event."""

    def __init__(self, on_event: Callable[[Any], object] | None) -> None:
        self._on_event = on_event
        self._has_failed = False
        self._backlog: deque[tuple[BridgeEvent, Coroutine[Any, Any, object]]] = deque()
        self._worker: asyncio.Task[None] | None = None

    def tell(self, event: BridgeEvent) -> None:
        """Pass an event on. This never raises, and never waits for an async callback."""
        if self._on_event is None:
            return
        try:
            returned = self._on_event(event)
        except Exception:
            self._log_failure(event)
            return
        if not inspect.iscoroutine(returned):
            return
        self._backlog.append((event, returned))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work_off_backlog())

    async def catch_up(self, seconds: float) -> None:
        """Give an async callback so long to take the events that are left, even in a cancelled task."""
        if self._worker is None:
            return
        with anyio.CancelScope(shield=True):
            _, busy = await asyncio.wait([self._worker], timeout=seconds)
        if busy:
            self._worker.cancel()
            _logger.error("the host's on_event was still busy %g s after the last event, and was cancelled", seconds)
        while self._backlog:
            _, call = self._backlog.pop()
            call.close()

    async def _work_off_backlog(self) -> None:
        while self._backlog:
            event, call = self._backlog.popleft()
            try:
                await call
            except Exception:
                self._log_failure(event)

    def _log_failure(self, event: BridgeEvent) -> None:
        # Once is enough to say so.
        if not self._has_failed:
            _logger.exception("the host's on_event raised on a '%s' event; the work goes on", event.type)
        self._has_failed = True
