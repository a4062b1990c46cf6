"""What a saved review lets this one skip. These are plain functions; `planning.py` acts on what they find.

With the same capture, slices that finished with no gap stand. After a push, a file is skipped only if it is the same,
its slice had no gap, and no finding concerns it. Whenever there is doubt, it is reviewed again.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from evidence_bridge.results.coverage import chunk_numbers
from evidence_bridge.results.gaps import naming_paths
from evidence_bridge.results.outputs import Finding
from evidence_bridge.results.records import FileRecord, SavedReview, Settings, SliceRecord, Verdict
from evidence_bridge.reviewing.conclusion import slice_gaps
from evidence_bridge.tools.masking import MaskedLine

_SETTING_NAMES = {
    "base": "base commit",
    "model": "model",
    "effort": "effort",
    "task": "task",
    "exclude": "set of exclusions",
    "sealed": "choice of --sealed",
    "include_generated": "choice of --include-generated",
    "include_credentials": "choice of --include-credentials",
    "source_access": "access to the source",
    "conventions": "set of conventions",
}


@dataclass(frozen=True)
class EarlierFinding:
    """A finding from before a push. `concerns` are the paths whose sessions should check it again."""

    finding: Finding
    concerns: frozenset[str]


@dataclass(frozen=True)
class Push:
    """`carried` stands for the skipped files, if there are any. `moved` is false if nothing needs a new look."""

    carried: SliceRecord | None
    findings: list[EarlierFinding]
    moved: bool


def why_nothing_is_skipped(saved: SavedReview | None, settings: Settings, files: Sequence[FileRecord]) -> str | None:
    """None if this review can build on the saved one."""
    if saved is None:
        return "the saved result has no record of how its review was run"
    for field, name in _SETTING_NAMES.items():
        if getattr(saved.settings, field) != getattr(settings, field):
            return f"the saved review had another {name}"
    # Whatever was clean beside such a file may depend on its change.
    if gone := sorted({file.path for file in saved.files} - {file.path for file in files}):
        return naming_paths("the saved review had paths that have since left the change", gone)
    return None


def after_push(saved: SavedReview, files: Sequence[FileRecord], required: Set[int]) -> Push:
    """Compare a saved review with another capture, whose `files` include all of its paths."""
    old_numbers = chunk_numbers(saved.files)
    new_numbers = chunk_numbers(files)
    old_fingerprints = {file.path: file.fingerprint for file in saved.files}
    unchanged = {file.path for file in files if old_fingerprints.get(file.path) == file.fingerprint}

    findings = _earlier_findings(saved, old_numbers)
    concerned = {path for earlier in findings for path in earlier.concerns}
    whole_slices = [record for record in saved.slices if not slice_gaps(record)]
    clean = _chunks_answered_for(whole_slices, saved.slices)

    renumbered: dict[int, int] = {}
    for path in unchanged - concerned:
        if clean.issuperset(old_numbers[path]):
            renumbered.update(zip(old_numbers[path], new_numbers[path], strict=True))
    moved = len(unchanged) < len(files) or bool(findings) or len(whole_slices) < len(saved.slices)
    return Push(_carried(whole_slices, renumbered, required), findings, moved)


def _earlier_findings(saved: SavedReview, numbers: dict[str, range]) -> list[EarlierFinding]:
    path_of = {number: path for path, run in numbers.items() for number in run}
    found = []
    for record in saved.slices:
        slice_paths = frozenset(path_of[number] for number in (*record.required, *_optional(record, saved.slices)))
        # A slice with a gap may never have checked the findings that it was given.
        unchecked = record.to_check if slice_gaps(record) else []
        for finding in (*record.findings, *unchecked):
            concerns = frozenset([finding.path])
            if finding.path not in slice_paths:
                # Nothing says which of the slice's files led to a finding outside them.
                concerns |= slice_paths
            found.append(EarlierFinding(finding, concerns))
    return found


def _optional(record: SliceRecord, records: Sequence[SliceRecord]) -> set[int]:
    """The chunks that a slice read although no slice had to."""
    extra = set(record.delivered) - set(record.required)
    if extra:
        extra.difference_update(*(other.required for other in records))
    return extra


def _chunks_answered_for(chosen: Sequence[SliceRecord], records: Sequence[SliceRecord]) -> set[int]:
    chunks: set[int] = set()
    for record in chosen:
        chunks.update(record.required, _optional(record, records))
    return chunks


def _carried(records: Sequence[SliceRecord], renumbered: dict[int, int], required: Set[int]) -> SliceRecord | None:
    """One record for the skipped chunks, under their new numbers, with the limitations that they had."""
    if not renumbered:
        return None
    masked: list[MaskedLine] = []
    media: set[int] = set()
    limitations: list[str] = []
    for record in records:
        own = _chunks_answered_for([record], records) & renumbered.keys()
        masked += (replace(line, chunk=renumbered[line.chunk]) for line in record.masked if line.chunk in own)
        media.update(renumbered[number] for number in own.intersection(record.media))
        if own and record.verdict:
            limitations += record.verdict.limitations
    chunks = sorted(renumbered.values())
    return SliceRecord(
        origin="carried",
        required=[number for number in chunks if number in required],
        delivered=chunks,
        media=sorted(media),
        masked=masked,
        verdict=Verdict(complete=True, limitations=list(dict.fromkeys(limitations)), summary=""),
    )
