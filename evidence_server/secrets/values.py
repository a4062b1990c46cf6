"""Finding values that are secret by their place: after a name such as `password`, after `Bearer`, or in a URL.

Outside a credential file a value is one word, which holds nothing that code needs in order to run.
Each pattern starts with a fixed letter and is matched in lower case, which is ten times faster than one that is not.
"""

import re
from collections.abc import Iterator

from evidence_server.secrets.spans import Kind, Span

_NEVER_IN_A_WORD = rb"""\x00-\x20\x7f"'`()\[\]{}$;|&<>"""
# A backslash before a quote is that quote's escape.
_WORD = rb"""(?:[^%b\\]|\\++(?!["']))""" % _NEVER_IN_A_WORD
# Without quotes, a comma or an escape ends it too.
_BARE = rb"[^%b\\,]" % _NEVER_IN_A_WORD
_ENDS_BARE = rb"(?![(\[{$])"
SHORTEST = 8

_KEYS = (b"api", b"access", b"private", b"auth", b"account", b"signing", b"encryption", b"master", b"license")
_IS_SECRET_KEY = b"|".join(rb"(?<=%bkey)|(?<=%b[_.-]key)" % (name, name) for name in _KEYS)
_NAME_ENDS = (
    (Kind.PASSWORD, rb"p(?:ass(?:word|wd|phrase|(?<=[_.-]pass))|wd)"),
    (Kind.ASSIGNED, rb"secret(?:[_.-]?key(?:_?base)?)?"),
    (Kind.ASSIGNED, rb"k(?:en(?<=token)|ey(?:%b))" % _IS_SECRET_KEY),
)
_ASSIGNMENT = rb"""
    (?: (?: \\*["']\]?[ \t]*(?::|=>?)                   # a quoted name
          | (?: :?[ \t][&\w.\[\]]{1,20} )?[ \t]*(?::=|=>?)    # perhaps with its type
          | :
        )
        [ \t]*(?:[bru@]|\\+)?(?P<quote>["'])(?P<quoted>%b{8,}+)\\*(?P=quote)
      | (?P<sign>=|[ \t]*[=:][ \t]+)(?P<bare>%b{8,}+)%b
    )
""" % (_WORD, _BARE, _ENDS_BARE)
_ASSIGNED = [(kind, re.compile(name + _ASSIGNMENT, re.VERBOSE)) for kind, name in _NAME_ENDS]
_BEARER = re.compile(rb"bearer[ \t]+(%b{8,}+)%b" % (_BARE, _ENDS_BARE))
_URL_PASSWORD = re.compile(rb"://(?<=[a-z0-9]://)[^\s/:\"']{0,256}+:(?!\d+[?#,])([^%b/\\]{1,1024})@" % _NEVER_IN_A_WORD)
_PLACEHOLDER = re.compile(rb"%s|\*+|\.+|x{3,}|pass(?:word)?", re.I)
_LINE_END = re.compile(rb"[ \t]*(?:[\r\n]|[ \t]#|\Z)")

_NEVER_SECRET = re.compile(
    rb"""
      [a-z][a-z0-9+.-]*://\S*                                         # a URL, whose password has its own rule
    | (?:[a-z0-9._+-]+@)?[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:[a-z]{2,4}|local|internal|example)(?::\d+)?(?:/\S*)?
    | (?:\d{1,3}(?:\.\d{1,3}){3}|[a-z][a-z0-9.-]*(?=:\d))(?::\d{1,5})?   # a host by its number, or with its port
    | (?i:true|false|yes|no|on|off|null|none) | -?[\d.]{1,7}
    """,
    re.VERBOSE,
)
_PATH = re.compile(rb"(?:~|\.\.?|[A-Za-z]:)?[/\\][\w./\\-]*|[\w.-]+/[\w./-]*\.[a-z0-9]{1,5}")
_LONG_PART = re.compile(rb"[A-Za-z0-9]{12,}")
# What a variable, an attribute or a type is called, and a password hardly is.
_CODE_NAME = re.compile(rb"\w+(?:\.[a-z_]+\d?[a-z_]*)+|[a-z]+\d*(?:_[a-z]+\d*)+|(?:password|token)\d|[A-Z]\w*Token")
_FIELD_NAME = re.compile(rb"[a-z_]+_token|X-[A-Za-z-]+|[A-Z_]+_(?:TOKEN|KEY|SECRET|PASSWORD)")
_DIGITS = re.compile(rb"\d+")

