"""Running a review's slices, each in a session of its own. However a session ends, it leaves its record."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import anyio
import anyio.to_thread

from evidence_bridge.credentials import Credentials
from evidence_bridge.results.outputs import Finding
from evidence_bridge.results.records import Fault, SliceRecord, Verdict
from evidence_bridge.reviewing import prompts
from evidence_bridge.reviewing.judge import ReviewJudge
from evidence_bridge.reviewing.plan import Assignment, Plan
from evidence_bridge.reviewing.recalling import Recall
from evidence_bridge.reviewing.tracking import Tracker
from evidence_bridge.stages.answer_tools import CLOSE_FINDING, UnratedFinding
from evidence_bridge.stages.conversation import Conversation
from evidence_bridge.stages.events import SessionEnd
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.stages.runner import Workspace
from evidence_bridge.turns.events import Failed
from evidence_bridge.turns.outcome import as_fault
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
    tracker: Tracker,
    records: list[SliceRecord],
    save: Callable[[], None],
) -> None:
    """Review the plan's slices, a few at a time. Their findings go to `tracker`, and each replaces one of `records`.

    `save` is called in a thread after each. Raises the most telling fault if any slice had one, once the others have
    ended. Running out of the token budget is no fault of the review's, only a gap in it.
    """
    waiting = deque(zip(plan.to_run, session_ids, strict=True))
    faults: dict[int, EvidenceError] = {}

    async def review_one(assignment: Assignment, session_id: str) -> None:
        delivery = workspace.reading(assignment.scope, assignment.costs)
        specs = workspace.briefing.answer_tools
        if assignment.recall.closable:
            specs = [*specs, CLOSE_FINDING]
        judge = ReviewJudge(specs, _Desk(tracker, assignment.recall, delivery, save))
        session = workspace.conversation(session_id, delivery, judge)
        fault: Fault | None = _INTERRUPTED
        try:
            await session.run(assignment.text)
            fault = None
        except Exception as error:
            known = as_fault(error)
            fault = Fault(known.code, known.message)
            if known.code != "over_budget":
                faults[assignment.index] = known
        finally:
            with anyio.CancelScope(shield=True):
                if fault is None:
                    await anyio.to_thread.run_sync(tracker.settle, assignment.recall.assigned)
                start = plan.start.slices[assignment.index]
                records[assignment.index] = replace(_record(start, session, delivery, judge), fault=fault)
                await anyio.to_thread.run_sync(save)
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
    """One session's way to the review's findings."""

    def __init__(self, tracker: Tracker, recall: Recall, delivery: Reading, save: Callable[[], None]) -> None:
        self.gravest_shown = recall.gravest_open
        self._tracker = tracker
        self._recall = recall
        self._delivery = delivery
        self._save = save
        self._named: set[str] = set()  # the ids that its calls gave, even for a graver finding

    def record(self, findings: Sequence[UnratedFinding]) -> list[str]:
        stated = [Finding(**finding.model_dump()) for finding in findings]
        self._named.update(finding.id for finding in stated)
        kept = self._tracker.record(stated, self._delivery.masked)
        self._save()  # so that not even a kill loses them
        dismissed = {each.finding.id for each in self._tracker.recalled if each.decision}
        return [prompts.recorded(a, b, is_dismissed=b.id in dismissed) for a, b in zip(stated, kept, strict=True)]

    def close(self, finding_id: str, reason: str) -> None:
        if finding_id not in self._recall.closable:
            closable = ", ".join(sorted(self._recall.closable))
            raise EvidenceError("invalid_arguments", f"only these findings of an earlier version can be: {closable}")
        self._tracker.close(finding_id, reason)

    def lapses(self) -> list[str]:
        lapses = []
        if unread := self._delivery.unread:
            lapses.append(prompts.reminder(unread))
        if unsettled := self._tracker.unsettled(each for each in self._recall.to_settle if each not in self._named):
            lapses.append(prompts.unsettled_reminder(unsettled))
        return lapses


def _record(start: SliceRecord, session: Conversation, delivery: Reading, judge: ReviewJudge) -> SliceRecord:
    """What a session read and concluded."""
    return replace(
        start,
        delivered=sorted(delivery.delivered),
        folded=sum(lines for number, lines in delivery.folded.items() if number in delivery.required),
        media=delivery.media,
        masked=delivery.masked,
        history_losses=sorted(session.listener.history_losses),
        tool_calls=session.listener.tool_calls,
        ran_short=session.account.ran_short,
        references=delivery.references,
        rejected=judge.owed,
        unreported=judge.unreported(judge.ending) if judge.ending else None,
        verdict=_verdict(judge),
    )


def _verdict(judge: ReviewJudge) -> Verdict | None:
    if judge.ending is None:
        return None
    summary = judge.ending.summary
    if judge.stray_text.strip() and not judge.has_reported:
        start = show_text(Credentials.of_process().hide(judge.stray_text).strip()[:_STRAY_TEXT_CHARS])
        summary += f"\n\nThe model first answered in text, which records no finding. It began:\n\n{start}"
    return Verdict(judge.ending.complete, judge.ending.limitations, summary)
