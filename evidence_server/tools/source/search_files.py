"""`source_search`: exact totals first, then bounded previews, and always what was not searched.

Only a count is kept for each file, and a page's place is worked out from those counts. So memory does
not grow with the number of matches, as it would with a list of pages.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, size
from evidence_server.git.objects import unavailable
from evidence_server.tools.paging import line_cost, pack, page_of
from evidence_server.tools.previews import PREVIEW_BYTES, preview
from evidence_server.tools.replies import Reply, join_fields
from evidence_server.tools.source.arguments import SourceSearchArguments
from evidence_server.tools.source.hiding import HIDDEN
from evidence_server.tools.source.lines import Term
from evidence_server.tools.source.texts import NoText
from evidence_server.tools.source.view import SourceView
from evidence_server.tools.terms import check_term, notes_on, total_rows
from evidence_server.tools.wording import short_path

# A preview with its number, a space and a line feed.
_HIT_BYTES = PREVIEW_BYTES + 10
_NAMES_BYTES = 240
# These may well hold text with the term, so the first line says that the total could be higher.
_GAPS = (NoText.MISSING, NoText.NOT_REBUILT, NoText.NOT_CAPTURED, NoText.TOO_LARGE)


@dataclass(frozen=True)
class _Found:
    """A search's result, laid end to end: the opening lines, then each file's heading and hits.

    Every hit is charged its largest size. A page shows the hits that start within its `stride` bytes.
    """

    title: str
    opening: list[str]
    counts: list[tuple[str, int]]
    ends: list[int]  # where each file's last hit ends
    stride: int

    @property
    def pages(self) -> int:
        if not self.ends:
            return 1
        return (self.ends[-1] - _HIT_BYTES) // self.stride + 1

    def on_page(self, start: int) -> Iterator[tuple[str, int, range]]:
        """The path, total and wanted hits of each file on the page that starts at this byte."""
        for index in range(bisect_right(self.ends, start), len(self.ends)):
            path, count = self.counts[index]
            places = range(self.ends[index] - count * _HIT_BYTES, self.ends[index], _HIT_BYTES)
            if places.start >= start + self.stride:
                return
            if wanted := range(bisect_right(places, start - 1), bisect_right(places, start + self.stride - 1)):
                yield path, count, wanted


def search_source(view: SourceView, arguments: SourceSearchArguments) -> Reply:
    """One page of the lines of the new side that hold a term."""
    check_term(arguments.term)
    term = Term(arguments.term, arguments.ignore_case)
    key = ("search", arguments.term, arguments.ignore_case, arguments.path)
    found = view.layouts.get(key, lambda: _search(view, term, arguments))
    start = page_of(range(0, found.pages * found.stride, found.stride), arguments.page)
    lines = list(found.opening) if arguments.page == 1 else []
    for path, count, wanted in found.on_page(start):
        text = view.texts.read(view.new.entries[path])
        if isinstance(text, NoText):
            raise unavailable(f"'{short_path(path)}' held the term, but is now {text}")
        lines.append(_heading(path, count))
        for hit in term.hits(text, wanted):
            lines.append(f"{hit.number} {preview(hit.text, hit.column)}")
    return view.reply("source_search", arguments, found.pages, lines, found.title)


def _search(view: SourceView, term: Term, arguments: SourceSearchArguments) -> _Found:
    selection = view.new.select(arguments.path)
    counts = []
    skipped = defaultdict(list)
    for index, text in view.texts.read_all([view.new.entries[path] for path in selection.paths]):
        view.objects.raise_if_stopped()
        if isinstance(text, NoText):
            skipped[text].append(selection.paths[index])
        elif count := term.count(text):
            counts.append((selection.paths[index], count))
    counts.sort()

    opening = [_not_searched(view, skipped, selection.hidden), *notes_on(arguments.term)]
    title = f"{sum(count for _, count in counts)} matches in {counted(len(counts), 'file')}"
    if gaps := sum(len(skipped.get(reason, ())) for reason in _GAPS):
        if view.new.file(arguments.path):
            raise EvidenceError("too_large" if NoText.TOO_LARGE in skipped else "source_unavailable", opening[0])
        title = join_fields(title, f"{counted(gaps, 'file')} could not be searched")
    return _lay_out(title, opening, counts, view.room)


def _lay_out(title: str, opening: list[str], counts: list[tuple[str, int]], room: int) -> _Found:
    headings = [line_cost(_heading(path, count)) for path, count in counts]
    sizes = [heading + count * _HIT_BYTES for heading, (_, count) in zip(headings, counts, strict=True)]
    # Besides its stride, a page holds the heading of its first file and the rest of its last hit.
    stride = room - max(headings, default=0) - _HIT_BYTES
    if sum(map(line_cost, opening)) + sum(sizes) > stride:
        opening = opening + total_rows(counts, room // 4)
    ends = list(accumulate(sizes, initial=sum(map(line_cost, opening))))
    return _Found(title, opening, counts, ends[1:], stride)


def _heading(path: str, count: int) -> str:
    return f"## {short_path(path)} | matches: {count}"


def _not_searched(view: SourceView, skipped: dict[NoText, list[str]], hidden: int) -> str:
    parts = []
    for reason in (*_GAPS, NoText.PRIVATE_KEY, NoText.SUBMODULE, NoText.BINARY):
        if paths := skipped.get(reason):
            parts.append(f"{len(paths)} {reason} ({_first_names(paths)})")
    if hidden:
        parts.append(f"{hidden} {HIDDEN}")
    manifest = view.evidence.manifest
    if manifest.notices and not manifest.source.head:
        parts.append(f"what evidence_list names in {counted(len(manifest.notices), 'notice')}")
    return "not searched: " + "; ".join([*parts, "files outside git, such as ignored ones"])


def _first_names(paths: list[str]) -> str:
    candidates = map(short_path, sorted(paths)[:10])
    names = pack(candidates, lambda name: size(name) + len(", "), _NAMES_BYTES)[0]
    if len(names) < len(paths):
        names.append("...")
    return ", ".join(names)
