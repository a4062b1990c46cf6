"""A capture as data: its changes, their lines, and what reading them would cost."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from blake3 import blake3

from evidence_server.capturing.labels import is_lock_file
from evidence_server.escapes import json_text, raw_path, show_path
from evidence_server.exclusions import Exclusions
from evidence_server.hunks import FILE_LINES, Line, walk
from evidence_server.manifest import Change
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.evidence.list_changes import overview
from evidence_server.tools.evidence.read_chunks import chunk_texts
from evidence_server.tools.wording import short_path

# What models put before a path that they were shown without it.
_PATH_PREFIXES = ("", "./", "a/", "b/", "/")


class Capture:
    """One verified capture. Whatever reads its text raises `EvidenceError` if the store has been damaged."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.token = evidence.token
        self.manifest = evidence.manifest
        self.store = evidence.folder.parent
        self.chunk_count = len(evidence.chunks)

    @cached_property
    def _patch(self) -> bytes:
        return self.evidence.patch()

    def hold(self) -> None:
        """Keep the checked text in memory, so that `lines` still works if the capture is then pruned."""
        _ = self._patch

    def numbers(self, change: Change) -> range:
        """The numbers of a change's chunks."""
        return self.evidence.numbers(change)

    def owner(self, number: int) -> Change:
        """The change that a chunk belongs to."""
        return self.evidence.owner(number)

    @cached_property
    def _by_name(self) -> dict[str, Change]:
        changes = self.manifest.changes
        names = {change.old_path: change for change in changes if change.old_path}
        names |= {short_path(change.path): change for change in changes}
        names |= {change.path: change for change in changes}
        return names

    @staticmethod
    def spellings(path: str) -> list[str]:
        """The listed paths that a model may mean by `path`, the likeliest first."""
        name = show_path(raw_path(path))
        return [name.removeprefix(prefix) for prefix in _PATH_PREFIXES if name.startswith(prefix)]

    def find(self, path: str) -> Change | None:
        """The change that a model means by `path`: its path, its old path, or either with a usual prefix."""
        for name in self.spellings(path):
            if name in self._by_name:
                return self._by_name[name]
        return None

    def lines(self, change: Change) -> list[Line]:
        """The added, removed and unchanged lines of a change's hunks. A long line is whole."""
        return self._lines(self.numbers(change))

    def chunk_lines(self, number: int) -> list[Line]:
        """The same for one chunk, which may hold only a part of a long line."""
        return self._lines(range(number, number + 1))

    def _lines(self, numbers: range) -> list[Line]:
        chunks = [self.evidence.chunks[number - 1] for number in numbers]
        if not chunks:
            return []
        text = b"".join(self._patch[chunk.offset : chunk.offset + chunk.size] for chunk in chunks)
        return [line for line in walk(chunks[0], text) if line.marker in FILE_LINES]

    @staticmethod
    def is_lock_file(change: Change) -> bool:
        return is_lock_file(change.path)

    @staticmethod
    def fingerprint(change: Change) -> str:
        """A hash that is the same in two captures only if the change has the same patch, blobs and labels in both."""
        facts = [
            *(change.path, change.old_path, change.status, change.labels, change.reason, change.binary),
            *(change.old_mode, change.new_mode, change.old_id, change.new_id),
            [change.withheld_hash] if change.withheld_hash else [chunk.hash for chunk in change.chunks],
        ]
        return blake3(json_text(facts).encode()).hexdigest(16)

    def check_exclusions(self, patterns: Sequence[str]) -> None:
        """Raise `invalid_arguments` if the capture holds text of a path that they match, by its old or new name."""
        Exclusions(patterns).refuse_held_text(self.manifest)

    def overview(self, room_bytes: int) -> str:
        """The rows of `evidence_list`, folded to fit."""
        return overview(self.evidence, room_bytes)

    def chunk_texts(self, numbers: Sequence[int]) -> Iterator[tuple[int, str]]:
        """Each chunk as a stage's session would be shown it, if its slice were exactly these chunks."""
        return chunk_texts(self.evidence, numbers, compact=True)
