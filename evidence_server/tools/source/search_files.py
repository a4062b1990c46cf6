"""`source_search`: the term in the files of the new side. Only a count is kept for each file."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted
from evidence_server.git.objects import unavailable
from evidence_server.tools.descriptions import join_fields, short_path
from evidence_server.tools.matches import Matches, MatchingFile, first_names, measured
from evidence_server.tools.replies import Reply
from evidence_server.tools.source.arguments import SourceSearchArguments
from evidence_server.tools.source.hidden_paths import HIDDEN
from evidence_server.tools.source.hits import Hits, most_bytes
from evidence_server.tools.source.lines import blocks
from evidence_server.tools.source.texts import NoText
from evidence_server.tools.source.view import SourceView
from evidence_server.tools.terms import Term

# These may well hold text with the term, so the first line says that the total could be higher.
_GAPS = (NoText.MISSING, NoText.NOT_REBUILT, NoText.NOT_CAPTURED, NoText.TOO_LARGE)


def search_source(view: SourceView, arguments: SourceSearchArguments) -> Reply:
    """One page of the lines of the new side that hold a term."""
    term = Term(arguments.term, ignore_case=arguments.ignore_case, word=arguments.word)

    @cache  # laying out a page and showing it need the same ones
    def hits_in(path: str, wanted: range) -> Hits:
        text = view.texts.read(view.new.entries[path])
        if isinstance(text, NoText):
            raise unavailable(f"'{short_path(path)}' held the term, but is now {text}")
        return Hits(path, text, term, wanted, arguments.context)

    key = arguments.model_copy(update={"page": 1})
    matches = view.layouts.get(key, lambda: _search(view, term, arguments, hits_in))
    lines = matches.lines(arguments.page, lambda path, wanted: hits_in(path, wanted).lines())
    return view.reply("source_search", arguments, len(matches.pages), lines, matches.title)


def _search(
    view: SourceView, term: Term, arguments: SourceSearchArguments, hits_in: Callable[[str, range], Hits]
) -> Matches:
    paths = view.new.select(arguments.path)
    files = []
    skipped: dict[str, list[str]] = defaultdict(list)
    for index, text in view.texts.read_all([view.new.entries[path] for path in paths], term):
        view.objects.raise_if_stopped()
        path = paths[index]
        if isinstance(text, NoText):
            skipped[text].append(path)
        elif term.may_be_in(text, 0, len(text)) and (count := sum(map(term.count, blocks(text)))):
            files.append(MatchingFile(path, count, f"## {short_path(path)} | matches: {count}"))

    files = measured(sorted(files), lambda path, wanted: hits_in(path, wanted).sizes())
    unsearched = not_searched(view, skipped, view.new.count_hidden(arguments.path))
    matches = Matches(arguments.term, files, unsearched, most_bytes(arguments.context), view.room)
    if gaps := sum(len(skipped.get(reason, ())) for reason in _GAPS):
        if view.new.paths.file(arguments.path):
            raise EvidenceError("too_large" if NoText.TOO_LARGE in skipped else "source_unavailable", unsearched)
        matches.title = join_fields(matches.title, f"{counted(gaps, 'file')} could not be searched")
    return matches


def not_searched(view: SourceView, skipped: dict[str, list[str]], hidden: int) -> str:
    """Return the line that says what a search left out: the paths that it skipped, by reason, and the hidden ones."""
    parts = []
    for reason, paths in sorted(skipped.items(), key=lambda item: (item[0] is NoText.BINARY, item[0])):
        names = "" if reason is NoText.BINARY else f" ({first_names(sorted(paths))})"
        parts.append(f"{len(paths)} {reason}{names}")
    if hidden:
        parts.append(f"{hidden} {HIDDEN}")
    manifest = view.evidence.manifest
    if manifest.notices and not manifest.source.head:
        parts.append(f"what evidence_list names in {counted(len(manifest.notices), 'notice')}")
    return "not searched: " + "; ".join([*parts, "files outside git"])
