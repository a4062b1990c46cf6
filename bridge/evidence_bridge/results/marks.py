"""What is kept of a finding's place, so that a later version of the change can be asked whether it is still there.

All text is kept as hashes, since a saved review holds no source text beyond what its findings quote.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from blake3 import blake3

from evidence_server.host import json_text


def text_hash(text: str) -> str:
    """A short hash that ignores the amount of white space."""
    return blake3(" ".join(text.split()).encode()).hexdigest(8)


def digest(facts: Iterable[object]) -> str:
    """A short hash of some JSON values."""
    return blake3(json_text(list(facts)).encode()).hexdigest(8)


@dataclass(frozen=True)
class Version:
    """One version of a whole change, by digests. Each is None where it is not known.

    `files` is of the files' fingerprints, `blobs` of the ids of both sides, `base` of those of the old side, and
    `edits` of the added and removed lines alone. `paths` is of the changed paths, and `view` of what decides which of
    them show their text.
    """

    files: str | None = None
    blobs: str | None = None
    base: str | None = None
    edits: str | None = None
    paths: str | None = None
    view: str | None = None

    def is_same_patch(self, other: "Version") -> bool:
        """True after a rerun, an empty commit or a rebase, whatever the options of the capture."""
        if self.files is not None and self.files == other.files:
            return True
        if self.blobs is not None and self.blobs == other.blobs:
            return True
        # On the same base, the same edits with another result were made in another place.
        if self.base is not None and self.base == other.base:
            return False
        return self.edits is not None and self.edits == other.edits

    def was_edited_into(self, other: "Version") -> bool:
        """False in any doubt: under other exclusions, or in a patch file, the same change has other digests."""
        if self.is_same_patch(other):
            return False
        return bool(self.blobs and other.blobs) or self.paths != other.paths or self.view == other.view


@dataclass(frozen=True, kw_only=True)
class Mark:
    """`version` is the change as it was when the finding was last reported or left open.

    `base` is the commit that the rest was seen against. `status` and `fingerprint` are those of its file, if that
    changed. The rest is of its line, if it has one: `text` is a `text_hash`, `marker` is `+`, `-` or a space, and
    `neighbours` are short hashes of the lines round it.
    """

    version: Version = Version()
    base: str | None = None
    status: str | None = None
    fingerprint: str | None = None
    text: str | None = None
    marker: str = " "
    number: int = 0
    neighbours: list[str] = field(default_factory=list)
