"""`--format patch`: the open findings' suggestions, as one patch that `git apply` takes.

It is made against the files on disk, since those may have been edited, and a capture may have no context. It holds
their true bytes, so a line with a secret or a control character is never in it, not even as context.
"""

from codecs import BOM_UTF8
from collections.abc import Callable
from io import BytesIO
from itertools import groupby, takewhile
from os import fsdecode
from pathlib import Path

from evidence_bridge.credentials import MASK, Credentials
from evidence_bridge.reports.content import Item
from evidence_bridge.results.places import CONTEXT_LINES, Diffs, NumberedLines
from evidence_server.host import Secrets, decode, quote, raw_path, show_text

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


class _LeftOutError(Exception):
    """The reason why a finding adds nothing to the patch."""


def patches_of(items: list[Item], diffs: Diffs | None, root: Path, tell: Callable[[str], None]) -> dict[Path, str]:
    """Return a patch for each file under `root` that has any, and `tell` of each finding that is in none.

    Of two suggestions that overlap, the earlier item's is taken.
    """
    files: dict[str, _File] = {}
    for item in items:
        try:
            if not item.suggestion or MASK in item.suggestion or not item.line or diffs is None:
                raise _LeftOutError("it has no checked suggestion")
            if item.path not in files:
                files[item.path] = _File(root, raw_path(item.path), diffs.of(item.path, with_secrets=True))
            files[item.path].replace(range(item.line, (item.end_line or item.line) + 1), item.suggestion)
        except _LeftOutError as reason:
            tell(f"left out {item.id} at {item.where}: {reason}")
    return {file.path: file.patch() for _, file in sorted(files.items()) if file.replaced}


class _File:
    """One file on disk, and the replacements to make in it. Its lines keep their endings, and count from 0."""

    def __init__(self, root: Path, name: bytes, reviewed: NumberedLines) -> None:
        self._name = name
        self._reviewed = reviewed
        self.path = root / fsdecode(name)
        try:
            # A patch file can name any path.
            is_inside = self.path.is_relative_to(root) and b".git" not in name.lower().split(b"/")
            if not is_inside or not self.path.is_file() or self.path.resolve() != self.path:
                raise _LeftOutError(f"{root} has no such plain file")
            text = self.path.read_bytes()
        except OSError as error:
            raise _LeftOutError(f"its file cannot be read: {error.strerror}") from None
        self._lines = list(BytesIO(text))
        self._texts = dict(enumerate(show_text(decode(line.rstrip(b"\r\n"))) for line in self._lines))
        self._printable = _printable_lines(text, name)
        self._shown: set[int] = set()
        self.replaced: dict[int, list[bytes]] = {}  # each line that goes, and the lines that follow in its place

    def replace(self, numbers: range, suggestion: str) -> None:
        """Put a suggestion in the place of the reviewed lines with these numbers, wherever they now are."""
        old = self._present_lines(numbers)
        if not self.replaced.keys().isdisjoint(old):
            raise _LeftOutError("it overlaps a suggestion that is in the patch")
        first = self._lines[old.start]
        ending = b"\r\n" if (first if first.endswith(b"\n") else self._lines[0]).endswith(b"\r\n") else b"\n"
        text = suggestion.replace("\r\n", "\n").removesuffix("\r").encode().replace(b"\n", ending) + ending
        if first.startswith(BOM_UTF8):
            text = BOM_UTF8 + text.removeprefix(BOM_UTF8)
        if not self._lines[old[-1]].endswith(b"\n"):
            text = text.removesuffix(ending)
        # git takes a hunk with no line after it to be at the end of the file.
        needed = range(old.start, min(old.stop + 1, len(self._lines)))
        if not all(self._printable[index] for index in needed) or not all(_printable_lines(text, self._name)):
            raise _LeftOutError("the patch would have to show a secret or a control character")
        self.replaced |= {index: [] for index in old}
        self.replaced[old[-1]] = list(BytesIO(text))
        self._shown.update(old)
        for context in (range(old.start - 1, -1, -1), range(old.stop, len(self._lines))):
            self._shown.update(takewhile(self._printable.__getitem__, context[:CONTEXT_LINES]))

    def _present_lines(self, numbers: range) -> range:
        """Find the reviewed lines, with those round them: where they were, or else at the one place that has them."""
        near = range(numbers.start - CONTEXT_LINES, numbers.stop + CONTEXT_LINES)
        lines = {number - 1: line for number in near if (line := self._reviewed.line("new", number))}
        wanted = {index: line.shown.removesuffix("\\r") for index, line in lines.items()}

        def fits(shift: int) -> bool:
            return all(self._texts.get(index + shift) == text for index, text in wanted.items())

        shifts = [0] if fits(0) else []
        # With no lines round them, the same text elsewhere may well be other code.
        if not shifts and len(wanted) > len(numbers):
            shifts = list(filter(fits, range(-numbers.start, len(self._lines))))
        if len(shifts) != 1 or not all(number - 1 in wanted for number in numbers):
            raise _LeftOutError("it no longer fits, as the file has changed there since the review")
        return range(numbers.start - 1 + shifts[0], numbers.stop - 1 + shifts[0])

    def patch(self) -> str:
        """Return the file's part of the patch."""
        old_name, new_name = quote(b"a/" + self._name), quote(b"b/" + self._name)
        rows = [b"diff --git %b %b\n--- %b\n+++ %b\n" % (old_name, new_name, old_name, new_name)]
        growth = 0
        for _, run in groupby(enumerate(sorted(self._shown)), key=lambda pair: pair[1] - pair[0]):
            indices = [index for _, index in run]
            count = sum(len(self.replaced[index]) if index in self.replaced else 1 for index in indices)
            rows.append(b"@@ -%d,%d +%d,%d @@\n" % (indices[0] + 1, len(indices), indices[0] + 1 + growth, count))
            growth += count - len(indices)
            for index in indices:
                rows.append((b"-" if index in self.replaced else b" ") + self._lines[index])
                rows += (b"+" + line for line in self.replaced.get(index, ()))
        return b"".join(row if row.endswith(b"\n") else row + _NO_NEWLINE for row in rows).decode()


def _printable_lines(text: bytes, name: bytes) -> list[bool]:
    """Return for each line whether it is free of secrets, and of all that a terminal would not simply show."""
    hidden = Credentials.of_process().added_to(Secrets()).hide_bytes(text, decode(name))
    shown = show_text(decode(hidden.replace(b"\r\n", b"\n"))).encode()
    return [line == own for line, own in zip(BytesIO(shown), BytesIO(text.replace(b"\r\n", b"\n")), strict=True)]
