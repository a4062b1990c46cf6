"""`source_search`: the term in the files of the new side. Only a count is kept for each file."""

from collections.abc import Iterator
from functools import cache

from evidence_server.errors import Code, EvidenceError
from evidence_server.escapes import counted
from evidence_server.tools.descriptions import join_fields, short_path
from evidence_server.tools.matches import HitShower, Matches, MatchingFile, ShownHit, measured
from evidence_server.tools.replies import Page
from evidence_server.tools.source.arguments import SourceSearchArguments
from evidence_server.tools.source.hits import most_bytes, show_hits
from evidence_server.tools.source.scan import Scan
from evidence_server.tools.source.texts import NoText
from evidence_server.tools.source.view import SourceView
from evidence_server.tools.terms import Term, in_blocks

# These may well hold text with the term, so the first line says that the total could be higher.
_GAPS = (NoText.MISSING, NoText.NOT_REBUILT, NoText.NOT_CAPTURED, NoText.TOO_LARGE)


def search_source(view: SourceView, arguments: SourceSearchArguments) -> Page:
    """One page of the lines of the new side that hold a term."""
    term = Term(arguments.term, ignore_case=arguments.ignore_case, word=arguments.word)

    @cache  # laying out a page and showing it need the same ones
    def hits_in(path: str, wanted: range) -> list[ShownHit]:
        return list(show_hits(path, view.read_again(view.new, path), term, wanted, arguments.context))

    key = arguments.model_copy(update={"page": 1})
    matches = view.layouts.get(key, lambda: _search(view, term, arguments, hits_in))
    return matches.page(arguments.page, hits_in)


def _search(view: SourceView, term: Term, arguments: SourceSearchArguments, hits_in: HitShower) -> Matches:
    scan = Scan(view, view.new, arguments.path)
    # The first files are measured as they come, while git unpacks the next.
    files = measured(_matching_files(scan, term), hits_in, most_bytes(arguments.context))
    matches = Matches(arguments.term, files, scan.not_searched(), view.room)
    if gaps := sum(len(scan.skipped.get(reason, ())) for reason in _GAPS):
        if view.new.paths.file(arguments.path):
            code: Code = "too_large" if NoText.TOO_LARGE in scan.skipped else "source_unavailable"
            raise EvidenceError(code, scan.not_searched())
        matches.title = join_fields(matches.title, f"{counted(gaps, 'file')} could not be searched")
    return matches


def _matching_files(scan: Scan, term: Term) -> Iterator[MatchingFile]:
    for path, text in scan.texts(scan.paths, term):
        if count := sum(map(term.count, in_blocks(text))):
            yield MatchingFile(path, count, f"## {short_path(path)} | matches: {count}")
