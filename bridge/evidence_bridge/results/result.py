"""The result of a stage, as `--format json` prints it and `--result` saves it.

Stored results depend on every name and meaning here. A new field needs a default, so that older results still open.
"""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from pydantic import ConfigDict, Field

from evidence_bridge.findings.record import Finding, Frozen
from evidence_bridge.results.coverage import Coverage
from evidence_bridge.results.outputs import Publication, Review
from evidence_bridge.results.records import Locations, SavedReview
from evidence_bridge.results.state import ReviewState
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.outcome import Outcome, Totals, outcome_of
from evidence_server import EvidenceError
from evidence_server.host import json_text

StageName = Literal["draft", "review"]


@dataclass(frozen=True)
class LogFile:
    """The event log, and whether every event could be written to it."""

    path: str | None
    whole: bool


@dataclass(frozen=True)
class LeftOut:
    """A file of conventions that applies to the change, and why the model was not given it."""

    path: str
    reason: str


@dataclass(frozen=True)
class Conventions:
    """The files of the base commit that joined the task, and those that did not."""

    used: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


@dataclass(frozen=True)
class Verbatim:
    """People's words that a draft may repeat as they are: the pull-request template, and the author's references."""

    template: str = ""
    references: list[str] = field(default_factory=list)


class StageResult(Frozen):
    """The result of a draft or a review. `output` is null unless the outcome is `completed`. `error` is `CODE: cause`.

    When a review did not finish, `partial` holds every finding so far and `partial_limitations` what is missing. Those
    and a review's `output` are views of its `state`. That, `locations`, `saved` and `verbatim` are for `evidence
    report` and `--since`.
    """

    model_config = ConfigDict(strict=False, json_schema_serialization_defaults_required=True)

    version: Literal[1] = 1
    stage: StageName | None = None
    manifest: str | None
    outcome: Outcome
    output: Publication | Review | None = None
    error: str | None = None
    partial: list[Finding] = Field(default=[])
    partial_limitations: list[str] = Field(default=[])
    coverage: Coverage = Coverage(0, 0, [], [])
    notices: list[str] = Field(default=[])
    source_access: bool = False
    conventions: Conventions = Conventions()
    model: ModelChoice | None = None
    usage: Totals = Field(default_factory=Totals)
    events: LogFile = LogFile(None, False)
    locations: Locations | None = None
    saved: SavedReview | None = None
    state: ReviewState = ReviewState()
    verbatim: Verbatim | None = None

    def with_state(self, state: ReviewState) -> Self:
        """Return a review's result with this state, and with the views of it that its outcome has."""
        result = self.but(state=state, output=None, partial=[], partial_limitations=[])
        if self.outcome == "completed":
            return result.but(output=state.review())
        # With no changes the work may only be stashed, so its findings wait for it, out of sight.
        if self.outcome == "no_changes":
            return result
        return result.but(partial=state.open, partial_limitations=state.review().limitations)


def failure_result(stage: StageName, token: str | None, error: EvidenceError) -> StageResult:
    """The result of a stage that never got its evidence."""
    return StageResult(stage=stage, manifest=token, outcome=outcome_of(error), error=error.coded_message)


def unfinished() -> EvidenceError:
    """The error that a saved result has until its review ends."""
    return EvidenceError("unfinished", "the review was still running, or was killed. Resume it with --since")


def empty_review(token: str | None = None) -> StageResult:
    """Return the result of a review that has yet to start."""
    return failure_result("review", token, unfinished())


def result_json(result: StageResult) -> str:
    return json_text(result.model_dump(), 2)


def all_findings(result: StageResult) -> list[Finding]:
    """Every open finding of a review, finished or not, placed or not."""
    if isinstance(result.output, Review):
        return [*result.output.findings, *result.output.unplaced]
    return result.partial


def carried_over(result: StageResult) -> StageResult:
    """Return the result with the state that the next review starts from."""
    findings = []
    for record in result.state.findings:
        if result.outcome == "completed":
            record = record.but(repeated=True, closing=record.closing and replace(record.closing, is_recent=False))
        findings.append(record)
    return result.but(state=replace(result.state, findings=findings, gaps=[], summary=""))
