"""The tools through which a stage's model answers, and the checks of their arguments.

A slip with one meaning is read as meant: letter case, a number as text, GitHub's words for the sides, and the usual
other words for a severity. Anything else is rejected, so that the model can mend it.
"""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from evidence_bridge.findings.record import Severity, Text, Words
from evidence_bridge.results.outputs import Publication
from evidence_bridge.tools.specs import ToolSpec
from evidence_server import EvidenceError
from evidence_server.host import shorten, show_line

Checked = TypeVar("Checked", bound=BaseModel)

_SEVERITY_WORDS: dict[str, Severity] = {
    **dict.fromkeys(("high", "critical", "blocker", "major", "severe", "serious", "fatal", "error"), "high"),
    **dict.fromkeys(("medium", "moderate", "normal", "warning"), "medium"),
    **dict.fromkeys(("low", "minor", "nit", "nitpick", "info", "trivial", "note"), "low"),
    "p0": "high",
    "p1": "high",
    "p2": "medium",
    "p3": "low",
}
_SIDE_WORDS = {"left": "old", "right": "new"}
_NAME_BYTES = 100


def severity_meant(word: str) -> Severity | None:
    """Return the severity that a word stands for, if any."""
    return _SEVERITY_WORDS.get(word.strip().lower())


def _meaning(words: Mapping[str, str]) -> BeforeValidator:
    def read(value: object) -> object:
        if not isinstance(value, str):
            return value
        word = value.strip().lower()
        return words.get(word, word)

    return BeforeValidator(read)


def _as_list(value: object) -> object:
    if isinstance(value, str):
        value = [value]
    if isinstance(value, list):
        return [item for item in value if not isinstance(item, str) or item.strip()]
    return value


def _as_id(value: object) -> object:
    """Return a finding's id in its usual form. One of digits alone may come as a number."""
    if isinstance(value, int):
        value = f"{value:08}"
    return value.strip().lower() if isinstance(value, str) else value


Id = Annotated[Text, BeforeValidator(_as_id)]
Rating = Annotated[Severity, _meaning(_SEVERITY_WORDS)]
Highest = Annotated[Literal["none", Severity], _meaning(_SEVERITY_WORDS), Field(description="Of your findings.")]
Side = Annotated[Literal["new", "old"], _meaning(_SIDE_WORDS)]


class Answer(BaseModel):
    """The arguments of an answer tool. A field's description is what a model reads in the tool's schema."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class UnratedFinding(Answer):
    """A finding as the text of an answer may give it."""

    body: Words
    severity: Rating | None = None
    path: Text = ""
    line: int | None = None
    side: Side | None = Field(None, description="old for a removed line.")
    quote: Text | None = Field(None, description="That line's text, without its number.")
    suggestion: Text | None = Field(None, description="Optional: whole lines to replace line, or line to end_line.")
    end_line: int | None = None
    id: Id = Field("", description="To restate a recorded finding.")


class RatedFinding(UnratedFinding):
    """The arguments of `report_finding`."""

    severity: Rating


class Closing(Answer):
    """The arguments of `close_finding`."""

    id: Id
    reason: Words = Field(description="What has changed. A person will read it.")


class UnratedEnding(Answer):
    """The rest of an answer in text."""

    summary: Text
    highest: Highest = "none"
    complete: bool = Field(True, description="False if you could not judge all that you had to.")
    limitations: Annotated[list[Text], BeforeValidator(_as_list)] = Field([])


class RatedEnding(UnratedEnding):
    """The arguments of `finish_review`."""

    highest: Highest


def check(kind: type[Checked], given: object) -> Checked:
    """Return a call's arguments as a `kind`; null means absent. Raises `invalid_arguments`, worded for the model."""
    if not isinstance(given, dict):
        raise _rejected("the arguments must be one JSON object")
    names = [field.alias or name for name, field in kind.model_fields.items()]
    by_lower_case = {name.lower(): name for name in names}
    values = {}
    for key, value in given.items():
        name = by_lower_case.get(key.lower())
        if name is None or name in values:
            shown = shorten(show_line(key), _NAME_BYTES)
            raise _rejected(f"unknown or repeated argument {shown}. The arguments are: {', '.join(names)}")
        if value is not None:
            values[name] = value
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = {fault["loc"][0]: fault["msg"] for fault in reversed(error.errors())}
        raise _rejected("; ".join(f"{name}: {fault}" for name, fault in faults.items())) from None


def _rejected(cause: str) -> EvidenceError:
    return EvidenceError("invalid_arguments", cause)


def _spec(name: str, description: str, kind: type[BaseModel], *also_required: str) -> ToolSpec:
    """Return the tool that takes a `kind`, with only the keywords of a schema that every provider accepts."""
    schema = kind.model_json_schema()
    properties = {}
    for argument, field in schema["properties"].items():
        field |= field.get("anyOf", [{}])[0]  # the other choice is null
        properties[argument] = {key: field[key] for key in ("type", "enum", "items", "description") if key in field}
    required = [*schema["required"], *also_required]
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": required})


REPORT_FINDING = _spec("report_finding", "Records one defect.", RatedFinding, "path")
CLOSE_FINDING = _spec("close_finding", "Closes an earlier finding that the change no longer has.", Closing)
FINISH_REVIEW = _spec("finish_review", "Ends the review. It can go in the same step as report_finding.", RatedEnding)
SUBMIT_DRAFT = _spec("submit_draft", "Submits the three texts, and ends the session.", Publication)
