"""The tools through which a stage's model answers, and the checks of their arguments.

A slip with one meaning is read as meant: letter case, a number as text, GitHub's words for the sides, and the usual
other words for a severity. Anything else is rejected, so that the model can mend it.
"""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from evidence_bridge.findings.record import SEVERITIES, Severity, Text, Words
from evidence_bridge.tools.specs import ToolSpec
from evidence_server import EvidenceError
from evidence_server.host import shorten, show_line

Checked = TypeVar("Checked", bound=BaseModel)

_SEVERITY_WORDS = {
    **dict.fromkeys(("critical", "blocker", "major", "severe", "serious", "fatal", "error", "p0", "p1"), "high"),
    **dict.fromkeys(("moderate", "normal", "warning", "p2"), "medium"),
    **dict.fromkeys(("minor", "nit", "nitpick", "info", "trivial", "note", "p3"), "low"),
}
_SIDE_WORDS = {"left": "old", "right": "new"}
_NAME_BYTES = 100


def _meaning(words: dict[str, str]) -> BeforeValidator:
    def read(value: object) -> object:
        if not isinstance(value, str):
            return value
        word = value.strip().lower()
        return words.get(word, word)

    return BeforeValidator(read)


def severity_meant(word: str) -> Severity | None:
    """Return the severity that a word stands for, if any."""
    word = word.strip().lower()
    return next((severity for severity in SEVERITIES if severity == _SEVERITY_WORDS.get(word, word)), None)


def _as_list(value: object) -> object:
    if isinstance(value, str):
        value = [value]
    if isinstance(value, list):
        return [item for item in value if item != ""]
    return value


def _as_id(value: object) -> object:
    """Return a finding's id in its usual form. One of digits alone may come as a number."""
    if isinstance(value, int):
        value = f"{value:08}"
    return value.strip().lower() if isinstance(value, str) else value


Id = Annotated[Text, BeforeValidator(_as_id)]


class UnratedFinding(BaseModel):
    """A finding as the text of an answer may give it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    body: Words
    severity: Annotated[Severity, _meaning(_SEVERITY_WORDS)] | None = None
    path: Text = ""
    line: int | None = None
    side: Annotated[Literal["new", "old"], _meaning(_SIDE_WORDS)] | None = None
    quote: Text | None = None
    end_line: int | None = None
    suggestion: Text | None = None
    id: Id = ""


class RatedFinding(UnratedFinding):
    """The arguments of `report_finding`."""

    severity: Annotated[Severity, _meaning(_SEVERITY_WORDS)]


class Closing(BaseModel):
    """The arguments of `close_finding`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: Id
    reason: Words


class UnratedEnding(BaseModel):
    """The rest of an answer in text."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    summary: Text
    highest: Annotated[Severity | Literal["none"], _meaning(_SEVERITY_WORDS)] = "none"
    complete: bool = True
    limitations: Annotated[list[Words], BeforeValidator(_as_list)] = []


class RatedEnding(UnratedEnding):
    """The arguments of `finish_review`."""

    highest: Annotated[Severity | Literal["none"], _meaning(_SEVERITY_WORDS)]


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


def _spec(name: str, description: str, required: list[str], /, **properties: dict[str, Any]) -> ToolSpec:
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": required})


def _field(kind: str, description: str) -> dict[str, Any]:
    return {"type": kind, "description": description}


REPORT_FINDING = _spec(
    "report_finding",
    "Records one defect.",
    ["body", "severity", "path"],
    body={"type": "string"},
    severity={"type": "string", "enum": list(SEVERITIES)},
    path={"type": "string"},
    line={"type": "integer"},
    side={"type": "string", "enum": ["new", "old"], "description": "old for a removed line."},
    quote=_field("string", "That line's text, without its number."),
    suggestion=_field("string", "Optional: whole lines to replace line, or line to end_line."),
    end_line={"type": "integer"},
    id=_field("string", "To restate a recorded finding."),
)
CLOSE_FINDING = _spec(
    "close_finding",
    "Closes an earlier finding that this version of the change no longer has.",
    ["id", "reason"],
    id={"type": "string"},
    reason=_field("string", "What has changed. A person will read it."),
)
FINISH_REVIEW = _spec(
    "finish_review",
    "Ends the review. It can go in the same step as report_finding.",
    ["summary", "highest"],
    summary={"type": "string"},
    highest={"type": "string", "enum": ["none", *SEVERITIES], "description": "Of your findings."},
    complete=_field("boolean", "False if you could not judge all that you had to."),
    limitations={"type": "array", "items": {"type": "string"}},
)
SUBMIT_DRAFT = _spec(
    "submit_draft",
    "Submits the three texts, and ends the session.",
    ["commitMessage", "title", "description"],
    commitMessage=_field("string", "At most 10000 characters."),
    title=_field("string", "The pull request's title: one line, at most 240 characters."),
    description=_field("string", "The pull request's description, at most 60000 characters."),
)
