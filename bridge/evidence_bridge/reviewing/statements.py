"""All that a model has stated in one review session: its findings, its verdict, and what could not be read.

A finding once stated is never lost. Findings add up over every message, whether or not the answer around them is
valid, and a later one never removes or lowers an earlier one. Whatever looks like a finding and cannot be read
earns the correction, and stays unreadable until it is stated properly. Reasoning states nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from evidence_bridge.results.claim import Claim
from evidence_bridge.results.outputs import Answer, Finding
from evidence_bridge.reviewing.ratings import unexplained_ratings
from evidence_bridge.reviewing.recovering import Stated, recover
from evidence_bridge.reviewing.searching import claims_in
from evidence_bridge.reviewing.verdicts import read_verdict
from evidence_bridge.stages.answers import Exchange, Message, read_message
from evidence_server import EvidenceError

# How many unreadable findings a correction names one by one: about 5 KB of usual excerpts, under one page.
MAX_NAMED_FINDINGS = 20


@dataclass(frozen=True)
class Statements:
    """What a session has stated so far."""

    findings: tuple[Finding, ...]
    """Every finding, in the order stated, and not yet placed or merged. Exact repeats count once."""
    lost: tuple[Claim, ...]
    """Each thing that looked like a finding and was not recovered. Any makes the review incomplete."""
    answer: Answer | None
    """The verdict of the latest valid reply. Its own `findings` is always empty."""
    fault: str | None
    """Why the last exchange earns the correction, worded for the model. One that did not finish earns none."""
    valid: bool
    """Whether the last exchange ended in a valid verdict, even if something unreadable stands beside it."""

    @property
    def unreadable(self) -> tuple[str, ...]:
        """An excerpt of each of `lost`."""
        return tuple(claim.excerpt() for claim in self.lost)


def read_statements(exchanges: Sequence[Exchange], earlier: Sequence[Claim] = ()) -> Statements:
    """Read a whole session. No text is an error, and the time taken is linear in it.

    `earlier` is what an earlier session of the same slice left unreadable. It counts as stated just before this one.
    """
    messages: list[Message] = []
    answer = None
    verdict_fault = None
    last_start = 0
    for exchange in exchanges:
        last_start = len(messages)
        messages += map(read_message, exchange.messages or ("",))
        verdict_fault = None
        if exchange.finished:
            try:
                answer = read_verdict(messages[-1])
            except EvidenceError as error:
                verdict_fault = error.message

    stated = [Stated(claim, -1) for claim in earlier if claim.kind == "finding"]
    for number, message in enumerate(messages):
        stated += (Stated(claim, number) for claim in claims_in(message))
    recovery = recover(stated)
    readable = [entry.claim for entry in stated if not entry.claim.fault] + recovery.raised
    claims = readable + [entry.claim for entry in recovery.lost]
    lost = recovery.lost + unexplained_ratings(messages, last_start, claims, earlier)

    finished = bool(exchanges) and exchanges[-1].finished
    fault = None
    newly_lost = any(entry.message >= last_start or len(exchanges) == 1 for entry in lost)
    if finished and (verdict_fault or newly_lost):
        fault = _fault(verdict_fault, [entry.claim for entry in lost])
    return Statements(
        findings=tuple(claim.finding() for claim in dict.fromkeys(readable)),
        lost=tuple({entry.claim.excerpt(): entry.claim for entry in lost}.values()),
        answer=answer,
        fault=fault,
        valid=finished and verdict_fault is None,
    )


def _fault(verdict_fault: str | None, lost: list[Claim]) -> str:
    parts = []
    if verdict_fault:
        parts.append(verdict_fault)
    if lost:
        named = list(dict.fromkeys(f"{claim.excerpt()} ({claim.fault})" for claim in lost))
        if len(named) > MAX_NAMED_FINDINGS:
            named[MAX_NAMED_FINDINGS:] = [f"and {len(named) - MAX_NAMED_FINDINGS} more"]
        parts.append(
            'these could not be read as findings, so state each again in "findings", in the same words, with its '
            f"body, path, line, quote and severity: {' | '.join(named)}"
        )
    return "; ".join(parts)
