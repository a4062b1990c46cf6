"""Runs a review's slices, each in a session of its own, a few at a time. Every session leaves its record."""

from collections import deque

import anyio
import anyio.to_thread

from evidence_bridge.credentials import Credentials
from evidence_bridge.results.records import SliceRecord, Verdict
from evidence_bridge.reviewing.conclusion import slice_gaps
from evidence_bridge.reviewing.judge import ReviewJudge
from evidence_bridge.reviewing.plan import Assignment, Plan
from evidence_bridge.reviewing.run_findings import RunFindings
from evidence_bridge.stages.conversation import Conversation
from evidence_bridge.stages.events import SessionEnd
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.stages.runner import Stage
from evidence_bridge.turns.events import Failed
from evidence_bridge.turns.outcome import as_fault, cancelled
from evidence_server import EvidenceError
from evidence_server.host import show_text

# These say nothing of the next slice's chances. After any other failure no more slices start.
_LOCAL_FAULTS = ("invalid_output", "stalled", "length", "looping", "content_filter", "provider_error")
_USUAL_JOBS = 4
_STRAY_TEXT_CHARS = 600


async def run_slices(stage: Stage, plan: Plan, findings: RunFindings) -> None:
    """Review the plan's slices, a few at a time. Their findings go to `findings`, and their records to the plan.

    The review is saved after each. Raises the most telling fault if any slice had one, once the others have
    ended. Running out of the token budget is no fault of the review's, only a gap in it.
    """
    waiting = deque(plan.to_run)
    faults: dict[int, EvidenceError] = {}  # by the slice's number

    async def review_one(assignment: Assignment) -> None:
        reading = Reading(stage.capture, assignment.scope, assignment.costs, stage.setup.model.prompt_limit)
        judge = ReviewJudge(stage.briefing.answer_tools, findings, assignment.share, reading)
        session = stage.conversation(assignment.session, reading, judge)
        fault: EvidenceError | None = cancelled()
        try:
            await session.run(assignment.text)
            fault = None
        except Exception as error:
            fault = as_fault(error)
            if fault.code != "over_budget":
                faults[assignment.number] = fault
        finally:
            with anyio.CancelScope(shield=True):
                record = _record(session, reading, judge, failed=fault is not None)
                if not slice_gaps(record):
                    await anyio.to_thread.run_sync(findings.judge, assignment.share.given, judge.closings)
                plan.saved.slices[assignment.number - 1] = record
                await anyio.to_thread.run_sync(findings.save)
        if len(plan.to_run) > 1:
            if fault:
                stage.emit(Failed(session=assignment.session, code=fault.code, message=fault.message))
            stage.emit(SessionEnd(session=assignment.session))

    async def work() -> None:
        while waiting and all(fault.code in _LOCAL_FAULTS for fault in faults.values()):
            assignment = waiting.popleft()
            try:
                await review_one(assignment)
            except Exception as error:  # the record could not be made or saved
                faults[assignment.number] = as_fault(error)

    jobs = stage.options.jobs
    if jobs is None:
        jobs = 1 if stage.environment.provider_is_local else _USUAL_JOBS
    async with anyio.create_task_group() as group:
        for _ in range(min(jobs, len(waiting))):
            group.start_soon(work)
    if faults:
        raise _most_telling(faults, plan.total)


def _most_telling(faults: dict[int, EvidenceError], total: int) -> EvidenceError:
    """A fault that stopped the review, else the first."""
    number = min(faults, key=lambda number: (faults[number].code in _LOCAL_FAULTS, number))
    fault = faults[number]
    if total == 1:
        return fault
    return EvidenceError(fault.code, f"slice {number} of {total} ({len(faults)} failed): {fault.message}")


def _record(session: Conversation, reading: Reading, judge: ReviewJudge, *, failed: bool) -> SliceRecord:
    """What a session read and concluded."""
    return SliceRecord(
        required=list(reading.required),
        delivered=sorted(reading.delivered),
        folded=sum(lines for number, lines in reading.folded.items() if number in reading.required),
        media=reading.media,
        masked=reading.masked,
        history_losses=sorted(session.listener.history_losses),
        tool_calls=session.listener.tool_calls,
        ran_short=session.account.ran_short,
        references=reading.references,
        verdict=_verdict(judge),
        failed=failed,
    )


def _verdict(judge: ReviewJudge) -> Verdict | None:
    if judge.ending is None:
        return None
    summary = judge.ending.summary
    if judge.stray_text.strip() and not judge.reported:
        start = show_text(Credentials.of_process().hide(judge.stray_text).strip()[:_STRAY_TEXT_CHARS])
        summary += f"\n\nThe model first answered in text, which records no finding. It began:\n\n{start}"
    return Verdict(judge.ending.complete, judge.ending.limitations, summary)
