"""Checking a finding's path, side, line and quote against the evidence."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from evidence_bridge.stages.outputs import Finding
from evidence_bridge.turns.masking import MASK, MaskedLine
from evidence_server.answering.wording import short_path
from evidence_server.errors import EvidenceError
from evidence_server.escapes import decode, raw_path, show_path, show_text
from evidence_server.hunks import FILE_LINES, walk
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence

# A quote this close to the stated line is a miscount. Further off, it must be the only one in the file.
_NEAR = 10
# This close, a line that is the whole quote beats one that only contains it.
_VERY_NEAR = 3
_SIDES = ("new", "old")
_PREFIX = re.compile(r"^\s*(?:\d+[-+ >]|[-+])")


@dataclass(frozen=True)
class FileLine:
    """A line of a file's hunks, as replies show it. It has no number on a side that it is not on."""

    old: int | None
    new: int | None
    text: str

    @property
    def number(self) -> int:
        return self.new or self.old or 0

    @property
    def marker(self) -> str:
        return "+" if self.old is None else "-" if self.new is None else " "


class Lines:
    """The lines of each changed file, read once."""

    def __init__(self, evidence: Evidence, root: Path | None = None) -> None:
        self.evidence = evidence
        self._prefixes = ("./", "a/", "b/", *([f"{root}/"] if root else []), "/")
        self._files: dict[str, list[FileLine]] = {}

    @cached_property
    def _changes(self) -> dict[str, Change]:
        changes = self.evidence.manifest.changes
        return {
            **{change.old_path: change for change in changes if change.old_path},
            **{short_path(change.path): change for change in changes},
            **{change.path: change for change in changes},
        }

    def change(self, path: str) -> Change | None:
        name = show_path(raw_path(path))
        names = (name, *(name.removeprefix(prefix) for prefix in self._prefixes))
        return next((self._changes[name] for name in names if name in self._changes), None)

    def of(self, path: str) -> list[FileLine]:
        if path not in self._files:
            change = self._changes[path]
            texts = self.evidence.read(self.evidence.numbers(change))
            self._files[path] = [
                FileLine(
                    None if line.marker == b"+" else line.old,
                    None if line.marker == b"-" else line.new,
                    show_text(decode(line.text)),
                )
                for line in (walk(change.chunks[0], b"".join(texts)) if texts else ())
                if line.marker in FILE_LINES
            ]
        return self._files[path]

    def around(self, finding: Finding, reach: int) -> tuple[list[FileLine], int]:
        """The lines around a placed finding's own, and its index among them. Damaged evidence gives none."""
        try:
            lines = self.of(finding.path)
        except EvidenceError:
            return [], 0
        own = [line.old if finding.side == "old" else line.new for line in lines].index(finding.line)
        first = max(own - reach, 0)
        return lines[first : own + reach + 1], own - first


def place(finding: Finding, lines: Lines, masked: set[MaskedLine]) -> Finding:
    """The finding on the line that holds its quote, or without a line if none can be told."""
    change = lines.change(finding.path)
    if change is None:
        return finding.model_copy(update={"line": None})
    candidates = lines.of(change.path)
    quoted = [text for text in (finding.quote or "").split("\n") if text.strip()]
    if not quoted:  # then nothing shows that a stated side or line is wrong
        found = _first(finding.line, [(candidates, side, 0) for side in ([finding.side] if finding.side else _SIDES)])
    else:
        holding, quote = _holding(quoted, candidates)
        if MASK in quote:  # it stands for any text, but only on a line that was masked
            holding = [h for h in holding if MASK in h.text or (change.path, h.new is None, h.number) in masked]
        whole = [line for line in holding if _squeezed(line.text) == quote]
        searches = [(these, side, reach) for these, reach in ((whole, _VERY_NEAR), (holding, _NEAR)) for side in _SIDES]
        searches.sort(key=lambda search: search[1] != finding.side)  # a stated side comes first
        found = _first(finding.line, searches) or (holding[0] if len(holding) == 1 else None)
    where = {"line": found.number, "side": "new" if found.new else "old"} if found else {"line": None}
    return finding.model_copy(update={"path": change.path, **where})


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _holding(quoted: list[str], lines: list[FileLine]) -> tuple[list[FileLine], str]:
    """The lines at which a quote starts, and its first line: as it is, else without what was put around it."""
    texts = [_squeezed(line.text) for line in lines]
    for quote in (quoted, [_PREFIX.sub("", text.strip().strip("`")) for text in quoted]):
        parts = [_squeezed(text.strip("…")) for text in quote[:2]]
        starts = [index for index, text in enumerate(texts) if parts[0] and _holds(text, parts[0])]
        # The second line of a longer quote tells apart the places where its first line recurs.
        followed = [index for index in starts if any(_holds(text, parts[-1]) for text in texts[index + 1 : index + 2])]
        if starts:
            return [lines[index] for index in (followed if len(parts) > 1 and followed else starts)], parts[0]
    return [], ""


def _holds(text: str, quote: str) -> bool:
    position = 0
    for part in quote.split(MASK):
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return True


def _first(stated: int | None, searches: list[tuple[list[FileLine], str, int]]) -> FileLine | None:
    """The closest line of the first search (lines, side, reach) that has any. A tie places nothing."""
    for lines, side, reach in searches:
        ranked = sorted(
            ((abs(number - stated), line.marker == " "), index)
            for index, line in enumerate(lines)
            if stated is not None and (number := getattr(line, side)) is not None and abs(number - stated) <= reach
        )
        if ranked:
            return None if len(ranked) > 1 and ranked[0][0] == ranked[1][0] else lines[ranked[0][1]]
    return None
