"""Reading one thing that looks like a finding.

It becomes a `Finding` if all of it has one meaning, and is otherwise a claim that the model must state again.
Only the contract's fields are ever taken from a model.
"""

import re
from dataclasses import replace

from evidence_bridge.results.claim import Claim, Side, encodable, shortened
from evidence_bridge.results.outputs import Severity
from evidence_bridge.reviewing.severities import (
    gravest,
    read_rating,
    severity_in_key,
    severity_in_prose,
    severity_in_sentence,
    severity_of,
)
from evidence_bridge.stages.examples import is_placeholder
from evidence_bridge.stages.loose_json import Bare, JsonObject, Member, Value, text_of

_OTHER_BODY_KEYS = (
    *("title", "summary", "finding", "issue", "problem", "description", "message", "comment", "text"),
    *("detail", "details", "explanation"),
)
_PATH_KEYS = ("path", "file", "filename", "filepath", "location")
_LINE_KEYS = ("line", "linenumber", "lineno", "linenum", "lines", "linerange", "startline", "linestart")
QUOTE_KEYS = ("quote", "snippet", "code")
# These can raise a finding's own severity. The other ratings count only where it has none.
_PRIORITY_KEYS = ("priority", "severitylevel", "sev")
_OTHER_RATING_KEYS = (
    *_PRIORITY_KEYS,
    *(
        "prio",
        "level",
        "risk",
        "risklevel",
        "impact",
        "importance",
        "criticality",
        "urgency",
        "rating",
        "rank",
        "grade",
    ),
)
_IGNORED_KEYS = ("endline", "lineend", "sourceline", "repeated")
_KNOWN_KEYS = {"body", "side", "severity", *_PATH_KEYS, *_LINE_KEYS, *QUOTE_KEYS, *_IGNORED_KEYS}
# These take the same words as a severity, and say nothing about it.
_CERTAINTY_KEYS = ("confidence", "certainty", "likelihood", "effort")

# A rating, or the body of an HTTP message in quoted code, has at most this many words. A finding has more.
_FEW_WORDS = 2

_SIDES: dict[str, Side] = {
    **dict.fromkeys(("new", "right", "added", "after", "head", "+"), "new"),
    **dict.fromkeys(("old", "left", "removed", "deleted", "before", "base", "-"), "old"),
}
_LINE = re.compile(r"(?:lines?|l)?[ #+]*(\d{1,9})(?!\d)", re.IGNORECASE)
_LINE_AFTER_PATH = re.compile(r":(\d{1,9})(?:[-:]\d{1,9})?\Z")


def looks_like_finding(item: JsonObject, in_code: bool) -> bool:
    """Whether an object outside a list of findings is meant as one.

    A `body` or a `severity` is enough, unless its value is an expression or the object is marked as code. Then it
    may be quoted from the change, and needs more of a finding's fields.
    """
    item = _flattened(item)
    has_body = any(isinstance(value, str) for value in item.values("body"))
    has_words = bool(_body(item))
    has_path = any(isinstance(value, str) for value in item.values(*_PATH_KEYS))
    has_line = _line(item) is not None
    has_severity = any(map(_is_rating, item.values("severity")))
    has_other_rating = any(map(_is_rating, item.values(*_OTHER_RATING_KEYS)))
    has_sentence = has_body and not _is_brief(_body(item))
    if has_severity and (has_sentence or has_path):
        return True
    if (has_sentence and has_other_rating) or (has_body and has_path and has_line):
        return True
    if has_words and has_path and has_other_rating:
        return True
    if in_code:
        return False
    is_placed = has_path and has_line
    if not item.whole:
        return has_body or has_severity or has_other_rating or is_placed
    if has_severity or (is_placed and (has_words or has_other_rating)):
        return True
    if has_words and any(map(_is_rating, item.values(*_PRIORITY_KEYS))):
        return True
    if has_words and has_path and gravest(map(_hinted_severity, _unknown_members(item))) == "high":
        return True
    return has_body and (has_other_rating or not _is_other_data(item))


