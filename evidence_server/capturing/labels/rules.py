"""The rules that label a changed file, as generated for example, and that say which files are required reading.

`generated` makes a file optional reading, so only the base revision can vouch for it, in this order:

1. `linguist-generated` decides, either way, wherever the base's attributes give it.
2. A lock file is generated, even a new one.
3. A file that the base already has is generated if it has a well-known name, or a mark that the
   change leaves in place.

A renamed file must qualify under both its names. A copy is a new file, and so is one that changes its
extension or takes the place of a link, a submodule or a binary.
"""

from collections.abc import Mapping, Sequence
from posixpath import splitext

from evidence_server.capturing.diff import FileDiff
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


def labels_for(file: FileDiff, declared: Mapping[str, bool]) -> set[str]:
    """Return the labels that a file earns. `declared` is what `linguist-generated` says of the paths that have it."""
    change = file.change
    labels = {_MODE_LABELS[mode] for mode in (change.old_mode, change.new_mode) if mode in _MODE_LABELS}
    names = {change.path, change.old_path or change.path}
    if all(declared.get(name, _looks_generated(file, name)) for name in names):
        labels.add("generated")
    if _is_lfs_pointer(file):
        labels.add("lfs-pointer")
    return labels


def _is_lfs_pointer(file: FileDiff) -> bool:
    """Whether the file is a Git LFS pointer. It goes by the new side, or by the old one of a deleted file."""
    change = file.change
    if not file.sections or not is_regular_file(change.new_mode or change.old_mode):
        return False
    if file.new_start is not None:
        return is_pointer(file.new_start)
    return shows_pointer(file.sections[-1], b"-" if change.status == "deleted" else b"+")


def _looks_generated(file: FileDiff, name: str) -> bool:
    """Whether the file is generated under one of its names, if no attribute decides."""
    change = file.change
    if not is_regular_file(change.new_mode or change.old_mode):
        return False
    if is_lock_file(name):
        return True
    if not name.endswith(_GENERATED_ENDINGS) and not (file.keeps_mark and file.sections):
        return False
    # What the base says of one kind of file does not carry over to another kind.
    same_extension = splitext(change.old_path or change.path)[1] == splitext(change.path)[1]
    return file.in_base and is_regular_file(change.old_mode) and same_extension and len(file.sections) < 2
