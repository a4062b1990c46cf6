"""Finding the base64 of private keys, line by line. Quotes, indentation and comment marks may stand between the lines.

A hunk may show only one of a key's two armour lines, or neither. So the text is divided at armour lines and hunk
headers, and each stretch is judged by what bounds it.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from evidence_server.secrets.spans import Kind, Span, long_runs, run_marks, without_markers
from evidence_server.secrets.values import is_random

# Text without these bytes has no armour of a private key, and looking for them is quick.
_KEY_WORDS = b"PRIVATE KEY"
# The armour of PEM, OpenSSH, SSH2 and PGP; a hunk's header; and the two ends of the text.
_BOUND = re.compile(rb"(?P<armour>BEGIN|END) [A-Z0-9 ]{1,40}---|^@@ -(?P<line>\d+).*|\A|\Z", re.MULTILINE)
# In a string a key has `\n` escapes between its lines, and perhaps `\/` within them.
_WORD = re.compile(rb"\\{1,4}[nrt]|((?:[A-Za-z0-9+/=]|\\{1,4}/)++)")
_BASE64 = run_marks(rb"[A-Za-z0-9+/=]")
_SHORTEST_WORD = 16
# Ed25519's takes 64.
_SMALLEST_KEY = 60
# The lines of PEM and PGP, and of OpenSSH.
_WIDTHS = (64, 70)


def find_keys(text: bytes) -> Iterator[Span]:
    """Yield each line of each private key in a text, or in hunks."""
    are_hunks = text.startswith(b"@@ -")
    if _KEY_WORDS not in text and not (are_hunks and _may_have_full_line(text)):
        return
    if are_hunks:
        text = without_markers(text)
    for before, after in pairwise(_BOUND.finditer(text)):
        if _is_private(before, b"BEGIN") or _is_private(after, b"END"):
            yield from _encoded(text, before.end(), after.start())
        elif before["line"] not in (None, b"0", b"1") and not after["armour"]:
            yield from _unarmoured(text, before.end(), after.start())


def _may_have_full_line(hunks: bytes) -> bool:
    # An added line's marker is in the alphabet too.
    return any(len(run) <= max(_WIDTHS) + 1 for run in long_runs(hunks, _BASE64, min(_WIDTHS)))


def _is_private(bound: re.Match[bytes], which: bytes) -> bool:
    return bound["armour"] == which and _KEY_WORDS in bound[0]


def _is_full_line(word: bytes) -> bool:
    return len(word) in _WIDTHS and not word.islower() and not word.isupper()


def _encoded(text: bytes, start: int, stop: int) -> Iterator[Span]:
    """Yield the key in a stretch beside its armour. Code that only mentions the armour has none."""
    words = [word for word in _WORD.finditer(text, start, stop) if word[1] and len(word[1]) > 1]
    long = [word[0] for word in words if len(word[0]) >= _SHORTEST_WORD]
    encoded = sum(map(len, long))
    is_mostly_encoded = 2 * encoded > sum(len(word[0]) for word in words)
    is_key = is_mostly_encoded and (encoded >= _SMALLEST_KEY or any(map(is_random, long)))
    follows_line = False
    for word in words:
        is_line = len(word[0]) >= _SHORTEST_WORD if is_key else _is_full_line(word[0])
        is_last_line = word[0].endswith(b"=") and len(words) == 1
        if is_line or is_last_line or (is_key and follows_line and len(word[0]) % 2 == 0):
            yield Span(*word.span(), Kind.PRIVATE_KEY)
        follows_line = is_line


def _unarmoured(text: bytes, start: int, stop: int) -> Iterator[Span]:
    """Yield the lines of a hunk that could lie within a key, since all but its last are as wide as a key's."""
    lines = [line for line in text[start:stop].split(b"\n") if line.strip()]
    full = sum(any(map(_is_full_line, _WORD.findall(line))) for line in lines)
    # An edit to its last line is a removed and an added one, which are shorter.
    are_wide = full >= len(lines) - 2 and (full or all(_WORD.fullmatch(line.strip()) for line in lines))
    if are_wide and not any(b" " in line.strip(b" \t#/*+") for line in lines):
        for span in _encoded(text, start, stop):
            yield span._replace(kind=Kind.POSSIBLE_KEY)
