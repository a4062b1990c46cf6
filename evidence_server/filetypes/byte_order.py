"""Finding a saved file's encoding from its byte-order mark. Nothing is guessed."""

import codecs

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def marked_encoding(start: bytes) -> str | None:
    """The codec for a file that starts with these bytes, which also drops the mark. None if it has no mark."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    return None
