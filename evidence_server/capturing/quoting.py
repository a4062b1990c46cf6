"""git's C-style quoting of paths in patch headers, and the one-line stub of a binary file."""

import re

_NAMED = dict(zip(b'\a\b\t\n\v\f\r"\\', b'abtnvfr"\\', strict=True))
_UNNAMED = {name: byte for byte, name in _NAMED.items()}
_NEEDS_QUOTING = re.compile(rb'[^ -~]|["\\]')
_ESCAPE = re.compile(rb'\\([0-3][0-7]{2}|[abtnvfr"\\])')
QUOTED = re.compile(rb'"(?:[^"\\]|\\.)*+"')


def quote(name: bytes) -> bytes:
    escaped, count = _NEEDS_QUOTING.subn(
        lambda m: b"\\%c" % _NAMED[m[0][0]] if m[0][0] in _NAMED else b"\\%03o" % m[0][0], name
    )
    return b'"%b"' % escaped if count else name


def unquote(name: bytes) -> bytes:
    if not QUOTED.fullmatch(name):
        return name
    return _ESCAPE.sub(lambda m: bytes([int(m[1], 8) if len(m[1]) == 3 else _UNNAMED[m[1][0]]]), name[1:-1])


def git_header(old: bytes, new: bytes) -> bytes:
    return b"diff --git %b %b\n" % (quote(b"a/" + old), quote(b"b/" + new))


def binary_stub(old: bytes | None, new: bytes | None) -> bytes:
    return b"Binary files %b and %b differ\n" % (
        quote(b"a/" + old) if old else b"/dev/null",
        quote(b"b/" + new) if new else b"/dev/null",
    )
