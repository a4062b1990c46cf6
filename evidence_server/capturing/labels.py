"""Labels that a change earns by its name, its mode or its text."""

import re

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
_LFS_POINTER = re.compile(rb"\n[-+]oid sha256:[0-9a-f]{64}\n")
_LFS_PATCH_BYTES = 2048


def is_lock_file(path: str) -> bool:
    """Whether the path has the name of a package manager's lock file, in any folder."""
    return path.rpartition("/")[2] in _LOCK_FILES


def labels_for(change: Change, sections: list[bytes], declared_generated: bool | None) -> set[str]:
    labels = {_MODE_LABELS[mode] for mode in (change.old_mode, change.new_mode) if mode in _MODE_LABELS}
    # Renaming hand-written code to a generated name must not excuse it from review.
    by_name = all(_generated_name(path) for path in (change.path, change.old_path) if path)
    if by_name if declared_generated is None else declared_generated:
        labels.add("generated")
    if any(len(section) < _LFS_PATCH_BYTES and _LFS_POINTER.search(section) for section in sections):
        labels.add("lfs-pointer")
    return labels


def _generated_name(path: str) -> bool:
    return is_lock_file(path) or path.endswith(_GENERATED_ENDINGS)
