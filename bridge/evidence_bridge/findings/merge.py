"""Joins the findings of two runs that may not have known of each other, and cuts a finding's words for storing.

No open finding is lost, and none of its words. Where the runs disagree, the finding stays open.
"""

from collections.abc import Callable, Sequence, Set

from evidence_bridge.findings.record import Ids, Patch, Record, words_of

_CUT = "…"


def merged(posted: Sequence[Record], own: Sequence[Record], built_on: Set[str] = frozenset()) -> list[Record]:
    """Return the findings that are `posted` already, brought up to date by a run's `own`, and then its others.

    People may have answered a posted finding by its id, so it keeps that. Another with the same id gets a new one.
    `built_on` are the ids of those that the run is known to have started from.
    """
    twins: dict[str, Record] = {}  # by the posted one's id
    others = {record.id: record for record in own}
    for is_twin in _SIGNS_OF_A_TWIN:
        for record in posted:
            if record.id in twins:
                continue
            alike = (each for each in others.values() if is_twin(record, each) and not _are_apart(record, each))
            if twin := next(alike, None):
                twins[record.id] = others.pop(twin.id)

    records = {record.id: record for record in posted}
    for name, twin in twins.items():
        records[name] = _joined(records[name], twin, is_built_on=name in built_on)
    taken = {*records, *others}
    for record in others.values():
        name = Ids(taken).new(record) if record.id in records else record.id
        taken.add(name)
        records[name] = record.but(id=name)
    return list(records.values())


def with_additions(posted: Sequence[Record], own: Sequence[Record]) -> list[Record]:
    """Return the `posted` findings with the open ones and the words that `own` adds, and no other change."""
    before = {record.id: record for record in posted}
    records = []
    for record in merged(posted, own):
        if record.id in before:
            records.append(before[record.id].but(body=record.body, also=record.also))
        elif record.state == "open":
            records.append(record)
    return records


def abridged(record: Record, chars: int) -> Record:
    """Return the record with so many characters of each wording, and no code. `merged` still knows it."""

    def cut(text: str) -> str:
        return text if len(text) <= chars else text[:chars] + _CUT

    if record.decision:
        record = record.but(decision=record.decision.but(reason=cut(record.decision.reason)))
    also = list(map(cut, record.also))
    return record.but(body=cut(record.body), also=also, quote=None, suggestion=None, end_line=None)


def _says(text: str, other: str) -> bool:
    """Return whether `text` has all the words of `other`."""
    is_its_start = other.endswith(_CUT) and text.startswith(other.removesuffix(_CUT))
    return is_its_start or words_of(text) == words_of(other)


def _unsaid(record: Record, other: Record) -> list[str]:
    """Return the wordings of `other` that `record` lacks."""
    return [words for words in other.wordings if not any(_says(text, words) for text in record.wordings)]


def _share_words(one: Record, other: Record) -> bool:
    return other.body not in _unsaid(one, other) or one.body not in _unsaid(other, one)


def _share_a_line(one: Record, other: Record) -> bool:
    if one.path != other.path:
        return False
    if one.mark and other.mark:
        return (one.mark.text, one.mark.neighbours) == (other.mark.text, other.mark.neighbours)
    return one.mark == other.mark and one.number == other.number and _share_words(one, other)


# How two records can be of one finding, the surest first.
_SIGNS_OF_A_TWIN: tuple[Callable[[Record, Record], bool], ...] = (
    lambda one, other: one.id == other.id and _share_words(one, other),
    lambda one, other: _share_a_line(one, other) and _share_words(one, other),
    _share_a_line,
)


def _last_seen_on(record: Record) -> Patch | None:
    return record.open_on[-1] if record.open_on else record.judged


def _are_apart(one: Record, other: Record) -> bool:
    """Return whether they are surely two findings: of two severities, or on two lines of one version."""
    if one.rank != other.rank:
        return True
    if one.closing or other.closing or not (one.number and other.number and one.judged):
        return False
    return _last_seen_on(one) == _last_seen_on(other) and (one.path, one.number) != (other.path, other.number)


def _closing_stands(posted: Record, own: Record, *, is_built_on: bool) -> bool:
    """Return whether a run's closing answers for the posted finding. It can't for a report that the run never saw."""
    # A run with an older start may have closed it on a patch on which it had already been judged.
    versions = [posted.reported_on] if is_built_on else [posted.reported_on, posted.judged]
    known = [own.reported_on, own.judged, *own.open_on]
    return all(any(map(version.is_same, known)) for version in versions if version) and not _unsaid(own, posted)


def _joined(posted: Record, own: Record, *, is_built_on: bool) -> Record:
    """Return one record for a finding that both runs have."""
    record = own
    if own.closing and not posted.closing and not _closing_stands(posted, own, is_built_on=is_built_on):
        record = posted
    elif not own.closing and posted.judged and posted.judged == _last_seen_on(own) != own.reported_on:
        # Or a further run on this same patch could close it.
        record = own.but(judged=posted.judged, judged_file=posted.judged_file, reported_on=posted.reported_on)

    body, *also = (next((text for text in own.wordings if _says(text, cut)), cut) for cut in posted.wordings)
    record = record.but(id=posted.id, body=body, also=also)
    return record.but(also=[*also, *_unsaid(record, own)])
