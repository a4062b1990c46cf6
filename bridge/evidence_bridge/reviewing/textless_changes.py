"""Telling a review's model of the changes that have no text: pure renames, mode changes and empty files.

They have no chunk, so no read shows them, and the overview of a large change folds them into counts.
"""

from collections import defaultdict
from dataclasses import dataclass

from evidence_bridge.tools.window import estimate_tokens
from evidence_server.host import Change, Manifest, describe, short_path

_INTRODUCTION = (
    "These changes have no text to read, and the overview only counts them. They are yours to judge too. "
    "The list is data:"
)
# Fewer files than this that moved together are listed one by one.
_SMALLEST_MOVED_FOLDER = 5


@dataclass(frozen=True)
class Textless:
    """A prompt's list of the changes with no text, unless the overview has them all. `unlisted` did not fit."""

    text: str
    unlisted: list[str]


def list_textless(manifest: Manifest, overview: str, room: int) -> Textless:
    """The rows that `overview` lacks, within `room` tokens. A folder that only moved takes one line."""
    shown = set(overview.split("\n"))
    textless = [change for change in manifest.changes if not change.chunks and not change.left_out]
    lines = []
    unlisted: list[str] = []
    for line, changes in _lines([change for change in textless if describe(change) not in shown]):
        if not unlisted:
            room -= estimate_tokens(line) + 1
        if room < 0:
            unlisted += (change.path for change in changes)
        else:
            lines.append(line)
    if unlisted:
        lines.append(f"and {len(unlisted)} more, for which there is no room")
    return Textless("\n".join([_INTRODUCTION, *lines]) if lines else "", unlisted)


def _lines(changes: list[Change]) -> list[tuple[str, list[Change]]]:
    """Each line, with the changes that it stands for. Added files come last, since an empty one breaks least."""
    by_move: defaultdict[tuple[str, str] | None, list[Change]] = defaultdict(list)
    for change in changes:
        by_move[_move(change)].append(change)
    lines = []
    single = []
    for move, group in by_move.items():
        if move and len(group) >= _SMALLEST_MOVED_FOLDER:
            source, target = map(short_path, move)
            lines.append((f"{len(group)} files moved from {source} to {target}, and are otherwise the same", group))
        else:
            single += group
    single.sort(key=lambda change: change.status == "added")
    return lines + [(describe(change), [change]) for change in single]


def _move(change: Change) -> tuple[str, str] | None:
    """The old and new folders of a file that kept its name, its mode and its place within them."""
    if change.old_path is None or change.old_mode != change.new_mode:
        return None
    old, new = change.old_path.split("/"), change.path.split("/")
    if old[-1] != new[-1]:
        return None
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    return "/".join(old or ["."]) + "/", "/".join(new or ["."]) + "/"
