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
from evidence_server.tools.terms import BLOCK_BYTES, Block, Term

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
        if count := _count(view, term, change):
            files.append(MatchingFile(change.path, count, "## " + describe(change, f"matches: {count}")))
    unsearched = "not searched: lines outside the patch"
    if left_out := [change for change in changes if change.left_out]:
        names = first_names([change.path for change in left_out])
        unsearched += f"; {tally([change.left_out for change in left_out])} ({names})"
    if notices := view.evidence.manifest.notices:
        unsearched += f"; what evidence_list names in {counted(len(notices), 'notice')}"
    return Matches(term.text, measured(files, partial(_show_hits, view, term), _HIT_BYTES), unsearched, view.room)


def _count(view: View, term: Term, change: Change) -> int:
    """Return how many of a file's lines match. Most files are ruled out, or are counted in one piece."""
    chunks, patch = change.chunks, view.patch_buffer
    assert patch is not None
    if not chunks:
        return 0
    if change.path not in view.evidence.redacted.spans:
        start, stop = chunks[0].offset, chunks[-1].offset + chunks[-1].size
        if not term.may_be_in(patch, start, stop):
            return 0
        # A file that changed its type has a header between its chunks.
        if stop - start == sum(chunk.size for chunk in chunks) <= BLOCK_BYTES:
            return term.count(memoryview(patch)[start:stop].tobytes())
    return sum(term.count(block.text) for block in _blocks(view, change))


def _blocks(view: View, change: Change) -> Iterator[Block]:
    """Yield the blocks of a file that has chunks."""
    chunks, patch, redacted = change.chunks, view.patch_buffer, view.evidence.redacted
    assert patch is not None
    numbers = view.evidence.numbers(change)
    breaks = [index for index in range(1, len(chunks)) if not chunks[index].continues]
    for first, after in pairwise([0, *breaks, len(chunks)]):
        last = chunks[after - 1]
        if change.path in redacted.spans:
            yield Block(numbers[first], b"".join(redacted.read(numbers[first:after])))
        else:
            yield Block(numbers[first], memoryview(patch)[chunks[first].offset : last.offset + last.size].tobytes())


def _show_hits(view: View, term: Term, path: str, wanted: range) -> Iterator[ShownHit]:
    """Each hit, under the number of the chunk that holds the first byte of its match."""
    chunks = view.evidence.redacted.chunks
    named = 0
    for block, hits in term.hits(_blocks(view, view.changes[path]), wanted):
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
