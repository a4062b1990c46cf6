"""Draws the coverage picture of the `text` format: for each folder, a bar of what was read and what was not."""

from collections import Counter, defaultdict

from click import style

from evidence_bridge.results.coverage import Coverage
from evidence_bridge.results.records import FileRecord
from evidence_server.host import shorten, show_line

_BAR_CELLS = 24
# Folders are named as deeply as keeps the picture to about a screen.
_MOST_FOLDERS = 24
_DEEPEST = 6
_NAME_BYTES = 40
# Each kind has its own glyph, so that the picture works without colour.
_GLYPHS = {"read": "█", "unread": "░", "generated": "▒", "binary": "·", "left out": "x"}
_COLOURS = {"read": "green", "unread": "red", "generated": "blue", "binary": "magenta", "left out": "yellow"}


def picture(files: list[FileRecord], coverage: Coverage) -> str:
    """Return a legend and the bars, or nothing if there are none. They count chunks, and a file with no text as one."""
    folders = _count_by_folder(files, coverage)
    if not folders:
        return ""
    names = {folder: shorten(show_line(folder), _NAME_BYTES) for folder in sorted(folders)}
    width = max(map(len, names.values()))
    legend = "  ".join(f"{_cells(kind, 1)} {kind}" for kind in _GLYPHS)
    lines = [f"{style('Coverage', bold=True)}  {legend}"]
    for folder, name in names.items():
        counts = {kind: folders[folder][kind] for kind in _GLYPHS if folders[folder][kind]}
        numbers = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        lines.append(f"{_bar(counts)} {name:<{width}}  {numbers}")
    return "\n".join(lines)


def _count_by_folder(files: list[FileRecord], coverage: Coverage) -> dict[str, Counter[str]]:
    unread = {entry.path: len(entry.chunks) for entry in coverage.unread}
    # A file that was only moved, or only changed its mode, has nothing to read.
    drawn = [file for file in files if file.chunks or file.left_out]
    depth = _depth([file.path for file in drawn])
    folders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for file in drawn:
        counts = folders[_folder(file.path, depth)]
        missed = unread.get(file.path, 0)
        counts["read"] += file.chunks - missed
        counts["generated" if file.generated else "unread"] += missed
        if file.left_out:
            counts["binary" if file.left_out == "binary" else "left out"] += 1
    return folders


def _folder(path: str, depth: int) -> str:
    parents = path.split("/")[:-1]
    return "/".join(parents[:depth] or ["."]) + "/"


def _depth(paths: list[str]) -> int:
    for depth in range(_DEEPEST, 1, -1):
        if len({_folder(path, depth) for path in paths}) <= _MOST_FOLDERS:
            return depth
    return 1


def _bar(counts: dict[str, int]) -> str:
    """Return a bar in which every kind gets a cell, however small its share. The largest makes up the length."""
    total = sum(counts.values())
    cells = {kind: max(1, _BAR_CELLS * count // total) for kind, count in counts.items()}
    largest = max(cells, key=lambda kind: cells[kind])
    cells[largest] += _BAR_CELLS - sum(cells.values())
    return "".join(_cells(kind, count) for kind, count in cells.items())


def _cells(kind: str, count: int) -> str:
    return style(_GLYPHS[kind] * count, fg=_COLOURS[kind])
