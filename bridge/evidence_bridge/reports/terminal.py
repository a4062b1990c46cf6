"""Text for a person. The model's words stand behind a gutter, so that they cannot pose as ours."""

import shutil
import textwrap
from collections import Counter, defaultdict

from click import style

from evidence_bridge.reports.verdict import Located, Verdict
from evidence_bridge.stages.coverage import Coverage
from evidence_bridge.stages.outputs import Publication
from evidence_server.host import Manifest, escapes

_SEVERITY_COLOURS = ("cyan", "yellow", "red")
_MARKER_COLOURS = {"+": "green", "-": "red", " ": None}
# Each kind has its own glyph, so that the picture works without colour.
_KINDS = {
    "read": ("█", "green"),
    "unread": ("░", "red"),
    "generated": ("▒", "blue"),
    "binary": ("·", "magenta"),
    "left out": ("x", "yellow"),
}
_BAR_CELLS = 24
_MOST_FOLDERS = 24


def _plain(text: str) -> str:
    return escapes.show_text(text.replace("\r\n", "\n").strip())


def commit_message(output: Publication) -> str:
    return _plain(output.commit_message)


def publication(output: Publication) -> str:
    parts = {"Commit message": output.commit_message, "Title": output.title, "Description": output.description}
    return "\n\n".join(f"{style(name, bold=True, underline=True)}\n{_plain(text)}" for name, text in parts.items())


def review(verdict: Verdict) -> str:
    parts = [style(verdict.headline, bold=True, fg="green" if verdict.complete else "red")]
    if verdict.summary:
        parts.append(_quoted(verdict.summary))
    parts += map(_finding, verdict.findings)
    if verdict.limitations:
        items = (_wrapped(escapes.show_line(text), "- ", "│ ") for text in verdict.limitations)
        parts.append("\n".join((style("Limitations", bold=True), *items)))
    if verdict.manifest and verdict.manifest.changes:
        parts.append(picture(verdict.manifest, verdict.result.coverage))
    if sum(part.count("\n") + 2 for part in parts) > shutil.get_terminal_size().lines:
        parts.append(parts[0])  # the first line has scrolled away
    return "\n\n".join(parts)


def _wrapped(line: str, first: str, rest: str) -> str:
    width = min(shutil.get_terminal_size((120, 24)).columns, 120)
    wrapper = textwrap.TextWrapper(width, first, rest, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(line) or first.rstrip()


def _quoted(text: str) -> str:
    return "\n".join(_wrapped(line, "│ ", "│ ") for line in _plain(text).split("\n"))


def _finding(located: Located) -> str:
    finding = located.finding
    severity = style(finding.severity or "unrated", bold=True, fg=_SEVERITY_COLOURS[finding.rank])
    lines = [f"{severity} {style(escapes.show_line(located.place), bold=True)}", _quoted(finding.body)]
    for index, line in enumerate(located.code):
        own = index == located.own
        text = f"{'>' if own else ' '}{line.number:>6} {line.marker.decode()}{escapes.shorten(line.shown, 200)}"
        lines.append(style(text, fg=_MARKER_COLOURS[line.marker.decode()], bold=own or None, dim=not own or None))
    return "\n".join(lines)


def picture(manifest: Manifest, coverage: Coverage) -> str:
    """A bar for each folder, in chunks. A file with no text counts as one."""
    unread = {entry.path: len(entry.chunks) for entry in coverage.unread}
    shown = [change for change in manifest.changes if change.chunks or change.left_out]
    folders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    depth = _depth([change.path for change in shown])
    for change in shown:
        counts, missed = folders[_folder(change.path, depth)], unread.get(change.path, 0)
        counts["read"] += len(change.chunks) - missed
        counts["generated" if change.generated else "unread"] += missed
        if change.left_out:
            counts["binary" if change.left_out == "binary" else "left out"] += 1
    names = {folder: escapes.shorten(folder, 40) for folder in sorted(folders)}
    width = max(map(len, names.values()), default=0)
    legend = "  ".join(f"{style(glyph, fg=colour)} {kind}" for kind, (glyph, colour) in _KINDS.items())
    lines = [f"{style('Coverage', bold=True)}  {legend}"]
    for folder, name in names.items():
        counts = folders[folder]
        numbers = ", ".join(f"{counts[kind]} {kind}" for kind in _KINDS if counts[kind])
        lines.append(f"{_bar(counts)} {name:<{width}}  {numbers}")
    return "\n".join(lines)


def _folder(path: str, depth: int) -> str:
    return "/".join(path.split("/")[:-1][:depth] or ["."]) + "/"


def _depth(paths: list[str]) -> int:
    return next((depth for depth in range(6, 1, -1) if len({_folder(p, depth) for p in paths}) <= _MOST_FOLDERS), 1)


def _bar(counts: Counter[str]) -> str:
    """Every kind that is present gets a cell, however small its share."""
    cells = {kind: max(1, _BAR_CELLS * counts[kind] // counts.total()) for kind in _KINDS if counts[kind]}
    cells[max(cells, key=cells.__getitem__)] += _BAR_CELLS - sum(cells.values())
    return "".join(style(_KINDS[kind][0] * count, fg=_KINDS[kind][1]) for kind, count in cells.items())
