"""Judging a review's answers.

A finding that passes its checks is recorded whatever else is wrong with its step, and is never taken back. One that
does not is *owed*: the session cannot end cleanly until the model has reported as many in later steps.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import anyio.to_thread

from evidence_bridge.credentials import Credentials
from evidence_bridge.results.outputs import Severity, rank_of
from evidence_bridge.stages.answer_tools import (
    CLOSE_FINDING,
    FINISH_REVIEW,
    REPORT_FINDING,
    Closing,
    RatedEnding,
    RatedFinding,
    UnratedEnding,
    UnratedFinding,
    check,
)
from evidence_bridge.stages.judge import Judge
from evidence_bridge.tools.calls import Call, ToolOutput, failure
from evidence_bridge.tools.specs import ToolSpec
from evidence_server import EvidenceError
from evidence_server.host import json_text, shorten

_EXCERPT_BYTES = 300


class Desk(Protocol):
    """Where one session's findings go. `gravest_shown` is the rank of the open ones that it was shown."""

    gravest_shown: int

    def record(self, findings: Sequence[UnratedFinding]) -> list[str]:
        """Keep the findings of one step, and return the reply to each. It may block."""

    def close(self, finding_id: str, reason: str) -> None:
        """Close an earlier finding. Raises `invalid_arguments`, worded for the model, if this session may not."""

    def lapses(self) -> list[str]:
        """What the session has left undone, worded for the model."""


class ReviewJudge(Judge[UnratedEnding]):
    def __init__(self, specs: Sequence[ToolSpec], desk: Desk) -> None:
        super().__init__(specs, RatedEnding)
        self.ending_tool = FINISH_REVIEW.name
        self.has_reported = False
        self._desk = desk
        self._gravest = desk.gravest_shown
        self._to_record: list[tuple[str, UnratedFinding]] = []  # each with its call's id
        self._reported: set[UnratedFinding] = set()
        # Of the calls that were rejected, an excerpt and the cause.
        self._rejected_earlier: list[str] = []
        self._rejected_now: list[str] = []
        self._rejected_text = ""
        self._owed_from_earlier = 0

    @property
    def owed(self) -> list[str]:
        """The rejected findings, unless enough have been reported since."""
        if self._owed_from_earlier:
            return self._rejected_earlier + self._rejected_now
        return self._rejected_now

    def unreported(self, ending: UnratedEnding) -> Severity | None:
        """The severity that an ending names, if no finding has it."""
        if ending.highest == "none" or rank_of(ending.highest) <= self._gravest:
            return None
        return ending.highest

    def begin_step(self) -> None:
        super().begin_step()
        self._rejected_earlier = self.owed
        self._owed_from_earlier = max(self._owed_from_earlier, len(self._rejected_now))
        self._rejected_now = []

    def note_call(self, call: Call) -> None:
        # A call whose name the runtime did not tell may have been a finding.
        if call.name in (REPORT_FINDING.name, None):
            self._note_finding(call.id, RatedFinding, call.arguments)
        if call.name == CLOSE_FINDING.name and CLOSE_FINDING in self.specs:
            self._replies[call.id] = self._close(call.arguments)
        super().note_call(call)

    def note_abandoned(self, text: str, calls: Sequence[Call]) -> None:
        super().note_abandoned(text, [call for call in calls if call.name != CLOSE_FINDING.name])

    async def flush(self) -> None:
        # Recording must not be cut short, or a finding would be lost with its session.
        with anyio.CancelScope(shield=True):
            noted, self._to_record = self._to_record, []
            if not noted:
                return
            replies = await anyio.to_thread.run_sync(self._desk.record, [finding for _, finding in noted])
            for (call_id, _), reply in zip(noted, replies, strict=True):
                self._replies[call_id] = ToolOutput(reply)

    def _note_object(self, answer: dict[str, Any]) -> None:
        findings = answer.get("findings")
        if isinstance(findings, list):
            for finding in findings:
                self._note_finding("", UnratedFinding, finding)

    def _note_ending_in(self, answer: dict[str, Any] | None) -> bool:
        if answer is None or not isinstance(answer.get("findings"), list):
            return False
        self._note_ending(UnratedEnding, {key: value for key, value in answer.items() if key != "findings"})
        return True

    def _note_finding(self, call_id: str, kind: type[UnratedFinding], arguments: object) -> None:
        try:
            finding = check(kind, arguments)
        except EvidenceError as error:
            whole = Credentials.of_process().hide(json_text(arguments))
            self._rejected_text += whole
            excerpt = shorten(whole, _EXCERPT_BYTES)
            self._rejected_now.append(f"{excerpt} ({error.message})")
            self._replies[call_id] = failure(error.code, f"not recorded: {error.message}")
            return
        self._to_record.append((call_id, finding))
        self._gravest = max(self._gravest, rank_of(finding.severity))
        self.has_reported = True
        # Repeating a finding that was recorded mends only a rejected repeat of it.
        mends = finding not in self._reported or json_text(finding.body) in self._rejected_text
        if mends and self._owed_from_earlier:
            self._owed_from_earlier -= 1
        self._reported.add(finding)

    def _close(self, arguments: object) -> ToolOutput:
        try:
            closing = check(Closing, arguments)
            self._desk.close(closing.id, closing.reason)
        except EvidenceError as error:
            return failure(error.code, f"not closed: {error.message}")
        return ToolOutput(f"Closed {closing.id}.")

    def _one_ending(self, endings: list[UnratedEnding]) -> UnratedEnding:
        """Each part is the worst that any of them says."""
        return UnratedEnding(
            summary=endings[-1].summary,
            highest=max((ending.highest for ending in endings), key=rank_of),
            complete=all(ending.complete for ending in endings),
            limitations=[text for ending in endings for text in ending.limitations],
        )

    def _faults(self, ending: UnratedEnding) -> list[str]:
        faults = []
        if self.owed:
            faults.append(f"These findings were not recorded, so mend and report each: {' | '.join(self.owed[:20])}")
        if severity := self.unreported(ending):
            faults.append(f"highest is {severity}, but no finding is. Report it, or correct highest")
        return faults

    def _lapses(self) -> list[str]:
        return self._desk.lapses()
