"""The gap, which is something that a review did not see, and which kinds of gap make it incomplete.

The gaps that follow from the capture alone are found here, or in `unseen.py` if a person can clear them. Those of a
review's sessions are found in `reviewing/conclusion.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from evidence_bridge.results.coverage import Coverage, masked_by_path
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.host import Manifest, counted, option_left_nothing, short_path, show_numbers

LINES_CHARS = 60
_NAMED_NOTICES = 20
_NAMED_PATHS = 20
SUBMODULE_MODE = "160000"


class GapKind(StrEnum):
    """The kinds of gap. Every one but `LIMITATION` makes a review incomplete. Results store these names."""

    NOT_REVIEWED = auto()
    SESSION_CAP = auto()
    TOKEN_BUDGET = auto()
    UNREAD = auto()
    NO_TOOL_CALLS = auto()
    SWALLOWED_LINES = auto()
    HISTORY_SHORTENED = auto()
    PROMPT_CUT = auto()
    MODEL_INCOMPLETE = auto()
    NOT_CAPTURED = auto()
    LIMITATION = auto()


@dataclass(frozen=True)
class Gap:
    """Something that a review lacks. `text` says what, and `cure` what the operator can do about it."""

    kind: GapKind
    text: str
    cure: str = ""

    @property
    def makes_incomplete(self) -> bool:
        return self.kind is not GapKind.LIMITATION

    @property
    def limitation(self) -> str:
        return f"{self.text}. {self.cure}" if self.cure else self.text


def naming_paths(text: str, paths: list[str]) -> str:
    """Return `TEXT (2 paths): a, b`. It names twenty paths at most, and counts the rest."""
    names = ", ".join(short_path(name) for name in paths[:_NAMED_PATHS])
    if len(paths) > _NAMED_PATHS:
        names += f", and {len(paths) - _NAMED_PATHS} more"
    return f"{text} ({counted(len(paths), 'path')}): {names}"


def about_paths(kind: GapKind, text: str, paths: list[str], cure: str = "") -> list[Gap]:
    """Return one gap that names the paths, or none if there are none."""
    if not paths:
        return []
    return [Gap(kind, naming_paths(text, list(dict.fromkeys(paths))), cure)]


def capture_gaps(manifest: Manifest) -> list[Gap]:
    """Return the gaps for what no session could have read, because the capture does not hold it."""
    changes = manifest.changes

    def left_out(reason: str) -> list[str]:
        return [change.path for change in changes if change.left_out == reason]

    gaps = [
        *about_paths(
            GapKind.NOT_CAPTURED,
            "Unreadable, so not read",
            left_out("unreadable"),
            "Make it a readable file, or have git ignore it",
        ),
        *about_paths(GapKind.LIMITATION, "Excluded, so not read", left_out("excluded")),
        *about_paths(
            GapKind.LIMITATION,
            "A deleted credential file, so not read",
            [change.path for change in changes if change.is_deleted_credential],
        ),
        *about_paths(
            GapKind.LIMITATION,
            "Binary, so not read",
            [change.path for change in changes if change.is_opaque and not change.may_hide_code],
        ),
        *about_paths(
            GapKind.LIMITATION,
            "A submodule has a new commit, whose code was not read",
            [change.path for change in changes if change.new_mode == SUBMODULE_MODE and not change.left_out],
        ),
    ]
    if option_left_nothing(manifest):
        gaps.append(Gap(GapKind.NOT_CAPTURED, "Every changed path is excluded", "Narrow --exclude"))
    omissions = manifest.omissions
    others = [notice for notice in manifest.notices if notice not in omissions]
    return gaps + _omission_gaps(omissions) + notice_gaps(others)


def _omission_gaps(omissions: list[str]) -> list[Gap]:
    cure = "Make the patch again with every change in it (`diff -ruN`, `git diff`), or review the repository"
    return [Gap(GapKind.NOT_CAPTURED, f"Not in the patch, so not read: {notice}", cure) for notice in omissions]


def notice_gaps(notices: list[str]) -> list[Gap]:
    gaps = [Gap(GapKind.LIMITATION, f"Notice: {notice}") for notice in notices[:_NAMED_NOTICES]]
    if len(notices) > _NAMED_NOTICES:
        gaps.append(Gap(GapKind.LIMITATION, f"{len(notices) - _NAMED_NOTICES} more notices: see `evidence show`"))
    return gaps


def masked_values(coverage: Coverage) -> list[Gap]:
    paths = [entry.path for entry in coverage.masked]
    return about_paths(GapKind.LIMITATION, "Some lines were masked as possible secrets", paths)


def labelled_values(labelled: Sequence[MaskedLine]) -> list[Gap]:
    """Return the gap that names the lines on which a secret was shown as a label."""
    places = [f"{entry.path}:{show_numbers(entry.lines, LINES_CHARS)}" for entry in masked_by_path(labelled)]
    return about_paths(GapKind.LIMITATION, "Secret values were shown only as labels", places)


def unread_generated(paths: list[str]) -> list[Gap]:
    return about_paths(GapKind.LIMITATION, "Generated and not read", paths)
