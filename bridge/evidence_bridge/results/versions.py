"""The digests by which two captures are told to hold the same patch."""

import re

from blake3 import blake3

from evidence_bridge.results.marks import Version, digest
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import FileRecord

_CHANGED_LINE = re.compile(rb"^[-+].*\n", re.M)


def version_of(diffs: Diffs) -> Version:
    """It reads the whole patch."""
    manifest = diffs.manifest
    changes = manifest.changes
    edits = blake3()
    for change in changes:
        # A rebase can alter the content of a file that is only renamed.
        facts = [change.path, change.old_path, change.new_mode, change.content_id if change.left_out else None]
        edits.update(digest(facts).encode())
        edits.update(b"".join(_CHANGED_LINE.findall(diffs.hunks(change.path))))
    old = [(change.old_path or change.path, change.old_id) for change in changes]
    new = [(change.path, change.status, change.new_mode, change.new_id) for change in changes]
    is_patch = manifest.source.kind == "patch"
    names_blobs = not is_patch and all(change.content_id for change in changes)  # a patch file's ids are cut short
    credentials = [change.path for change in changes if change.is_credential]
    return Version(
        files=digest(FileRecord.of(change).fingerprint for change in changes),
        blobs=digest([old, new]) if names_blobs else None,
        base=digest(old) if names_blobs else None,
        edits=edits.hexdigest(8),
        paths=digest(sorted(diffs.changes)),
        view=digest([is_patch, manifest.exclude, credentials]),
    )
