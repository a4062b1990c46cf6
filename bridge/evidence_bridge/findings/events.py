"""The events that change a review's findings, and `apply`, the one function that carries them out.

Nothing about a finding is inferred. It stops counting only when a model closes it or a person dismisses it, and its
id, severity and body never change.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from evidence_bridge.findings.present_lines import Version, on_present_lines
from evidence_bridge.findings.record import Closing, Decision, Ids, Record, words_of

# Past this many, the closed findings that were reported first are forgotten.
MOST_CLOSED = 200
# A few, since the fix itself may have been seen by runs that could not close the finding.
_MOST_OPEN_ON = 4
_PLACE = ("path", "side", "line", "source_line", "quote", "end_line", "suggestion", "mark")


@dataclass(frozen=True)
class Findings:
    """A review's findings during one run. `records` are by id.

    `reported` are the ids that this run has reported, and `latest` those of the last `Reported`, in its order.
    """

    records: Mapping[str, Record] = field(default_factory=dict)
    reported: Set[str] = frozenset()
    latest: Sequence[str] = ()


@dataclass(frozen=True)
class Started:
    """A run starts on a version of the change that is not empty."""

    version: Version


@dataclass(frozen=True)
class Reported:
    """A model reports these findings, which have been placed. Each `id` is the one that it gave, if any."""

    version: Version
    reports: Sequence[Record]


@dataclass(frozen=True)
class Judged:
    """A session that was `given` these findings has read all that it had to, and ended well.

    `closings` are its reasons for closing some of them, by id.
    """

    version: Version
    given: Set[str]
    closings: Mapping[str, str]


@dataclass(frozen=True)
class Decided:
    """People's dismissals are now these and no others, by id."""

    decisions: Mapping[str, Decision]


def apply(findings: Findings, event: Started | Reported | Judged | Decided) -> Findings:
    """Return the findings as they stand after an event."""
    records = list(findings.records.values())
    match event:
        case Reported():
            return _with_reports(findings, event)
        case Started():
            findings = Findings()
            present = on_present_lines(_without_oldest_closed(records), event.version)
            records = [_at_start(record, event.version) for record in present]
        case Judged():
            unrepeated = event.given - findings.reported
            records = [_judged(record, event) if record.id in unrepeated else record for record in records]
        case Decided():
            records = [_decided(record, event.decisions.get(record.id)) for record in records]
    return replace(findings, records={record.id: record for record in records})


def awaits_judgement(record: Record, version: Version) -> bool:
    """Return whether a session should be given this finding. On the same patch nothing can be closed."""
    if record.state != "open" or version.patch.is_same(record.reported_on):
        return False
    # The first releases did not record the patch. Then only a line that has gone shows that it differs.
    if record.judged is None:
        return record.line_is_gone
    if version.patch.is_same(record.judged):
        return False
    # Where other exclusions leave the whole in doubt, its own file can still tell.
    file_differs = record.judged_file and version.patch_of(record.path).differs_from(record.judged_file)
    return bool(file_differs) or version.patch.differs_from(record.judged)


def _without_oldest_closed(records: list[Record]) -> list[Record]:
    listed = [record.id for record in records if record.closing and not record.closing.is_recent]
    forgotten = set(listed[:-MOST_CLOSED])
    return [record for record in records if record.id not in forgotten]


def _at_start(record: Record, version: Version) -> Record:
    if record.closing and _has_come_back(record, record.closing, version):
        record = record.but(closing=None, repeated=True)
    if record.closing:
        return record
    # After a rebase or under other exclusions the same patch has other digests, by which the next run must know it.
    if record.state == "open" and not version.is_hidden(record.path) and not awaits_judgement(record, version):
        record = _as_judged(record, version)
    others = [patch for patch in record.open_on if patch != version.patch]
    return record.but(open_on=[*others, version.patch][-_MOST_OPEN_ON:])


