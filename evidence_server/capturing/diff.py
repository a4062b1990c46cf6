"""The diff that git or a patch file yields, and its assembly into a manifest.

Every changed path becomes exactly one row, and a row with no text has a reason. A change that passes
a limit is refused whole.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from blake3 import blake3

from evidence_server.capturing.chunks import cut, first_hunk
from evidence_server.capturing.labels.rules import BaseFile, labels_for
from evidence_server.errors import EvidenceError
from evidence_server.escapes import is_utf8, raw_path, shorten, show_path, size
from evidence_server.git.quoted_paths import binary_stub, git_header
from evidence_server.git.rows import Row
from evidence_server.limits import LIMITS, mib
from evidence_server.manifest import FORMAT_VERSION, Change, Chunk, Manifest, Patch, Source, Status

EXCLUDED = "left out by --exclude"
_NOT_UTF8 = "text that is not UTF-8 is shown with \\xNN escapes, and a search cannot match its non-ASCII characters"
_NAMES_BYTES = 400
_HUNK_HEADING = re.compile(rb"\n@@ .*")
_UNKNOWN_BASE = BaseFile()
_STATUS: dict[str, Status] = {
    "A": "added",
    "D": "deleted",
    "M": "modified",
    "R": "renamed",
    "T": "type-changed",
    "U": "modified",
}


@dataclass(slots=True)
class FileDiff:
    """A change and its parts of the patch: none, one, or two when its type changed or text replaced a binary.

    `new_start` is the new side's first bytes, if they were read and are text. `compared_with` is the old side's path,
    where a patch file compares two files and does not call that a rename.
    """

    change: Change
    sections: list[bytes] = field(default_factory=list)
    base: BaseFile = _UNKNOWN_BASE
    new_start: bytes | None = None
    compared_with: str | None = None
    _chunks: list[list[Chunk]] | None = None

    @property
    def size(self) -> int:
        """Return the size of the file's patch text, in bytes."""
        return sum(map(len, self.sections))

    def set_sections(self, sections: list[bytes]) -> None:
        """Replace its parts of the patch, even if they have been cut."""
        self.sections = sections
        self._chunks = None

    def cut(self) -> list[list[Chunk]]:
        """Return each section's chunks, placed from the section's start. They are worked out once."""
        if self._chunks is None:
            self._chunks = [list(cut(section)) for section in self.sections]
        return self._chunks

    def is_utf8(self) -> bool:
        """Whether every line of the file that the patch shows is valid UTF-8. Call it before `assemble` places it."""
        for section, chunks in zip(self.sections, self.cut(), strict=True):
            if section.isascii():
                continue
            for chunk in chunks:
                if not _lines_are_utf8(section[chunk.offset : chunk.offset + chunk.size]):
                    return False
        return True

    def leave_out(self, label: str, reason: str) -> "FileDiff":
        """Drop the text and keep the row. Returns itself."""
        self.set_sections([])
        self.change.labels = sorted({*self.change.labels, label})
        self.change.reason = reason
        return self

    def withhold(self, reason: str) -> "FileDiff":
        """Drop the text, but keep a hash of its hunks, so that the row still differs when they do. Returns itself."""
        if hunks := b"".join(section[first_hunk(section) :] for section in self.sections):
            self.change.withheld_hash = blake3(hunks).hexdigest()
        return self.leave_out("withheld", reason)


@dataclass
class Diff:
    """A whole change as its source gave it, before it is labelled and ordered. The patterns are as in `Manifest`."""

    source: Source
    files: list[FileDiff]
    notices: list[str]
    exclude: list[str] = field(default_factory=list)
    withhold: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


def is_stub(section: bytes) -> bool:
    """Whether a section has the line that stands for binary content. A line of a hunk cannot pose as it."""
    return b"\nBinary files " in section or section.startswith(b"Binary files ")


def _lines_are_utf8(text: bytes) -> bool:
    # A hunk's heading may have been cut in the middle of a character.
    return is_utf8(text) or is_utf8(_HUNK_HEADING.sub(b"", b"\n" + text))


def file_of(row: Row) -> FileDiff:
    """Return a row of git's listing as a changed file with no text yet."""
    change = Change(
        show_path(row.path),
        _STATUS[row.letter],
        show_path(row.old_path) if row.letter == "R" else None,
        old_mode=row.old_mode,
        new_mode=row.new_mode,
        old_id=row.old_id,
        new_id=row.new_id,
    )
    return FileDiff(change)


def binary_file_of(row: Row) -> FileDiff:
    """What git would print for a binary file, without having it read the file."""
    header = git_header(row.path, row.path)
    if row.letter == "A":
        header += f"new file mode {row.new_mode}\n".encode()
    elif row.letter == "D":
        header += f"deleted file mode {row.old_mode}\n".encode()
    stub = binary_stub(row.path if row.old_mode else None, row.path if row.new_mode else None)
    file = file_of(row)
    file.sections = [header + stub]
    return file


def notices_naming(text: str, names: Iterable[str]) -> list[str]:
    """Notices that together name every path, each short enough to be shown whole."""
    groups: list[str] = []
    for name in sorted(set(names)):
        if groups and size(groups[-1] + name) < _NAMES_BYTES:
            groups[-1] += f", {name}"
        else:
            groups.append(name)
    return [f"{text}: {group}" for group in groups]


def largest_paths(sizes: dict[str, int]) -> str:
    """The five largest paths with their sizes, for an error."""
    largest = sorted(sizes, key=lambda path: -sizes[path])[:5]
    return ", ".join(f"{shorten(path, 200)} ({mib(sizes[path])})" for path in largest)


def too_much_text(sizes: dict[str, int]) -> EvidenceError:
    """The error for a change past the capture limit, given the sizes known so far."""
    return EvidenceError(
        "too_large",
        f"the change has more than {mib(LIMITS.capture_bytes)} of patch text, so nothing was captured. "
        f"Largest paths, at least: {largest_paths(sizes)}. Leave some out with --exclude GLOB",
    )


def check_path_count(count: int) -> None:
    """Raise `too_large` for more paths than a capture holds."""
    if count > LIMITS.paths:
        raise EvidenceError(
            "too_large",
            f"the change has more than {LIMITS.paths} paths, so nothing was captured. "
            "Capture it in parts, or have git ignore build output",
        )


def assemble(diff: Diff) -> tuple[Manifest, list[bytes]]:
    """The manifest, and the parts of changes.patch in order."""
    check_path_count(len(diff.files))
    sizes = {file.change.path: file.size for file in diff.files}
    if sum(sizes.values()) > LIMITS.capture_bytes:
        raise too_much_text(sizes)
    for file in diff.files:
        _check_length(file.change.path)
        earned = labels_for(file.change, file.sections, file.base, file.new_start)
        file.change.labels = sorted(earned.union(file.change.labels))
    files = sorted(diff.files, key=lambda file: (file.change.generated, file.change.path))
    not_utf8 = [file.change.path for file in files if not file.is_utf8()]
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
    manifest = Manifest(FORMAT_VERSION, diff.source, patch, notices, changes, diff.exclude, diff.withhold, diff.ignored)
    return manifest, sections


def _check_length(path: str) -> None:
    if size(path) > LIMITS.path_bytes and len(raw_path(path)) > LIMITS.path_bytes:
        raise EvidenceError("too_large", f"a path is longer than {LIMITS.path_bytes} bytes: {shorten(path, 200)}")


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
