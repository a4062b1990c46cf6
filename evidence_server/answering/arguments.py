"""The tools' arguments: one validation for every edge, and schemas that every known client accepts."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.json_schema import SkipJsonSchema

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
# Limits stand in the descriptions, since some clients strip them from a schema.
PathArgument = Annotated[
    Text,
    Field(
        max_length=4 * LIMITS.path_bytes,  # every byte escaped
        description="A changed path as listed, else a folder, else a glob (* also matches /, at most "
        f"{LIMITS.glob_chars} characters). Leave it out for the whole change.",
    ),
]
PageArgument = Annotated[
    int, BeforeValidator(_not_boolean), Field(ge=1, le=10**9, description="The page, from 1. Default 1.")
]


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: PathArgument = ""
    page: PageArgument = 1

    @classmethod
    def parse(cls, given: object) -> Self:
        given = {} if given is None else given
        if not isinstance(given, dict):
            raise cls._invalid("the arguments must be a JSON object")
        if unknown := [str(name) for name in given if name not in cls.model_fields]:
            raise cls._invalid(f"unknown argument {shorten(show_line(', '.join(unknown)), 200)}")
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise cls._invalid("; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())) from None

    @classmethod
    def _invalid(cls, cause: str) -> EvidenceError:
        return EvidenceError("invalid_arguments", f"{cause}. The arguments are: {', '.join(cls.model_fields)}")

    @classmethod
    def flat_schema(cls) -> dict[str, Any]:
        schema = cls.model_json_schema()
        properties = {
            name: {key: field[key] for key in ("type", "enum", "description") if key in field}
            for name, field in schema["properties"].items()
        }
        required = {"required": schema["required"]} if "required" in schema else {}
        return {"type": "object", "properties": properties, **required, "additionalProperties": False}


class ListArguments(Arguments):
    unread: bool = Field(False, description="Only what you have not read yet, always on one page.")
    expand: bool = Field(False, description="Every row and notice, unfolded, over as many pages as it takes.")


class ReadArguments(Arguments):
    chunks: Text = Field(
        "",
        max_length=LIMITS.chunks_argument_chars,
        description=f'Chunk numbers, as "7" or "7-9,40", in at most {LIMITS.chunks_argument_chars} characters. '
        "With path, both apply.",
    )
    # None leaves the choice to the session.
    compact: bool | SkipJsonSchema[None] = Field(
        None,
        description="Whether to fold repeated edits, moved code and base64 media into short notes. "
        "Off by default, except in a draft or review stage. With false, every line is shown.",
    )


class SearchArguments(Arguments):
    term: Text = Field(
        min_length=1,
        max_length=LIMITS.term_chars,
        description=f"Literal text within one line, not a pattern: 1 to {LIMITS.term_chars} characters.",
    )
    lines: Literal["all", "added", "removed"] = Field(
        "all", description="Which lines to search. Default all, which includes the unchanged lines shown."
    )
    ignore_case: bool = Field(False, description="Match upper and lower case alike. Default false.")
