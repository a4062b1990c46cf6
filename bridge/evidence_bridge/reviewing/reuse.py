"""The rules for which files a review may skip, because a saved review read them. `plan.py` acts on them.

If every file is the same, the slices that finished with no gap stand. Otherwise a file is skipped only if it is the
same, its slice had no gap, and so is every file that it was shown as referring to. In any doubt it is read again.
Findings are carried over whatever is read, and the file of one that a session must judge is never skipped.
"""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace

from evidence_bridge.results.coverage import chunk_numbers
from evidence_bridge.results.gaps import naming_paths
from evidence_bridge.results.records import FileRecord, SavedReview, Settings, SliceRecord
from evidence_bridge.results.result import StageResult
from evidence_bridge.reviewing.conclusion import slice_gaps

_SETTING_NAMES = {
    "model": "model",
    "effort": "effort",
    "task": "task",
    "exclude": "set of exclusions",
    "only": "choice of --only",
    "sealed": "choice of --sealed",
    "include_generated": "choice of --include-generated",
    "include_credentials": "choice of --include-credentials",
    "source_access": "access to the source",
    "conventions": "set of conventions",
}


def why_nothing_is_skipped(earlier: StageResult, settings: Settings, files: Sequence[FileRecord]) -> str | None:
    """Return why this review cannot reuse an earlier one's reading. None if it can, or if that one read nothing."""
    saved = earlier.saved
    if saved is None:
        return "the saved result has no record of how its review was run" if earlier.coverage.delivered else None
    for field, name in _SETTING_NAMES.items():
        if getattr(saved.settings.concealed(), field) != getattr(settings.concealed(), field):
            return f"the saved review had another {name}"
    # Whatever was clean beside such a file may depend on its change.
    if gone := sorted({file.path for file in saved.files} - {file.path for file in files}):
        return naming_paths("the saved review had paths that have since left the change", gone)
    return None


def carried(
    saved: SavedReview, files: Sequence[FileRecord], required: Set[int], read_again: Set[int]
) -> list[SliceRecord]:
    """Return the parts of the saved slices that can be skipped of a version whose `files` include all its paths."""
    old_numbers = chunk_numbers(saved.files)
    new_numbers = chunk_numbers(files)
    was_required = {number for record in saved.slices for number in record.required}
    whole_slices = [record for record in saved.slices if not slice_gaps(record)]
    clean = {number for record in whole_slices for number in record.answers_for(was_required)}
    # What a mask takes depends on the text before it, which may have changed.
    clean -= {line.chunk for record in whole_slices for line in record.masked if line.swallowed}

    same = [file for file in set(saved.files).intersection(files) if read_again.isdisjoint(new_numbers[file.path])]
    reusable = {file.path for file in same if clean.issuperset(old_numbers[file.path])}
    renumbered: dict[int, int] = {}
    for path in _standing_alone(reusable, saved):
        renumbered.update(zip(old_numbers[path], new_numbers[path], strict=True))
    parts = [_part(record, record.answers_for(was_required), renumbered, required) for record in whole_slices]
    return [part for part in parts if part.delivered]


def _standing_alone(reusable: set[str], saved: SavedReview) -> set[str]:
    """Return the paths that do not lead, through what they were shown as referring to, to a file that is read again."""
    path_of = {number: path for path, run in chunk_numbers(saved.files).items() for number in run}
    needs: defaultdict[str, set[str]] = defaultdict(set)
    for record in saved.slices:
        for number, needed in record.references.items():
            needs[path_of[number]].update(path_of[each] for each in needed)
    while falling := {path for path in reusable if not needs[path] <= reusable}:
        reusable = reusable - falling
    return reusable


def _part(record: SliceRecord, read: Set[int], renumbered: dict[int, int], required: Set[int]) -> SliceRecord:
    """Return a record for the skipped chunks of those that a slice `read`, with their new numbers and limitations."""
    own = read & renumbered.keys()
    references = {}
    for number in own & record.references.keys():
        references[renumbered[number]] = [renumbered[needed] for needed in record.references[number]]
    chunks = sorted(renumbered[number] for number in own)
    return SliceRecord(
        origin="carried",
        required=[number for number in chunks if number in required],
        delivered=chunks,
        references=references,
        media=[renumbered[number] for number in record.media if number in own],
        masked=[replace(line, chunk=renumbered[line.chunk]) for line in record.masked if line.chunk in own],
        verdict=record.verdict and replace(record.verdict, summary=""),
    )