def _has_come_back(record: Record, closing: Closing, version: Version) -> bool:
    """Return whether the code of a closed finding is in the change again."""
    if any(map(version.patch.is_same, [record.reported_on, record.judged, *record.open_on])):
        return True
    if closing.file_had_changed and version.patch_of(record.path).is_same(record.judged_file):
        return True
    is_a_changed_line = record.line is not None and record.mark is not None and record.mark.marker != " "
    return closing.line_was_gone and is_a_changed_line


def _as_judged(record: Record, version: Version) -> Record:
    return record.but(judged=version.patch, judged_file=version.patch_of(record.path))


def _judged(record: Record, event: Judged) -> Record:
    version = event.version
    if not awaits_judgement(record, version):
        return record
    if record.id not in event.closings:
        return _as_judged(record, version)
    file_had_changed = not version.patch_of(record.path).is_same(record.judged_file)
    return record.but(
        closing=Closing(event.closings[record.id], record.line_is_gone, file_had_changed),
        open_on=[patch for patch in record.open_on if not patch.is_same(version.patch)],
    )


def _decided(record: Record, decision: Decision | None) -> Record:
    """Return the record with this decision or with none. A person's decision outweighs a closing."""
    if decision == record.decision:
        return record
    return record.but(decision=decision, closing=None)


def _with_reports(findings: Findings, event: Reported) -> Findings:
    records = dict(findings.records)
    reported = set(findings.reported)
    ids = Ids(records)
    known: defaultdict[Hashable, list[str]] = defaultdict(list)  # the ids that each sign leads to
    for record in records.values():
        for sign in _signs_of(record):
            known[sign].append(record.id)
    known_words = {words for record in records.values() for words in _wordings(record)}

    def our_order(report: Record) -> tuple[bool, int, int, str]:
        """Sort known words first, to take their own finding, and so that ids do not follow the model's order."""
        return words_of(report.body) not in known_words, report.number or 0, report.rank, report.body

    latest = [""] * len(event.reports)
    for index, report in sorted(enumerate(event.reports), key=lambda pair: our_order(pair[1])):
        signs = [_line_of(report), report.id, (report.path, words_of(report.body))]
        candidates = [records[name] for sign in signs for name in known[sign]]
        if repeated := _repeated_by(report, candidates, reported):
            record = _with_repeat(repeated, report)
        else:
            record = report.but(id=ids.new(report))
        records[record.id] = _as_judged(record, event.version).but(reported_on=event.version.patch)
        reported.add(record.id)
        latest[index] = record.id
        for sign in _signs_of(record):
            known[sign].append(record.id)
    return Findings(records, reported, latest)


def _line_of(record: Record) -> Hashable:
    return record.path, record.line is not None and record.side == "old", record.number


def _wordings(record: Record) -> list[str]:
    return [words_of(text) for text in record.wordings]


def _signs_of(record: Record) -> list[Hashable]:
    """Return what a report can repeat a finding by: its line, or while it has none, its id or its path and words."""
    if record.number:
        return [_line_of(record)]
    return [record.id, *((record.path, words) for words in _wordings(record))]


def _repeated_by(report: Record, candidates: list[Record], reported: Set[str]) -> Record | None:
    """Return the finding that a report repeats, of those whose signs it has."""
    words = words_of(report.body)

    def can_be_repeated(record: Record) -> bool:
        if record.rank != report.rank:
            return False
        is_other_code = not record.is_as_dismissed or bool(record.number) != bool(report.number)
        if record.state == "dismissed" and is_other_code:
            return False
        # Within one run, other words on the same line are another finding.
        return record.id not in reported or not record.number or words in _wordings(record)

    def distance(record: Record) -> tuple[bool, bool, bool]:
        return words not in _wordings(record), record.id != report.id, record.state != "open"

    return min(filter(can_be_repeated, candidates), key=distance, default=None)


def _with_repeat(record: Record, report: Record) -> Record:
    if words_of(report.body) not in _wordings(record):
        record = record.but(also=[*record.also, report.body])
    if report.number and (report.suggestion or not record.number):
        record = record.but(**{name: getattr(report, name) for name in _PLACE})
    # A model has now said in which file it lies.
    if report.number:
        record = record.but(moved_from=None)
    return record.but(closing=None)
