"""What every search has in common: the rules for a term, its letter case, and the totals for each file."""

import re
from collections.abc import Callable, Sequence
from heapq import nlargest

from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, decode
from evidence_server.tools.paging import line_cost, pack
from evidence_server.tools.wording import short_path

# A model may copy a term from a reply, with an escape in it.
_LOOKS_ESCAPED = re.compile(r"\\(?:r|x[0-9a-f]{2}|u[0-9a-f]{4})")
_SHORTEST_ROW_BYTES = 10


def check_term(term: str) -> None:
    """Raise `invalid_arguments` for a term that no line can hold."""
    if "\n" in term:
        raise EvidenceError("invalid_arguments", "term must lie within one line; search for one of its lines")


def notes_on(term: str) -> list[str]:
    """Lines that say why a term may find less than was meant."""
    if _LOOKS_ESCAPED.search(term):
        return ["note: the term is matched with the files' own text, not with the escapes that replies show"]
    return []


def case_folder(term: str, ignore_case: bool) -> Callable[[bytes], bytes]:
    """What both the term and the text pass through: nothing, ASCII's folding for an ASCII term, or Unicode's."""
    if not ignore_case:
        return bytes
    return bytes.lower if term.isascii() else _fold_unicode


def _fold_unicode(data: bytes) -> bytes:
    if data.isascii():
        return data.lower()
    return decode(data).casefold().encode("utf-8", "surrogateescape")


def total_rows(counts: Sequence[tuple[str, int]], room: int) -> list[str]:
    """Given each path with its matches: rows for the files with most, within about `room`, and one for the others."""
    largest = nlargest(room // _SHORTEST_ROW_BYTES, counts, key=lambda each: each[1])
    candidates = [f"count {count} in {short_path(path)}" for path, count in largest]
    rows = pack(candidates, line_cost, room)[0]
    if more_files := len(counts) - len(rows):
        named = sum(count for _, count in largest[: len(rows)])
        others = sum(count for _, count in counts) - named
        rows.append(f"count {others} in {counted(more_files, 'more file')}, each totalled in its heading")
    return rows
