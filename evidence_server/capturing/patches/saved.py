"""Undoing what saving did to a patch: its encoding, its colours and its line ends."""

import codecs
import os
import re
from collections import Counter
from contextlib import nullcontext
from itertools import pairwise
from typing import BinaryIO

from evidence_server.capturing.diff import largest_paths
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_path
from evidence_server.limits import LIMITS, mib
from evidence_server.storing.store import StrPath

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_COLOURED_HEADER = re.compile(rb"^(?:\x1b\[[0-9;]*m)++(?:diff |--- |\+\+\+ |@@ )", re.M)
_FIRST_HEADER = re.compile(rb"^(?:diff |\+\+\+ ).*", re.M)
_FIRST_HUNK = re.compile(rb"\n@@ -.*")
_PADDING = re.compile(rb"(?<! ) ++$", re.M)
_NEW_NAME = re.compile(rb"\n\+\+\+ (?:b/)?([^\t\r\n]{1,200})")


def load(patch: StrPath | BinaryIO) -> tuple[bytes, list[str]]:
    """The patch as its tool printed it, and a notice of anything that could not be restored."""
    try:
        with open(patch, "rb") if isinstance(patch, str | os.PathLike) else nullcontext(patch) as file:
            data = file.read(LIMITS.patch_file_bytes + 1)
    except OSError as error:
        raise EvidenceError("invalid_patch", f"cannot read the patch {patch}: {error.strerror}") from error
    if len(data) > LIMITS.patch_file_bytes:
        raise _too_large(data)
    if encoding := next((name for mark, name in _MARKS.items() if data.startswith(mark)), None):
        try:
            data = data.decode(encoding, "surrogateescape").encode("utf-8", "surrogateescape")
        except UnicodeError as error:
            raise EvidenceError(
                "invalid_patch", f"the patch starts with a {encoding} byte-order mark, but is not {encoding}"
            ) from error
    if b"\r" in data[:1000] and b"\n" not in data:
        raise EvidenceError("invalid_patch", "the patch's lines end in a bare carriage return; save it with LF or CRLF")
    # Headers show what was done to every line. Without that sign, colours and carriage returns are content.
    if b"\x1b[" in data and _COLOURED_HEADER.search(data):
        data = _COLOUR.sub(b"", data)
    if (header := _FIRST_HEADER.search(data)) and header[0].endswith(b"\r"):
        data = data.replace(b"\r\n", b"\n")
    notices = []
    # A terminal pads what is copied from it. A name may end in a space, but then no hunk's header does too.
    if all((line := form.search(data)) and line[0].endswith(b" ") for form in (_FIRST_HEADER, _FIRST_HUNK)):
        data = _PADDING.sub(b"", data)
        notices.append("the patch's lines were padded with spaces, so changes to spaces at line ends are not covered")
    if data.startswith((b"+", b"-"), data.rfind(b"\n") + 1):
        notices.append("the patch ends without a newline, so its last line may have been cut short")
    return data if data.endswith(b"\n") else data + b"\n", notices


def _too_large(start: bytes) -> EvidenceError:
    sizes: Counter[str] = Counter()
    for name, following in pairwise([*_NEW_NAME.finditer(start, 0, LIMITS.capture_bytes // 4), None]):
        if name:
            end = following.start() if following else start.find(b"\n+++ ", name.end())
            sizes[show_path(name[1])] += (end if end > 0 else len(start)) - name.start()
    largest = f" Largest paths near its start: {largest_paths(sizes)}." if sizes else ""
    return EvidenceError(
        "too_large",
        f"the patch file passes {mib(LIMITS.patch_file_bytes)}, and a capture holds {mib(LIMITS.capture_bytes)} "
        f"of patch text.{largest} Make a smaller patch, or capture from the repository with --exclude GLOB",
    )
