"""Running a review's slices, each in its own session, and keeping what each one finished."""

import asyncio
from pathlib import Path

from evidence_bridge.stages import prompts
from evidence_bridge.stages.conversation import Conversation
from evidence_bridge.stages.coverage import Coverage, limitations, naming
from evidence_bridge.stages.merging import distinct, merge
from evidence_bridge.stages.outputs import Answer, Finding, Review
from evidence_bridge.stages.placing import Lines, place
from evidence_bridge.stages.planning import Plan
from evidence_bridge.turns.delivery import Delivery
from evidence_bridge.turns.session import Session, Setup
from evidence_bridge.turns.turn import last_event
from evidence_server.answering.ledger import Ledger
from evidence_server.answering.tools import Tools
from evidence_server.errors import EvidenceError
from evidence_server.storing.evidence import Evidence

# These say nothing of the next slice's chances. After any other failure no more slices start.
_LOCAL_FAULTS = ("invalid_output", "stalled", "length", "content_filter", "provider_error")


class Slices:
    """Adds each session's delivery to `deliveries` as it starts."""

    def __init__(self, evidence: Evidence, plan: Plan, deliveries: list[Delivery], root: Path | None) -> None:
        self._evidence, self.plan, self._deliveries = evidence, plan, deliveries
        self._required = {number for duty in plan.slices for number in duty}
        self._lines = Lines(evidence, root)
        self._answers: dict[int, Answer] = {}
        self._faults: dict[int, EvidenceError] = {}
        self.finished = 0

    async def run(self, setup: Setup, task: str, overview: str, jobs: int) -> None:
        waiting, faults = list(range(self.plan.sessions)), self._faults

        async def work() -> None:
            while waiting and all(fault.code in _LOCAL_FAULTS for fault in faults.values()):
                index = waiting.pop(0)
                await self._run_one(setup, index, prompts.task_message(task, overview, self._assignment(index)))

        async with asyncio.TaskGroup() as group:
            for _ in range(min(jobs, len(waiting))):
                group.create_task(work())
        if faults:
            index, total = min(faults, key=lambda i: (faults[i].code in _LOCAL_FAULTS, i)), len(self.plan.slices)
            which = f"slice {index + 1} of {total} ({len(faults)} failed): " if total > 1 else ""
            raise EvidenceError(faults[index].code, which + faults[index].message)

    def _assignment(self, index: int) -> str:
        if len(self.plan.slices) > 1:
            return prompts.slice_assignment(index + 1, len(self.plan.slices), list(self.plan.slices[index]))
        if any(change.generated and change.chunks for change in self._evidence.manifest.changes):
            return prompts.generated_assignment(required=len(self._required) == len(self._evidence.chunks))
        return ""

    async def _run_one(self, setup: Setup, index: int, prompt: str) -> None:
        tools, duty, split = Tools(self._evidence), self.plan.slices[index], len(self.plan.slices) > 1
        if split:
            tools.view.ledger = Ledger(len(self._evidence.chunks), duty)
        delivery = Delivery(tools, duty)
        self._deliveries.append(delivery)
        session = Session(setup, delivery)
        try:
            async with session:
                conversation = Conversation(session, delivery)
                self._keep(index, await conversation.ask(prompt, Answer), delivery)
                if owed := delivery.owed:
                    self._keep(index, await conversation.ask(prompts.reminder(owed), Answer), delivery)
        except EvidenceError as fault:
            self._faults[index] = fault
            if split:
                setup.emit(last_event(session.id, fault))
        self.finished += 1

    def _keep(self, index: int, answer: Answer, delivery: Delivery) -> None:
        """A second answer replaces the first, but not the findings that it does not speak of again."""
        masked = delivery.masked
        placed = [place(finding, self._lines, masked) for finding in answer.findings]
        spots = {(finding.path, finding.side, finding.line) for finding in placed if finding.line}
        if first := self._answers.get(index):
            placed += (f for f in first.findings if (f.path, f.side, f.line) not in spots)
        self._answers[index] = answer.model_copy(update={"findings": placed})

    def delivered(self) -> set[int]:
        """A required chunk counts only for the session that answers for it, not for one that browsed it."""
        return {n for each in self._deliveries for n in each.delivered if n in each.duty or n not in self._required}

    def findings(self) -> list[Finding]:
        return distinct(finding for _, answer in sorted(self._answers.items()) for finding in answer.findings)

    def unfinished(self) -> list[str]:
        """The limitations of a review that failed. A slice may have read its chunks and still given no answer."""
        finished = self._answers.keys() - self._faults.keys()
        chunks = (number for index, duty in enumerate(self.plan.slices) if index not in finished for number in duty)
        paths = list(dict.fromkeys(self._evidence.owner(number).path for number in chunks))
        stated = [text for _, answer in sorted(self._answers.items()) for text in answer.limitations]
        return [naming("Not reviewed", paths), *stated] if paths else stated

    def review(self, read: Coverage) -> Review:
        manifest, plan = self._evidence.manifest, self.plan
        gaps = limitations(manifest, read)
        if plan.sessions < len(plan.slices):
            gaps.append(f"--max-sessions allowed {plan.sessions} of the {len(plan.slices)} slices")
        if any(each.forgot for each in self._deliveries):
            gaps.append("The runtime shortened a session's history, so the model may have forgotten what it read")
        reasons = {change.left_out for change in manifest.changes}
        textless = reasons & {"withheld", "unreadable"} or reasons == {"excluded"}
        answers = [answer for _, answer in sorted(self._answers.items())]
        return merge(answers, self.findings(), gaps, self._required <= self.delivered() and not textless)
