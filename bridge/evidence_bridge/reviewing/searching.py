"""Finding everything in one message that looks like a finding, wherever it stands.

Whatever is in a list of findings is a claim. Elsewhere an object is one by its keys, at any depth and under any key.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from evidence_bridge.results.claim import Claim
from evidence_bridge.results.outputs import Severity
from evidence_bridge.reviewing.claims import (
    QUOTE_KEYS,
    looks_like_finding,
    read_claims,
    read_plain_claim,
    read_stray_rating,
)
from evidence_bridge.reviewing.severities import gravest, severity_in_key, severity_of
from evidence_bridge.stages.answers import Message, encoded_objects
from evidence_bridge.stages.loose_json import JsonObject, Member, Value, text_of
from evidence_bridge.stages.scanning import MAX_ENCODINGS, Found, scan

# `findings`, and the other words that an answer uses for that list.
LIST_KEYS = ("findings", "issues", "problems", "defects", "bugs", "blockers")

_NO_FINDING = re.compile(
    r"\W*+(?:none|n/a|nothing|0|false|no (?:\w+ )?(?:findings?|issues?|problems?|defects?|bugs?))?"
    r"(?: (?:were |was )?(?:found|identified|detected|to report))?\W*+",
    re.IGNORECASE,
)
_LIST_WORD = re.compile(r"(?:finding|issue|problem|defect|bug|concern)s?\Z")
_LIST_PREFIXES = ("", "other", "additional", "more", "extra", "remaining", "new", "security")


@dataclass(frozen=True)
class _Context:
    """What the surroundings of a value say about it."""

    in_code: bool
    listed: bool = False
    severity: Severity | None = None
    encodings: int = 0


def claims_in(message: Message) -> list[Claim]:
    """Every claim in a message, in order, each once."""
    claims: list[Claim] = []
    for found in message.objects:
        # Members with no brace before them are as likely to be quoted from the change as code is.
        claims += _search(found.value, _Context(in_code=found.in_code or found.headless))
    return list(dict.fromkeys(claims))


def says_no_finding(value: Value) -> bool:
    """Whether a value in place of a finding only says that there is none, as `null` and "No issues found" do."""
    if isinstance(value, JsonObject | list):
        return False
    return bool(_NO_FINDING.fullmatch(text_of(value)))


def _search(value: Value, context: _Context) -> Iterator[Claim]:
    if isinstance(value, JsonObject):
        yield from _search_object(value, context)
    elif isinstance(value, list):
        for item in value:
            yield from _search(item, context)
    elif context.encodings < MAX_ENCODINGS and (encoded := encoded_objects(text_of(value))):
        for item in encoded:
            yield from _search(item, replace(context, encodings=context.encodings + 1))
    elif context.listed and not says_no_finding(value):
        yield read_plain_claim(text_of(value), context.severity)


def _search_object(item: JsonObject, context: _Context) -> Iterator[Claim]:
    is_answer = bool(item.values("complete"))
    if is_answer and item.values("findings"):
        context = replace(context, in_code=False)
    if _is_finding(item, context):
        yield from read_claims(item, context.severity)
        # Its strings are its own text, but it may have swallowed the findings that follow it.
        for member in item.members:
            if member.name not in (*QUOTE_KEYS, "location", "severity"):
                listed = member.name == "findings"
                yield from _search(member.value, _Context(in_code=True, listed=listed, encodings=MAX_ENCODINGS))
        return
    if not context.in_code:
        yield from read_stray_rating(item)
    own_rating = gravest(severity_of(text_of(value)) for value in item.values("severity"))
    for member in item.members:
        severity = severity_in_key(member.key) or own_rating or context.severity
        inner = replace(context, listed=_is_list_of_findings(member, is_answer, context), severity=severity)
        if member.name in ("summary", "limitations") and context.encodings < MAX_ENCODINGS:
            inner = _Context(in_code=True, encodings=context.encodings + 1)
            yield from _search(_with_quoted_objects(member.value), inner)
        else:
            yield from _search(member.value, inner)


def _with_quoted_objects(value: Value) -> Value:
    """In place of a text, the objects that stand among its words."""
    if isinstance(value, list):
        return [_with_quoted_objects(item) for item in value]
    if isinstance(value, str):
        return [piece.value for piece in scan(value) if isinstance(piece, Found)]
    return value


def _is_finding(item: JsonObject, context: _Context) -> bool:
    lists = item.values("findings")
    if lists and not item.values("body"):
        # It is an answer or a group of findings, unless it is rated, listed and holds nothing.
        return context.listed and bool(item.values("severity")) and not any(lists)
    if looks_like_finding(item, context.in_code):
        return True
    is_group = any(_holds_objects(member.value) for member in item.members if member.name != "location")
    only_lists = all(isinstance(member.value, list) for member in item.members)
    return context.listed and not is_group and not only_lists


def _holds_objects(value: Value) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, JsonObject) for item in value)
    return isinstance(value, JsonObject)


def _is_list_of_findings(member: Member, in_answer: bool, context: _Context) -> bool:
    if context.listed:
        return isinstance(member.value, JsonObject | list)
    if member.name == "findings" and not context.in_code:
        return isinstance(member.value, JsonObject | list | str)
    if not in_answer:
        return False
    # Such as `issues`, `other_findings`, `critical` or `minor_issue`.
    prefix = _LIST_WORD.sub("", member.name)
    if severity_of(prefix.removesuffix("s")) == "high" and not prefix.startswith("error"):
        return isinstance(member.value, list | str)
    has_list_word = prefix != member.name
    return has_list_word and isinstance(member.value, list) and (prefix in _LIST_PREFIXES or bool(severity_of(prefix)))
