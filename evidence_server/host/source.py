"""One capture's repository, as a stage sees it: the source tools, conventions and history.

Everything comes from git objects that the capture pins, and from its verified patch. The checkout is
never opened, so later edits, ignored files and `.git` are out of reach.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from evidence_server.conventions import history
from evidence_server.conventions.instructions import Convention, find_conventions
from evidence_server.errors import EvidenceError
from evidence_server.escapes import decode, show_text
from evidence_server.git.repository import Repository
from evidence_server.git.sandbox import open_sandbox
from evidence_server.limits import MIB
from evidence_server.patterns.exclusions import refuse_local_paths
from evidence_server.secrets.finder import Secrets
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.pages import PageSizer
from evidence_server.tools.replies import Reply
from evidence_server.tools.source.hidden_paths import Hidden
from evidence_server.tools.source.table import TABLE
from evidence_server.tools.source.texts import NoText
from evidence_server.tools.source.view import SourceView
from evidence_server.tools.table import dispatch

# About 50,000 lines of code. As one string a line, even the shortest lines then take under 50 MiB.
LINES_BYTES = 2 * MIB


class Source(AbstractContextManager["Source"]):
    """The repository of one capture, which answers the source tools.

    Get one from `open`, and close it. Any thread may use it; calls take turns.
    """

    def __init__(self, repository: Repository, view: SourceView, resources: ExitStack) -> None:
        self._repository = repository
        self._view = view
        self._secrets = view.evidence.secrets
        self._resources = resources
        self._lock = threading.Lock()

    @classmethod
    def open(
        cls, evidence: Evidence, repo: Path, exclude: Sequence[str], include_credentials: bool = False
    ) -> Self | None:
        """The source of a capture; None if it is of a patch file, or `repo` is no repository with its commits.

        It hides what the capture's own patterns and `exclude` match and, unless they are included, credential files.
        Raises `EvidenceError` for a bad `exclude`, and if the store cannot hold a scratch folder outside the checkout.
        """
        if include_credentials:
            evidence = evidence.hiding(Secrets(are_hidden=False))
        captured = evidence.manifest.source
        if not captured.base:
            return None
        hidden = Hidden(evidence.manifest, exclude, credentials=not include_credentials)
        try:
            repository = Repository(repo)
        except EvidenceError:
            return None
        refuse_local_paths(exclude, repository.root)
        with ExitStack() as resources:
            sandbox = open_sandbox(repository, evidence.folder.parent, on_disk=False, failure="source_unavailable")
            objects = resources.enter_context(sandbox).objects
            if objects.sizes(list(captured.commit_ids)).keys() != captured.commit_ids:
                return None
            return cls(repository, SourceView(evidence, objects, hidden, repository.hash_name), resources.pop_all())

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End a running call and every git process, and remove the scratch folder. Later calls fail."""
        self._view.objects.stop()
        with self._lock:
            self._resources.close()

    def size_pages(self, size_page: PageSizer) -> None:
        """Let the lines that a read asks for by number take larger pages. Call it before any read."""
        self._view.size_page = size_page

    def call(self, name: str, arguments: object = None) -> Reply:
        """Answer one call of a tool in `TABLE`. A failure is a reply too, whose text starts `error: CODE: `."""
        return dispatch(TABLE, name, arguments, self._turn())

    def lines(self, path: str, *, with_secrets: bool = False) -> list[str] | None:
        """The escaped lines of a new-side file; None if it is absent, hidden, not text or over `LINES_BYTES`.

        Those `with_secrets` are for hashing, and never to be shown.
        """
        listed = self.listed_name(path)
        if listed is None:
            return None
        try:
            with self._turn() as view:
                (text,) = view.texts.read_stored([view.new.entries[listed]])
        except EvidenceError:
            return None
        if isinstance(text, NoText) or len(text) > LINES_BYTES:
            return None
        if not with_secrets:
            text = self._secrets.hide_bytes(text)
        lines = show_text(decode(text)).split("\n")
        if not lines[-1]:
            lines.pop()
        return lines

    def listed_name(self, typed: str) -> str | None:
        """The new-side file that a typed path spells, if there is one."""
        try:
            with self._turn() as view:
                return view.new.paths.file(typed)
        except (EvidenceError, UnicodeEncodeError):  # no path has the lone surrogates that JSON can spell
            return None

    def hides(self, path: str) -> bool:
        """Return whether a file of this name is kept from the model."""
        return path in self._view.hidden

    def conventions(self, *, draft: bool) -> list[Convention]:
        """The base commit's instructions for the changed paths, most important first; for a draft, its template too."""
        with self._turn() as view:
            changed = set()
            for change in view.evidence.manifest.changes:
                if "excluded" not in change.labels:
                    changed.add(change.path)
                    changed.add(change.old_path or change.path)
            found = find_conventions(view.objects, view.base, view.hidden, list(changed), draft)
        return [replace(each, text=each.text and self._secrets.hide(each.text)) for each in found]

    def recent_subjects(self) -> list[str]:
        """The escaped subjects of the last commits up to the base, newest first, without merges.

        Raises `EvidenceError` if the history is damaged.
        """
        with self._turn() as view:
            return history.recent_subjects(view.objects, view.base, self._secrets)

    def intent(self) -> history.Intent:
        """The change's branch and its commits' messages. Raises `EvidenceError` if the history is damaged."""
        with self._turn() as view:
            return history.intent_of(self._repository, view.objects, view.evidence.manifest.source, self._secrets)

    @contextmanager
    def _turn(self) -> Iterator[SourceView]:
        with self._lock:
            self._view.objects.raise_if_stopped()
            yield self._view
