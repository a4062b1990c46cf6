"""Reading a patch file, and undoing what saving did to it: its encoding, colours, line ends and padding.

A patch's headers show what was done to every line. Without that sign, colours, carriage returns and
spaces are content. No step adds or removes a line, so errors give the line numbers of the user's file.
"""

import os
import re
from collections import Counter
from typing import BinaryIO

from evidence_server.capturing.diff import largest_paths
from evidence_server.capturing.patches.initial_tabs import without_initial_tabs
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_path
from evidence_server.filetypes.byte_order import marked_encoding
from evidence_server.limits import LIMITS, mib
from evidence_server.storing.store import StrPath

_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_COLOURED_HEADER = re.compile(rb"^(?:\x1b\[[0-9;]*m)++(?:diff |--- |\+\+\+ |@@ )", re.M)
_FIRST_HEADER = re.compile(rb"^(?:diff |\+\+\+ ).*", re.M)
_FIRST_HUNK = re.compile(rb"\n@@ -.*")
_PADDING = re.compile(rb"(?<! ) ++$", re.M)
_NEW_NAME = re.compile(rb"\n\+\+\+ (?:b/)?([^\t\r\n]{1,200})")


def load(patch: StrPath | BinaryIO) -> tuple[bytes, list[str]]:
    """Return the patch as its tool printed it, ending in a line feed, and notices of what could not be restored.

    `patch` is a path or an open file. Raises `invalid_patch` or `too_large`.
    """
    data = _as_utf8(_read(patch))
    if b"\r" in data[:1000] and b"\n" not in data:
        raise EvidenceError("invalid_patch", "the patch's lines end in a bare carriage return; save it with LF or CRLF")
    if b"\x1b[" in data and _COLOURED_HEADER.search(data):
        data = _COLOUR.sub(b"", data)
    if _first_match_ends_with(_FIRST_HEADER, data, b"\r"):
        data = data.replace(b"\r\n", b"\n")
    notices = []
    # A terminal pads what is copied from it. A name may end in a space, but then no hunk's header does too.
    if _first_match_ends_with(_FIRST_HEADER, data, b" ") and _first_match_ends_with(_FIRST_HUNK, data, b" "):
        data = _PADDING.sub(b"", data)
        notices.append("the patch's lines were padded with spaces, so changes to spaces at line ends are not covered")
    if not data.endswith(b"\n"):
        last_line = data.rfind(b"\n") + 1
        if data.startswith((b"+", b"-"), last_line):
            notices.append("the patch ends without a newline, so its last line may have been cut short")
        data += b"\n"
    data, doubts = without_initial_tabs(data)
    return data, notices + doubts


def _read(patch: StrPath | BinaryIO) -> bytes:
    try:
        if isinstance(patch, str | os.PathLike):
            with open(patch, "rb") as file:
                data = file.read(LIMITS.patch_file_bytes + 1)
        else:
            data = patch.read(LIMITS.patch_file_bytes + 1)
    except OSError as error:
        raise EvidenceError("invalid_patch", f"cannot read the patch {patch}: {error.strerror}") from error
    if len(data) > LIMITS.patch_file_bytes:
        raise _too_large(data)
    return data


def _as_utf8(data: bytes) -> bytes:
    """Return the patch in UTF-8, if a byte-order mark gives its encoding. Without one the bytes stay as they are."""
    encoding = marked_encoding(data)
    if encoding is None:
        return data
    try:
        return data.decode(encoding, "surrogateescape").encode("utf-8", "surrogateescape")
    except UnicodeError as error:
        raise EvidenceError(
            "invalid_patch", f"the patch starts with a {encoding} byte-order mark, but is not {encoding}"
        ) from error


def _first_match_ends_with(form: re.Pattern[bytes], data: bytes, ending: bytes) -> bool:
    line = form.search(data)
    return line is not None and line[0].endswith(ending)


def _too_large(start: bytes) -> EvidenceError:
    """Return the error for a patch file that is too large.

    It names the largest of the first files only, so that it comes quickly.
    """
    sizes: Counter[str] = Counter()
    for name in _NEW_NAME.finditer(start, 0, LIMITS.capture_bytes // 4):
        end = start.find(b"\n+++ ", name.end())
        if end < 0:
            end = len(start)
        sizes[show_path(name[1])] += end - name.start()
    largest = f" Largest paths near its start: {largest_paths(sizes)}." if sizes else ""
    return EvidenceError(
        "too_large",
        f"the patch file passes {mib(LIMITS.patch_file_bytes)}, and a capture holds {mib(LIMITS.capture_bytes)} "
        f"of patch text.{largest} Make a smaller patch, or capture from the repository with --exclude GLOB",
    )
