"""git's C-style quoting of paths in patch headers, and the one-line stub of a binary file."""

import re

_NAMED = dict(zip(b'\a\b\t\n\v\f\r"\\', b'abtnvfr"\\', strict=True))
_NEEDS_QUOTING = re.compile(rb'[^ -~]|["\\]')
_ESCAPE = re.compile(rb'\\([0-3][0-7]{2}|[abtnvfr"\\])')
QUOTED = re.compile(rb'"(?:[^"\\]|\\.)*+"')


def quote(name: bytes) -> bytes:
    """A name as git prints it: as it is, or in quotes if any byte needs an escape."""
    if not _NEEDS_QUOTING.search(name):
        return name
    return b'"%b"' % _NEEDS_QUOTING.sub(_escape, name)


def unquote(name: bytes) -> bytes:
    """Return the name that git's quoted form stands for. Any other name is returned as it is."""
    if not QUOTED.fullmatch(name):
        return name
    return _ESCAPE.sub(_unescape, name[1:-1])


def _escape(found: re.Match[bytes]) -> bytes:
    byte = found[0][0]
    if byte in _NAMED:
        return b"\\%c" % _NAMED[byte]
    return b"\\%03o" % byte


def _unescape(found: re.Match[bytes]) -> bytes:
    return found[0].decode("unicode_escape").encode("latin-1")  # Python's escapes are C's


def git_header(old: bytes, new: bytes) -> bytes:
    """The `diff --git` line for two paths."""
    return b"diff --git %b %b\n" % (quote(b"a/" + old), quote(b"b/" + new))


def binary_stub(old: bytes | None, new: bytes | None) -> bytes:
    """The line that stands for a binary file's text. An absent side has no path."""
    old_name = quote(b"a/" + old) if old else b"/dev/null"
    new_name = quote(b"b/" + new) if new else b"/dev/null"
    return b"Binary files %b and %b differ\n" % (old_name, new_name)
