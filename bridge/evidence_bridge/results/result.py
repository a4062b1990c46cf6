"""The result of a stage, as `--format json` prints it and `--result` saves it.

Stored results depend on every name and meaning here. A new field needs a default, so that older results still open.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from evidence_bridge.results.coverage import Coverage
from evidence_bridge.results.findings import own_summary
from evidence_bridge.results.outputs import Decision, DismissedFinding, Finding, Publication, Review, Unseen
from evidence_bridge.results.records import Locations, Reported, SavedReview
from evidence_bridge.results.standing import Standing, fields_of
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.outcome import Outcome, Totals, cause_of, outcome_of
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


class StageResult(BaseModel):
    """`output` is null unless the outcome is `completed`, and `error` is `CODE: cause`.

    When a review did not finish, `partial` holds every finding so far and `partial_limitations` what is missing.
    `locations`, `saved`, `kept` and `verbatim` are for `evidence report` and `--since`. `kept` is the part of the
    review's standing that the other fields do not hold. Only release 0.2.0 wrote anything in `reported`.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, json_schema_serialization_defaults_required=True)

    version: Literal[1] = 1
    stage: StageName | None = None
    manifest: str | None
    outcome: Outcome
    output: Publication | Review | None = None
    error: str | None = None
    partial: list[Finding] = []
    partial_limitations: list[str] = []
    coverage: Coverage = Coverage(0, 0, [], [])
    notices: list[str] = []
    source_access: bool = False
    conventions: Conventions = Conventions()
    model: ModelChoice | None = None
    usage: Totals = Field(default_factory=Totals)
    events: LogFile = LogFile(None, False)
    locations: Locations | None = None
    saved: SavedReview | None = None
    reported: list[Reported] = []
    kept: Standing | None = None
    verbatim: Verbatim | None = None


def failure_result(stage: StageName, token: str | None, error: EvidenceError) -> StageResult:
    """The result of a stage that never got its evidence."""
    return StageResult(stage=stage, manifest=token, outcome=outcome_of(error), error=cause_of(error))


def result_json(result: StageResult) -> str:
    return json_text(result.model_dump(), 2)


def all_findings(result: StageResult) -> list[Finding]:
    """Every open finding of a review, finished or not, placed or not."""
    if isinstance(result.output, Review):
        return [*result.output.findings, *result.output.unplaced]
    return result.partial


def with_standing(result: StageResult, standing: Standing) -> StageResult:
    """A review's result that holds this standing, each part of it once."""
    if result.outcome == "no_changes":
        # The change may only be stashed, so its findings wait for it, out of sight.
        return result.model_copy(update={"kept": standing})
    if result.outcome != "completed":
        dismissed = [finding for finding in standing.findings if finding.id in standing.decisions]
        shown = {"partial": standing.open, "partial_limitations": standing.limitations}
        return result.model_copy(update=shown | {"kept": replace(standing, findings=dismissed)})
    review = standing.review()
    listed = {entry.id for entry in review.dismissed}
    others = {name: decision for name, decision in standing.decisions.items() if name not in listed}
    kept = Standing(marks=standing.marks, decisions=others, gaps=standing.gaps)
    return result.model_copy(update={"output": review, "kept": kept})


def carried_over(result: StageResult) -> Standing:
    """What the next review starts from."""
    standing = replace(standing_of(result), gaps=[], summary="")
    if result.outcome != "completed":
        return standing
    repeats = [finding.model_copy(update={"repeated": True}) for finding in standing.findings]
    return replace(standing, findings=repeats, closed=[])


def standing_of(result: StageResult) -> Standing:
    """The inverse of `with_standing`."""
    kept = result.kept or Standing()
    findings = [*all_findings(result), *kept.findings]
    review = result.output
    if not isinstance(review, Review):
        return replace(kept, findings=findings)
    unseen = list(review.unseen)
    decisions = dict(kept.decisions)
    for entry in review.dismissed:
        decisions[entry.id] = Decision(**fields_of(Decision, entry))
        if isinstance(entry, DismissedFinding):
            findings.append(Finding(**fields_of(Finding, entry)))
        else:
            unseen.append(Unseen(**fields_of(Unseen, entry)))
    summary = own_summary(review)
    return replace(kept, findings=findings, closed=review.closed, unseen=unseen, decisions=decisions, summary=summary)
