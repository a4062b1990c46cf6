"""The public outputs of the two stages: a draft's texts, and a review with its lists of findings."""

from typing import Literal

from pydantic import Field

from evidence_bridge.findings.record import Decision, Finding, Frozen, Text, Words

UnseenKind = Literal["binary", "credential", "withheld", "ignored", "mask", "secret"]


class Publication(Frozen):
    """Commit and pull-request text."""

    commit_message: Words = Field(alias="commitMessage", max_length=10_000, description="At most 10000 characters.")
    title: Words = Field(max_length=240, description="The pull request's title: one line, at most 240 characters.")
    description: Words = Field(max_length=60_000, description="The pull request's body, at most 60000 characters.")


class ClosedFinding(Finding):
    """A finding of an earlier version of the change, and why it no longer holds."""

    reason: Text


class Unseen(Frozen):
    """Content that no model can be shown, so that only a person can clear it. Its `id` changes with that content.

    `text` says what it is. `lines` are those that a mask or a label took, as `2-4,9`.
    """

    id: str
    path: Text
    kind: UnseenKind
    text: Text
    lines: str | None = None


class DismissedFinding(Decision, Finding):
    """A finding that counts for no gate."""


class DismissedUnseen(Decision, Unseen):
    """Unseen content that is only a limitation."""


Dismissed = DismissedFinding | DismissedUnseen


class Review(Frozen):
    """A checked review. `findings` and `unplaced` are the open findings.

    `unplaced` holds those with no real line, whose text the summary repeats. `closed` holds the findings that were
    closed since the last completed review.
    """

    complete: bool
    limitations: list[Words]
    summary: Text
    findings: list[Finding]
    unplaced: list[Finding]
    closed: list[ClosedFinding] = Field([])
    dismissed: list[Dismissed] = Field([])
    unseen: list[Unseen] = Field([])
