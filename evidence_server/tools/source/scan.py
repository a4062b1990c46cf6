"""Going through a selection's files for a term, as a search and a lookup do, and saying which were left out."""

from collections import defaultdict
from collections.abc import Iterator

from evidence_server.escapes import counted
from evidence_server.secrets.finder import may_match_a_label
from evidence_server.tools.matches import first_names
from evidence_server.tools.source.hidden_paths import HIDDEN
from evidence_server.tools.source.sides import Side
from evidence_server.tools.source.texts import NoText
from evidence_server.tools.source.view import SourceView
from evidence_server.tools.terms import Term


class Scan:
    """One pass over the files that a `path` argument selects. `skipped` has those that it left out, by the reason."""

    def __init__(self, view: SourceView, side: Side, selection: str) -> None:
        self._view = view
        self._side = side
        self.paths = side.select(selection)
        self._hidden = side.count_hidden(selection)
        self.skipped: dict[str, list[str]] = defaultdict(list)

    def texts(self, paths: list[str], term: Term) -> Iterator[tuple[str, bytes]]:
        """Yield each of the paths that may show the term, with its text as it may be shown.

        Looking for secrets takes longer than a search, so a file is first ruled out by its stored text.
        """
        entries = [self._side.entries[path] for path in paths]
        may_be_in_any = may_match_a_label(term.text)
        for stored, entry, path in zip(self._view.texts.read_stored(entries), entries, paths, strict=True):
            self._view.objects.raise_if_stopped()
            if isinstance(stored, NoText):
                self.skipped[stored].append(path)
            elif may_be_in_any or term.is_in(stored):
                yield path, self._view.texts.labelled(entry, stored)

    def not_searched(self) -> str:
        """Return the line that says what was left out: the skipped paths, by reason, and the hidden ones."""
        parts = []
        for reason, paths in sorted(self.skipped.items(), key=lambda item: (item[0] is NoText.BINARY, item[0])):
            names = "" if reason is NoText.BINARY else f" ({first_names(paths)})"
            parts.append(f"{len(paths)} {reason}{names}")
        if self._hidden:
            parts.append(f"{self._hidden} {HIDDEN}")
        manifest = self._view.evidence.manifest
        if manifest.notices and not manifest.source.head:
            parts.append(f"what evidence_list names in {counted(len(manifest.notices), 'notice')}")
        return "not searched: " + "; ".join([*parts, "files outside git"])
