"""Which paths are out of reach: on both sides, for every tool, and as conventions."""

from collections.abc import Sequence

from evidence_server.globs import Exclusions
from evidence_server.manifest import Manifest

HIDDEN = "excluded or withheld"


class Hidden:
    """What `--exclude` matches, and both names of a change that is excluded or withheld."""

    def __init__(self, manifest: Manifest, exclude: Sequence[str]) -> None:
        self._exclusions = Exclusions(tuple(exclude))
        self._paths: set[str] = set()
        for change in manifest.changes:
            # A rename goes by its new path, as in a capture, and takes its old one with it.
            renamed_to_excluded = change.old_path and change.path in self._exclusions
            if renamed_to_excluded or "excluded" in change.labels or "withheld" in change.labels:
                self._paths.add(change.path)
                self._paths.add(change.old_path or change.path)

    def __bool__(self) -> bool:
        return bool(self._paths or self._exclusions)

    def __contains__(self, path: str) -> bool:
        return path in self._paths or path in self._exclusions
