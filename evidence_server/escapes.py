r"""Escaping untrusted bytes, so that they are safe to show in a reply or a terminal.

Whatever could end a line, move a cursor, reorder text or break a UTF-8 writer becomes an escape:
`\xNN` for a byte and `\uNNNN` for a character. In file content a carriage return is `\r`, and
backslashes stay as they are. In a path the escapes are reversible.
"""

import json
import re

# The ASCII controls, but for tab and line feed.
_CONTROLS = (*range(0x09), *range(0x0B, 0x20), 0x7F)
# More controls; line separators and bidirectional overrides; bidirectional isolates; surrogates.
_UNSAFE_CHARACTERS = (*range(0x80, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000))
_TABLE = {
    **{code: f"\\x{code:02x}" for code in _CONTROLS},
    **{code: f"\\u{code:04x}" for code in _UNSAFE_CHARACTERS},
    # Where `surrogateescape` keeps the bytes that are not UTF-8.
    **{0xDC00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)},
}
# The keys of `_TABLE`. Looking for one is much quicker than translating text that has none.
_ODD = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LOOKS_ESCAPED = re.compile(r"\\(?=x[0-9a-f]{2}|u[0-9a-f]{4})")
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})|\\u([0-9a-f]{4})")


def decode(data: bytes) -> str:
    """Decode UTF-8 and lose nothing: other bytes become surrogates, which the `show_` functions escape."""
    return data.decode("utf-8", "surrogateescape")


def is_utf8(data: bytes) -> bool:
    """Whether the bytes are valid UTF-8."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _escape(text: str) -> str:
    return text.translate(_TABLE) if _ODD.search(text) else text


def show_text(text: str) -> str:
    """Escape everything odd but tabs and line feeds."""
    return _escape(text.replace("\r", "\\r"))


def show_line(text: str) -> str:
    """Escape everything odd, line feeds too, so that the result is one line."""
    return show_text(text).replace("\n", "\\n")


def show_path(raw: bytes) -> str:
    """Return a path in the escaped form that manifests and replies use. Distinct names stay distinct."""
    # A backslash that would read as the start of an escape is escaped itself.
    unambiguous = _LOOKS_ESCAPED.sub(r"\\x5c", decode(raw))
    return _escape(unambiguous).replace("\n", "\\x0a")


def raw_path(shown: str) -> bytes:
    """Return the bytes of a path that `show_path` escaped."""
    return _ESCAPE.sub(_unescape, shown.encode("utf-8", "surrogateescape"))


def _unescape(escape: re.Match[bytes]) -> bytes:
    byte, character = escape.groups()
    if byte:
        return bytes([int(byte, 16)])
    return chr(int(character, 16)).encode("utf-8", "surrogatepass")


def sendable(text: str) -> str:
    """Return the text with its lone surrogates escaped, since one breaks a UTF-8 writer."""
    return text.encode(errors="backslashreplace").decode()


def json_text(value: object, indent: int | None = None) -> str:
    """Return the value as JSON, in printable ASCII alone."""
    return json.dumps(value, indent=indent).replace("\x7f", "\\u007f")


def size(text: str) -> int:
    """The length of escaped text in bytes, as a reply carries it."""
    return len(text.encode())


def shorten(text: str, limit: int) -> str:
    """Fit escaped text into `limit` bytes by dropping its middle."""
    data = text.encode()
    if len(data) <= limit:
        return text
    half = (limit - size("…")) // 2
    start = data[:half].decode(errors="ignore")
    end = data[-half:].decode(errors="ignore")
    return f"{start}…{end}"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 file" or "2 files"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def paragraphs(*parts: str) -> str:
    """Join the parts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, parts))
