"""Ratings that stand outside any finding: in prose, in a summary or another string, or given to a whole answer.

One that is graver than every finding of the session points to a finding that was never stated properly. If it is only
an aside, as in "the earlier finding (severity: high) is fixed", the model may withdraw it by answering without it.
"""

import re
from collections.abc import Iterator, Sequence

from evidence_bridge.results.claim import Claim, encodable
from evidence_bridge.reviewing.claims import QUOTE_KEYS, looks_like_finding
from evidence_bridge.reviewing.recovering import Stated
from evidence_bridge.reviewing.severities import gravest, rated_words, severity_in_prose, severity_of
from evidence_bridge.stages.answers import Message, encoded_objects, unwrap
from evidence_bridge.stages.loose_json import JsonObject, Value, text_of
from evidence_bridge.stages.scanning import MAX_ENCODINGS

_YAML_ANSWER = re.compile(r"^findings:", re.MULTILINE)
_NO_FINDING = "no finding has that severity"


def unexplained_ratings(
    messages: Sequence[Message], last_start: int, claims: Sequence[Claim], earlier: Sequence[Claim]
) -> list[Stated]:
    """The gravest rating of each message, and each `earlier` one, that is above all of the session's `claims`.

    Asides count only from message `last_start` on. Prose often repeats the findings, or calls a sound change low in
    severity, and neither is a lost finding.
    """
    ratings = [Stated(claim, -1) for claim in earlier if claim.kind == "rating"]
    for number, message in enumerate(messages):
        found = list(_ratings(message))
        if number >= last_start:
            found += _asides(message)
        worst = gravest(claim.severity for claim in found)
        ratings += [Stated(claim, number) for claim in found if claim.severity == worst][:1]
    explained = gravest(["low", *(claim.severity or "medium" for claim in claims)])
    return [rating for rating in ratings if gravest([explained, rating.claim.severity]) != explained]


def _ratings(message: Message) -> Iterator[Claim]:
    prose = [message.prose]
    if _YAML_ANSWER.search(message.code):
        prose.append(message.code)
    rated = [(text, severity_in_prose(text)) for text in prose]
    rated += ((text, severity_in_prose(text, asides=False)) for text in _strings(message))
    for text, severity in rated:
        if severity:
            yield Claim(
                kind="rating", body=encodable(rated_words(text, severity)), severity=severity, fault=_NO_FINDING
            )
    for found in message.objects:
        if not found.in_code:
            for value in found.value.values("severity"):
                if severity := severity_of(text_of(value)):
                    yield Claim(
                        kind="rating", body="a rating outside any finding", severity=severity, fault=_NO_FINDING
                    )


def _asides(message: Message) -> Iterator[Claim]:
    fault = f"{_NO_FINDING}; if you meant no finding, leave the rating out"
    for text in _strings(message):
        if severity := severity_in_prose(text):
            yield Claim(kind="aside", body=encodable(rated_words(text, severity)), severity=severity, fault=fault)


def _strings(message: Message) -> Iterator[str]:
    """The model's own words in a message's objects. Of what is marked as code, only an answer is its own."""
    for found in message.objects:
        if found.in_code or found.headless:
            yield from _outside_findings(list(unwrap(found.value, frozenset({"complete"}))))
        else:
            yield from _outside_findings(found.value)


def _outside_findings(value: Value, encodings: int = 0) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _outside_findings(item, encodings)
    elif isinstance(value, JsonObject):
        if value.values("complete", "findings") or not looks_like_finding(value, in_code=False):
            members = [member for member in value.members if member.name not in ("findings", *QUOTE_KEYS)]
            yield from _outside_findings([member.value for member in members], encodings)
    elif isinstance(value, str):
        encoded = encoded_objects(value) if encodings < MAX_ENCODINGS else []
        for item in encoded:
            yield from _outside_findings(item, encodings + 1)
        if not encoded:
            yield value
