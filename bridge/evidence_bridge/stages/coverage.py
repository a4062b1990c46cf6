"""What was read, by our own count, and the limitations that follow from it."""

from dataclasses import dataclass
from itertools import groupby

from evidence_bridge.turns.masking import MaskedLine
from evidence_server.answering.wording import short_path
from evidence_server.escapes import counted
from evidence_server.manifest import Manifest
from evidence_server.storing.evidence import Evidence

_NAMED = 20
_LEFT_OUT = {
    "excluded": "Excluded, so not read",
    "withheld": "Text withheld, so not read",
    "unreadable": "Unreadable, so not read",
    "binary": "Binary, so not read",
}


@dataclass(frozen=True)
class Unread:
    path: str
    chunks: list[int]
    generated: bool


@dataclass(frozen=True)
class Masked:
    """`lines` are numbered as replies show them; `removed_lines` are those of them that are on the old side."""

    path: str
    lines: list[int]
    removed_lines: list[int]


@dataclass(frozen=True)
class Coverage:
    chunks: int
    delivered: int
    unread: list[Unread]
    masked: list[Masked]


def measure(evidence: Evidence, delivered: set[int], masked: set[MaskedLine]) -> Coverage:
    unread = [
        Unread(change.path, numbers, change.generated)
        for change in evidence.manifest.changes
        if (numbers := [number for number in evidence.numbers(change) if number not in delivered])
    ]
    by_path = ((path, list(lines)) for path, lines in groupby(sorted(masked), lambda line: line[0]))
    hidden = [
        Masked(path, sorted({number for _, _, number in lines}), [number for _, removed, number in lines if removed])
        for path, lines in by_path
    ]
    return Coverage(len(evidence.chunks), len(delivered), unread, hidden)


def limitations(manifest: Manifest, coverage: Coverage) -> list[str]:
    """Everything that the model did not see."""
    gaps = {
        "Not read": [entry.path for entry in coverage.unread if not entry.generated],
        "Generated and not read": [entry.path for entry in coverage.unread if entry.generated],
        **{text: [c.path for c in manifest.changes if c.left_out == why] for why, text in _LEFT_OUT.items()},
        "Some lines were masked as possible secrets": [entry.path for entry in coverage.masked],
    }
    found = [naming(text, paths) for text, paths in gaps.items() if paths]
    found += (f"Notice: {notice}" for notice in manifest.notices[:_NAMED])
    if len(manifest.notices) > _NAMED:
        found.append(f"{len(manifest.notices) - _NAMED} more notices: see `evidence show`")
    return found


def naming(text: str, paths: list[str]) -> str:
    more = f", and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
    return f"{text} ({counted(len(paths), 'path')}): {', '.join(map(short_path, paths[:_NAMED]))}{more}"
