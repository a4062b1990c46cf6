"""Something that a model stated like a finding. A saved review keeps those that could not be read as one."""

import re
from dataclasses import dataclass
from typing import Literal

from evidence_bridge.results.outputs import Finding, Severity

# How much of each field an excerpt shows: enough for a model or a person to know the finding by.
EXCERPT_CHARS = 160
LONE_SURROGATE = re.compile("[\ud800-\udfff]")

Side = Literal["new", "old"]


@dataclass(frozen=True)
class Claim:
    """What can be told of something that looks like a finding. `fault` says why it is not one, if it is not.

    `severity` is the gravest rating given in any way. `unknown_rating` is one that may mean anything, even high.
    `kind` is `rating` for a rating outside any finding, or `aside` if the model only mentioned that in passing.
    """

    body: str = ""
    path: str = ""
    line: int | None = None
    side: Side | None = None
    quote: str | None = None
    severity: Severity | None = None
    unknown_rating: str = ""
    fault: str = ""
    kind: Literal["finding", "rating", "aside"] = "finding"

    @property
    def is_empty(self) -> bool:
        """Whether it broke off before it gave any words, file or rating."""
        return not (self.body or self.path or self.quote or self.severity or self.unknown_rating)

    @property
    def is_rating_alone(self) -> bool:
        """Whether it has a rating, and nothing to tell which finding that belongs to."""
        return bool(self.severity or self.unknown_rating) and not (self.body or self.path or self.quote)

    def finding(self) -> Finding:
        """The finding that a claim with no fault states."""
        return Finding(
            body=self.body, path=self.path, line=self.line, side=self.side, quote=self.quote, severity=self.severity
        )

    def excerpt(self) -> str:
        """One short line by which to know the claim. It is a model's text, and is not escaped."""
        place = self.path
        if self.line is not None:
            place += f":{self.line}"
        parts = [shortened(place), shortened(self.body or self.quote or "")]
        if rating := self.unknown_rating or self.severity:
            parts.insert(0, f"[{shortened(rating)}]")
        return " ".join(filter(None, parts)) or "(no text)"


def encodable(text: str) -> str:
    """A model's text without halves of surrogate pairs, which UTF-8 cannot hold."""
    return LONE_SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def shortened(text: str) -> str:
    """A model's text as one short line."""
    line = " ".join(encodable(text).split())
    if len(line) > EXCERPT_CHARS:
        return line[:EXCERPT_CHARS] + "…"
    return line
