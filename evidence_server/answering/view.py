"""What every handler is given: one capture, one ledger, one page size, and the means to select and frame."""

import difflib
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

from evidence_server.answering.arguments import Arguments
from evidence_server.answering.ledger import Ledger
from evidence_server.answering.runs import show_runs
from evidence_server.answering.wording import short_path
from evidence_server.errors import Code, EvidenceError
from evidence_server.escapes import json_text, raw_path, show_path, size
from evidence_server.globs import compile_glob
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence

T = TypeVar("T")
_REMEMBERED = 32
# With the fixed words of the first and last lines, these stay within `LIMITS.frame_bytes`.
_UNREAD_CHARS = 100
_NEXT_CHARS = 170


@dataclass(frozen=True)
class Reply:
    """A tool's answer. `error` is the code of a failure; `chunks` are the ones that a read delivered."""

    text: str
    error: Code | None = None
    chunks: tuple[int, ...] = ()


class View:
    def __init__(self, evidence: Evidence, ledger: Ledger, page_bytes: int) -> None:
        self.evidence, self.ledger = evidence, ledger
        self.snapshot = False  # whether the capture was made at launch, from files that may since have changed
        self.room = page_bytes - LIMITS.frame_bytes
        self._layouts: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Lay pages out once, so that turning them costs the same in a capture of any size."""
        value = self._layouts.pop(key) if key in self._layouts else compute()
        self._layouts[key] = value
        if len(self._layouts) > _REMEMBERED:
            del self._layouts[next(iter(self._layouts))]
        return cast(T, value)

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
            raise EvidenceError("not_found", f"no changed path matches '{short_path(name)}'. {self._hint(name)}")
        return sorted((self._by_path[known] for known in found), key=lambda change: change.generated)

    def _hint(self, name: str) -> str:
        base, place = name.rpartition("/")[2].lower(), bisect_left(self._paths, name)
        renamed = [change.path for change in self._by_path.values() if change.old_path == name]
        alike = [path for path in self._paths if base in path.lower()][:30]
        nearby = {short_path(path) for path in (*alike, *self._paths[max(place - 15, 0) : place + 15])}
        nearest = [*map(short_path, renamed[:1]), *difflib.get_close_matches(short_path(name), nearby, 4, 0)]
        hint = f"Nearest: {', '.join(dict.fromkeys(nearest))}. " if nearest else ""
        return f"{hint}Only changed files are in the evidence; evidence_list shows them"

    def frame(
        self, tool: str, arguments: Arguments, pages: int, lines: Iterable[str], title: str = "", last: str = ""
    ) -> str:
        """A page between its first and last lines. `last` ends the final page, where `next` would stand."""
        place = f"page {arguments.page} of {pages}"
        unread = show_runs(self.ledger.unread(), _UNREAD_CHARS) or "none"
        if arguments.page < pages:
            given = arguments.model_dump(exclude_defaults=True, exclude={"page"})
            call = f"evidence_{tool} {json_text(given | {'page': arguments.page + 1})}"
            last = f"next: {call}" if len(call) <= _NEXT_CHARS else f"next: the same call, page {arguments.page + 1}"
        first = " | ".join(filter(None, (f"evidence {self.evidence.token[:8]}", tool, title, place)))
        end = " | ".join(filter(None, (f"-- end of {place}", f"unread chunks: {unread}", last)))
        return "\n".join((first, *lines, end))


def page_of(pages: Sequence[T], page: int) -> T:
    if page > len(pages):
        valid = "there is only page 1" if len(pages) == 1 else f"the pages are 1-{len(pages)}"
        raise EvidenceError("not_found", f"no page {page}; with these arguments {valid}")
    return pages[page - 1]


def line_cost(line: str) -> int:
    return size(line) + 1


def pack(items: Iterable[T], cost: Callable[[T], int], room: int) -> list[list[T]]:
    """Fill pages in order. There is always a first page."""
    pages: list[list[T]] = [[]]
    left = room
    for item in items:
        needed = cost(item)
        if needed > left and pages[-1]:
            pages.append([])
            left = room
        pages[-1].append(item)
        left -= needed
    return pages
