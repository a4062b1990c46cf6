"""The gap, which is something that a review did not see, and the gaps that follow from the capture alone.

Those that a person can clear are in `unseen.py`, and those of a review's sessions in `reviewing/conclusion.py`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from evidence_bridge.results.coverage import masked_by_path
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.host import Change, Manifest, counted, option_left_nothing, short_path, show_numbers

LINES_CHARS = 60
_NAMED_NOTICES = 20
_NAMED_PATHS = 20
SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Gap:
    """Something that a review lacks. `text` says what, and `cure` what the operator can do about it."""

    text: str
    cure: str = ""
    makes_incomplete: bool = True

    def __str__(self) -> str:
        return f"{self.text}. {self.cure}" if self.cure else self.text

    def about(self, paths: Iterable[str]) -> list[Self]:
        """Return this gap with the paths named in it, or no gap if there are none."""
        named = list(dict.fromkeys(paths))
        return [replace(self, text=naming_paths(self.text, named))] if named else []


def limitation(text: str, cure: str = "") -> Gap:
    """Return a gap with which a review is still complete."""
    return Gap(text, cure, makes_incomplete=False)


UNREAD = Gap("Not read", "Run the review again, or choose a stronger model")
UNREAD_GENERATED = limitation("Generated and not read")
MASKED = limitation("Some lines were masked as possible secrets")


def naming_paths(text: str, paths: list[str]) -> str:
    """Return `TEXT (2 paths): a, b`. It names twenty paths at most, and counts the rest."""
    names = ", ".join(short_path(name) for name in paths[:_NAMED_PATHS])
    if len(paths) > _NAMED_PATHS:
        names += f", and {len(paths) - _NAMED_PATHS} more"
    return f"{text} ({counted(len(paths), 'path')}): {names}"


def capture_gaps(manifest: Manifest) -> list[Gap]:
    """Return the gaps for what no session could have read, because the capture does not hold it."""
    paths_by_gap = defaultdict(list)
    for change in manifest.changes:
        if gap := _gap_of(change):
            paths_by_gap[gap].append(change.path)
    gaps = [named for gap, paths in paths_by_gap.items() for named in gap.about(paths)]
    if option_left_nothing(manifest):
        gaps.append(Gap("Every changed path is excluded", "Narrow --exclude"))
    omissions = manifest.omissions
    cure = "Make the patch again with every change in it (`diff -ruN`, `git diff`), or review the repository"
    gaps += (Gap(f"Not in the patch, so not read: {notice}", cure) for notice in omissions)
    return gaps + notice_gaps([notice for notice in manifest.notices if notice not in omissions])


def _gap_of(change: Change) -> Gap | None:
    if change.left_out == "unreadable":
        return Gap("Unreadable, so not read", "Make it a readable file, or have git ignore it")
    if change.left_out == "excluded":
        return limitation("Excluded, so not read")
    if change.is_deleted_credential:
        return limitation("A deleted credential file, so not read")
    if change.is_opaque and not change.may_hide_code:
        return limitation("Binary, so not read")
    if change.new_mode == SUBMODULE_MODE and not change.left_out:
        return limitation("A submodule has a new commit, whose code was not read")
    return None


def notice_gaps(notices: list[str]) -> list[Gap]:
    gaps = [limitation(f"Notice: {notice}") for notice in notices[:_NAMED_NOTICES]]
    if len(notices) > _NAMED_NOTICES:
        gaps.append(limitation(f"{len(notices) - _NAMED_NOTICES} more notices: see `evidence show`"))
    return gaps


def labelled_values(labelled: Sequence[MaskedLine]) -> list[Gap]:
    """Return the gap that names the lines on which a secret was shown as a label."""
    places = [f"{entry.path}:{show_numbers(entry.lines, LINES_CHARS)}" for entry in masked_by_path(labelled)]
    return limitation("Secret values were shown only as labels").about(places)
