"""A matching line in a search's reply: escaped, of bounded size, and cut so that the match shows."""

from evidence_server.escapes import decode, show_line, size

PREVIEW_BYTES = 120
_BEFORE_MATCH = 30
_ELLIPSIS = "…".encode()


def preview(text: bytes, column: int) -> str:
    """At most `PREVIEW_BYTES` of a line whose match starts at byte `column`."""
    whole = show_line(decode(text[: PREVIEW_BYTES + 1]))
    if size(whole) <= PREVIEW_BYTES:
        return whole
    before = show_line(decode(text[max(column - 2 * _BEFORE_MATCH, 0) : column])).encode()
    if len(before) > _BEFORE_MATCH:
        before = _ELLIPSIS + before[-_BEFORE_MATCH:]
    shown = before + show_line(decode(text[column : column + PREVIEW_BYTES + 4])).encode()
    if len(shown) > PREVIEW_BYTES:
        shown = shown[: PREVIEW_BYTES - len(_ELLIPSIS)] + _ELLIPSIS
    return shown.decode(errors="ignore")
