"""Reading a file's bytes for the source tools, rebuilding an uncommitted one, or finding why it has no text.

Only the bytes decide what is binary, by git's own rule; no attribute does. A size is known before
its file is read, so neither we nor git ever hold a huge file.
"""

import hashlib
from collections.abc import Iterator, Sequence
from enum import StrEnum

from evidence_server.git.objects import Objects
from evidence_server.git.sandbox import SNIFF_BYTES
from evidence_server.hunks import apply_hunks
from evidence_server.limits import MIB, mib
from evidence_server.manifest import Change
from evidence_server.secrets.spans import Span, redact
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.source.sides import Entry

# Nearly twice SQLite's amalgamation, which is about the largest source file that people commit.
FILE_BYTES = 16 * MIB
# Holds all the text of most repositories (Django has 15 MiB), so that only the first search waits for git.
KEPT_BYTES = 48 * MIB
# What remembering the place of one secret takes of that.
_SPAN_BYTES = 150


class NoText(StrEnum):
    """Why an entry cannot be read or searched, in the words that replies use."""

    BINARY = "binary"
    SUBMODULE = "submodule"
    TOO_LARGE = f"larger than {mib(FILE_BYTES)}"
    MISSING = "missing from this clone"
    NOT_CAPTURED = "unreadable when captured"
    NOT_REBUILT = "not rebuilt from the patch"


Text = bytes | NoText


class Texts:
    """Reads entries, and puts a label in the place of each secret.

    It remembers which have no text, where their secrets lie, and the first `KEPT_BYTES` of text.
    """

    def __init__(self, objects: Objects, evidence: Evidence, hash_name: str) -> None:
        self._objects = objects
        self._evidence = evidence
        self._hash_name = hash_name
        self._known: dict[str, Text] = {}
        self._secrets: dict[str, Sequence[Span]] = {}
        self._room = KEPT_BYTES

    def read(self, entry: Entry) -> Text:
        """The text of one entry, as it may be shown."""
        (text,) = self.read_stored([entry])
        return text if isinstance(text, NoText) else self.labelled(entry, text)

    def labelled(self, entry: Entry, stored: bytes) -> bytes:
        """Return an entry's stored text as it may be shown."""
        spans = self._secrets.get(entry.id)
        if spans is None:
            spans = tuple(self._evidence.secrets.find(stored))
            if len(spans) * _SPAN_BYTES <= self._room:
                self._secrets[entry.id] = spans
                self._room -= len(spans) * _SPAN_BYTES
        return redact(stored, spans) if spans else stored

    def read_stored(self, entries: Sequence[Entry]) -> Iterator[Text]:
        """Yield each entry's text with its secrets, which is never to be shown."""
        ids = ["" if entry.kind == "submodule" or entry.id in self._known else entry.id for entry in entries]
        for data, entry in zip(self._objects.small_contents(ids, FILE_BYTES), entries, strict=True):
            if entry.kind == "submodule":
                yield NoText.SUBMODULE
            elif entry.id in self._known:
                yield self._known[entry.id]
            elif isinstance(data, bytes):
                yield self._keep(entry.id, data)
            elif data is None:
                yield self._rebuild(entry.change) if entry.change else NoText.MISSING
            else:
                yield self._known.setdefault(entry.id, NoText.TOO_LARGE)

    def _keep(self, blob: str, data: bytes) -> Text:
        if data.find(b"\0", 0, SNIFF_BYTES) >= 0:
            return self._known.setdefault(blob, NoText.BINARY)
        if len(data) <= self._room:
            self._known[blob] = data
            self._room -= len(data)
        return data

    def _rebuild(self, change: Change) -> Text:
        if change.new_id == blob_id(b"", self._hash_name):
            return b""
        if change.binary and not change.chunks:
            return NoText.BINARY
        if not change.new_id:
            return NoText.NOT_CAPTURED
        old: bytes | int | None = b""
        # A file that changed its type, or was binary, has hunks that add all of the new text.
        if change.old_id and change.status != "type-changed" and not change.binary:
            old = self._objects.small_content(change.old_id, FILE_BYTES)
        if not isinstance(old, bytes):
            return NoText.MISSING if old is None else NoText.TOO_LARGE
        new = apply_hunks(old, b"".join(self._evidence.read(self._evidence.numbers(change))))
        if blob_id(new, self._hash_name) != change.new_id:
            return NoText.BINARY if change.binary else NoText.NOT_REBUILT
        if len(new) > FILE_BYTES:
            return NoText.TOO_LARGE
        return self._keep(change.new_id, new)


def blob_id(data: bytes, hash_name: str) -> str:
    """The id that git gives a file with these bytes."""
    hasher = hashlib.new(hash_name, b"blob %d\0" % len(data))
    hasher.update(data)
    return hasher.hexdigest()
