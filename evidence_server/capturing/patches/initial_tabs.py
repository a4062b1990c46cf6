"""Undoing `diff -T`, which puts a tab before the text of every line so that the columns line up.

That tab looks just like indentation, so it is removed only if every hunk line of the patch has one,
and something else points to the option. A doubt becomes a notice.
"""

import re

# Only diff itself has the option, and it dates its headers.
_DATED_HEADER = rb"\n\+\+\+ [^\t\n]*+\t\d{4}-.*+"
_ANY_FILE = re.compile(_DATED_HEADER + rb"\n@@ -")
_TABBED_FILE = re.compile(_DATED_HEADER + rb"(?:\n@@ -.*+|\n[-+]?(?:\t.*+)?(?=\n)|\n\\.*+)++(?!\n[ +]|\n-(?!-- |- \n))")
_TABBED_LINE = re.compile(rb"\n[-+]?\t")
# `diff -r` repeats its options above each file.
_COMMAND = re.compile(rb"^diff -.*", re.M)
_OPTION = re.compile(rb" '?(?:-[A-Za-z0-9]*T|--initial-tab)")
_FIRST_LINE_HUNK = re.compile(rb"\n@@ -(?:0,0 \+1\b|1\b)")
_PROBABLY_ADDED = "every line of the patch started with a tab, as from `diff -T`, so it was removed"
_PROBABLY_CONTENT = "every line of the patch starts with a tab; `diff -T` may have added it"


def without_initial_tabs(data: bytes) -> tuple[bytes, list[str]]:
    """Return the patch as diff prints it without `-T`, and a notice if it is in doubt whether that was given."""
    if data.startswith(b"diff --git ") or not _ANY_FILE.search(data):
        return data, []
    all_tabbed = all(_TABBED_FILE.match(data, file.start()) for file in _ANY_FILE.finditer(data))
    if not all_tabbed or not _TABBED_LINE.search(data):
        return data, []
    command = _COMMAND.search(data)
    if command and not _OPTION.search(command[0]):
        return data, []
    # Without the option an unchanged line starts with a space.
    if command or any(b"\n\t" in file[0] for file in _TABBED_FILE.finditer(data)):
        return _TABBED_FILE.sub(_untabbed, data), []
    # Hardly any file starts with an indented line.
    if _FIRST_LINE_HUNK.search(data):
        return _TABBED_FILE.sub(_untabbed, data), [_PROBABLY_ADDED]
    return data, [_PROBABLY_CONTENT]


def _untabbed(file: re.Match[bytes]) -> bytes:
    return file[0].replace(b"\n\t", b"\n ").replace(b"\n+\t", b"\n+").replace(b"\n-\t", b"\n-")
