"""Keeping private keys out of a patch, wherever in it they would show.

A file whose added or removed lines are part of a key is withheld. One in which a key only lies near the edit keeps
its changed lines, which must be reviewed, and loses the unchanged ones and the hunks' headings.
"""

import re
from collections.abc import Iterable, Iterator

from evidence_server.capturing.chunks import first_hunk
from evidence_server.capturing.diff import FileDiff, notices_naming
from evidence_server.filetypes.credentials import KEY_WORDS, key_lines
from evidence_server.hunks import HUNK_HEADER, apply_hunks
from evidence_server.manifest import CREDENTIAL

_BY_KEY = f"{CREDENTIAL}, since its changed lines hold a private key; --include-credentials captures it"
_TRIMMED = "a private key lies near the edits to these files, so their unchanged lines are not shown"
_HUNK_START = re.compile(rb"^(?=@@ )", re.M)
_CHANGED_RUN_OR_UNCHANGED_LINE = re.compile(rb"^(?:[-+].*\n(?:\\.*\n)?)++|^ .*\n", re.M)


def keep_keys_out(files: Iterable[FileDiff]) -> list[str]:
    """Withhold or trim each file whose patch shows a part of a key. Returns the notices of what was trimmed."""
    trimmed = []
    for file in files:
        if not file.base.text and not any(KEY_WORDS in section for section in file.sections):
            continue
        hunks = [hunk for section in file.sections for hunk in _hunks(section)]
        secret: set[bytes] = set()
        for text in _known_texts(file.base.text, hunks):
            secret |= key_lines(text)
        if not secret:
            continue
        if any(_shows(hunk, (b"+", b"-"), secret) for hunk in hunks):
            file.withhold(_BY_KEY)
        elif any(_shows(hunk, (b" ",), secret) or _is_headed_by(hunk, secret) for hunk in hunks):
            file.set_sections([_changed_lines_alone(section) for section in file.sections])
            trimmed.append(file.change.path)
    return notices_naming(_TRIMMED, trimmed)


def _hunks(section: bytes) -> list[bytes]:
    return _HUNK_START.split(section[first_hunk(section) :])[1:]


def _known_texts(old: bytes, hunks: list[bytes]) -> Iterator[bytes]:
    """Both sides of the file, if the base gave its text; else what each hunk shows of them."""
    if old:
        yield old
        yield apply_hunks(old, b"".join(hunks))
        return
    for hunk in hunks:
        lines = hunk.split(b"\n")[1:-1]
        # Where a hunk opens or closes with unchanged lines, a key may run on beyond it.
        opening = b"BEGIN PRIVATE KEY-----\n" if lines[0].startswith(b" ") else b""
        closing = b"\n-----END " if lines[-1].startswith(b" ") else b""
        for marker in (b"-", b"+"):
            side = b"\n".join(line[1:] for line in lines if line.startswith((b" ", marker)))
            if KEY_WORDS in side:
                yield opening + side + closing


def _shows(hunk: bytes, markers: tuple[bytes, ...], secret: set[bytes]) -> bool:
    return any(line.startswith(markers) and line[1:].strip() in secret for line in hunk.split(b"\n"))


def _is_headed_by(hunk: bytes, secret: set[bytes]) -> bool:
    """Whether the hunk's heading is the start of a line of a key.

    git heads a hunk with the start of some earlier line that begins with a letter, as a key's lines do.
    """
    heading = hunk[: hunk.index(b"\n")].partition(b" @@")[2].strip()
    return bool(heading) and any(line.startswith(heading) for line in secret)


def _changed_lines_alone(section: bytes) -> bytes:
    """The section as git prints it with no context, and without headings."""
    parts = [section[: first_hunk(section)]]
    for hunk in _hunks(section):
        header = HUNK_HEADER.match(hunk)
        assert header is not None
        # A side with no lines names the line before the hunk.
        old = int(header[1]) + (header[2] == b"0")
        new = int(header[3]) + (header[4] == b"0")
        for run in _CHANGED_RUN_OR_UNCHANGED_LINE.findall(hunk):
            if run.startswith(b" "):
                old += 1
                new += 1
                continue
            removed = (b"\n" + run).count(b"\n-")
            added = (b"\n" + run).count(b"\n+")
            parts.append(b"@@ -%b +%b @@\n%b" % (_lines(old, removed), _lines(new, added), run))
            old += removed
            new += added
    return b"".join(parts)


def _lines(first: int, count: int) -> bytes:
    return b"%d,%d" % (first if count else first - 1, count)
