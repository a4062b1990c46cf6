"""One turn for a host, and what every turn and stage shares: options, a deadline, outcomes and usage."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from evidence_bridge.turns.budget import BELOW_TRUNCATION
from evidence_bridge.turns.delivery import Delivery
from evidence_bridge.turns.events import Done, Emit, Failed, ToolStart, TurnEvent, Usage
from evidence_bridge.turns.hosttools import HostTool, check_names
from evidence_bridge.turns.runtime import load_sdk, started, to_the_end
from evidence_bridge.turns.session import Session, Setup
from evidence_server.answering.tools import Tools
from evidence_server.errors import EvidenceError
from evidence_server.storing.store import StrPath, locate_store

T = TypeVar("T")
Outcome = Literal["completed", "no_changes", "invalid_output", "timed_out", "stalled", "cancelled", "failed"]
_OUTCOMES: dict[str, Outcome] = {name: name for name in ("invalid_output", "timed_out", "stalled", "cancelled")}


@dataclass(frozen=True, kw_only=True)
class TurnOptions:
    """Times are in seconds. A running tool adds up to `tool_timeout` to the idle timeout."""

    model: str | None = None
    effort: str | None = None
    max_prompt_tokens: int | None = None
    timeout: float | None = None
    idle_timeout: float = 180
    tool_timeout: float = 300
    tools: Sequence[HostTool] = ()
    on_event: Emit | None = None
    cancel: asyncio.Event | None = None

    def __post_init__(self) -> None:
        check_names(self.tools)
        for name in ("max_prompt_tokens", "timeout", "idle_timeout", "tool_timeout"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise EvidenceError("invalid_arguments", f"{name} must be more than 0")


@dataclass
class Totals:
    """`calls` are requests to the model."""

    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0
    tool_calls: int = 0

    def count(self, event: TurnEvent) -> None:
        if isinstance(event, Usage):
            self.input_tokens += event.input_tokens
            self.output_tokens += event.output_tokens
            self.calls += 1
        self.tool_calls += isinstance(event, ToolStart)


@dataclass(frozen=True)
class TurnResult:
    """`text` is null unless the outcome is `completed`. `error` is `CODE: cause`."""

    outcome: Outcome
    text: str | None
    error: str | None
    usage: Totals


def outcome_of(error: EvidenceError | None) -> Outcome:
    return "completed" if error is None else _OUTCOMES.get(error.code, "failed")


def cause_of(error: EvidenceError | None) -> str | None:
    return f"{error.code}: {error.message}" if error else None


def last_event(session: str | None, error: EvidenceError | None) -> TurnEvent:
    return Failed(session=session, code=error.code, message=error.message) if error else Done(session=session)


def cancelled() -> EvidenceError:
    return EvidenceError("cancelled", "the work was cancelled")


async def supervised(work: Coroutine[Any, Any, T], timeout: float | None, cancel: asyncio.Event | None) -> T:
    """Run `work` until it ends, the deadline passes or `cancel` is set. It has cleaned up when this returns."""
    task, stop = asyncio.create_task(work), asyncio.create_task((cancel or asyncio.Event()).wait())

    async def wind_up() -> None:
        task.cancel()
        stop.cancel()
        await asyncio.gather(task, stop, return_exceptions=True)

    try:
        done, _ = await asyncio.wait((task, stop), timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await to_the_end(wind_up())
    if cancel and cancel.is_set():
        raise cancelled()
    if task not in done:
        raise EvidenceError("timed_out", f"no answer within the deadline of {timeout:g} s; see --timeout")
    return task.result()


async def run_turn(
    prompt: str,
    options: TurnOptions | None = None,
    *,
    system: str = "Do what the user asks, with the tools that you are given.",
    evidence: Tools | None = None,
    flush: Callable[[], Awaitable[object]] | None = None,
    store: StrPath | None = None,
) -> TurnResult:
    """Run one turn on asyncio. The given tools are its entire surface, and `flush` runs at every ending."""
    load_sdk()
    given, usage = options or TurnOptions(), Totals()
    session: Session | None = None
    text: str | None = None
    error: EvidenceError | None = cancelled()  # stands if the host cancels this task

    def emit(event: TurnEvent) -> None:
        usage.count(event)
        if given.on_event:
            given.on_event(event)

    async def converse() -> str:
        nonlocal session
        async with started(locate_store(store)) as runtime:
            model = await runtime.choose(given.model, given.effort, given.max_prompt_tokens)
            setup = Setup(
                runtime,
                model,
                system,
                given.tools,
                None,
                BELOW_TRUNCATION,
                given.idle_timeout,
                given.tool_timeout,
                emit,
            )
            session = Session(setup, Delivery(evidence) if evidence else None)
            async with session:
                return await session.ask(prompt)

    async def finish() -> None:
        nonlocal error
        try:
            if flush:
                await flush()
        except Exception as failure:
            earlier = f" (after {cause_of(error)})" if error else ""
            error = EvidenceError("not_saved", f"the host's flush raised {failure!r}{earlier}")
        emit(last_event(session.id if session else None, error))

    try:
        text, error = await supervised(converse(), given.timeout, given.cancel), None
    except EvidenceError as failure:
        error = failure
    finally:
        await to_the_end(finish())
    return TurnResult(outcome_of(error), None if error else text, cause_of(error), usage)