def _is_other_data(item: JsonObject) -> bool:
    """Whether an object with a `body` and no rating is plainly no finding, as `{"status": 200, "body": "ok"}` is."""
    others = _unknown_members(item)
    return bool(others) and _is_brief(_body(item)) and not any(map(_hinted_severity, others))


def _is_brief(text: str) -> bool:
    return text.isascii() and len(text.split()) <= _FEW_WORDS


def read_claims(item: JsonObject, inherited: Severity | None) -> list[Claim]:
    """What an object claims. `inherited` is a rating that the key above it gives. A copied example claims nothing."""
    item = _flattened(item)
    if len({text_of(value) for value in item.values("body")}) > 1:
        parts = [_read(part, inherited) for part in _split(item)]
        return [replace(part, fault="it shares one object with another finding") for part in parts]
    if is_example(item):
        return []
    return [_read(item, inherited)]


def read_stray_rating(item: JsonObject) -> list[Claim]:
    """The claim of a rating that a fault has parted from its finding, and left in the broken object around it."""
    ratings = [member for member in item.members if member.name in ("severity", *_OTHER_RATING_KEYS)]
    if item.whole or not any(_is_rating(member.value) for member in ratings):
        return []
    return [_read(JsonObject(ratings), None)]


def read_plain_claim(text: str, inherited: Severity | None) -> Claim:
    """What a string in a list of findings claims."""
    severity = gravest([inherited, severity_in_sentence(text)])
    return Claim(body=encodable(text), severity=severity, fault="it is a string, not an object")


def is_example(item: JsonObject) -> bool:
    """Whether both the words and the file of a finding are the example's, which leaves nothing of the model's."""
    return {"body", "path"} <= set(placeholders(item))


def placeholders(item: JsonObject) -> list[str]:
    """The fields of an answer or a finding that repeat the example."""
    return [member.name for member in item.members if is_placeholder(member.name, text_of(member.value))]


def _read(item: JsonObject, inherited: Severity | None) -> Claim:
    body = _body(item)
    path = _first_text(item, _PATH_KEYS)
    line = _line(item)
    if (suffix := _LINE_AFTER_PATH.search(path)) and line in (None, int(suffix[1])):
        path, line = path[: suffix.start()], int(suffix[1])
    claim = Claim(
        body=_unless_placeholder("body", body),
        path=_unless_placeholder("path", path),
        line=line,
        side=_SIDES.get(_first_text(item, ("side",)).strip().casefold()),
        quote=_unless_placeholder("quote", _first_text(item, QUOTE_KEYS)) or None,
        severity=_severity(item, body, inherited),
        unknown_rating=_unknown_rating(item),
    )
    return replace(claim, fault=_fault(item, claim), body=claim.body or _other_sentences(item))


def _other_sentences(item: JsonObject) -> str:
    """What stands under unknown keys and may be meant as the body, so that a claim with none can still be quoted."""
    texts = texts_in([member.value for member in _unknown_members(item) if isinstance(member.value, str)])
    return encodable("\n\n".join(text for text in texts if not _is_brief(text)))


def _fault(item: JsonObject, claim: Claim) -> str:
    if not item.whole:
        return "its JSON is malformed or cut short"
    if not claim.body.strip():
        return "it has no body of your own"
    if claim.unknown_rating:
        return 'its severity is not "low", "medium" or "high"'
    if not _ratings(item, "severity") and (others := _unknown_members(item)):
        return f'it has no "severity", and "{shortened(others[0].key)}" is not a key of the format'
    if not item.values(*_PATH_KEYS):
        return "it has no path"
    return ""


