"""The records of `manifest.json`, which lists a capture's source, changed paths and chunks (format 1).

Stored captures depend on every name and meaning here.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Literal

from evidence_server.escapes import decode, shorten, show_line
from evidence_server.filetypes.media import is_media_name
from evidence_server.limits import LIMITS

FORMAT_VERSION: Literal[1] = 1
MANIFEST_FILE = "manifest.json"
PATCH_FILE = "changes.patch"

Status = Literal["added", "modified", "deleted", "renamed", "type-changed"]
Marker = Literal["", " ", "+", "-"]
Kind = Literal["worktree", "staged", "commit", "range", "patch"]

# The labels of a change whose text exists but was not captured.
LEFT_OUT = ("excluded", "withheld", "unreadable")
# How the reason of a withheld credential file starts.
CREDENTIAL = "a credential file"
# The reason of a path that is withheld for `Manifest.withhold`.
NEWLY_IGNORED = "only the change's own .evidenceignore names it"
# The id of an empty file, by SHA-1 and by SHA-256.
EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)

# The notices by which a patch file says that it leaves a change out. Each is these words, a colon, and a list of what
# it names. No other notice is an omission: the others tell of text that is no part of the change, such as a cover
# letter, or of a doubt that ordinary whole patches raise too, such as a missing last newline.
UNSHOWN = "the patch mentions changes that it does not show"
COMBINED = "a merge's combined diff is not covered"
CUT_SHORT = "the patch may be cut short; its diffstat counts more files than it holds"

# A capture from a repository shows no more of a submodule or of a file's properties either.
# Subversion's `Cannot display` follows an `Index` line, which is judged instead.
_HARMLESS = ("Submodule ", "Property changes on: ", "Cannot display: ")
# All that Mercurial and Subversion say of a binary file.
_NAMED_FILE = re.compile(r"Binary file (.*) has changed|Index: (.*)")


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
    continues: Marker
    shown: int
    hash: str


@dataclass(slots=True)
class Change:
    """One changed path. `reason` says why it has no text; unknown modes and ids are null.

    `withheld_hash` is the BLAKE3 hash of what was withheld, where the blob ids may not pin it.
    """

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
    withheld_hash: str | None = None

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

    @property
    def is_credential(self) -> bool:
        """Whether it was withheld as a credential file."""
        return self.left_out == "withheld" and (self.reason or "").startswith(CREDENTIAL)

    @property
    def is_deleted_credential(self) -> bool:
        """Whether it deletes a credential file, and so holds no new code, though its text was withheld."""
        return self.is_credential and self.status == "deleted"

    @property
    def is_opaque(self) -> bool:
        """Whether it is binary, or a Git LFS pointer, which is text but stands for content that no capture holds."""
        return self.left_out == "binary" or "lfs-pointer" in self.labels

    @property
    def may_hide_code(self) -> bool:
        """Whether it leaves opaque content under a name that does not excuse it."""
        if not self.is_opaque or self.status == "deleted" or is_media_name(self.path):
            return False
        if "lfs-pointer" in self.labels:
            return True
        # Binary content is gone if the file was emptied, or if the patch adds its new text.
        return self.added == 0 and self.new_id not in EMPTY_BLOBS

    @property
    def content_id(self) -> str | None:
        """Return a text that identifies the content which the change leaves, or deletes. None if that is unknown."""
        blob = self.old_id if self.status == "deleted" else self.new_id
        return " ".join(filter(None, (blob, self.withheld_hash))) or None


@dataclass(slots=True)
class Source:
    """The two sides that a capture compares. `subjects` are those of the newest of its `commits`, oldest first.

    The working tree and the index have no `head`. Their `base` is HEAD, or a merge base that lies
    `commits` behind it. `base_name` is the branch that `--branch` found to compare with.
    """

    kind: Kind
    base: str | None = None
    head: str | None = None
    commits: int = 0
    subjects: list[str] = field(default_factory=list)
    base_name: str | None = None

    @property
    def commit_ids(self) -> set[str]:
        """The ids of the sides that a repository holds."""
        return {side for side in (self.base, self.head) if side}


@dataclass(slots=True)
class Patch:
    """The size and BLAKE3 hash of changes.patch."""

    size: int
    hash: str


@dataclass(slots=True)
class Manifest:
    """The description of one capture.

    Chunks are numbered from 1 in the order of `changes`. `exclude` holds the patterns of `--exclude` and of the
    base's `.evidenceignore`, and `withhold` those that only the change's or the checkout's copy has.
    `ignored` are those of `exclude` that the base's copy has.
    """

    version: Literal[1]
    source: Source
    patch: Patch
    notices: list[str]
    changes: list[Change]
    exclude: list[str] = field(default_factory=list)
    withhold: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)

    @property
    def private_patterns(self) -> list[str]:
        """The patterns of the paths that no tool may show, changed or not."""
        return self.exclude + self.withhold

    @property
    def omissions(self) -> list[str]:
        """The notices by which a patch file says that it leaves a change out."""
        if self.source.kind != "patch":
            return []
        return list(filter(_is_omission, self.notices))

    def encode(self) -> bytes:
        """Return the JSON, with one change a line so that an agent with only grep can use it."""
        dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_dict).encode
        fields = _as_dict(self)
        del fields["changes"]
        opening = dump(fields)
        # Within a string a quote is escaped, so this text stands only between two changes.
        rows = dump(self.changes)[1:-1].replace('},{"path":', '},\n{"path":')
        return f'{opening.removesuffix("}")},"changes":[\n{rows}\n]}}\n'.encode()


def _as_dict(record: Chunk | Change | Source | Patch | Manifest) -> dict[str, object]:
    fields = {name: getattr(record, name) for name in record.__slots__}
    # These are written only if they say something, so that a capture without them has one token in every release.
    for name in ("exclude", "withhold", "ignored", "withheld_hash", "base_name"):
        if name in fields and not fields[name]:
            del fields[name]
    return fields


def source_subjects(subjects: list[bytes]) -> list[str]:
    """The newest commit subjects, each short and safe to print."""
    return [shorten(show_line(decode(subject)), 200) for subject in subjects[-LIMITS.subjects :]]


def _is_omission(notice: str) -> bool:
    """Whether a notice of a patch file's capture tells of a change that may be code, and that has no row."""
    words, _, named = notice.partition(": ")
    if words == UNSHOWN:
        return not all(map(_is_harmless, named.split(", ")))
    return words in (COMBINED, CUT_SHORT)


def _is_harmless(message: str) -> bool:
    if file := _NAMED_FILE.fullmatch(message):
        return is_media_name(file[1] or file[2])
    return message.startswith(_HARMLESS)
