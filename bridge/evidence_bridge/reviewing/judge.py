"""The judge of one review session's answers: its findings, its closings and its ending.

A finding that passes its check is recorded whatever else is wrong with its step, and is never taken back. An attempt
that does not pass counts as a finding until a later one mends it. Closings count only once the session has ended well.
"""

from collections.abc import Sequence
from typing import Any

import anyio.to_thread

from evidence_bridge.findings.record import Finding, rank_of
from evidence_bridge.reviewing import prompts
from evidence_bridge.reviewing.attempts import Attempt, is_attempt, split_findings
from evidence_bridge.reviewing.earlier_findings import Share
from evidence_bridge.reviewing.run_findings import RunFindings
from evidence_bridge.stages.answer_tools import (
    CLOSE_FINDING,
    FINISH_REVIEW,
    Closing,
    RatedEnding,
    RatedFinding,
    UnratedEnding,
    UnratedFinding,
    check,
)
from evidence_bridge.stages.judge import Judge, whole_object
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.tools.calls import Call, ToolOutput, failure
from evidence_bridge.tools.specs import ToolSpec
from evidence_server import EvidenceError


class ReviewJudge(Judge[UnratedEnding]):
    """One review session's answers. `closings` are its reasons for closing findings of its `share`, by id."""

    ending_tool = FINISH_REVIEW.name

    def __init__(self, specs: Sequence[ToolSpec], findings: RunFindings, share: Share, reading: Reading) -> None:
        super().__init__([*specs, CLOSE_FINDING] if share.given else specs)
        self.closings: dict[str, str] = {}
        self.reported: list[Finding] = []
        self._findings = findings
        self._share = share
        self._reading = reading
        self._to_record: list[tuple[str, Finding]] = []  # each with its call's id
        self._addressed: set[str] = set()  # the ids that its reports gave or repeated
        self._attempts: list[Attempt] = []
        self._latest_ending: UnratedEnding | None = None

    def note_message(self, text: str, calls: Sequence[Call]) -> None:
        self._note_findings_in_text(text)
        super().note_message(text, calls)

    def note_abandoned(self, text: str, calls: Sequence[Call]) -> None:
        self._note_findings_in_text(text)
        for call in calls:
            self._note_findings_in_call(call)

    def note_call(self, call: Call) -> None:
        self._note_findings_in_call(call)
        if call.name == CLOSE_FINDING.name and self._share.given:
            self._replies[call.id] = self._close(call.arguments)
        super().note_call(call)

    def _note_findings_in_text(self, text: str) -> None:
        """Take the findings of a message that is wholly one object, even if the turn goes on."""
        for entry in split_findings(whole_object(text))[0]:
            self._note_finding("", UnratedFinding, entry)

    def _note_findings_in_call(self, call: Call) -> None:
        """Take a call that is meant as a finding, and the findings that a model has put inside its ending."""
        if is_attempt(call):
            self._note_finding(call.id, RatedFinding, call.arguments)
        if (call.name or "").startswith(FINISH_REVIEW.name):
            for entry in split_findings(call.arguments)[0]:
                self._note_finding("", RatedFinding, entry)

    async def flush(self) -> None:
        # Recording must not be cut short, or a finding would be lost with its session.
        with anyio.CancelScope(shield=True):
            noted, self._to_record = self._to_record, []
            unmended = self._unmended()
            if noted or unmended != self._findings.unmended.get(self, []):
                await anyio.to_thread.run_sync(self._record, noted, unmended)

    def _record(self, noted: list[tuple[str, Finding]], unmended: list[Finding]) -> None:
        records = self._findings.report(self, [stated for _, stated in noted], unmended, self._reading.masked)
        for (call_id, stated), record in zip(noted, records, strict=True):
            self._addressed |= {stated.id, record.id}
            self._replies[call_id] = ToolOutput(prompts.recorded(stated, record))

    def _unmended(self) -> list[Finding]:
        """Return what the model has shown that it found, and has not reported properly."""
        findings = [attempt.finding for attempt in self._attempts]
        ending = self._latest_ending
        if ending and ending.highest != "none" and self._is_unreported(ending):
            body = ending.summary.strip() or f"The model said that it found a {ending.highest} defect."
            findings.append(Finding(body=body, path="", line=None, severity=ending.highest))
        return findings

    def _is_unreported(self, ending: UnratedEnding) -> bool:
        """Return whether an ending's `highest` is graver than all that the session reported or left open."""
        left_open = [record for record in self._share.shown if not record.decision and record.id not in self.closings]
        findings = [*self.reported, *left_open, *(attempt.finding for attempt in self._attempts)]
        return rank_of(ending.highest) > max((finding.rank for finding in findings), default=rank_of("none"))

    def _is_an_answer(self, whole: dict[str, Any]) -> bool:
        return isinstance(whole.get("findings"), list)

    def _checked(self, arguments: object, *, in_text: bool) -> UnratedEnding:
        return check(UnratedEnding if in_text else RatedEnding, split_findings(arguments)[1])

    def _note_finding(self, call_id: str, kind: type[UnratedFinding], arguments: object) -> None:
        try:
            finding = Finding(**check(kind, arguments).model_dump())
        except EvidenceError as error:
            attempt = Attempt(arguments, error.message, self._step)
            if all(attempt.finding != other.finding for other in self._attempts):
                self._attempts.append(attempt)
            self._replies[call_id] = failure(error.code, f"not recorded: {error.message}")
            return
        self._attempts = [attempt for attempt in self._attempts if not self._mends(finding, attempt)]
        self._to_record.append((call_id, finding))
        self.reported.append(finding)

    def _mends(self, finding: Finding, attempt: Attempt) -> bool:
        is_news = attempt.step is not self._step and finding not in self.reported
        return attempt.is_mended_by(finding, is_news=is_news)

    def _close(self, arguments: object) -> ToolOutput:
        try:
            closing = check(Closing, arguments)
        except EvidenceError as error:
            return failure(error.code, f"not closed: {error.message}")
        if closing.id not in self._share.given:
            given = ", ".join(sorted(self._share.given))
            return failure("invalid_arguments", f"not closed: only these can be: {given}")
        self.closings[closing.id] = closing.reason
        return ToolOutput(f"Closed {closing.id}.")

    def _one_ending(self, endings: list[UnratedEnding]) -> UnratedEnding:
        """Return the one ending whose parts are the worst that any of these says."""
        self._latest_ending = UnratedEnding(
            summary=endings[-1].summary,
            highest=max((ending.highest for ending in endings), key=rank_of),
            complete=all(ending.complete for ending in endings),
            limitations=[text for ending in endings for text in ending.limitations],
        )
        return self._latest_ending

    def _faults(self, ending: UnratedEnding) -> list[str]:
        faults = []
        if self._attempts:
            faults.append(prompts.unmended_correction(self._attempts))
        if self._is_unreported(ending):
            faults.append(f"highest is {ending.highest}, but no finding is. Report it, or correct highest")
        return faults

    def _lapses(self) -> list[str]:
        lapses = []
        if unread := self._reading.unread:
            lapses.append(prompts.reminder(unread))
        if silent := self._share.changed - self._addressed - self.closings.keys():
            lapses.append(prompts.unsettled_reminder(sorted(silent)))
        return lapses
