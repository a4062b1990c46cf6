"""`evidence_search`: exact totals first, then bounded previews, and always what was not searched."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import groupby

from evidence_server.escapes import counted, size
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change
from evidence_server.tools.arguments import SearchArguments
from evidence_server.tools.evidence.matching import Hit, Matcher, Stretch, stretches
from evidence_server.tools.evidence.view import View
from evidence_server.tools.paging import Pages, Section, line_cost, pack
from evidence_server.tools.previews import PREVIEW_BYTES, preview
from evidence_server.tools.replies import Reply
from evidence_server.tools.terms import check_term, notes_on, total_rows
from evidence_server.tools.wording import describe, short_path, tally

# A preview with its number, marker and line end, and the line that names its chunk.
_HIT_BYTES = PREVIEW_BYTES + 13 + 16
# For the names of the paths that have no text to search.
_NAMES_BYTES = 300


@dataclass(frozen=True)
class _Scope:
    """What a path gives to search, and the line that says what it does not."""

    stretches: list[Stretch]
    unsearched: str


@dataclass(slots=True)
class _File:
    """The matches in one file."""

    change: Change
    stretches: list[Stretch]
    ends: list[int]  # the running count of hits after each stretch
    count: int = 0


def _heading(change: Change, count: int) -> str:
    return "## " + describe(change, f"matches: {count}")


def search(view: View, arguments: SearchArguments) -> Reply:
    """One page of matching lines. The whole patch is hashed and searched for every call, and the ledger stays as is."""
    check_term(arguments.term)
    scope = view.layouts.get(("search", arguments.path), lambda: _scope(view, arguments.path))
    matcher = Matcher(view.evidence.patch(), arguments.term, arguments.lines, arguments.ignore_case)
    files = _by_file(view, matcher, scope.stretches)
    opening = [scope.unsearched, *notes_on(arguments.term)]
    headings = view.layouts.get("search headings", lambda: _heading_sizes(view))
    needed = sum(headings[file.change.path] + file.count * _HIT_BYTES for file in files)
    fits_one_page = needed + sum(map(line_cost, opening)) <= view.room
    if not fits_one_page:
        opening += total_rows([(file.change.path, file.count) for file in files], view.room // 4)
    sections = (_section(file, headings[file.change.path]) for file in files)
    pages = Pages(sections, view.room, opening=sum(map(line_cost, opening)))
    lines = opening if arguments.page == 1 else []
    for part in pages.parts(arguments.page):
        file = files[part.section]
        lines.append(_heading(file.change, file.count))
        for chunk, hits in groupby(_hits(view, matcher, file, part.items), lambda hit: hit.chunk):
            lines.append(f"@@ chunk {chunk}")
            lines += map(_hit_line, hits)
    title = f"{sum(file.count for file in files)} matches in {counted(len(files), 'file')}"
    return Reply(view.frame("evidence_search", arguments, len(pages), lines, title))


def _scope(view: View, path: str) -> _Scope:
    changes = view.select(path)
    within: list[Stretch] = []
    for change in changes:
        within += stretches(view.evidence, view.evidence.numbers(change))
    unsearched = "not searched: lines outside the patch"
    if left_out := [change for change in changes if change.left_out]:
        names = pack((short_path(change.path) for change in left_out), lambda name: size(name) + 2, _NAMES_BYTES)
        more = ", ..." if len(names) > 1 else ""
        unsearched += f"; {tally([change.left_out for change in left_out])} ({', '.join(names[0])}{more})"
    if notices := view.evidence.manifest.notices:
        unsearched += f"; what evidence_list names in {counted(len(notices), 'notice')}"
    return _Scope(within, unsearched)


def _heading_sizes(view: View) -> dict[str, int]:
    """The most that each file's heading takes. No file has more matches than a capture has bytes."""
    changes = view.evidence.manifest.changes
    return {change.path: line_cost(_heading(change, LIMITS.capture_bytes)) for change in changes if change.chunks}


def _by_file(view: View, matcher: Matcher, within: list[Stretch]) -> list[_File]:
    files: list[_File] = []
    for stretch, count in matcher.counts(within):
        change = view.evidence.owner(stretch.numbers.start)
        if not files or files[-1].change is not change:
            files.append(_File(change, [], []))
        file = files[-1]
        file.count += count
        file.stretches.append(stretch)
        file.ends.append(file.count)
    return files


def _section(file: _File, heading: int) -> Section:
    """Every hit is charged its largest size, so that no preview is made just to find a page's start."""
    return Section(heading, range(_HIT_BYTES, file.count * _HIT_BYTES + 1, _HIT_BYTES))


def _hits(view: View, matcher: Matcher, file: _File, wanted: range) -> list[Hit]:
    """The file's hits with these indices. Only the stretches that hold them are numbered."""
    first = bisect_right(file.ends, wanted.start)
    last = bisect_right(file.ends, wanted.stop - 1)
    hits: list[Hit] = []
    for stretch in file.stretches[first : last + 1]:
        hits += matcher.hits(view.evidence, stretch)
    before = file.ends[first - 1] if first else 0
    return hits[wanted.start - before : wanted.stop - before]


def _hit_line(hit: Hit) -> str:
    return f"{hit.line.number}{hit.line.marker.decode()}{preview(hit.line.text, hit.column)}"
