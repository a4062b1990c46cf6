"""The output contracts, and reading a model's answer against one."""

import json
import re
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from evidence_server.errors import EvidenceError

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
_OBJECT_START = re.compile(r'\{\s*"(\w*)')
_MOST_STARTS = 50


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
    """A defect. Once checked, `line` is null only if the evidence has no line that fits."""

    body: Words
    path: Text
    line: int | None
    side: Literal["new", "old"] | None = None
    quote: Text | None = None
    severity: Severity | None = None

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity or "medium")


class Answer(_Output):
    """A review as one session gives it."""

    complete: bool
    limitations: list[Words]
    summary: Text
    findings: list[Finding]

    @model_validator(mode="after")
    def _explained(self) -> Self:
        if not self.complete and not self.limitations:
            raise ValueError("an incomplete review must name a limitation")
        return self


class Review(Answer):
    """A checked review. `unplaced` holds the findings with no real line, whose text the summary repeats."""

    unplaced: list[Finding]


Output = TypeVar("Output", bound=_Output)


def _no_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(dict(pairs)) != len(pairs):
        raise ValueError("a key is given twice")
    return dict(pairs)


def parse_answer(text: str, contract: type[Output]) -> Output:
    """Read the one JSON object in an answer, which may stand in a code fence or among words."""
    fields = {field.alias or name for name, field in contract.model_fields.items()}
    objects, position = [], 0
    for _ in range(_MOST_STARTS):
        if not (start := _OBJECT_START.search(text, position)):
            break
        try:
            value, position = json.JSONDecoder(object_pairs_hook=_no_repeats).raw_decode(text, start.start())
            objects += [value] if fields & value.keys() else []
        except (ValueError, RecursionError) as error:
            if start[1] in fields:
                raise EvidenceError("invalid_output", f"the JSON is malformed: {error}") from None
            position = start.end()
    # Choosing between two answers could drop findings.
    if len(objects) != 1:
        raise EvidenceError("invalid_output", f"the answer must hold exactly one valid JSON object, not {len(objects)}")
    try:
        return contract.model_validate(objects[0])
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'the answer'}: {fault['msg']}" for fault in error.errors()[:10]
        )
        raise EvidenceError("invalid_output", "; ".join(faults)) from None
