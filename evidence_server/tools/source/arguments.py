"""The source tools' arguments. They are validated, and become schemas, as the evidence tools' are."""

from typing import Literal

from pydantic import Field

from evidence_server.limits import LIMITS
from evidence_server.tools.arguments import PATH_CHARS, Arguments, TermArguments, Text

_MAX_CONTEXT = 20
_SELECTION = (
    f"A file, else a folder, else a glob (* also matches /, at most {LIMITS.glob_chars} characters), "
    "from the repository's root."
)


class SourceListArguments(Arguments):
    """The arguments of `source_list`."""

    path: Text = Field("", max_length=PATH_CHARS, description=f"{_SELECTION} Leave it out for the root.")


class SourceReadArguments(Arguments):
    """The arguments of `source_read`."""

    path: Text = Field("", max_length=PATH_CHARS, description="One file, from the repository's root.")
    name: Text = Field(
        "",
        max_length=LIMITS.term_chars,
        description="A function, method, type, constant or macro, for its whole definition. Needs no path.",
    )
    lines: Text = Field("", max_length=40, description='As "120-180" or "120-".')
    around: int = Field(0, ge=0, description="A line, for the whole function that holds it.")
    side: Literal["new", "old"] = Field("new", description="old is before the change.")


class SourceSearchArguments(TermArguments):
    """The arguments of `source_search`."""

    path: Text = Field("", max_length=PATH_CHARS, description=f"{_SELECTION} Leave it out to search everything.")
    word: bool = Field(False, description="Whole words only.")
    context: int = Field(0, ge=0, le=_MAX_CONTEXT, description=f"Lines round each hit, up to {_MAX_CONTEXT}.")
