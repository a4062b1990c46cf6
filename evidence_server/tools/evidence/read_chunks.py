"""`evidence_read`: whole chunks, packed into pages by their sizes with labels, less what is folded.

A plain read is a read with no folds. Every page's text is read from disk and hashed for that call, folded parts too.
In a stage a selection's pages are sized by a sample of its own text, so they still depend only on the arguments.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, decode, show_text
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Chunk, Manifest
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.chunk_runs import merge, parse_runs, runs_by_file, show_run, show_runs
from evidence_server.tools.descriptions import describe, join_fields
from evidence_server.tools.evidence.arguments import ReadArguments
from evidence_server.tools.evidence.compact.finder import find_folds
from evidence_server.tools.evidence.compact.folds import Fold, compact_lines, compact_size, opening_size
from evidence_server.tools.evidence.view import View
from evidence_server.tools.pages import Pages, Section, line_cost, pack, page_of
from evidence_server.tools.replies import Reply, ShownChunk

_SAMPLED_CHUNKS = 24


@dataclass(frozen=True)
class _Layout:
    """A selection's pages, of `room` each. Each of `runs` is a section: consecutive chunks of one file."""

    runs: list[range]
    pages: Pages
    room: int
    textless: list[Change]
    folds: Mapping[int, list[Fold]]

    def runs_on(self, page: int) -> list[range]:
        return [self.runs[part.section][part.items.start : part.items.stop] for part in self.pages.parts(page)]


def read(view: View, arguments: ReadArguments) -> Reply:
    """One page of the selected chunks, which the ledger then records."""
    compact = view.compact if arguments.compact is None else arguments.compact
    layout = _layout(view, arguments, compact)
    if layout.textless and not layout.runs:
        key = ("rows", arguments.path)
        rows = view.layouts.get(key, lambda: pack(map(_textless, layout.textless), line_cost, view.room))
        return Reply(view.frame("evidence_read", arguments, len(rows), page_of(rows, arguments.page)))

    lines, shown = _render(view.evidence, layout.runs_on(arguments.page), layout.folds)
    if sum(map(line_cost, lines)) > layout.room:
        raise EvidenceError("evidence_corrupt", "a chunk is larger than the manifest says. Capture the change again")
    delivered = view.ledger.add(shown)
    title = "compact" if compact else ""
    last = _beyond_the_text(view.evidence.manifest, len(layout.textless))
    text = view.frame("evidence_read", arguments, len(layout.pages), lines, title, last)
    return Reply(text, chunks=tuple(sorted(delivered)), shown=tuple(shown))


def chunks_by_page(view: View) -> list[list[int]]:
    """The chunks on each page of a read with no arguments. Raises `EvidenceError` if the capture is damaged."""
    layout = _layout(view, ReadArguments.parse({}), view.compact)
    return [list(chain(*layout.runs_on(page))) for page in range(1, len(layout.pages) + 1)]


def page_text(view: View, page: int) -> str:
    """Return the text of one page of a read with no arguments. The ledger stays as it is."""
    layout = _layout(view, ReadArguments.parse({}), view.compact)
    lines, _ = _render(view.evidence, layout.runs_on(page), layout.folds)
    return "\n".join(lines)


def chunk_texts(evidence: Evidence, numbers: Iterable[int], *, compact: bool) -> Iterator[tuple[int, str]]:
    """Each chunk's number and text, in order, as a session with exactly this scope would be shown it.

    A file's heading goes with its first chunk. Raises `EvidenceError` if the capture is damaged.
    """
    scope = sorted(set(numbers))
    folds = find_folds(evidence, scope) if compact else {}
    for run in runs_by_file(evidence, scope):
        for number, data in zip(run, evidence.redacted.read(run), strict=True):
            opens = number == run.start
            text = _chunk_text(evidence.redacted.chunks[number - 1], data, folds.get(number, ()), opens)
            yield number, f"{_heading(evidence, run)}\n{text}" if opens else text


def _layout(view: View, arguments: ReadArguments, compact: bool) -> _Layout:
    layouts = view.compact_layouts if compact else view.layouts
    return layouts.get(("read", arguments.path, arguments.chunks), lambda: _lay_out(view, arguments, compact))


def _lay_out(view: View, arguments: ReadArguments, compact: bool) -> _Layout:
    evidence = view.evidence
    changes = view.select(arguments.path)
    numbers = _selected(view, arguments, changes)
    folds = view.folds(numbers) if compact else {}
    runs = runs_by_file(evidence, numbers)
    sections = [_section(evidence, run, folds) for run in runs]
    room = view.room
    if view.size_page:
        room = view.size_page(_sample(evidence, numbers, folds)) - LIMITS.frame_bytes
        _set_generated_apart(view, runs, sections)
    textless = [] if arguments.chunks else [change for change in changes if not change.chunks]
    layout = _Layout(runs, Pages(sections, room), room, textless, folds)
    if arguments.path or arguments.chunks or view.must_read.issubset(chain(*layout.runs_on(1))):
        return layout
    # The first page goes in the prompt, and so is paid for once more than the others. If it saves no step, it is short.
    sections[0].starts_page = False
    return replace(layout, pages=Pages(sections, room, opening=room - view.room))


def _sample(evidence: Evidence, numbers: Sequence[int], folds: Mapping[int, list[Fold]]) -> str:
    """A few chunks from all over a selection, as they are shown."""
    sampled = numbers[:: len(numbers) // _SAMPLED_CHUNKS + 1]
    lines, _ = _render(evidence, runs_by_file(evidence, sampled), folds)
    return "\n".join(lines)


def _set_generated_apart(view: View, runs: list[range], sections: list[Section]) -> None:
    """Start a page where the generated files start, unless they are small.

    Otherwise whoever wanted one edited line would get a large page of lock file with it.
    """
    generated = []
    for run, section in zip(runs, sections, strict=True):
        if view.evidence.owner(run.start).generated:
            generated.append(section)
    if sum(section.ends[-1] for section in generated) > view.room:
        generated[0].starts_page = True


def _section(evidence: Evidence, run: range, folds: Mapping[int, list[Fold]]) -> Section:
    ends = []
    opening = 0  # any chunk may be the first on a page
    total = 0
    for number in run:
        chunk = evidence.redacted.chunks[number - 1]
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
    texts = iter(evidence.redacted.read(chain(*runs)))
    pieces = []
    shown = []
    line = 1  # the page's first line is the frame's
    for run in runs:
        pieces.append(_heading(evidence, run))
        line += 1
        for number in run:
            own = folds.get(number, ())
            text = _chunk_text(evidence.redacted.chunks[number - 1], next(texts), own, opens=number == run.start)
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
