"""Reading what a model wrote: the JSON objects that it stated outside its reasoning, and a draft among them.

A slip with one meaning is read as meant. An answer that was cut short is never completed. Nothing here does I/O.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from evidence_bridge.results.outputs import Publication
from evidence_bridge.stages.examples import is_placeholder
from evidence_bridge.stages.loose_json import JsonObject, Value
from evidence_bridge.stages.reasoning import Voice, voices
from evidence_bridge.stages.scanning import MAX_ENCODINGS, Found, Words, scan
from evidence_server import EvidenceError

NO_ANSWER = "the reply holds no JSON object with the required keys, outside reasoning"
BROKEN_ANSWER = "the JSON is malformed or cut short; close every bracket, and escape each double quote in a string"

_DRAFT_FIELDS = {"commitmessage": "commitMessage", "title": "title", "description": "description"}
_STARTS_AS_JSON = re.compile(r"[\s\[]*+(?:```\w*+[\s\[]*+)?\{")


@dataclass(frozen=True)
class Exchange:
    """What the model wrote in answer to one prompt of ours: the task, a correction or a reminder.

    `messages` is the text of each model step, in order. If `finished`, the last is the reply. If not, there is no
    reply, and the last may be cut anywhere.
    """

    messages: tuple[str, ...]
    finished: bool


@dataclass(frozen=True)
class Message:
    """One message without its reasoning.

    `objects` are its outermost objects, and `answers` those of them that can hold an answer. `prose` is the rest of
    its text, and `code` what of that is marked as code.
    """

    objects: list[Found]
    answers: list[Found]
    prose: str
    code: str


def read_message(text: str) -> Message:
    """Divide a message into objects and words, and drop its reasoning. No text is an error."""
    pieces = scan(text)
    objects, answers, prose, code = [], [], [], []
    for piece, voice in zip(pieces, voices(pieces), strict=True):
        if voice is Voice.REASONING:
            continue
        if isinstance(piece, Words) and piece.in_code:
            code.append(piece.text)
        elif isinstance(piece, Words):
            prose.append(piece.text)
        elif isinstance(piece, Found):
            objects.append(piece)
            prose.append("\n")
            if voice is Voice.SAID and not piece.headless:
                answers.append(piece)
    return Message(objects, answers, "".join(prose), "".join(code))


def encoded_objects(text: str) -> list[JsonObject]:
    """The objects in a string whose content is itself JSON. An ordinary string has none."""
    if not _STARTS_AS_JSON.match(text):
        return []
    return [piece.value for piece in scan(text) if isinstance(piece, Found)]


def unwrap(value: Value, keys: frozenset[str], encodings: int = 0) -> Iterator[JsonObject]:
    """The outermost objects that have one of `keys`, however they are wrapped in objects, lists or strings.

    An object whose wrapper broke off is yielded as not whole, since more may have been meant to follow.
    """
    if isinstance(value, str) and encodings < MAX_ENCODINGS:
        for encoded in encoded_objects(value):
            yield from unwrap(encoded, keys, encodings + 1)
    elif isinstance(value, list):
        for item in value:
            yield from unwrap(item, keys, encodings)
    elif isinstance(value, JsonObject) and value.values(*keys):
        yield value
    elif isinstance(value, JsonObject):
        for inner in unwrap([member.value for member in value.members], keys, encodings):
            yield JsonObject(inner.members, inner.whole and value.whole)


def invalid_output(cause: str) -> EvidenceError:
    """The error for an answer that cannot be read. Its cause is worded for the model."""
    return EvidenceError("invalid_output", cause)


def validation_faults(error: ValidationError) -> str:
    """What a contract refused, field by field."""
    faults = []
    for fault in error.errors()[:10]:
        place = ".".join(map(str, fault["loc"])) or "the answer"
        faults.append(f"{place}: {fault['msg']}")
    return "; ".join(faults)


def read_publication(text: str) -> Publication:
    """The one draft in a reply. Raises `invalid_output`, with a cause that serves as the correction."""
    drafts = _drafts(read_message(text))
    if not drafts:
        raise invalid_output(NO_ANSWER)
    if not all(draft.whole for draft in drafts):
        raise invalid_output(BROKEN_ANSWER)
    if len(drafts) > 1:
        raise invalid_output(f"the reply must hold exactly one answer, not {len(drafts)}")
    fields = _draft_fields(drafts[0])
    try:
        return Publication.model_validate(fields)
    except ValidationError as error:
        raise invalid_output(validation_faults(error)) from None


def _drafts(message: Message) -> list[JsonObject]:
    """The objects that are meant as the draft, which leaves out quoted code and the example beside an answer."""
    drafts = []
    for found in message.answers:
        is_quoted = _is_quoted_code(found)
        for candidate in unwrap(found.value, frozenset(_DRAFT_FIELDS)):
            if candidate.values("commitmessage") or not is_quoted:
                drafts.append(candidate)
    own = [draft for draft in drafts if not _is_example(draft)]
    return own or drafts[:1]


def _is_quoted_code(found: Found) -> bool:
    """Whether an object with no commit message is something that the model quotes, rather than a second try."""
    members = found.value.members
    has_other_keys = any(member.name not in _DRAFT_FIELDS for member in members)
    has_text = any(isinstance(member.value, str) for member in members)
    return found.in_code or has_other_keys or not has_text


def _is_example(draft: JsonObject) -> bool:
    return all(_is_draft_placeholder(member.value) for member in draft.members)


def _is_draft_placeholder(value: Value) -> bool:
    return isinstance(value, str) and any(is_placeholder(field, value) for field in _DRAFT_FIELDS.values())


def _draft_fields(draft: JsonObject) -> dict[str, Value]:
    fields: dict[str, Value] = {}
    for name, field in _DRAFT_FIELDS.items():
        values = draft.values(name)
        if name == "description" and not values:
            values = draft.values("body")  # GitHub's word for it
        for value in values:
            if fields.setdefault(field, value) != value:
                raise invalid_output(f"{field} is given twice")
            if _is_draft_placeholder(value):
                raise invalid_output(f"{field} repeats the example's placeholder; write your own, about this change")
    return fields
