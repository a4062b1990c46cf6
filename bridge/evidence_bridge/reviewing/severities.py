"""The words in which models rate a finding. A word that is not listed is unknown, and is never read as a low one."""

import re
from collections.abc import Iterable

from evidence_bridge.results.outputs import SEVERITIES, Severity

_WORDS: dict[Severity, str] = {
    "high": "high highest veryhigh critical crit blocker blocking major severe serious fatal urgent error p0 p1",
    "medium": "medium med mid moderate normal warning warn p2",
    "low": "low lowest verylow minor nit nitpick info informational trivial note suggestion style cosmetic hint "
    "negligible optional nonblocking none p3 p4",
}
_SEVERITY_OF = {word: severity for severity, words in _WORDS.items() for word in words.split()}

_GRAVE = r"(?:high|critical|blocker|p0|p1)"
# "[High] ...", "**Critical:** ..." and the like, but not "Critical: none".
_LABEL = re.compile(
    rf"^[^a-z\n]{{0,12}}{_GRAVE}(?:[ -](?:severity|priority))?\**(?:[:\])]| [-\N{{EN DASH}}—] )[*: ]*+"
    r"(?!(?:none|nothing|no|n/a|0)\b)[\w`]",
    re.IGNORECASE | re.MULTILINE,
)
# "Severity: high" as Markdown, YAML or XML gives it, and the same in the middle of a sentence.
_NAME_AND_VALUE = r"[^a-z\n]{0,12}(?:severity|priority)[*_\"' ]{0,4}[:>][*_\"' ]{0,6}(\w+)"
_FIELD = re.compile(rf"(?:^|[|<]){_NAME_AND_VALUE}", re.IGNORECASE | re.MULTILINE)
_ASIDE = re.compile(rf"[,(]{_NAME_AND_VALUE}", re.IGNORECASE)
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?]) ")
_TABLE_HEADING = re.compile(r"\|[* ]*+(?:severity|priority)[* ]*+\|", re.IGNORECASE)
_TABLE_CELL = re.compile(rf"\|[^a-z|\n]{{0,6}}{_GRAVE}[* ]*+\|(?! *+(?:0|none|-) *+\|)", re.IGNORECASE)
_GRAVE_IN_SENTENCE = re.compile(
    r"(?<!not )(?<!non-)\b(?:critical|blocker|high[ -](?:severity|priority)|severity\W+(?:is )?high)\b"
    rf"|[(\[]{_GRAVE}[)\]]",
    re.IGNORECASE,
)
_WORDS_OF_A_LABEL = 3  # as in "- Severity: high"
_REMARK = re.compile(r"[(:,;]| [-\N{EN DASH}—] ")


def read_rating(text: str) -> Severity | None:
    """The severity that a rating means, or None if it is unknown.

    It may carry a remark, as in "low (style)", or be a span, as in "medium/high". The gravest word counts.
    """
    if whole := severity_of(text):
        return whole
    rating = _REMARK.split(text, maxsplit=1)[0]
    ends = re.split(r"[-/]| to | or ", rating)
    if not all(map(severity_of, ends)):
        return None
    return gravest(map(severity_of, re.findall(r"\w+", text)))


def severity_of(text: str) -> Severity | None:
    """The severity that one word means, whatever its letter case and decoration, or None if it is unknown."""
    word = re.sub(r"severity|priority|risk|[\W_]", "", text.casefold())
    return _SEVERITY_OF.get(word)


def severity_in_key(key: str) -> Severity | None:
    """The severity that a key such as `critical_issues` or `blockers` gives to what it holds."""
    if whole := severity_of(key):
        return whole
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", key)
    return gravest(severity_of(word.removesuffix("s")) for word in words)


def severity_in_prose(text: str, *, asides: bool = True) -> Severity | None:
    """The gravest rating that text gives as a label or a field. A word in a sentence is no rating.

    `asides` are fields in the middle of a sentence, as in "a leak (severity: high)".
    """
    text = _BETWEEN_SENTENCES.sub("\n", text)
    if _LABEL.search(text):
        return "high"
    heading = _TABLE_HEADING.search(text)
    if heading and _TABLE_CELL.search(text, heading.start()):
        return "high"
    words = _FIELD.findall(text)
    if asides:
        words += _ASIDE.findall(text)
    return gravest(map(severity_of, words))


def rated_words(text: str, rating: Severity) -> str:
    """The line of a text that has this rating, or its paragraph if the line is little but the rating."""
    for part in (*text.split("\n"), *text.split("\n\n")):
        if len(part.split()) > _WORDS_OF_A_LABEL and severity_in_prose(part) == rating:
            return part.strip()
    return text.strip()


def severity_in_sentence(text: str) -> Severity | None:
    """The rating of a finding that is nothing but a sentence, and so has no other place for it."""
    if _GRAVE_IN_SENTENCE.search(text):
        return "high"
    return severity_in_prose(text)


def gravest(severities: Iterable[Severity | None]) -> Severity | None:
    """The highest of the severities that are given."""
    return max(filter(None, severities), key=SEVERITIES.index, default=None)