def _severity(item: JsonObject, body: str, inherited: Severity | None) -> Severity | None:
    """The gravest rating given. Hints count only where the finding has no `severity` of its own."""
    severities = [read_rating(rating) for rating in _ratings(item, "severity", *_PRIORITY_KEYS)]
    if not _ratings(item, "severity"):
        severities += map(read_rating, _ratings(item, *_OTHER_RATING_KEYS))
        severities += [inherited, severity_in_prose(body)]
        severities += map(_hinted_severity, _unknown_members(item))
    return gravest(severities)


def _hinted_severity(member: Member) -> Severity | None:
    """The rating in a member such as `"type": "blocker"`, `"tags": ["critical"]` or `"blocking": true`."""
    if member.name in _CERTAINTY_KEYS:
        return None
    if text_of(member.value).casefold() == "true":
        return severity_in_key(member.key)
    return gravest(map(severity_of, texts_in(member.value)))


def _unknown_rating(item: JsonObject) -> str:
    ratings = _ratings(item, "severity")
    if not ratings:
        # Under a key such as `impact`, a sentence is an explanation.
        ratings = _ratings(item, *_PRIORITY_KEYS)
        ratings += (text for text in _ratings(item, *_OTHER_RATING_KEYS) if len(text.split()) <= _FEW_WORDS)
    for rating in ratings:
        if not read_rating(rating):
            return encodable(rating)
    return ""


def _ratings(item: JsonObject, *names: str) -> list[str]:
    return [text for text in texts_in(item.values(*names)) if text.strip()]


def _is_rating(value: Value) -> bool:
    """Whether a value can be a rating, which an expression in quoted code cannot."""
    if isinstance(value, Bare):
        return value.text.isdigit() or severity_of(value.text) is not None
    return isinstance(value, str | list)


def _unknown_members(item: JsonObject) -> list[Member]:
    known = _KNOWN_KEYS
    if not item.values("body"):
        known = known | set(_OTHER_BODY_KEYS)
    return [member for member in item.members if member.name not in known]


def _body(item: JsonObject) -> str:
    """The `body`, or else all that stands under other words for it, such as a title and a description."""
    body = _first_text(item, ("body",))
    if body.strip():
        return body
    others = [value for value in item.values(*_OTHER_BODY_KEYS) if isinstance(value, str) and value.strip()]
    return "\n\n".join(dict.fromkeys(others))


def _line(item: JsonObject) -> int | None:
    """The line, or the first of a range. One that cannot be read is left for the quote to settle."""
    for name in _LINE_KEYS:
        for text in texts_in(item.values(name)):
            if match := _LINE.match(text.strip()):
                return int(match[1])
    return None


def _first_text(item: JsonObject, names: tuple[str, ...]) -> str:
    """The text under the first of these names that has any. A list is its lines."""
    for name in names:
        for value in item.values(name):
            if not isinstance(value, JsonObject) and (text := "\n".join(texts_in(value))):
                return text
    return ""


def texts_in(value: Value) -> list[str]:
    """Every piece of text in a value, however it is nested."""
    if isinstance(value, JsonObject):
        return texts_in([member.value for member in value.members])
    if isinstance(value, list):
        return [text for inner in value for text in texts_in(inner)]
    if value is None:
        return []
    return [text_of(value)]


def _flattened(item: JsonObject) -> JsonObject:
    """The object with the members of a `location` object as its own."""
    members = []
    for member in item.members:
        if member.name == "location" and isinstance(member.value, JsonObject):
            members += member.value.members
        else:
            members.append(member)
    return JsonObject(members, item.whole)


def _split(item: JsonObject) -> list[JsonObject]:
    """Findings that ran together, parted wherever a key comes again."""
    parts = [JsonObject()]
    seen: set[str] = set()
    for member in item.members:
        if member.name in seen:
            parts.append(JsonObject())
            seen = set()
        seen.add(member.name)
        parts[-1].members.append(member)
    return parts


def _unless_placeholder(field: str, text: str) -> str:
    return "" if is_placeholder(field, text) else encodable(text)
