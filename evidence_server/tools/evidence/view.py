"""The state that the evidence tools' handlers share: one capture, one ledger and one page size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evidence_server.errors import EvidenceError
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.chunk_runs import show_runs
from evidence_server.tools.descriptions import short_path
from evidence_server.tools.evidence.compact.finder import find_folds
from evidence_server.tools.evidence.compact.folds import Fold
from evidence_server.tools.evidence.ledger import Ledger
from evidence_server.tools.pages import PageSizer, Recent
from evidence_server.tools.paths import Paths, normal_name

_LAYOUTS = 32
# Fewer, since the folds of a large selection can take 30 MiB.
_COMPACT_LAYOUTS = 4
# With the fixed words and the next call, this keeps the first and last lines within `LIMITS.frame_bytes`.
_UNREAD_CHARS = 100


@dataclass(eq=False)
class View:
    """One launch's or session's view of a capture. It is not thread-safe: `Tools` holds the lock."""

    evidence: Evidence
    ledger: Ledger
    page_bytes: int
    # Whether reads are compact by default, with references that range over all the required chunks, or else the scope.
    compact: bool = False
    required: Sequence[int] = ()
    # A stage sizes the pages of reads for its window. Lists and searches keep `page_bytes`.
    size_page: PageSizer | None = None
    # What an MCP server adds to the overview: lines on the checkout, and one that differs from call to call.
    about: Sequence[str] = ()
    whose_marks: str | None = None
    # Every search reads the patch into this. Memory that is freed would stay with each thread that has searched.
    patch_buffer: bytearray | None = None

    def __post_init__(self) -> None:
        self.changes = {change.path: change for change in self.evidence.manifest.changes}
        self.room = self.page_bytes - LIMITS.frame_bytes
        self.layouts = Recent(_LAYOUTS)
        self.compact_layouts = Recent(_COMPACT_LAYOUTS)

    @property
    def status(self) -> str:
        """What a reply's last line reports from the ledger."""
        return f"unread chunks: {show_runs(self.ledger.unread(), _UNREAD_CHARS) or 'none'}"

    def folds(self, numbers: Sequence[int]) -> dict[int, list[Fold]]:
        """How a compact read of these chunks folds them.

        References stay within the selection. But in a compact session, those of the required chunks range over
        all of them and no others, so that a chunk looks the same however it is asked for.
        """
        outside = set(numbers).difference(self.required or self.ledger.scope)
        if not self.compact or len(outside) == len(numbers):
            return find_folds(self.evidence, numbers)
        return self._required_folds | find_folds(self.evidence, outside)

    @cached_property
    def _required_folds(self) -> dict[int, list[Fold]]:
        return find_folds(self.evidence, self.required or self.ledger.scope)

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self.changes)

    def select(self, path: str) -> list[Change]:
        """The changes that a `path` argument names, in chunk order. Raises `not_found` if there are none."""
        name = normal_name(path)
        if not name:
            return self.evidence.manifest.changes
        if found := self._paths.select(path):
            return sorted((self.changes[known] for known in found), key=lambda change: change.generated)
        renamed = [change.path for change in self.changes.values() if change.old_path == name]
        raise EvidenceError(
            "not_found",
            f"no changed path matches '{short_path(name)}'. "
            f"{self._paths.nearest(name, renamed[:1])}Only changed files are in the evidence; evidence_list shows them",
        )
