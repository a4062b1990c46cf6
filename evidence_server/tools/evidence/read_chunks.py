"""`evidence_read`: whole chunks, packed into pages by the sizes that the manifest records, less what is folded.

A plain read is a read with no folds. Every page's text is read from disk and hashed for that call, folded parts too.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, decode, show_text
from evidence_server.manifest import Change, Chunk, Manifest
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.evidence.arguments import ReadArguments
from evidence_server.tools.evidence.compacting.finding import find_folds
from evidence_server.tools.evidence.compacting.folds import Fold, compact_lines, compact_size, opening_size
from evidence_server.tools.evidence.view import View
from evidence_server.tools.paging import Pages, Section, line_cost, pack, page_of
from evidence_server.tools.replies import Reply, ShownChunk
from evidence_server.tools.runs import merge, parse_runs, runs_by_file, show_run, show_runs
from evidence_server.tools.wording import describe, join_fields


@dataclass(frozen=True)
class _Layout:
    """A selection's pages. Each of `runs` is a section: consecutive chunks of one file."""

    runs: list[range]
    pages: Pages
    textless: list[Change]
    folds: Mapping[int, list[Fold]]


def read(view: View, arguments: ReadArguments) -> Reply:
    """One page of the selected chunks, which the ledger then records."""
    compact = view.compact if arguments.compact is None else arguments.compact
    layouts = view.compact_layouts if compact else view.layouts
    key = ("read", arguments.path, arguments.chunks)
    layout = layouts.get(key, lambda: _lay_out(view, arguments, compact))
    if layout.textless and not layout.runs:
        rows = view.layouts.get((*key, "rows"), lambda: pack(map(_textless, layout.textless), line_cost, view.room))
        return Reply(view.frame("evidence_read", arguments, len(rows), page_of(rows, arguments.page)))

    parts = layout.pages.parts(arguments.page)
    runs = [layout.runs[part.section][part.items.start : part.items.stop] for part in parts]
    lines, shown = _render(view.evidence, runs, layout.folds)
    if sum(map(line_cost, lines)) > view.room:
        raise EvidenceError("evidence_corrupt", "a chunk is larger than the manifest says. Capture the change again")
    delivered = view.ledger.add(shown)
    title = "compact" if compact else ""
    last = _beyond_the_text(view.evidence.manifest, len(layout.textless))
    text = view.frame("evidence_read", arguments, len(layout.pages), lines, title, last)
    return Reply(text, chunks=tuple(sorted(delivered)), shown=tuple(shown))


def chunk_texts(evidence: Evidence, numbers: Iterable[int], *, compact: bool) -> Iterator[tuple[int, str]]:
    """Each chunk's number and text, in order, as a session with exactly this scope would be shown it.

    A file's heading goes with its first chunk. Raises `EvidenceError` if the capture is damaged.
    """
    scope = sorted(set(numbers))
    folds = find_folds(evidence, scope) if compact else {}
    for run in runs_by_file(evidence, scope):
        for number, data in zip(run, evidence.read(run), strict=True):
            opens = number == run.start
            text = _chunk_text(evidence.chunks[number - 1], data, folds.get(number, ()), opens)
            yield number, f"{_heading(evidence, run)}\n{text}" if opens else text


def _lay_out(view: View, arguments: ReadArguments, compact: bool) -> _Layout:
    evidence = view.evidence
    changes = view.select(arguments.path)
    numbers = _selected(view, arguments, changes)
    folds = view.folds(numbers) if compact else {}
    runs = runs_by_file(evidence, numbers)
    pages = Pages((_section(evidence, run, folds) for run in runs), view.room)
    textless = [] if arguments.chunks else [change for change in changes if not change.chunks]
    return _Layout(runs, pages, textless, folds)


def _section(evidence: Evidence, run: range, folds: Mapping[int, list[Fold]]) -> Section:
    ends = []
    opening = 0  # any chunk may be the first on a page
    total = 0
    for number in run:
        chunk = evidence.chunks[number - 1]
        if number in folds:
            total += compact_size(chunk, folds[number])
            opening = max(opening, opening_size(folds[number]))
        else:
            total += chunk.shown
        ends.append(total)
    return Section(_heading_bytes(evidence, run) + opening, ends)


def _selected(view: View, arguments: ReadArguments, changes: list[Change]) -> Sequence[int]:
    """The chunks that the arguments select, given the changes that their path names."""
    evidence = view.evidence
    if not arguments.chunks:
        return list(chain(*map(evidence.numbers, changes))) if arguments.path else view.ledger.scope
    numbers = list(chain(*parse_runs(arguments.chunks, len(evidence.chunks))))
    if arguments.path:
        paths = {change.path for change in changes}
        numbers = [number for number in numbers if evidence.owner(number).path in paths]
    if not numbers:
        valid = show_runs(merge(map(evidence.numbers, changes)), 200) or "none"
        raise EvidenceError("not_found", f"none of those chunks is in that path, whose chunks are: {valid}")
    return numbers


def _render(
    evidence: Evidence, runs: list[range], folds: Mapping[int, list[Fold]]
) -> tuple[list[str], list[ShownChunk]]:
    """A page's text between its first and last lines, in pieces of one or more lines, and where each chunk lies."""
    texts = iter(evidence.read(chain(*runs)))
    pieces = []
    shown = []
    line = 1  # the page's first line is the frame's
    for run in runs:
        pieces.append(_heading(evidence, run))
        line += 1
        for number in run:
            own = folds.get(number, ())
            text = _chunk_text(evidence.chunks[number - 1], next(texts), own, opens=number == run.start)
            start = line
            if text:
                pieces.append(text)
                line += text.count("\n") + 1
            needs = frozenset(needed for fold in own for needed in fold.needs if needed != number)
            folded = sum(fold.lines for fold in own)
            shown.append(ShownChunk(number, range(start, line), needs, folded, media=any(fold.inline for fold in own)))
    return pieces, shown


def _chunk_text(chunk: Chunk, data: bytes, folds: Sequence[Fold], opens: bool) -> str:
    return show_text(decode(b"\n".join(compact_lines(chunk, data, folds, opens=opens))))


def _heading_line(change: Change, run: range, whole: range) -> str:
    return "## " + describe(change, f"chunks {show_run(run)} of {show_run(whole)}")


def _heading(evidence: Evidence, run: range) -> str:
    change = evidence.owner(run.start)
    return _heading_line(change, run, evidence.numbers(change))


def _heading_bytes(evidence: Evidence, run: range) -> int:
    """The most that any heading of this run's file takes. Its two last chunks have the widest numbers."""
    change = evidence.owner(run.start)
    whole = evidence.numbers(change)
    return line_cost(_heading_line(change, whole[-2:], whole)) + 1


def _textless(change: Change) -> str:
    return "## " + describe(change)


def _beyond_the_text(manifest: Manifest, textless: int) -> str:
    """What a read's final page adds, so that reading every page is not taken for seeing everything."""
    gaps = []
    if textless:
        gaps.append(f"no text for {counted(textless, 'more path')}")
    if manifest.notices:
        gaps.append(counted(len(manifest.notices), "notice"))
    empty = "" if manifest.changes else "no changes"
    if not gaps:
        return empty
    return join_fields(empty, f"{', '.join(gaps)}: see evidence_list")
