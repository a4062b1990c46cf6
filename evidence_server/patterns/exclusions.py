"""The `--exclude` patterns: each is a path, a folder or a glob.

As in `.gitignore`, one with no slash before its end matches a name at any depth, and any other starts at the root.
A pattern hides whatever it may spell, even if a file has exactly its name: hiding too little would be a leak.
Letter case counts only where the system's file names keep it apart.
"""

import os
from collections.abc import Iterable
from glob import iglob
from pathlib import Path

from evidence_server import platforms
from evidence_server.errors import EvidenceError
from evidence_server.escapes import shorten, show_path
from evidence_server.manifest import Manifest
from evidence_server.patterns.globs import compile_glob
from evidence_server.patterns.typed_paths import as_typed, composed, readings


class _Pattern:
    """One spelling of one `--exclude` pattern."""

    def __init__(self, text: str) -> None:
        self._name = "*" if text in (".", "./") else text.removeprefix("./").strip("/")
        self._glob = compile_glob(self._name)
        self._is_pinned = "/" in text.rstrip("/")
        self._names_a_folder = text.endswith("/") and text != "./"

    def matches(self, path: str) -> bool:
        if self._starts(path):
            return True
        if self._is_pinned:
            return False
        names = path.split("/")
        if self._names_a_folder:
            names.pop()
        return any(map(self._starts, names))

    def _starts(self, path: str) -> bool:
        # Taken literally first, so that a name such as `[id].tsx` excludes itself.
        return f"{path}/".startswith(f"{self._name}/") or bool(self._glob.match(path))


class Exclusions:
    """The paths that some `--exclude` patterns match; test one with `in`.

    `patterns` is the form that a manifest records: sorted, and escaped as paths are.
    """

    def __init__(self, patterns: str | Iterable[str] = (), *, recorded: Iterable[str] = ()) -> None:
        """`patterns` are as a user typed them, on Windows perhaps with backslashes. `recorded` are a manifest's."""
        if isinstance(patterns, str):
            patterns = [patterns]  # one pattern, not one for each letter
        typed = map(platforms.with_slashes, patterns)
        self.patterns = sorted({as_typed(pattern) for pattern in (*typed, *recorded) if pattern})
        spellings = set()
        for pattern in self.patterns:
            for reading in readings(pattern):
                spellings |= _forms(reading)
        self._compiled = [_Pattern(spelling) for spelling in spellings]

    def __contains__(self, path: str) -> bool:
        if not self._compiled:
            return False
        forms = _forms(path)
        return any(pattern.matches(form) for pattern in self._compiled for form in forms)

    def held_text(self, manifest: Manifest) -> str | None:
        """Return the first matching path whose text a stored capture holds, under its old or new name."""
        for change in manifest.changes:
            for path in (change.path, change.old_path):
                if change.chunks and path and path in self:
                    return path
        return None

    def refuse_held_text(self, manifest: Manifest) -> None:
        """Raise `invalid_arguments` if a stored capture holds text of a matching path."""
        if path := self.held_text(manifest):
            raise EvidenceError(
                "invalid_arguments",
                f"{shorten(path, 200)} cannot be excluded, since this capture already holds its text. "
                "Capture the change again with --exclude, and use the new token",
            )


def option_left_nothing(manifest: Manifest) -> bool:
    """Whether every changed path is excluded, and the base's `.evidenceignore` does not vouch for them all."""
    if any(change.left_out != "excluded" for change in manifest.changes):
        return False
    ignored = Exclusions(recorded=manifest.ignored)
    return any(change.path not in ignored for change in manifest.changes)


def refuse_local_paths(patterns: str | Iterable[str], root: Path | None) -> None:
    """Raise `invalid_arguments` for a pattern that misses what it names in a shell, within the checkout `root`."""
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        named = next(iglob(pattern, include_hidden=True), None)
        if not named or not root or any(iglob(pattern.lstrip("/"), root_dir=root, include_hidden=True)):
            continue
        path = _from_root(named, root)
        if path and f"{path}/" not in Exclusions(pattern):
            cure = f"A pattern starts at the repository's root, so give /{_from_root(pattern, root) or path}"
            raise EvidenceError("invalid_arguments", f"--exclude {pattern} would not hide {path}. {cure}")


def _from_root(name: str, root: Path) -> str | None:
    absolute = Path(os.path.abspath(name))
    inside = platforms.path_inside(root, absolute.parent.resolve() / absolute.name)
    return show_path(os.fsencode(inside.as_posix())) if inside and inside.parts else None


def _forms(name: str) -> set[str]:
    return {platforms.comparable(name), platforms.comparable(composed(name))}
