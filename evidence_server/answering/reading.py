"""`evidence_read`: whole chunks, packed into pages by the sizes that the manifest records."""

from collections.abc import Iterable
from itertools import chain, groupby

from evidence_server.answering.arguments import ReadArguments
from evidence_server.answering.runs import merge, parse_runs, runs_of, show_runs
from evidence_server.answering.view import Reply, View, line_cost, pack, page_of
from evidence_server.answering.wording import describe
from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, decode, show_text
from evidence_server.hunks import walk
from evidence_server.manifest import Change, Manifest
from evidence_server.storing.evidence import Evidence


def read(view: View, arguments: ReadArguments) -> Reply:
    key = ("read", arguments.path, arguments.chunks)
    pages, textless = view.remember(key, lambda: _lay_out(view, arguments))
    if textless and not pages[0]:
        rows = view.remember((*key, "rows"), lambda: pack(map(_textless, textless), line_cost, view.room))
        return Reply(view.frame("read", arguments, len(rows), page_of(rows, arguments.page)))
    numbers = page_of(pages, arguments.page)
    lines = render(view.evidence, numbers)
    if sum(map(line_cost, lines)) > view.room:
        raise EvidenceError("evidence_corrupt", "a chunk is larger than the manifest says. Capture the change again")
    view.ledger.add(numbers)
    last = _beyond_the_text(view.evidence.manifest, len(textless))
    return Reply(view.frame("read", arguments, len(pages), lines, last=last), chunks=tuple(numbers))


def _beyond_the_text(manifest: Manifest, textless: int) -> str:
    gaps = [f"no text for {counted(textless, 'more path')}"] if textless else []
    gaps += [counted(len(manifest.notices), "notice")] if manifest.notices else []
    parts = ["" if manifest.changes else "no changes", f"{', '.join(gaps)}: see evidence_list" if gaps else ""]
    return " | ".join(filter(None, parts))


def render(evidence: Evidence, numbers: list[int]) -> list[str]:
    lines = []
    texts = dict(zip(numbers, evidence.read(numbers), strict=True))
    for run in _unbroken(evidence, numbers):
        lines.append(_heading(evidence, evidence.owner(run.start), run))
        for number in run:
            numbered = b"\n".join([line.numbered() for line in walk(evidence.chunks[number - 1], texts[number])])
            lines.append(show_text(decode(numbered)))
    return lines


def paginate(evidence: Evidence, numbers: Iterable[int], room: int) -> list[list[int]]:
    pages: list[list[int]] = [[]]
    left, previous, owner, heading = room, -1, -1, 0
    for number in numbers:
        follows = number == previous + 1 and evidence.owners[number - 1] == owner
        if evidence.owners[number - 1] != owner:
            owner, heading = evidence.owners[number - 1], heading_bytes(evidence, evidence.owner(number))
        shown = evidence.chunks[number - 1].shown
        if shown + (0 if follows else heading) > left and pages[-1]:
            pages.append([])
            left, follows = room, False
        pages[-1].append(number)
        left -= shown + (0 if follows else heading)
        previous = number
    return pages


def heading_bytes(evidence: Evidence, change: Change) -> int:
    """The most that any heading of this change takes. Its two last chunks have the widest numbers."""
    return line_cost(_heading(evidence, change, evidence.numbers(change)[-2:])) + 1


def _lay_out(view: View, arguments: ReadArguments) -> tuple[list[list[int]], list[Change]]:
    evidence = view.evidence
    changes = view.select(arguments.path)
    numbers: Iterable[int] = view.ledger.scope
    if arguments.chunks:
        numbers = list(chain(*parse_runs(arguments.chunks, len(evidence.chunks))))
        if arguments.path:
            paths = {change.path for change in changes}
            numbers = [number for number in numbers if evidence.owner(number).path in paths]
        if not numbers:
            has = show_runs(merge(map(evidence.numbers, changes)), 200)
            raise EvidenceError("not_found", f"none of those chunks is in that path, whose chunks are: {has or 'none'}")
        return paginate(evidence, numbers, view.room), []
    if arguments.path:
        numbers = chain(*map(evidence.numbers, changes))
    return paginate(evidence, numbers, view.room), [change for change in changes if not change.chunks]


def _unbroken(evidence: Evidence, numbers: list[int]) -> list[range]:
    by_file = groupby(numbers, lambda number: evidence.owners[number - 1])
    return [run for _, of_file in by_file for run in runs_of(of_file)]


def _heading(evidence: Evidence, change: Change, run: range) -> str:
    return "## " + describe(change, f"chunks {show_runs([run])} of {show_runs([evidence.numbers(change)])}")


def _textless(change: Change) -> str:
    return "## " + describe(change)
