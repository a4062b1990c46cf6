"""`evidence_search`: the term in the hunks' lines. The whole patch is hashed for every call.

A block is a chunk, with the later chunks that continue its split line. It is searched as it is shown, with labels, so
no count can confirm a guess at a secret.
"""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise

from evidence_server.escapes import counted
from evidence_server.hunks import walk
from evidence_server.manifest import Change
from evidence_server.tools.descriptions import describe, tally
from evidence_server.tools.evidence.arguments import SearchArguments
from evidence_server.tools.evidence.view import View
from evidence_server.tools.matches import PREVIEW_BYTES, Matches, MatchingFile, ShownHit, first_names, measured, preview
from evidence_server.tools.pages import line_cost
from evidence_server.tools.replies import Page
from evidence_server.tools.terms import Block, Term

_MARKERS = {"all": b" +-", "added": b"+", "removed": b"-"}
_CHUNK_LINE_BYTES = 16
# A preview with its number, marker and line end, and the line that names its chunk.
_HIT_BYTES = PREVIEW_BYTES + 13 + _CHUNK_LINE_BYTES


def search(view: View, arguments: SearchArguments) -> Page:
    """One page of matching lines. The ledger stays as it is."""
    term = Term(arguments.term, ignore_case=arguments.ignore_case, markers=_MARKERS[arguments.lines])
    changes = view.select(arguments.path)
    view.patch_buffer = view.evidence.patch(view.patch_buffer)
    key = ("search", arguments.term, arguments.ignore_case, arguments.lines, arguments.path)
    matches = view.layouts.get(key, lambda: _search(view, term, changes))
    return matches.page(arguments.page, partial(_show_hits, view, term))


def _search(view: View, term: Term, changes: list[Change]) -> Matches:
    files = []
    for change in changes:
        if count := sum(term.count(block.text) for block in _blocks(view, term, change)):
            files.append(MatchingFile(change.path, count, "## " + describe(change, f"matches: {count}")))
    unsearched = "not searched: lines outside the patch"
    if left_out := [change for change in changes if change.left_out]:
        names = first_names([change.path for change in left_out])
        unsearched += f"; {tally([change.left_out for change in left_out])} ({names})"
    if notices := view.evidence.manifest.notices:
        unsearched += f"; what evidence_list names in {counted(len(notices), 'notice')}"
    return Matches(term.text, measured(files, partial(_show_hits, view, term), _HIT_BYTES), unsearched, view.room)


def _blocks(view: View, term: Term, change: Change) -> Iterator[Block]:
    """Yield a file's blocks, or none if it cannot hold the term."""
    chunks, patch, redacted = change.chunks, view.patch_buffer, view.evidence.redacted
    assert patch is not None
    has_labels = change.path in redacted.spans
    if not chunks or not (has_labels or term.may_be_in(patch, chunks[0].offset, chunks[-1].offset + chunks[-1].size)):
        return
    numbers = view.evidence.numbers(change)
    breaks = [index for index in range(1, len(chunks)) if not chunks[index].continues]
    for first, after in pairwise([0, *breaks, len(chunks)]):
        last = chunks[after - 1]
        if has_labels:
            yield Block(numbers[first], b"".join(redacted.read(numbers[first:after])))
        else:
            yield Block(numbers[first], memoryview(patch)[chunks[first].offset : last.offset + last.size].tobytes())


def _show_hits(view: View, term: Term, path: str, wanted: range) -> Iterator[ShownHit]:
    """Each hit, under the number of the chunk that holds the first byte of its match."""
    chunks = view.evidence.redacted.chunks
    named = 0
    for block, hits in term.hits(_blocks(view, term, view.changes[path]), wanted):
        lines = list(walk(chunks[block.first - 1], block.text))
        # Where each line's text starts in the block. A line also has a marker and a line feed.
        starts = list(accumulate((len(line.text) + 2 for line in lines), initial=1))
        chunk = block.first
        chunk_end = chunks[chunk - 1].size
        for hit in hits:
            while starts[hit.row] + hit.column >= chunk_end:
                chunk += 1
                chunk_end += chunks[chunk - 1].size
            line = lines[hit.row]
            text = f"{line.number}{line.marker.decode()}{preview(hit.text, hit.column)}"
            shown = [text] if chunk == named else [f"@@ chunk {chunk}", text]
            yield ShownHit(shown, line_cost(text) + _CHUNK_LINE_BYTES)
            named = chunk
