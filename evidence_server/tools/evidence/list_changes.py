"""`evidence_list`: one page that accounts for every path, or with `expand` every row in turn."""

from collections.abc import Set

from evidence_server.escapes import counted, shorten
from evidence_server.limits import LIMITS
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.descriptions import describe_source, totals
from evidence_server.tools.evidence.arguments import ListArguments
from evidence_server.tools.evidence.ledger import Ledger
from evidence_server.tools.evidence.overview import Row, file_row, fold
from evidence_server.tools.evidence.view import View
from evidence_server.tools.pages import line_cost, pack, page_of
from evidence_server.tools.replies import Page

_FOLDED = 'some rows are folded: give a folder as "path", or page through all with "expand": true'
_NOTICE_BYTES = 700
_SUBJECT_BYTES = 200
_WHOSE_MARKS_BYTES = 160
# For the paths that are not a session's own: about 25 rows.
_OTHERS_BYTES = 1500


def list_changes(view: View, arguments: ListArguments) -> Page:
    """One page of rows, each marked with what of it is unread."""
    if arguments.unread:
        pages = _lay_out(view, arguments)
    else:
        pages = view.layouts.get(("list", arguments.path, arguments.expand), lambda: _lay_out(view, arguments))
    rows = page_of(pages, arguments.page)
    lines = [row.show(view.ledger) for row in rows]
    if view.whose_marks and arguments.page == 1:
        lines.insert(1, view.whose_marks)
    return Page(lines, len(pages), last=_FOLDED if any(row.is_folded for row in rows) else "")


def overview(evidence: Evidence, room_bytes: int, own: Set[str] | None = None) -> str:
    """The list's one page, folded to `room_bytes`, without its first and last lines or unread marks.

    The paths that are a session's `own` each get a row besides, and then the others are folded into a few.
    The totals, one notice and a counted remainder always show, so give it at least 3,000 bytes.
    Raises `EvidenceError` if the capture is damaged.
    """
    evidence.check()
    view = View(evidence, Ledger(len(evidence.chunks)), room_bytes + LIMITS.frame_bytes)
    (rows,) = _lay_out(view, ListArguments.parse({}), own)
    return "\n".join(row.text for row in rows)


def _lay_out(view: View, arguments: ListArguments, own: Set[str] | None = None) -> list[list[Row]]:
    manifest = view.evidence.manifest
    changes = view.select(arguments.path)
    room = view.room if view.whose_marks is None else view.room - _WHOSE_MARKS_BYTES
    lines = [f"source: {describe_source(manifest.source, view.evidence.secrets)}"]
    lines += view.about
    lines.append(f"total: {totals(manifest.changes)}")
    if arguments.path:
        lines.append(f"selected: {totals(changes)}")
    if arguments.unread:
        counts = [view.ledger.count_unread(view.evidence.numbers(change)) for change in changes]
        changes = [change for change, count in zip(changes, counts, strict=True) if count]
        lines.append(f"unread: {counted(sum(counts), 'chunk')} in {counted(len(changes), 'file')}")
    notices = [f"notice: {shorten(notice, _NOTICE_BYTES)}" for notice in manifest.notices]
    subjects = [f"commit: {shorten(subject, _SUBJECT_BYTES)}" for subject in view.evidence.subjects]
    commits = max(manifest.source.commits, len(subjects))

    if arguments.expand and not arguments.unread:
        lines += notices + subjects
        if commits > len(subjects):
            lines.append(f"and {counted(commits - len(subjects), 'earlier commit')}")
        rows = list(map(Row, lines))
        rows += [file_row(view.evidence, change) for change in changes]
        return pack(rows, lambda row: row.cost, room)

    lines += _first_few(notices, len(notices), view.room // 4, "more notice")
    if not arguments.path and not arguments.unread:
        lines += _first_few(subjects, commits, view.room // 8, "more commit")
    head = list(map(Row, lines))
    room -= sum(row.cost for row in head)
    if own is not None:
        head += [file_row(view.evidence, change) for change in changes if change.path in own]
        changes = [change for change in changes if change.path not in own]
        room = min(room, _OTHERS_BYTES)
    return [head + fold(view.evidence, changes, room, from_root=own is not None)]


def _first_few(lines: list[str], total: int, room: int, noun: str) -> list[str]:
    """The lines that fit `room`, and a count of the rest of `total`."""
    shown = pack(lines, line_cost, room)[0]
    if len(shown) < total:
        shown.append(f'and {counted(total - len(shown), noun)}: "expand": true')
    return shown
