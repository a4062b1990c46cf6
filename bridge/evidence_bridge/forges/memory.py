"""The review that a request remembers, as one hidden line of our summary comment.

The line is `<!-- evidence-memory:DATA -->`. DATA is the base64 of a zlib stream of a stored result that holds only what
the next run builds on. Later releases must open it, as they must any stored result.
"""

import base64
import zlib
from collections.abc import Iterator, Set
from dataclasses import replace

from evidence_bridge.findings.merge import abridged, merged
from evidence_bridge.findings.record import Record
from evidence_bridge.forges.forge import ForgeError
from evidence_bridge.results.loader import parse_result
from evidence_bridge.results.records import SavedReview
from evidence_bridge.results.result import StageResult, carried_over, empty_review
from evidence_bridge.results.state import ReviewState

_OPENING, _ENDING = "<!-- evidence-memory:", " -->"
# Four times what 200 findings on 1,000 files take. Each JSON value costs time to check, however short it is.
_MAX_UNPACKED_BYTES = 2 * 1024 * 1024
_MAX_COMMAS = 70_000
# The lengths to which words are cut, in turn.
_WORDS_CHARS = (1000, 400, 200, 100, 40)

EMPTY = empty_review()


def joined(
    memory: StageResult, result: StageResult, built_on: Set[str] = frozenset(), *, is_overtaken: bool = False
) -> StageResult:
    """Return the result with all that the memory holds and it lacks. `built_on` is as for `merged`.

    A run that `is_overtaken` saw another change than the request's, so it closes none of the memory's findings.
    """
    findings = merged(memory.state.findings, result.state.findings, built_on)
    if is_overtaken:
        unclosed = {record.id for record in memory.state.findings if not record.closing}
        findings = [record.but(closing=None) if record.id in unclosed else record for record in findings]
    # `--only` may have matched nothing in a change that is not empty, and then every open finding still counts.
    may_have_changes = is_overtaken or (result.locations is not None and result.locations.anchor is not None)
    if result.outcome == "no_changes" and may_have_changes and any(record.state == "open" for record in findings):
        result = result.but(outcome="completed")
    return result.but(saved=result.saved or memory.saved).with_state(replace(result.state, findings=findings))


def packed(result: StageResult, room: int) -> str:
    """Return the line that remembers a result, in at most `room` characters. Raises `post_failed` if none fits."""
    state = carried_over(result).state
    # A quote with no line may be of a file that has since been excluded.
    findings = [record if record.number else record.but(quote=None) for record in state.findings]
    for saved, kept in _ever_smaller(result.saved and _public(result.saved), findings):
        memory = EMPTY.but(saved=saved, state=ReviewState(findings=kept, cleared=state.cleared))
        data = memory.model_dump_json().encode()
        line = _OPENING + base64.b64encode(zlib.compress(data, 9)).decode() + _ENDING
        if len(line) <= room and not _is_too_large(data):
            return line
    raise ForgeError(f"{len(findings)} findings are more than one comment can remember. Split the request")


def unpacked(line: str) -> StageResult:
    """Return what a summary's second line remembers. Raises `ValueError` if it is damaged."""
    if not line:  # as up to release 0.3.0
        return EMPTY
    if not (line.startswith(_OPENING) and line.endswith(_ENDING)):
        raise ValueError("the line after its marker is no memory")
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(base64.b64decode(line[len(_OPENING) : -len(_ENDING)]), _MAX_UNPACKED_BYTES + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from error
    if _is_too_large(data):
        raise ValueError("it unpacks to more than any that we write")
    if not stream.eof:
        raise ValueError("it is cut short")
    stored = parse_result(data)
    return EMPTY.but(saved=stored.saved).with_state(stored.state)


def _is_too_large(data: bytes) -> bool:
    return len(data) > _MAX_UNPACKED_BYTES or data.count(b",") > _MAX_COMMAS


def _public(saved: SavedReview) -> SavedReview:
    """Return it without the operator's settings, which can name private paths."""
    return replace(saved, settings=saved.settings.concealed())


def _ever_smaller(
    saved: SavedReview | None, findings: list[Record]
) -> Iterator[tuple[SavedReview | None, list[Record]]]:
    """Yield what could be remembered, the most first. `judged` never goes, or a re-run could close a finding."""
    yield saved, findings
    yield None, findings
    findings = [record for record in findings if not record.closing]
    yield None, findings
    for chars in _WORDS_CHARS:
        yield None, [abridged(record, chars) for record in findings]
    yield None, [abridged(record, _WORDS_CHARS[-1]).but(judged_file=None) for record in findings]
