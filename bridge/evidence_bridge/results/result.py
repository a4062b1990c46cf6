"""The result of a stage, as `--format json` prints it and `--result` saves it.

Stored results depend on every name and meaning here. A new field needs a default, so that older results still open.
"""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from evidence_bridge.results.coverage import Coverage
from evidence_bridge.results.outputs import Finding, Publication, Review
from evidence_bridge.results.records import Locations, Reported, SavedReview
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


class StageResult(BaseModel):
    """`output` is null unless the outcome is `completed`, and `error` is `CODE: cause`.

    When a review did not finish, `partial` holds every finding so far and `partial_limitations` what is missing.
    `locations`, `saved` and `reported` are for `evidence report` and `--since`. `reported` holds the findings of the
    last completed review until this one completes.
    """

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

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


def failure_result(stage: StageName, token: str | None, error: EvidenceError) -> StageResult:
    """The result of a stage that never got its evidence."""
    return StageResult(stage=stage, manifest=token, outcome=outcome_of(error), error=cause_of(error))


def result_json(result: StageResult) -> str:
    return json_text(result.model_dump(), 2)


def all_findings(result: StageResult) -> list[Finding]:
    """Every finding of a review, finished or not, placed or not."""
    if isinstance(result.output, Review):
        return [*result.output.findings, *result.output.unplaced]
    return result.partial
