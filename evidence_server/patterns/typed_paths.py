"""The one rule for a path that a person or a model typed.

It is first read as listed paths are written, and then with its backslashes as slashes. Either reading also stands for
a name that differs only in its Unicode form, as those from macOS do. A backslash in a listed name is never a slash.
"""

import unicodedata

from evidence_server.escapes import raw_path, show_path


def as_typed(typed: str) -> str:
    """The text in a form that is safe to store, and has the same `readings`."""
    return "\\".join(_between_backslashes(typed))


def readings(typed: str) -> list[str]:
    """What it may spell, in the form that paths are listed in. The exact reading comes first."""
    exact = show_path(raw_path(typed))
    with_slashes = "/".join(_between_backslashes(typed))
    return list(dict.fromkeys((exact, with_slashes)))


def composed(path: str) -> str:
    """The same text for names that differ only in their Unicode form."""
    return unicodedata.normalize("NFC", path)


def _between_backslashes(typed: str) -> list[str]:
    # Split first, or the `\x64` of `lib\x64\a.c` would be read as an escape.
    return [show_path(raw_path(part)) for part in typed.split("\\")]
