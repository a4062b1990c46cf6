"""The state that the source tools' handlers share: the two sides and their texts."""

from functools import cached_property

from evidence_server.git.objects import Objects, unavailable
from evidence_server.limits import LIMITS
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.descriptions import short_path
from evidence_server.tools.pages import PageSizer, Recent
from evidence_server.tools.source.hidden_paths import Hidden
from evidence_server.tools.source.sides import Side, committed, with_changes
from evidence_server.tools.source.texts import NoText, Texts

# Few, since one layout can name every file of a large repository.
_REMEMBERED = 8


class SourceView:
    """The repository before and after one captured change.

    A side is listed when it is first needed. This is not thread-safe: `Source` holds the lock.
    """

    room = LIMITS.min_page_bytes - LIMITS.frame_bytes
    status = ""  # a source reply says nothing of what is unread

    def __init__(self, evidence: Evidence, objects: Objects, hidden: Hidden, hash_name: str) -> None:
        assert evidence.manifest.source.base is not None
        self.evidence = evidence
        self.objects = objects
        self.hidden = hidden
        self.base = evidence.manifest.source.base
        self.texts = Texts(objects, evidence, hash_name)
        self.layouts = Recent(_REMEMBERED)
        self.size_page: PageSizer | None = None

    @cached_property
    def old(self) -> Side:
        """The files before the change."""
        return Side("old", committed(self.objects, self.base), self.hidden)

    @cached_property
    def new(self) -> Side:
        """The files with the change."""
        manifest = self.evidence.manifest
        if manifest.source.head:
            entries = committed(self.objects, manifest.source.head)
        else:
            entries = with_changes(committed(self.objects, self.base), manifest.changes)
        return Side("new", entries, self.hidden)

    @cached_property
    def statuses(self) -> dict[str, str]:
        """What the change did to each path that it touched."""
        return {change.path: change.status for change in self.evidence.manifest.changes}

    def read_again(self, side: Side, path: str) -> bytes:
        """Return the text of a file in which something was found. Raises `source_unavailable` if it has none now."""
        text = self.texts.read(side.entries[path])
        if isinstance(text, NoText):
            raise unavailable(f"'{short_path(path)}' had text, but is now {text}")
        return text
