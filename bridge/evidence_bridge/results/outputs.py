"""The output contracts of the two stages."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")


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
    model_config = ConfigDict(frozen=True, strict=True, serialize_by_alias=True)


class Publication(_Output):
    """Commit and pull-request text."""

    commit_message: Words = Field(alias="commitMessage", max_length=10_000)
    title: Words = Field(max_length=240)
    description: Words = Field(max_length=60_000)


class Finding(_Output):
    """A defect. Once checked, `line` is null only if the evidence has no line that fits.

    The last two fields are ours, never the model's. `source_line` is a line outside the diff that the source
    confirms. `repeated` means that the saved review had this finding too.
    """

    body: Words
    path: Text
    line: int | None
    side: Literal["new", "old"] | None = None
    quote: Text | None = None
    severity: Severity | None = None
    source_line: int | None = None
    repeated: bool = False

    @property
    def rank(self) -> int:
        return rank_of(self.severity)


class Review(_Output):
    """A checked review. `unplaced` holds the findings with no real line, whose text the summary repeats."""

    complete: bool
    limitations: list[Words]
    summary: Text
    findings: list[Finding]
    unplaced: list[Finding]
