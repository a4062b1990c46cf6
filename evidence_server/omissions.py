"""The notices by which a patch file says that it leaves a change out.

They are known by their words, which stored captures hold, so these words cannot change. A notice is its words, a
colon, and a list of what it names.

No other notice is an omission. The others tell of text that is no part of the change, such as a cover letter, or of
a doubt that ordinary whole patches raise too, such as a missing last newline.
"""

import re

from evidence_server.binaries import is_media_name

UNSHOWN = "the patch mentions changes that it does not show"
COMBINED = "a merge's combined diff is not covered"
CUT_SHORT = "the patch may be cut short; its diffstat counts more files than it holds"

# A capture from a repository shows no more of a submodule or of a file's properties either.
# Subversion's `Cannot display` follows an `Index` line, which is judged instead.
_HARMLESS = ("Submodule ", "Property changes on: ", "Cannot display: ")
# All that Mercurial and Subversion say of a binary file.
_NAMED_FILE = re.compile(r"Binary file (.*) has changed|Index: (.*)")


def is_omission(notice: str) -> bool:
    """Whether a notice of a patch file's capture tells of a change that may be code, and that has no row."""
    words, _, named = notice.partition(": ")
    if words == UNSHOWN:
        return not all(map(_is_harmless, named.split(", ")))
    return words in (COMBINED, CUT_SHORT)


def _is_harmless(message: str) -> bool:
    if file := _NAMED_FILE.fullmatch(message):
        return is_media_name(file[1] or file[2])
    return message.startswith(_HARMLESS)
