"""Running a review's slices, each in a session of its own. However a session ends, it leaves its record."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

import anyio
import anyio.to_thread

from evidence_bridge.answers.arguments import UnratedFinding
from evidence_bridge.answers.review import ReviewJudge
from evidence_bridge.results.outputs import Finding
from evidence_bridge.results.records import Fault, Place, SliceRecord, Verdict
from evidence_bridge.reviewing import prompts
from evidence_bridge.reviewing.placing import Placer
from evidence_bridge.reviewing.planning import Assignment, Plan
from evidence_bridge.stages.conversation import converse
from evidence_bridge.stages.pages import lay_out_pages
from evidence_bridge.stages.runner import Workspace
from evidence_bridge.tools.delivery import Delivery
from evidence_bridge.turns.events import Failed, SessionEnd
from evidence_bridge.turns.outcome import as_fault
from evidence_bridge.turns.session import Session
from evidence_server import EvidenceError
from evidence_server.host import show_text

# These say nothing of the next slice's chances. After any other failure no more slices start.
_LOCAL_FAULTS = ("invalid_output", "stalled", "length", "looping", "content_filter", "provider_error")
_USUAL_JOBS = 4
_STRAY_TEXT_CHARS = 600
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
        delivery = Delivery.for_stage(workspace.capture, assignment.scope, assignment.costs)
        desk = _Desk(placer, delivery)
        judge = ReviewJudge(workspace.briefing.answer_tools, desk)
        session = workspace.session(session_id, delivery, judge)
        fault: Fault | None = _INTERRUPTED
        try:
            pages = await anyio.to_thread.run_sync(lay_out_pages, workspace, delivery)
            await converse(session, judge, workspace.briefing.first_prompt(assignment.text, pages))
            fault = None
        except Exception as error:
            faults[assignment.index] = known = as_fault(error)
            fault = Fault(known.code, known.message)
        finally:
            with anyio.CancelScope(shield=True):
                record = _record(start, session, desk, judge)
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
    if jobs is None:
        jobs = 1 if workspace.setup.runtime.environment.provider_is_local else _USUAL_JOBS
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


class _Desk:
    """Places and keeps one session's findings."""

    def __init__(self, placer: Placer, delivery: Delivery) -> None:
        self._placer = placer
        self.delivery = delivery
        self.findings: list[Finding] = []
        self.places: list[Place] = []

    def record(self, findings: Sequence[UnratedFinding]) -> list[str]:
        replies = []
        for stated in findings:
            finding, place = self._placer.place(Finding(**stated.model_dump()), self.delivery.masked)
            self.findings.append(finding)
            self.places.append(place)
            replies.append(prompts.recorded(finding))
        return replies

    def lapses(self) -> list[str]:
        unread = self.delivery.unread
        return [prompts.reminder(unread)] if unread else []


def _record(start: SliceRecord, session: Session, desk: _Desk, judge: ReviewJudge) -> SliceRecord:
    """What a session read and stated, added to the findings that its slice began with."""
    delivery = desk.delivery
    return replace(
        start,
        delivered=sorted(delivery.delivered),
        folded=sum(lines for number, lines in delivery.folded.items() if number in delivery.required),
        media=delivery.media,
        masked=delivery.masked,
        history_losses=sorted(session.listener.history_losses),
        tool_calls=session.listener.tool_calls,
        findings=list(dict.fromkeys([*start.findings, *desk.findings])),
        places=list(dict.fromkeys([*start.places, *desk.places])),
        rejected=judge.owed,
        unreported=judge.unreported(judge.ending) if judge.ending else None,
        verdict=_verdict(judge),
    )


def _verdict(judge: ReviewJudge) -> Verdict | None:
    if judge.ending is None:
        return None
    summary = judge.ending.summary
    if judge.stray_text.strip() and not judge.has_reported:
        start = show_text(judge.stray_text.strip()[:_STRAY_TEXT_CHARS])
        summary += f"\n\nThe model first answered in text, which records no finding. It began:\n\n{start}"
    return Verdict(judge.ending.complete, judge.ending.limitations, summary)
