"""Matching a path that a person or a model typed, despite backslashes, escapes and Unicode forms.

It is first read as listed paths are written, and then with its backslashes as slashes. Either reading also stands for
a name that differs only in its Unicode form, as those from macOS do. A backslash in a listed name is never a slash.
"""

import unicodedata

from evidence_server.escapes import raw_path, show_path


def as_typed(typed: str) -> str:
    """Return typed text in a form that is safe to store, and has the same `readings`."""
    return "\\".join(_between_backslashes(typed))


def readings(typed: str) -> list[str]:
    """Return the paths that typed text may spell, in the form that paths are listed in.

    The exact reading comes first.
    """
    exact = show_path(raw_path(typed))
    with_slashes = "/".join(_between_backslashes(typed))
    return list(dict.fromkeys((exact, with_slashes)))


def composed(path: str) -> str:
    """Return the path in composed Unicode form, so that names which differ only in that form are equal."""
    return unicodedata.normalize("NFC", path)


def _between_backslashes(typed: str) -> list[str]:
    # Split first, or the `\x64` of `lib\x64\a.c` would be read as an escape.
    return [show_path(raw_path(part)) for part in typed.split("\\")]
