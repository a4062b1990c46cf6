"""Format 1 of `manifest.json`. Stored captures depend on every name and meaning here."""

import json
from dataclasses import dataclass, field
from typing import Literal

FORMAT_VERSION: Literal[1] = 1
MANIFEST_FILE = "manifest.json"
PATCH_FILE = "changes.patch"

Status = Literal["added", "modified", "deleted", "renamed", "type-changed"]
Kind = Literal["worktree", "staged", "commit", "range", "patch"]

# The labels of a change whose text exists but was not captured.
LEFT_OUT = ("excluded", "withheld", "unreadable")


@dataclass(slots=True)
class Chunk:
    """A run of hunk lines at `offset` in changes.patch, which starts at the two line numbers.

    `continues` is the marker of the line it starts inside, or empty. `shown` is at least the
    number of bytes it takes in a reply. `hash` is the BLAKE3 hash of its `size` bytes.
    """

    offset: int
    size: int
    old_line: int
    new_line: int
    continues: Literal["", " ", "+", "-"]
    shown: int
    hash: str


@dataclass(slots=True)
class Change:
    """One changed path. `reason` says why it has no text; unknown modes and ids are null."""

    path: str
    status: Status
    old_path: str | None = None
    added: int = 0
    removed: int = 0
    binary: bool = False
    old_mode: str | None = None
    new_mode: str | None = None
    old_id: str | None = None
    new_id: str | None = None
    labels: list[str] = field(default_factory=list)
    reason: str | None = None
    chunks: list[Chunk] = field(default_factory=list)

    @property
    def generated(self) -> bool:
        """Whether it was labelled as a lock file or a generator's output when it was captured."""
        return "generated" in self.labels

    @property
    def left_out(self) -> str | None:
        """Why content that changed is not in the patch, in one word."""
        for label in self.labels:
            if label in LEFT_OUT:
                return label
        return "binary" if self.binary else None


@dataclass(slots=True)
class Source:
    """What was compared. `subjects` are those of the newest of its `commits`, oldest first.

    The working tree and the index have no `head`. Their `base` is HEAD, or a merge base that lies
    `commits` behind it.
    """

    kind: Kind
    base: str | None = None
    head: str | None = None
    commits: int = 0
    subjects: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Patch:
    """The size and BLAKE3 hash of changes.patch."""

    size: int
    hash: str


@dataclass(slots=True)
class Manifest:
    """A capture. Chunks are numbered from 1 in the order of `changes`."""

    version: Literal[1]
    source: Source
    patch: Patch
    notices: list[str]
    changes: list[Change]

    def encode(self) -> bytes:
        """JSON with one change a line, so that an agent with only grep can use it."""
        dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_dict).encode
        opening = dump({"version": self.version, "source": self.source, "patch": self.patch, "notices": self.notices})
        rows = ",\n".join(map(dump, self.changes))
        return f'{opening.removesuffix("}")},"changes":[\n{rows}\n]}}\n'.encode()


def _as_dict(record: Chunk | Change | Source | Patch) -> dict[str, object]:
    return {name: getattr(record, name) for name in record.__slots__}
