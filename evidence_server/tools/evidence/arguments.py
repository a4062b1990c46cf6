"""The evidence tools' arguments."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from evidence_server.limits import LIMITS
from evidence_server.tools.arguments import Arguments, TermArguments, Text


class ListArguments(Arguments):
    """The arguments of `evidence_list`."""

    unread: bool = Field(False, description="Only what you have not read yet, always on one page.")
    expand: bool = Field(False, description="Every row and notice, unfolded, over as many pages as it takes.")


class ReadArguments(Arguments):
    """The arguments of `evidence_read`."""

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


class SearchArguments(TermArguments):
    """The arguments of `evidence_search`."""

    lines: Literal["all", "added", "removed"] = Field(
        "all", description="Which lines to search. Default all, which includes the unchanged lines shown."
    )
