"""Which path a header means, whatever prefixes its tool put before the names."""

from evidence_server.capturing.quoting import QUOTED, unquote

NO_FILE = b"/dev/null"
# Past this, trying every split is slow. The same name twice splits in the middle.
_MOST_PARTS = 64


def header_name(line: bytes) -> bytes:
    """The name on a `---` or `+++` line, without the tab and time that may follow it."""
    quoted = QUOTED.match(line, 4)
    return unquote(quoted[0]) if quoted else line[4:].partition(b"\t")[0]


def _shared(old: bytes, new: bytes) -> bytes | None:
    if old == new:
        return new
    tail = new.partition(b"/")[2]
    return tail if tail and tail == old.partition(b"/")[2] else None


def one_path(old: bytes, new: bytes) -> bytes:
    """Equal names have no prefix. Names that differ in their first folder alone have that one."""
    if new == NO_FILE:
        return old.removeprefix(b"a/")
    if old == NO_FILE:
        return new.removeprefix(b"b/")
    return _shared(old, new) or (new.removeprefix(b"b/") if old.startswith(b"a/") else new)


def split_names(text: bytes, separator: bytes) -> tuple[bytes, bytes] | None:
    """Two names that may themselves hold the separator. None if they can be read in several ways."""
    parts = text.split(separator)
    pairs = [
        (unquote(separator.join(parts[:count])), unquote(separator.join(parts[count:])))
        for count in (range(1, len(parts)) if len(parts) <= _MOST_PARTS else [len(parts) // 2])
    ]
    fitting = [pair for pair in pairs if _shared(*pair) or NO_FILE in pair]
    fitting = fitting or [pair for pair in pairs if pair[1].startswith(b"b/")] or pairs
    return fitting[0] if len(fitting) == 1 else None
