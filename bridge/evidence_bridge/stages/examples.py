"""The examples that the system message shows, and telling their placeholders from a model's own words.

A small model may copy the example instead of answering. A value is a placeholder only if the whole of it is one,
in the field where the example has it, so that a finding may quote a line of `...` or mention our wording.
"""

import json
import re

_DRAFT_EXAMPLE = {
    "commitMessage": "<the commit message, at most 10000 characters>",
    "title": "<the pull request's title: one line, at most 240 characters>",
    "description": "<the pull request's description, at most 60000 characters>",
}
_FINDING_EXAMPLE = {
    "body": "<what is wrong, and why it matters>",
    "path": "<the file's path, as listed>",
    "line": 12,
    "side": "new",
    "quote": "<that line's text, without its number>",
    "severity": "medium",
}
_REVIEW_EXAMPLE = {
    "complete": True,
    "limitations": [],
    "summary": "<your conclusion, in a few sentences>",
    "findings": [_FINDING_EXAMPLE],
}

DRAFT_CONTRACT = f"""\
{json.dumps(_DRAFT_EXAMPLE)}
Replace each <placeholder> with your own words. None may be empty. If the change is too large to read whole, read \
what matters most and do not describe the rest beyond what the overview shows."""

REVIEW_CONTRACT = f"""\
{json.dumps(_REVIEW_EXAMPLE)}
Replace each <placeholder> with your own words. findings is [] if you found no defect. side is "old" for a removed \
line, else "new". severity is "low", "medium" or "high". Always give quote with line: both are checked. complete is \
true only if you read all of your chunks; if it is false, name a limitation."""

# What version 0.1.0 showed. A user's own instructions may still hold that example.
_RELEASED_EXAMPLE = {
    "commitMessage": "at most 10000 characters",
    "title": "one line, at most 240",
    "description": "at most 60000",
    "summary": "...",
    "body": "...",
    "path": "as listed",
}


def is_placeholder(field: str, text: str) -> bool:
    """Whether `text` is what an example shows in `field`, give or take letter case, brackets and a full stop."""
    if field in ("side", "severity"):
        return False  # the example shows real values there
    for example in (_DRAFT_EXAMPLE, _REVIEW_EXAMPLE, _FINDING_EXAMPLE, _RELEASED_EXAMPLE):
        shown = example.get(field)
        if isinstance(shown, str) and _essence(shown) == _essence(text):
            return True
    return False


def _essence(text: str) -> str:
    text = text.strip().casefold().replace("…", "...")
    return re.sub(r"characters|[\s<>,.]", "", text) or text
