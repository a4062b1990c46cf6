"""The paths that the source tools and the conventions must not show, on either side of the change."""

from collections.abc import Sequence

from evidence_server.filetypes.credentials import is_credential_name
from evidence_server.manifest import Manifest
from evidence_server.patterns.exclusions import Exclusions

HIDDEN = "excluded or withheld"


class Hidden:
    """The hidden paths; test one with `in`.

    They are what the capture's own patterns and `exclude` match, both names of a change that it left out, and
    credential files.
    """

    def __init__(self, manifest: Manifest, exclude: Sequence[str], *, credentials: bool) -> None:
        self._credentials = credentials
        self._exclusions = Exclusions(exclude, recorded=manifest.private_patterns)
        self._paths: set[str] = set()
        for change in manifest.changes:
            if change.left_out in ("excluded", "withheld"):
                self._paths.add(change.path)
                self._paths.add(change.old_path or change.path)

    def __contains__(self, path: str) -> bool:
        if path in self._paths or path in self._exclusions:
            return True
        return self._credentials and is_credential_name(path)
