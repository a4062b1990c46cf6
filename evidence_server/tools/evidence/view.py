"""What every handler is given: one capture, one ledger, one page size, and the means to select and frame."""

from bisect import bisect_left
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

from evidence_server.errors import EvidenceError
from evidence_server.escapes import raw_path, show_path
from evidence_server.globs import compile_glob
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.arguments import Arguments
from evidence_server.tools.evidence.compacting.folds import Fold, find_folds
from evidence_server.tools.evidence.ledger import Ledger
from evidence_server.tools.replies import frame
from evidence_server.tools.runs import show_runs
from evidence_server.tools.wording import nearest_paths, short_path

T = TypeVar("T")
_LAYOUTS = 32
# Fewer, since the folds of a large selection can take 30 MiB.
_COMPACT_LAYOUTS = 4
# With the fixed words and the next call, this keeps the first and last lines within `LIMITS.frame_bytes`.
_UNREAD_CHARS = 100


class Recent:
    """The last few layouts, so that turning pages costs the same in a capture of any size."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The value kept for `key`, or else a new one."""
        value = self._values.pop(key) if key in self._values else compute()
        self._values[key] = value
        if len(self._values) > self._limit:
            least_recent = next(iter(self._values))
            del self._values[least_recent]
        return cast(T, value)


class View:
    """One launch's or session's view of a capture. It is not thread-safe: `Tools` holds the lock."""

    def __init__(self, evidence: Evidence, ledger: Ledger, page_bytes: int, *, compact: bool = False) -> None:
        self.evidence = evidence
        self.ledger = ledger
        self.page_bytes = page_bytes
        self.room = page_bytes - LIMITS.frame_bytes
        # Whether reads are compact by default, with references that range over all the required chunks.
        self.compact = compact
        self.required: Sequence[int] = ledger.scope
        self.snapshot = False  # whether the capture was made at launch, from files that may since have changed
        self.layouts = Recent(_LAYOUTS)
        self.compact_layouts = Recent(_COMPACT_LAYOUTS)

    def folds(self, numbers: Sequence[int]) -> Mapping[int, list[Fold]]:
        """How a compact read of these chunks folds them.

        References stay within the selection. But in a compact session, those of the required chunks range over
        all of them and no others, so that a chunk looks the same however it is asked for.
        """
        if not self.compact:
            return find_folds(self.evidence, numbers)
        outside = set(numbers).difference(self.required)
        if len(outside) == len(numbers):
            return find_folds(self.evidence, outside)
        return ChainMap(self._required_folds, find_folds(self.evidence, outside))

    @cached_property
    def _required_folds(self) -> dict[int, list[Fold]]:
        return find_folds(self.evidence, self.required)

    @cached_property
    def _by_path(self) -> dict[str, Change]:
        return {change.path: change for change in self.evidence.manifest.changes}

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self._by_path)

    def select(self, path: str) -> list[Change]:
        """The changes that a `path` argument names, in chunk order. It is only ever a manifest key."""
        if path in self._by_path:
            return [self._by_path[path]]
        if path in ("", ".", "./"):
            return self.evidence.manifest.changes
        name = show_path(raw_path(path)).removeprefix("./")
        if name in self._by_path:
            return [self._by_path[name]]
        folder = name.rstrip("/")
        # "0" is the character after "/".
        found = self._paths[bisect_left(self._paths, f"{folder}/") : bisect_left(self._paths, f"{folder}0")]
        if not found and "…" in path:
            found = [known for known in self._paths if short_path(known) == path]
        if not found and any(special in name for special in "*?["):
            found = list(filter(compile_glob(folder).match, self._paths))
        if not found:
            raise self._not_found(name)
        return sorted((self._by_path[known] for known in found), key=lambda change: change.generated)

    def _not_found(self, name: str) -> EvidenceError:
        renamed = [change.path for change in self._by_path.values() if change.old_path == name]
        hint = nearest_paths(name, self._paths, first=renamed[:1])
        return EvidenceError(
            "not_found",
            f"no changed path matches '{short_path(name)}'. "
            f"{hint}Only changed files are in the evidence; evidence_list shows them",
        )

    def frame(
        self, tool: str, arguments: Arguments, pages: int, lines: Iterable[str], title: str = "", last: str = ""
    ) -> str:
        """A page of an evidence tool, whose last line reports from the ledger."""
        unread = show_runs(self.ledger.unread(), _UNREAD_CHARS) or "none"
        status = f"unread chunks: {unread}"
        return frame(self.evidence.token, tool, arguments, pages, lines, title=title, status=status, last=last)
