"""The rules that label a changed file, as generated for example, and that say which files are required reading.

`generated` makes a file optional reading, so only the base revision can vouch for it, in this order:

1. `linguist-generated` decides, either way, wherever the base's attributes give it.
2. A lock file is generated, even a new one.
3. A file that the base already has is generated if it has a well-known name, or a mark that the
   change leaves in place.

A renamed file must qualify under both its names. A copy is a new file, and so is one that changes its
extension or takes the place of a link, a submodule or a binary.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import splitext

from evidence_server.capturing.labels.first_lines import new_first_lines, split_start
from evidence_server.capturing.labels.generator_marks import mark_end
from evidence_server.capturing.labels.lfs_pointers import is_pointer, shows_pointer
from evidence_server.manifest import Change

SUBMODULE_MODE = "160000"
_MODE_LABELS = {"120000": "symlink", SUBMODULE_MODE: "submodule"}

_LOCK_FILES = {
    ".terraform.lock.hcl",
    "Cargo.lock",
    "Gemfile.lock",
    "MODULE.bazel.lock",
    "Package.resolved",
    "Pipfile.lock",
    "Podfile.lock",
    "bun.lock",
    "composer.lock",
    "deno.lock",
    "flake.lock",
    "go.sum",
    "go.work.sum",
    "gradle.lockfile",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pdm.lock",
    "pixi.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pubspec.lock",
    "pylock.toml",
    "uv.lock",
    "yarn.lock",
}
_GENERATED_ENDINGS = (
    *(".min.js", ".min.css", ".js.map", ".css.map"),
    *("_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".pb.go", ".pb.cc", ".pb.h"),
)


@dataclass(frozen=True, slots=True)
class BaseFile:
    """What is known of a changed file from the base revision. The default is to know nothing."""

    exists: bool = False
    # Its first lines through its mark, or nothing if it has none.
    header: bytes = b""
    # What `linguist-generated` says of its two names, if anything. They differ only for a rename.
    old_path_declared: bool | None = None
    path_declared: bool | None = None


def is_lock_file(path: str) -> bool:
    """Whether the path has the name of a package manager's lock file, in any folder."""
    return path.rpartition("/")[2] in _LOCK_FILES


def required_reading(changes: Sequence[Change]) -> list[Change]:
    """Return the changes that a review must read, which are the hand-written ones.

    If no such text changed, the generated files are the change, lock files apart.
    """
    hand_written = [change for change in changes if not change.generated]
    if any(change.chunks for change in hand_written):
        return hand_written
    return [change for change in changes if not (change.generated and is_lock_file(change.path))]


def is_regular_file(mode: str | None) -> bool:
    """Whether a git mode is neither a link's nor a submodule's. An unknown one counts as regular."""
    return mode not in _MODE_LABELS


def labels_for(change: Change, sections: list[bytes], base: BaseFile, new_start: bytes | None) -> set[str]:
    """The labels that follow from the change itself, its parts of the patch, its base and its new side's start."""
    labels = {_MODE_LABELS[mode] for mode in (change.old_mode, change.new_mode) if mode in _MODE_LABELS}
    if _is_generated(change, sections, base):
        labels.add("generated")
    if _is_lfs_pointer(change, sections, new_start):
        labels.add("lfs-pointer")
    return labels


def _is_lfs_pointer(change: Change, sections: list[bytes], new_start: bytes | None) -> bool:
    """Whether the file is a Git LFS pointer. It goes by the new side, or by the old one of a deleted file."""
    if not sections or not is_regular_file(change.new_mode or change.old_mode):
        return False
    if new_start is not None:
        return is_pointer(new_start)
    return shows_pointer(sections[-1], b"-" if change.status == "deleted" else b"+")


def _is_generated(change: Change, sections: list[bytes], base: BaseFile) -> bool:
    is_file = is_regular_file(change.new_mode or change.old_mode)
    # What the base says of one kind of file does not carry over to another kind.
    same_extension = not change.old_path or splitext(change.old_path)[1] == splitext(change.path)[1]
    base_can_vouch = base.exists and is_regular_file(change.old_mode) and same_extension and len(sections) < 2

    def qualifies(path: str, declared: bool | None) -> bool:
        if declared is not None:
            return declared
        if not is_file:
            return False
        if is_lock_file(path):
            return True
        return base_can_vouch and (path.endswith(_GENERATED_ENDINGS) or _keeps_mark(change, sections, base.header))

    if change.old_path and not qualifies(change.old_path, base.old_path_declared):
        return False
    return qualifies(change.path, base.path_declared)


def _keeps_mark(change: Change, sections: list[bytes], header: bytes) -> bool:
    """Whether both sides have a mark. Its words may differ: a new run often writes a new version or hash."""
    if len(sections) != 1 or not header:
        return False
    if change.status == "deleted":
        return True
    old_lines = split_start(header)
    new_lines = new_first_lines(old_lines, sections[0])
    return new_lines[: len(old_lines)] == old_lines or mark_end(change.path, new_lines) is not None
