"""Running a review's slices, each in a session of its own. However a session ends, it leaves its record."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

import anyio
import anyio.to_thread

from evidence_bridge.results.records import Fault, SliceRecord, Verdict
from evidence_bridge.reviewing import prompts
from evidence_bridge.reviewing.placing import Placer
from evidence_bridge.reviewing.planning import Assignment, Plan
from evidence_bridge.reviewing.statements import Statements, read_statements
from evidence_bridge.stages.conversation import Conversation
from evidence_bridge.stages.options import USUAL_JOBS
from evidence_bridge.stages.runner import Workspace
from evidence_bridge.turns.events import Failed, SessionEnd
from evidence_bridge.turns.lifecycle import as_fault
from evidence_server import EvidenceError

# These say nothing of the next slice's chances. After any other failure no more slices start.
_LOCAL_FAULTS = ("invalid_output", "stalled", "length", "looping", "content_filter", "provider_error")
_INTERRUPTED = Fault("cancelled", "the review ended before this slice did")


async def run_slices(
    workspace: Workspace,
    plan: Plan,
    session_ids: Sequence[str],
    keep: Callable[[int, SliceRecord], Awaitable[None]],
) -> None:
    """Review the plan's slices, a few at a time, and hand each one's record to `keep` with its index.

    Raises the most telling fault if any slice had one, once the others have ended.
    """
    placer = Placer(workspace.capture, workspace.source)
    waiting = deque(zip(plan.to_run, session_ids, strict=True))
    faults: dict[int, EvidenceError] = {}

    async def review_one(assignment: Assignment, session_id: str) -> None:
        start = plan.start.slices[assignment.index]
        read = partial(read_statements, earlier=start.unreadable)
        conversation = workspace.conversation(session_id, read, scope=assignment.scope, required=assignment.costs)
        fault: Fault | None = _INTERRUPTED
        try:
            async with conversation.session.opened():
                await _converse(conversation, workspace.briefing.first_prompt(assignment.text))
            fault = None
        except Exception as error:
            faults[assignment.index] = known = as_fault(error)
            fault = Fault(known.code, known.message)
        finally:
            with anyio.CancelScope(shield=True):
                record = await _record(start, conversation, placer)
                await keep(assignment.index, replace(record, fault=fault))
        if len(session_ids) > 1:
            if fault:
                workspace.setup.emit(Failed(session=session_id, code=fault.code, message=fault.message))
            workspace.setup.emit(SessionEnd(session=session_id))

    async def work() -> None:
        while waiting and all(fault.code in _LOCAL_FAULTS for fault in faults.values()):
            assignment, session_id = waiting.popleft()
            try:
                await review_one(assignment, session_id)
            except Exception as error:  # the record could not be made or saved
                faults[assignment.index] = as_fault(error)

    jobs = workspace.options.jobs
    if jobs is USUAL_JOBS and workspace.setup.runtime.environment.provider_is_local:
        jobs = 1
    async with anyio.create_task_group() as group:
        for _ in range(min(jobs, len(waiting))):
            group.start_soon(work)
    if faults:
        raise _most_telling(faults, plan)


def _most_telling(faults: dict[int, EvidenceError], plan: Plan) -> EvidenceError:
    """A fault that stopped the review, else the first."""
    index = min(faults, key=lambda index: (faults[index].code in _LOCAL_FAULTS, index))
    numbered = [place for place, record in enumerate(plan.start.slices) if record.origin != "carried"]
    if len(numbered) == 1:
        return faults[index]
    which = f"slice {numbered.index(index) + 1} of {len(numbered)} ({len(faults)} failed)"
    return EvidenceError(faults[index].code, f"{which}: {faults[index].message}")


async def _converse(conversation: Conversation[Statements], prompt: str) -> None:
    await _ask(conversation, prompt)
    if unread := conversation.delivery.unread:
        await _ask(conversation, prompts.reminder(unread))


async def _ask(conversation: Conversation[Statements], prompt: str) -> None:
    statements = await conversation.ask(prompt)
    if not statements.valid:
        raise conversation.explained(EvidenceError("invalid_output", statements.fault or "the answer is not valid"))


async def _record(start: SliceRecord, conversation: Conversation[Statements], placer: Placer) -> SliceRecord:
    """What a session read and stated, added to the findings that its slice began with."""
    delivery, listener = conversation.delivery, conversation.session.listener
    statements = await conversation.reading()
    masked = delivery.masked
    placed = await anyio.to_thread.run_sync(lambda: [placer.place(finding, masked) for finding in statements.findings])
    required = set(start.required)
    return replace(
        start,
        delivered=sorted(delivery.delivered),
        folded=sum(lines for number, lines in delivery.folded.items() if number in required),
        masked=masked,
        history_losses=sorted(listener.history_losses),
        tool_calls=listener.tool_calls,
        findings=list(dict.fromkeys([*start.findings, *(finding for finding, _ in placed)])),
        places=list(dict.fromkeys([*start.places, *(place for _, place in placed)])),
        unreadable=list(statements.lost),
        verdict=_verdict(statements),
    )


def _verdict(statements: Statements) -> Verdict | None:
    answer = statements.answer
    return Verdict(answer.complete, answer.limitations, answer.summary) if answer else None
