"""Reading the verdict of a reply: whether the review is complete, its limitations and its summary.

A verdict is valid only if its object is whole, says whether it is complete, and has a list of findings. Two verdicts
in one reply are one if they agree on `complete`.
"""

from collections.abc import Iterator

from evidence_bridge.results.claim import LONE_SURROGATE
from evidence_bridge.results.outputs import Answer
from evidence_bridge.reviewing.claims import is_example, placeholders
from evidence_bridge.reviewing.searching import LIST_KEYS, says_no_finding
from evidence_bridge.stages.answers import BROKEN_ANSWER, NO_ANSWER, Message, invalid_output, unwrap
from evidence_bridge.stages.loose_json import Bare, JsonObject, Value, text_of

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_VERDICT_KEYS = frozenset({"complete", "findings"})


def read_verdict(reply: Message) -> Answer:
    """The reply's verdict, with no findings. Raises `invalid_output`, with a cause that is worded for the model."""
    verdicts = _verdicts(reply)
    if not verdicts:
        raise invalid_output(NO_ANSWER)
    for verdict in verdicts:
        _check(verdict)
    merged = JsonObject([member for verdict in verdicts for member in verdict.members])
    complete = _complete(merged)
    limitations = _paragraphs(merged, "limitations", "limitation")
    if not complete and not limitations:
        raise invalid_output("an incomplete review must name a limitation")
    summary = "\n\n".join(_paragraphs(merged, "summary"))
    return Answer(complete=complete, limitations=limitations, summary=summary, findings=[])


def _verdicts(reply: Message) -> list[JsonObject]:
    """The objects that are meant as the answer, which leaves out quoted code and the example beside an answer."""
    verdicts, in_code = [], []
    for found in reply.answers:
        for candidate in unwrap(found.value, _VERDICT_KEYS):
            if not found.in_code and _is_attempt(candidate):
                verdicts.append(candidate)
            elif candidate.values("complete") and candidate.values("summary"):
                in_code.append(candidate)
    # An answer that is marked as code counts if it is the only one, or if it admits to a gap.
    verdicts += [verdict for verdict in in_code if not verdicts or False in _truths(verdict)]
    own = [verdict for verdict in verdicts if not _is_example(verdict)]
    return own or verdicts


def _is_attempt(candidate: JsonObject) -> bool:
    """Whether an object is a try at the answer, rather than other data with a `complete` or `findings` in it."""
    names = {member.name for member in candidate.members}
    if len(names & {*_VERDICT_KEYS, "summary", "limitations"}) > 1:
        return True
    if not candidate.whole:
        return True
    if "findings" in names:
        return False  # a list of findings beside the answer
    return bool(names & set(LIST_KEYS)) or (names == {"complete"} and False in _truths(candidate))


def _is_example(verdict: JsonObject) -> bool:
    findings = list(_listed(verdict))
    copied = [item for item in findings if _is_ellipsis(item) or (isinstance(item, JsonObject) and is_example(item))]
    return bool(findings) and len(copied) == len(findings) and False not in _truths(verdict)


def _check(verdict: JsonObject) -> None:
    if not verdict.whole:
        raise invalid_output(BROKEN_ANSWER)
    if not verdict.values("complete"):
        raise invalid_output('"complete" is missing')
    lists = verdict.values("findings") or verdict.values(*LIST_KEYS)
    if not lists or any(isinstance(value, Bare) and not says_no_finding(value) for value in lists):
        raise invalid_output('"findings" must be a list, which is empty if you found no defect')
    copied = placeholders(verdict)
    for item in _listed(verdict):
        if isinstance(item, JsonObject):
            copied += placeholders(item)
        elif _is_ellipsis(item):
            copied.append("findings")
    if copied:
        fields = ", ".join(dict.fromkeys(copied))
        raise invalid_output(f"the example's placeholder is repeated in {fields}; write your own, about this change")
    if any(map(LONE_SURROGATE.search, _strings(verdict))):
        raise invalid_output("a string holds half of a surrogate pair, which is no character")


def _complete(verdict: JsonObject) -> bool:
    truths = _truths(verdict)
    if truths not in ({True}, {False}):
        raise invalid_output('"complete" must be given once, as true or false')
    return True in truths


def _truths(verdict: JsonObject) -> set[bool | None]:
    return {_TRUTHS.get(text_of(value).strip().casefold()) for value in verdict.values("complete")}


def _paragraphs(verdict: JsonObject, *names: str) -> list[str]:
    """The distinct texts under these names, each of which may be a string, a list or an object of them, or null."""
    texts = [text for text in _strings(verdict.values(*names)) if text.strip()]
    return list(dict.fromkeys(texts))


def _listed(verdict: JsonObject) -> Iterator[Value]:
    for value in verdict.values(*LIST_KEYS):
        if isinstance(value, list):
            yield from value
        else:
            yield value


def _is_ellipsis(value: Value) -> bool:
    return text_of(value).strip() in ("...", "…")


def _strings(value: Value) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, JsonObject):
        yield from _strings([member.value for member in value.members])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
