"""Parsing git's `--raw` list of changed paths, and matching each row with its sections of the patch.

Paths come from the rows alone, since two renames can print the same `diff --git` line. A row owns
no section (only touched), one, or two (a type change). Text that no row claims is an error.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_path
from evidence_server.git.quoted_paths import git_header
from evidence_server.limits import LIMITS

# Two modes, two ids, a rename's old path or else a status letter, and the path.
_ROW = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (?:R\d*\0([^\0]+)|([ADMTU]))\0([^\0]+)\0")
_NEW_ID = re.compile(rb"\nindex \w+\.\.(\w+)")
_END_OF_ROWS = b"\0\0"
_NEXT_SECTION = b"\ndiff --git "


@dataclass(slots=True)
class Row:
    """A changed path as git lists it, with git's status letter. `old_path` is `path`, unless it was renamed.

    An absent side has no mode.
    """

    letter: str
    path: bytes
    old_path: bytes
    old_mode: str | None
    new_mode: str | None
    old_id: str | None
    new_id: str | None

    @property
    def is_only_on_disk(self) -> bool:
        """Whether the new side is a file that git has yet to read, and so has no id."""
        return bool(self.new_mode) and not self.new_id


def unless_zero(field: bytes) -> str | None:
    """Return a mode or an id as text, or None for the zeros that git writes for an absent one."""
    return field.decode() if field.strip(b"0") else None


def parse_rows(output: bytes) -> list[Row]:
    """The rows of `--raw -z` output."""
    rows = []
    position = 0
    while found := _ROW.match(output, position):
        old_mode, new_mode, old_id, new_id, old_path, letter, path = found.groups()
        row = Row(
            letter=(letter or b"R").decode(),
            path=path,
            old_path=old_path or path,
            old_mode=unless_zero(old_mode),
            new_mode=unless_zero(new_mode),
            old_id=unless_zero(old_id),
            new_id=unless_zero(new_id),
        )
        rows.append(row)
        position = found.end()
    if output[position:] not in (b"", b"\0"):
        raise EvidenceError("capture_failed", "git printed a list of changes in an unknown form")
    return rows


def _parts(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The rows, then each section. A section past the capture limit is cut short, for the caller to refuse."""
    held = bytearray()
    boundary = _END_OF_ROWS
    for block in blocks:
        searched = max(len(held) - len(boundary), 0)
        held += block
        while (found := held.find(boundary, searched)) >= 0:
            end = found + (len(boundary) if boundary == _END_OF_ROWS else 1)
            yield bytes(held[:end])
            del held[:end]
            boundary = _NEXT_SECTION
            searched = 0
        if boundary == _NEXT_SECTION and len(held) > LIMITS.capture_bytes + len(boundary):
            break
    yield bytes(held)


def _owns(row: Row, section: bytes) -> bool:
    if not section.startswith(git_header(row.old_path, row.path)):
        return False
    is_rename = b"\nrename from " in section
    return is_rename == (row.letter == "R")


def claim_sections(blocks: Iterator[bytes]) -> Iterator[tuple[Row, list[bytes]]]:
    """The rows of `--raw -p -z` output that really changed, each with its sections."""
    parts = _parts(blocks)
    rows = parse_rows(next(parts))
    section = next(parts, b"")
    for row in rows:
        sections: list[bytes] = []
        most = 2 if row.letter == "T" else 1
        while len(sections) < most and _owns(row, section):
            sections.append(section)
            section = next(parts, b"")
        if sections:
            if row.is_only_on_disk:
                stated = _NEW_ID.search(sections[-1])
                row.new_id = stated[1].decode() if stated else row.old_id
            yield row, sections
        elif row.letter != "M" or row.new_id:
            raise EvidenceError("capture_failed", f"git printed no patch for {show_path(row.path)}")
    if section:
        raise EvidenceError("capture_failed", "git printed patch text that belongs to none of the changed paths")
