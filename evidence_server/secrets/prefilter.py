"""Ruling a pattern out of a long text quickly, with the engine that pydantic checks patterns with.

That engine tries many alternatives in one pass, where `re` needs a pass for each. But it cannot say where one fits, it
cannot look behind, and large counts make it crawl. So it is given only how each thing that is sought must start.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated

# In less, looking at once is quicker than first asking whether there is anything to find.
_SHORT_TEXT_BYTES = 1000


def is_ruled_out(pattern: str, text: bytes) -> bool:
    """Return whether the pattern surely fits nowhere. A text that is short, or no UTF-8, is never ruled out."""
    if len(text) <= _SHORT_TEXT_BYTES:
        return False
    from pydantic import ValidationError  # capturing alone does not pay for this import

    try:
        _validator(pattern)(text)
    except ValidationError as error:
        return error.errors()[0]["type"] == "string_pattern_mismatch"
    return False


@cache
def _validator(pattern: str) -> Callable[[bytes], str]:
    from pydantic import Field, TypeAdapter

    return TypeAdapter[str](Annotated[str, Field(pattern=pattern)]).validate_python
