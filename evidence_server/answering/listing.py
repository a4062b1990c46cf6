"""`evidence_list`: one page that accounts for every path, or with `expand` every row in turn."""

from evidence_server.answering.arguments import ListArguments
from evidence_server.answering.folding import Row, file_row, fold
from evidence_server.answering.view import Reply, View, line_cost, pack, page_of
from evidence_server.answering.wording import describe_source, totals
from evidence_server.escapes import counted, shorten
from evidence_server.guidance import SNAPSHOT

_FOLDED = 'some rows are folded: give a folder as "path", or page through all with "expand": true'
_NOTICE_BYTES = 700


def list_changes(view: View, arguments: ListArguments) -> Reply:
    key = ("list", arguments.path, arguments.expand, view.ledger.version if arguments.unread else None)
    pages, folded = view.remember(key, lambda: _lay_out(view, arguments))
    lines = [row.show(view.ledger) for row in page_of(pages, arguments.page)]
    return Reply(view.frame("list", arguments, len(pages), lines, last=_FOLDED if folded else ""))


def _lay_out(view: View, arguments: ListArguments) -> tuple[list[list[Row]], bool]:
    changes = view.select(arguments.path)
    lines = [f"source: {describe_source(view.evidence.manifest.source)}"]
    lines += [SNAPSHOT] if view.snapshot else []
    lines.append(f"total: {totals(view.evidence.manifest.changes)}")
    if arguments.path:
        lines.append(f"selected: {totals(changes)}")
    if arguments.unread:
        counts = [view.ledger.count_unread(view.evidence.numbers(change)) for change in changes]
        changes = [change for change, count in zip(changes, counts, strict=True) if count]
        lines.append(f"unread: {counted(sum(counts), 'chunk')} in {counted(len(changes), 'file')}")
    notices = [f"notice: {shorten(notice, _NOTICE_BYTES)}" for notice in view.evidence.manifest.notices]
    subjects = [f"commit: {shorten(subject, 200)}" for subject in view.evidence.manifest.source.subjects]
    commits = max(view.evidence.manifest.source.commits, len(subjects))
    if arguments.expand and not arguments.unread:
        lines += [*notices, *subjects]
        lines += [f"and {counted(commits - len(subjects), 'earlier commit')}"] if commits > len(subjects) else []
        rows = [*(Row(line, []) for line in lines), *(file_row(view.evidence, change) for change in changes)]
        return pack(rows, lambda row: row.cost, view.room), False
    lines += _some(notices, len(notices), view.room // 4, "more notice")
    if not arguments.path and not arguments.unread:
        lines += _some(subjects, commits, view.room // 8, "more commit")
    head = [Row(line, []) for line in lines]
    rows, folded = fold(view.evidence, changes, view.room - sum(row.cost for row in head))
    return [head + rows], folded


def _some(lines: list[str], total: int, room: int, noun: str) -> list[str]:
    shown = pack(lines, line_cost, room)[0]
    return shown if len(shown) == total else [*shown, f'and {counted(total - len(shown), noun)}: "expand": true']
