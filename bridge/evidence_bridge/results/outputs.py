"""The output contracts of the two stages."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
UnseenKind = Literal["binary", "credential", "withheld", "mask"]


def rank_of(severity: Severity | Literal["none"] | None) -> int:
    """The index in `SEVERITIES`. A finding with no severity counts as medium, and `none` is below them all."""
    if severity == "none":
        return -1
    return SEVERITIES.index(severity or "medium")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _unicode(text: str) -> str:
    text.encode()  # JSON can spell a lone surrogate
    return text


Text = Annotated[str, AfterValidator(_unicode)]
Words = Annotated[str, Field(min_length=1), AfterValidator(_not_blank)]


class _Output(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, serialize_by_alias=True, defer_build=True)


class Publication(_Output):
    """Commit and pull-request text."""

    commit_message: Words = Field(alias="commitMessage", max_length=10_000)
    title: Words = Field(max_length=240)
    description: Words = Field(max_length=60_000)


class Finding(_Output):
    """A defect. Once checked, `line` is null only if the evidence has no line that fits.

    `source_line` is a line outside the diff that the source confirms. `repeated` means that the saved review had this
    finding too. `suggestion` is a checked replacement for the new side's `line`, or its lines up to `end_line`.
    """

    id: str = ""
    body: Words
    path: Text
    line: int | None
    side: Literal["new", "old"] | None = None
    quote: Text | None = None
    severity: Severity | None = None
    source_line: int | None = None
    repeated: bool = False
    end_line: int | None = None
    suggestion: Text | None = None

    @property
    def rank(self) -> int:
        return rank_of(self.severity)


class ClosedFinding(Finding):
    """A finding of an earlier version of the change, and why it no longer holds."""

    reason: Text


class Unseen(_Output):
    """Content that no model can be shown, so that only a person can clear it. Its `id` changes with that content.

    `text` says what it is. `lines` are those that a mask took, as `2-4,9`.
    """

    id: str
    path: Text
    kind: UnseenKind
    text: Text
    lines: str | None = None


class Decision(_Output):
    """A person's dismissal. `comment` names the comment on a pull request that holds it, if one does."""

    by: Text
    reason: Words
    comment: str | None = None


class DismissedFinding(Decision, Finding):
    """A finding that counts for no gate."""


class DismissedUnseen(Decision, Unseen):
    """Unseen content that is only a limitation."""


Dismissed = DismissedFinding | DismissedUnseen


class Review(_Output):
    """A checked review. `findings` and `unplaced` are the open findings.

    `unplaced` holds those with no real line, whose text the summary repeats. `closed` holds the findings that were
    closed since the last completed review.
    """

    complete: bool
    limitations: list[Words]
    summary: Text
    findings: list[Finding]
    unplaced: list[Finding]
    closed: list[ClosedFinding] = []
    dismissed: list[Dismissed] = []
    unseen: list[Unseen] = []
