"""One changed file as git or a patch file yields it, and the notices and errors that both sources share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from blake3 import blake3

from evidence_server.capturing.chunks import cut, first_hunk
from evidence_server.errors import EvidenceError
from evidence_server.escapes import shorten, show_path, size
from evidence_server.git.quoted_paths import binary_stub, git_header
from evidence_server.git.rows import Row
from evidence_server.limits import LIMITS, mib
from evidence_server.manifest import Change, Chunk, Status

EXCLUDED = "left out by --exclude"
_NAMES_BYTES = 400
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

    `in_base` says that the base is known to have the file, and `keeps_mark` that both sides have a generator's mark.
    `new_start` is the new side's first bytes, if they were read and are text. `compared_with` is the old side's path,
    where a patch file compares two files and does not call that a rename.
    """

    change: Change
    sections: list[bytes] = field(default_factory=list)
    in_base: bool = False
    keeps_mark: bool = False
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


def is_stub(section: bytes) -> bool:
    """Whether a section has the line that stands for binary content. A line of a hunk cannot pose as it."""
    return b"\nBinary files " in section or section.startswith(b"Binary files ")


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
    return FileDiff(change, in_base=row.letter != "A")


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
