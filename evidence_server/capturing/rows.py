"""git's raw rows, and which sections of its patch each one owns.

Paths come from the rows alone, since two renames can print the same `diff --git` line. A row owns
no section (only touched), one, or two (a type change). Text that no row claims is an error.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evidence_server.capturing.diff import FileDiff
from evidence_server.capturing.quoting import binary_stub, git_header
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_path
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Status

_ROW = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (?:R\d*\0([^\0]+)|([ADMTU]))\0([^\0]+)\0")
_NEW_ID = re.compile(rb"\nindex \w+\.\.(\w+)")
_END_OF_ROWS, _NEXT_SECTION = b"\0\0", b"\ndiff --git "
_STATUS: dict[str, Status] = {
    "A": "added",
    "D": "deleted",
    "M": "modified",
    "R": "renamed",
    "T": "type-changed",
    "U": "modified",
}


@dataclass(slots=True)
class Row:
    """An absent side has no mode. A file that git has yet to read from disk has no `new_id`."""

    letter: str
    path: bytes
    old_path: bytes
    old_mode: str | None
    new_mode: str | None
    old_id: str | None
    new_id: str | None

    def file(self) -> FileDiff:
        change = Change(
            show_path(self.path),
            _STATUS[self.letter],
            show_path(self.old_path) if self.letter == "R" else None,
            old_mode=self.old_mode,
            new_mode=self.new_mode,
            old_id=self.old_id,
            new_id=self.new_id,
        )
        return FileDiff(change)

    def binary_file(self) -> FileDiff:
        """What git would print for a binary file, without having it read the file."""
        mode = {"A": f"new file mode {self.new_mode}\n", "D": f"deleted file mode {self.old_mode}\n"}
        stub = binary_stub(self.path if self.old_mode else None, self.path if self.new_mode else None)
        file = self.file()
        file.sections = [git_header(self.path, self.path) + mode.get(self.letter, "").encode() + stub]
        return file


def unless_zero(field: bytes) -> str | None:
    return field.decode() if field.strip(b"0") else None


def parse_rows(output: bytes) -> list[Row]:
    """The rows of `--raw -z` output."""
    rows, position = [], 0
    while row := _ROW.match(output, position):
        letter = (row[6] or b"R").decode()
        rows.append(Row(letter, row[7], row[5] or row[7], *map(unless_zero, row.groups()[:4])))
        position = row.end()
    if output[position:] not in (b"", b"\0"):
        raise EvidenceError("capture_failed", "git printed a list of changes in an unknown form")
    return rows


def _parts(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The rows, then each section. A section past the capture limit is cut short, for the caller to refuse."""
    held, boundary = bytearray(), _END_OF_ROWS
    for block in blocks:
        searched = max(len(held) - len(boundary), 0)
        held += block
        while (found := held.find(boundary, searched)) >= 0:
            end = found + (len(boundary) if boundary == _END_OF_ROWS else 1)
            yield bytes(held[:end])
            del held[:end]
            boundary, searched = _NEXT_SECTION, 0
        if boundary == _NEXT_SECTION and len(held) > LIMITS.capture_bytes + len(boundary):
            break
    yield bytes(held)


def claim_sections(blocks: Iterator[bytes]) -> Iterator[tuple[Row, list[bytes]]]:
    """The rows of `--raw -p -z` output that really changed, each with its sections."""
    parts = _parts(blocks)
    rows, section = parse_rows(next(parts)), next(parts, b"")
    for row in rows:
        sections, header = [], git_header(row.old_path, row.path)
        for _ in range(2 if row.letter == "T" else 1):
            if section.startswith(header) and (b"\nrename from " in section) == (row.letter == "R"):
                sections.append(section)
                section = next(parts, b"")
        if sections:
            if row.new_mode and not row.new_id:
                stated = _NEW_ID.search(sections[-1])
                row.new_id = stated[1].decode() if stated else row.old_id
            yield row, sections
        elif row.letter != "M" or row.new_id:
            raise EvidenceError("capture_failed", f"git printed no patch for {show_path(row.path)}")
    if section:
        raise EvidenceError("capture_failed", "git printed patch text that belongs to none of the changed paths")
