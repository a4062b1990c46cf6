"""The result of a stage, as `--format json` prints it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from evidence_bridge.stages.coverage import Coverage
from evidence_bridge.stages.outputs import Finding, Publication, Review
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.turn import Outcome, Totals


@dataclass(frozen=True)
class LogFile:
    path: str | None
    whole: bool


class StageResult(BaseModel):
    """`output` is null unless the outcome is `completed`, and `error` is `CODE: cause`.

    `partial` holds the findings of the slices that finished when the review as a whole did not, and
    `partial_limitations` their limitations and the paths of the other slices.
    """

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    version: Literal[1] = 1
    manifest: str | None
    outcome: Outcome
    output: Publication | Review | None = None
    error: str | None = None
    partial: list[Finding] = []
    partial_limitations: list[str] = []
    coverage: Coverage = Coverage(0, 0, [], [])
    notices: list[str] = []
    source_access: bool = False
    model: ModelChoice | None = None
    usage: Totals = Field(default_factory=Totals)
    events: LogFile = LogFile(None, False)
