"""The new text of an uncommitted file: its old text with the captured hunks applied.

Hunks are applied by their line numbers, so they need no context. The result counts only if it hashes
to the blob id that the manifest records.
"""

import hashlib
import io
from itertools import islice

from evidence_server.hunks import HUNK_HEADER


def apply_hunks(old: bytes, hunks: bytes) -> bytes:
    """`old` as changed by `hunks`, which are one file's chunks joined."""
    old_lines = io.BytesIO(old)
    new = io.BytesIO()
    passed = 0  # how many old lines have been copied or dropped
    marker = b""
    for line in io.BytesIO(hunks):
        previous, marker = marker, line[:1]
        if header := HUNK_HEADER.match(line):
            # A hunk with no old lines names the line before it, and any other its own first line.
            before = int(header[1]) if header[2] == b"0" else int(header[1]) - 1
            new.writelines(islice(old_lines, max(before - passed, 0)))
            passed = before
        elif marker == b"+":
            new.write(line[1:])
        elif marker == b"-":
            old_lines.readline()
            passed += 1
        elif marker == b" ":
            new.write(old_lines.readline())
            passed += 1
        elif marker == b"\\" and previous == b"+":  # "No newline at end of file"
            new.truncate(new.tell() - 1)
    return new.getvalue() + old_lines.read()


def blob_id(data: bytes, hash_name: str) -> str:
    """The id that git gives a file with these bytes."""
    hasher = hashlib.new(hash_name, b"blob %d\0" % len(data))
    hasher.update(data)
    return hasher.hexdigest()