# In a credential file: a name that seems secret, with all that follows it. Then the forms of .pgpass and .htpasswd,
# and last that of .netrc.
_SETTING = re.compile(
    rb"""
    (?: (?: pass(?:word|wd|phrase) | pwd | secret | token | apikey | credentials?
          | (?<![a-z])(?:pass|key|auth|salt) )\d*
        ["']?[ \t]*[=:][ \t]*+
      | ^[ \t]*+(?:[^\s:\#="]++:){4}
      | ^[ \t]*+[\w.@-]++:(?=\$\w+\$|\{SHA)
    )
    (?: "(?P<double>(?:[^"\\\n]|\\.|\n(?![@\\]))*+)"(?=[\s,}]|\Z)
      | '(?P<single>(?:[^'\n]|\n(?![@\\]))*+)'(?=[\s,}]|\Z)
      | (?P<bare>(?:\S|[ \t]++(?![\#\r\n]|\Z))++)
    )
    | (?: ^ | \b(?:login|machine)[ \t]\S++ )[ \t]*+password[ \t]++(?![=:])(?P<netrc>"[^"\n]*"|\S++)
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_NO_VALUE = re.compile(rb"\$\{\w+\}|\$[A-Z_]+|[{\[|>][-+\]}]?,?|null,|\[secret[\w:, ]*\]")
# A sign that ends its line is the padding of base64. A byte-order mark is passed over as a name is.
_NAME = rb"""[\w.+-]++["']?[ \t]*+(?::(?!//|\d+\b)|=(?!=|[ \t\r"',}]*+(?:\#|$)))|\xef\xbb\xbf"""
_NAME_OR_WORD = re.compile(rb"(?P<name>%b)|%b++" % (_NAME, _WORD), re.MULTILINE)
_COMMENT = re.compile(rb"[ \t]*#")
_LINE = re.compile(rb"\S(?:.*\S)?")


def find_values(text: bytes) -> Iterator[Span]:
    """Yield each word of the text that its place shows to be secret."""
    lower = text.lower()
    for found in _URL_PASSWORD.finditer(lower):
        if not _PLACEHOLDER.fullmatch(found[1]) and _is_word(found[1]):
            yield Span(*found.span(1), Kind.URL_PASSWORD)
    for found in _BEARER.finditer(lower):
        word = text[found.start(1) : found.end(1)].rstrip(b".:")
        if is_mixed(word) and _may_be_secret(word):
            yield Span(found.start(1), found.start(1) + len(word), Kind.BEARER)
    for kind, pattern in _ASSIGNED:
        for found in pattern.finditer(lower):
            start, stop = found.span("quoted" if found["quote"] else "bare")
            word = text[start:stop]
            is_value = not _is_a_name(found, word) if found["quote"] else _is_bare_value(found, word)
            if is_value and _may_be_secret(word):
                yield Span(start, stop, kind)


def find_settings(text: bytes) -> Iterator[Span]:
    """Yield what else is secret in a credential file: the value of any secret-like name, and each mixed word."""
    for found in _SETTING.finditer(text):
        assert found.lastgroup is not None
        value = found[found.lastgroup]
        if _is_plain(value) or _NO_VALUE.fullmatch(value):
            continue
        start, stop = found.span(found.lastgroup)
        is_comment = b"\n" not in value and _COMMENT.match(text, text.rfind(b"\n", 0, start) + 1)
        for line in _LINE.finditer(text, start, stop):
            yield Span(*line.span(), Kind.ASSIGNED, may_be_code=not is_comment and not _is_word(line[0]))
    for found in _NAME_OR_WORD.finditer(text):
        word = found[0]
        is_encoded = len(word) >= 40 and word.isalpha()
        if not found["name"] and (is_mixed(word) or is_encoded) and _may_be_secret(word):
            yield Span(*found.span(), Kind.ASSIGNED)


def is_mixed(word: bytes) -> bool:
    """Return whether the word is long enough for a secret, and has both letters and digits."""
    return len(word) >= SHORTEST and word.lower() != word.upper() and bool(_DIGITS.search(word))


def is_random(word: bytes) -> bool:
    """Return whether the word has capitals, small letters and digits, as base64 does."""
    return is_mixed(word) and not word.islower() and not word.isupper()


def _is_a_name(found: re.Match[bytes], word: bytes) -> bool:
    """Return whether a quoted word only spells its own name, or that of a header, a field or a variable."""
    before = found.string[max(found.start() - 60, 0) : found.start("quote")].rpartition(b"\n")[2]
    separators = b"_-. "
    name = before.rstrip(b"\\=>: \t]\"'").translate(None, separators)
    return name.endswith(found["quoted"].translate(None, separators)) or bool(_FIELD_NAME.fullmatch(word))


def _is_bare_value(found: re.Match[bytes], word: bytes) -> bool:
    """Return whether a word without quotes is a value, and not a name in code."""
    if not is_mixed(word):
        return False
    if found["sign"] == b"=":
        is_argument = found.string.startswith((b",", b")"), found.end())
        return not (is_argument and _CODE_NAME.fullmatch(word))
    # With spaces round its sign, only a setting has nothing more on its line.
    return bool(_LINE_END.match(found.string, found.end())) and not _CODE_NAME.fullmatch(word)


def _may_be_secret(word: bytes) -> bool:
    has_letter_or_digit = word.lower() != word.upper() or bool(_DIGITS.search(word))
    return has_letter_or_digit and _is_word(word) and not _is_plain(word)


def _is_word(value: bytes) -> bool:
    """Return whether the value is one word. Outside ASCII, what is not printable may be a space or a line's end."""
    return not re.search(b"[%b]" % _NEVER_IN_A_WORD, value) and value.decode(errors="ignore").isprintable()


def _is_plain(value: bytes) -> bool:
    """Return whether the value is an address, a path, a boolean or a short number."""
    if _PATH.fullmatch(value):
        return not any(map(is_random, _LONG_PART.findall(value)))  # base64 has slashes too
    return bool(_NEVER_SECRET.fullmatch(value))
