"""`evidence_search`: the term in the hunks' lines. The whole patch is hashed for every call.

A block is a chunk, with the later chunks that continue its split line. It is searched as it is shown, with labels, so
no count can confirm a guess at a secret.
"""

from collections.abc import Iterator
from itertools import accumulate

from evidence_server.escapes import counted
from evidence_server.hunks import walk
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.descriptions import describe, tally
from evidence_server.tools.evidence.arguments import SearchArguments
from evidence_server.tools.evidence.view import View
from evidence_server.tools.matches import PREVIEW_BYTES, Matches, MatchingFile, first_names, measured, preview
from evidence_server.tools.pages import line_cost
from evidence_server.tools.replies import Reply
from evidence_server.tools.terms import Block, Term

_MARKERS = {"all": b" +-", "added": b"+", "removed": b"-"}
_CHUNK_LINE_BYTES = 16
# A preview with its number, marker and line end, and the line that names its chunk.
_HIT_BYTES = PREVIEW_BYTES + 13 + _CHUNK_LINE_BYTES


def search(view: View, arguments: SearchArguments) -> Reply:
    """One page of matching lines. The ledger stays as it is."""
    term = Term(arguments.term, ignore_case=arguments.ignore_case, markers=_MARKERS[arguments.lines])
    evidence = view.evidence
    changes = view.select(arguments.path)
    patch = view.patch_buffer = evidence.patch(view.patch_buffer)
    key = ("search", arguments.term, arguments.ignore_case, arguments.lines, arguments.path)
    matches = view.layouts.get(key, lambda: _search(view, patch, term, changes, arguments.term))

    def show_hits(path: str, wanted: range) -> Iterator[str]:
        return _hit_lines(evidence, term, _blocks(evidence, patch, view.changes[path]), wanted)

    lines = matches.lines(arguments.page, show_hits)
    return Reply(view.frame("evidence_search", arguments, len(matches.pages), lines, matches.title))


def _search(view: View, patch: bytearray, term: Term, changes: list[Change], text: str) -> Matches:
    files = []
    for change in changes:
        if not change.chunks:
            continue
        first, last = change.chunks[0], change.chunks[-1]
        has_labels = change.path in view.evidence.redacted.spans
        if not has_labels and not term.may_be_in(patch, first.offset, last.offset + last.size):
            continue
        if count := sum(term.count(block.text) for block in _blocks(view.evidence, patch, change)):
            files.append(MatchingFile(change.path, count, "## " + describe(change, f"matches: {count}")))
    unsearched = "not searched: lines outside the patch"
    if left_out := [change for change in changes if change.left_out]:
        names = first_names([change.path for change in left_out])
        unsearched += f"; {tally([change.left_out for change in left_out])} ({names})"
    if notices := view.evidence.manifest.notices:
        unsearched += f"; what evidence_list names in {counted(len(notices), 'notice')}"

    def hit_sizes(path: str, wanted: range) -> list[int]:
        lines = _hit_lines(view.evidence, term, _blocks(view.evidence, patch, view.changes[path]), wanted)
        return [line_cost(line) + _CHUNK_LINE_BYTES for line in lines if not line.startswith("@@")]

    return Matches(text, measured(files, hit_sizes), unsearched, _HIT_BYTES, view.room)


def _blocks(evidence: Evidence, patch: bytearray, change: Change) -> Iterator[Block]:
    chunks = change.chunks
    number = evidence.numbers(change).start
    text = memoryview(patch)
    has_labels = change.path in evidence.redacted.spans
    first = 0
    for after, chunk in enumerate(chunks, 1):
        if after < len(chunks) and chunks[after].continues:
            continue
        if has_labels:
            yield Block(number + first, b"".join(evidence.redacted.read(range(number + first, number + after))))
        else:
            yield Block(number + first, text[chunks[first].offset : chunk.offset + chunk.size].tobytes())
        first = after


def _hit_lines(evidence: Evidence, term: Term, blocks: Iterator[Block], wanted: range) -> Iterator[str]:
    """Each hit, under the number of the chunk that holds the first byte of its match."""
    chunks = evidence.redacted.chunks
    named = 0
    for block, hits in term.hits(blocks, wanted):
        lines = list(walk(chunks[block.first - 1], block.text))
        # Where each line's text starts in the block. A line also has a marker and a line feed.
        starts = list(accumulate((len(line.text) + 2 for line in lines), initial=1))
        chunk = block.first
        chunk_end = chunks[chunk - 1].size
        for hit in hits:
            while starts[hit.row] + hit.column >= chunk_end:
                chunk += 1
                chunk_end += chunks[chunk - 1].size
            if chunk != named:
                yield f"@@ chunk {chunk}"
                named = chunk
            line = lines[hit.row]
            yield f"{line.number}{line.marker.decode()}{preview(hit.text, hit.column)}"
