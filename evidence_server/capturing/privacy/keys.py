"""Withholding an uncommitted key file, which is known by its name together with its text.

A key in any other file, such as a sample in a test, is captured, and replies show a label in its place.
"""

from collections.abc import Iterable

from evidence_server.capturing.chunks import first_hunk
from evidence_server.capturing.diff import FileDiff
from evidence_server.filetypes.credentials import may_be_key_file
from evidence_server.manifest import CREDENTIAL
from evidence_server.secrets.private_keys import find_keys
from evidence_server.secrets.spans import Kind

_BY_KEY = f"{CREDENTIAL}, since its changed lines hold a private key; --include-credentials captures it"


def withhold_key_files(files: Iterable[FileDiff]) -> None:
    """Withhold each file that may be a key file by either name, and whose changed lines are part of a private key."""
    for file in files:
        paths = (file.change.path, file.change.old_path or file.change.path)
        if any(map(may_be_key_file, paths)) and any(map(_changes_a_key, file.sections)):
            file.withhold(_BY_KEY)


def _changes_a_key(section: bytes) -> bool:
    hunks = section[first_hunk(section) :]
    starts = (span.start for span in find_keys(hunks) if span.kind == Kind.PRIVATE_KEY)
    return any(hunks[hunks.rfind(b"\n", 0, start) + 1] in b"+-" for start in starts)
