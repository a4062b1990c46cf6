"""`evidence_read`: whole chunks, packed into pages by their sizes with labels, less what is folded.

A plain read is a read with no folds. Every page's text is read from disk and hashed for that call, folded parts too.
In a stage a selection's pages are sized by a sample of its own text, so they still depend only on the arguments.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain

from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, decode, show_text
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Manifest
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.chunk_runs import merge, parse_runs, read_in_batches, runs_by_file, show_run, show_runs
from evidence_server.tools.descriptions import describe, join_fields
from evidence_server.tools.evidence.arguments import ReadArguments
from evidence_server.tools.evidence.compact.finder import find_folds
from evidence_server.tools.evidence.compact.folds import Fold, compact_lines, compact_size, opening_size
from evidence_server.tools.evidence.view import View
from evidence_server.tools.pages import Pages, Section, line_cost, pack, page_of
from evidence_server.tools.replies import Page, ShownChunk

_SAMPLED_CHUNKS = 24
_Folds = Mapping[int, list[Fold]]


@dataclass(frozen=True)
class _Layout:
    """A selection's pages, of `room` each. Each of `runs` is a section: consecutive chunks of one file."""

    runs: list[range]
    pages: Pages
    room: int
    textless: list[Change]
    folds: _Folds

    def runs_on(self, page: int) -> list[range]:
        return [self.runs[part.section][part.items.start : part.items.stop] for part in self.pages.parts(page)]


def read(view: View, arguments: ReadArguments) -> Page:
    """One page of the selected chunks, which the ledger then records."""
    compact = view.compact if arguments.compact is None else arguments.compact
    layout = _layout(view, arguments, compact)
    if layout.textless and not layout.runs:
        headings = (f"## {describe(change)}" for change in layout.textless)
        rows = view.layouts.get(("rows", arguments.path), lambda: pack(headings, line_cost, view.room))
        return Page(page_of(rows, arguments.page), len(rows))

    runs = layout.runs_on(arguments.page)
    texts = dict(_texts(view.evidence, runs, layout.folds))
    lines = list(filter(None, texts.values()))
    if sum(map(line_cost, lines)) > layout.room:
        raise EvidenceError("evidence_corrupt", "a chunk is larger than the manifest says. Capture the change again")
    shown = tuple(_as_shown(runs, texts, layout.folds))
    delivered = tuple(sorted(view.ledger.add(shown)))
    last = _beyond_the_text(view.evidence.manifest, len(layout.textless))
    return Page(lines, len(layout.pages), "compact" if compact else "", last, delivered, shown)


def chunks_by_page(view: View) -> list[list[int]]:
    """The chunks on each page of a read with no arguments. Raises `EvidenceError` if the capture is damaged."""
    layout = _layout(view, ReadArguments.parse({}), view.compact)
    return [list(chain(*layout.runs_on(page))) for page in range(1, len(layout.pages) + 1)]


def page_text(view: View, page: int) -> str:
    """Return the text of one page of a read with no arguments. The ledger stays as it is."""
    layout = _layout(view, ReadArguments.parse({}), view.compact)
    return _joined(view.evidence, layout.runs_on(page), layout.folds)


def chunk_texts(evidence: Evidence, numbers: Iterable[int], *, compact: bool) -> Iterator[tuple[int, str]]:
    """Each chunk's number and text, in order, as a session with exactly this scope would be shown it.

    A file's heading goes with its first chunk. Raises `EvidenceError` if the capture is damaged.
    """
    scope = sorted(set(numbers))
    return _texts(evidence, runs_by_file(evidence, scope), find_folds(evidence, scope) if compact else {})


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
        from_all_over = numbers[:: len(numbers) // _SAMPLED_CHUNKS + 1]
        room = view.size_page(_joined(evidence, runs_by_file(evidence, from_all_over), folds)) - LIMITS.frame_bytes
        _set_generated_apart(view, runs, sections)
    textless = [] if arguments.chunks else [change for change in changes if not change.chunks]
    layout = _Layout(runs, Pages(sections, room), room, textless, folds)
    if arguments.path or arguments.chunks or set(view.required).issubset(chain(*layout.runs_on(1))):
        return layout
    # The first page goes in the prompt, and so is paid for once more than the others. If it saves no step, it is short.
    sections[0].starts_page = False
    return replace(layout, pages=Pages(sections, room, opening=room - view.room))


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


def _section(evidence: Evidence, run: range, folds: _Folds) -> Section:
    sizes = (compact_size(evidence.redacted.chunks[number - 1], folds.get(number, ())) for number in run)
    opening = max(opening_size(folds.get(number, ())) for number in run)  # any chunk may be the first on a page
    # A file's two last chunks have the widest numbers.
    widest_heading = _heading(evidence, evidence.numbers(evidence.owner(run.start))[-2:])
    return Section(line_cost(widest_heading) + 1 + opening, list(accumulate(sizes)))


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


def _texts(evidence: Evidence, runs: list[range], folds: _Folds) -> Iterator[tuple[int, str]]:
    """Yield each chunk's number and text. A run's first has the heading, and one that a fold above covers is empty."""
    stored = read_in_batches(evidence, list(chain(*runs)))
    for run in runs:
        for number in run:
            opens = number == run.start
            lines = compact_lines(evidence.redacted.chunks[number - 1], next(stored), folds.get(number, ()), opens)
            text = show_text(decode(b"\n".join(lines)))
            yield number, f"{_heading(evidence, run)}\n{text}" if opens else text


def _joined(evidence: Evidence, runs: list[range], folds: _Folds) -> str:
    return "\n".join(text for _, text in _texts(evidence, runs, folds) if text)


def _as_shown(runs: list[range], texts: dict[int, str], folds: _Folds) -> Iterator[ShownChunk]:
    """Yield where each chunk lies on a page with these texts, and what of it is folded."""
    headed = {run.start for run in runs}
    stop = 1  # the page's first line is the frame's
    for number, text in texts.items():
        start = stop + (number in headed)
        if text:
            stop += text.count("\n") + 1
        own = folds.get(number, ())
        needs = frozenset(needed for fold in own for needed in fold.needs if needed != number)
        folded = sum(fold.lines for fold in own)
        yield ShownChunk(number, range(start, stop), needs, folded, media=any(fold.inline for fold in own))


def _heading(evidence: Evidence, run: range) -> str:
    change = evidence.owner(run.start)
    return "## " + describe(change, f"chunks {show_run(run)} of {show_run(evidence.numbers(change))}")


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
