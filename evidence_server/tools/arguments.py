"""The tools' arguments: one validation for every edge, and schemas that every known client accepts."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from evidence_server.errors import EvidenceError
from evidence_server.escapes import shorten, show_line
from evidence_server.limits import LIMITS


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def _as_text(value: object) -> object:
    if isinstance(value, str):
        value.encode()  # refuses the lone surrogates that JSON can spell
    # Only a whole number keeps its spelling through JSON: 1.10 would become 1.1.
    return str(value) if type(value) is int else value


Text = Annotated[str, BeforeValidator(_as_text)]
Number = Annotated[int, BeforeValidator(_not_boolean)]
PATH_CHARS = 4 * LIMITS.path_bytes  # every byte escaped


class Arguments(BaseModel):
    """The arguments that every tool takes. A field's description is what a model reads in the schema.

    Limits stand in the descriptions, since some clients strip them from a schema.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    path: Text = Field(
        "",
        max_length=PATH_CHARS,
        description="A changed path as listed, else a folder, else a glob (* also matches /, at most "
        f"{LIMITS.glob_chars} characters). Leave it out for the whole change.",
    )
    page: Number = Field(1, ge=1, le=10**9, description="The page, from 1. Default 1.")

    @classmethod
    def parse(cls, given: object) -> Self:
        """Validate a call's arguments, in which null means absent. Raises `invalid_arguments`."""
        if given is None:
            given = {}
        if not isinstance(given, dict):
            raise cls._invalid("the arguments must be a JSON object")
        unknown = [str(name) for name in given if name not in cls.model_fields]
        if unknown:
            raise cls._invalid(f"unknown argument {shorten(show_line(', '.join(unknown)), 200)}")
        present = {name: value for name, value in given.items() if value is not None}
        try:
            return cls.model_validate(present)
        except ValidationError as error:
            faults = [f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors()]
            raise cls._invalid("; ".join(faults)) from None

    @classmethod
    def _invalid(cls, cause: str) -> EvidenceError:
        return EvidenceError("invalid_arguments", f"{cause}. The arguments are: {', '.join(cls.model_fields)}")

    @classmethod
    def flat_schema(cls) -> dict[str, Any]:
        """The JSON schema, cut down to the few keywords that every known client accepts."""
        full = cls.model_json_schema()
        properties = {}
        for name, field in full["properties"].items():
            properties[name] = {key: field[key] for key in ("type", "enum", "description") if key in field}
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        if "required" in full:
            schema["required"] = full["required"]
        schema["additionalProperties"] = False
        return schema


class TermArguments(Arguments):
    """The arguments that both search tools take."""

    term: Text = Field(
        min_length=1,
        max_length=LIMITS.term_chars,
        description=f"Literal text within one line, not a pattern: 1 to {LIMITS.term_chars} characters.",
    )
    ignore_case: bool = Field(False, description="Match upper and lower case alike. Default false.")
