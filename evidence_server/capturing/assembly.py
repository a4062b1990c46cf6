"""Assembling a change's files into a manifest and a patch.

Every changed path becomes exactly one row, and a row with no text has a reason. A change that passes
a limit is refused whole.
"""

import re
from dataclasses import dataclass, field

from blake3 import blake3

from evidence_server.capturing.diff import FileDiff, check_path_count, is_stub, notices_naming, too_much_text
from evidence_server.capturing.labels.rules import labels_for
from evidence_server.capturing.privacy.screen import Screen
from evidence_server.errors import EvidenceError
from evidence_server.escapes import is_utf8, raw_path, shorten
from evidence_server.limits import LIMITS
from evidence_server.manifest import FORMAT_VERSION, Change, Chunk, Manifest, Patch, Source

_NOT_UTF8 = "text that is not UTF-8 is shown with \\xNN escapes, and a search cannot match its non-ASCII characters"
_HUNK_HEADING = re.compile(rb"\n@@ .*")


@dataclass
class Diff:
    """A whole change as its source gave it, before it is labelled and ordered.

    `screen` has left the private text out. `declared` is what the base's `linguist-generated` says of its paths.
    """

    source: Source
    files: list[FileDiff]
    notices: list[str]
    screen: Screen
    declared: dict[str, bool] = field(default_factory=dict)


def assemble(diff: Diff) -> tuple[Manifest, list[bytes]]:
    """Return the manifest, and the parts of changes.patch in order. This uses up the diff."""
    check_path_count(len(diff.files))
    sizes = {file.change.path: file.size for file in diff.files}
    if sum(sizes.values()) > LIMITS.capture_bytes:
        raise too_much_text(sizes)
    for file in diff.files:
        _check_length(file.change.path)
        file.change.labels = sorted(labels_for(file, diff.declared).union(file.change.labels))
    files = sorted(diff.files, key=lambda file: (file.change.generated, file.change.path))
    not_utf8 = [file.change.path for file in files if not _is_utf8(file)]
    notices = diff.notices + notices_naming(_NOT_UTF8, not_utf8)
    sections = []
    offset = 0
    hasher = blake3()
    for file in files:
        change = file.change
        for section, chunks in zip(file.sections, file.cut(), strict=True):
            _add_section(change, section, chunks, offset)
            sections.append(section)
            hasher.update(section)
            offset += len(section)
        if change.binary or not change.chunks:
            change.reason = change.reason or _why_no_text(change)
    patch = Patch(offset, hasher.hexdigest())
    changes = [file.change for file in files]
    patterns = diff.screen.exclude.patterns, diff.screen.withhold.patterns, diff.screen.ignored.patterns
    return Manifest(FORMAT_VERSION, diff.source, patch, notices, changes, *patterns), sections


def _check_length(path: str) -> None:
    if len(raw_path(path)) > LIMITS.path_bytes:
        raise EvidenceError("too_large", f"a path is longer than {LIMITS.path_bytes} bytes: {shorten(path, 200)}")


def _is_utf8(file: FileDiff) -> bool:
    """Whether every line of the file that the patch shows is valid UTF-8. Call it before its chunks are placed."""
    for section, chunks in zip(file.sections, file.cut(), strict=True):
        for chunk in chunks:
            text = section[chunk.offset : chunk.offset + chunk.size]
            # A hunk's heading may have been cut in the middle of a character.
            if not is_utf8(text) and not is_utf8(_HUNK_HEADING.sub(b"", b"\n" + text)):
                return False
    return True


def _add_section(change: Change, section: bytes, chunks: list[Chunk], offset: int) -> None:
    if chunks:
        change.added += section.count(b"\n+", chunks[0].offset)
        change.removed += section.count(b"\n-", chunks[0].offset)
        for chunk in chunks:
            chunk.offset += offset
        change.chunks += chunks
    elif is_stub(section):
        change.binary = True


def _why_no_text(change: Change) -> str:
    if change.binary:
        return "binary"
    if change.old_path:
        return "same content"
    if change.status in ("added", "deleted"):
        return "empty file"
    return "only the mode changed"
