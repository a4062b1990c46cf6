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
_SECRET = rb"secret(?:[_.-]?key(?:_?base)?)?"
_NAME_ENDS = (
    (Kind.PASSWORD, rb"p(?:ass(?:word|wd|phrase|(?<=[_.-]pass))|wd)"),
    (Kind.ASSIGNED, _SECRET),
    (Kind.ASSIGNED, rb"k(?:en(?<=token)|ey(?:%b))" % _IS_SECRET_KEY),
)
_QUOTED = rb"""[bru@]?(?P<quote>\\*+(?:"{3}|'{3}|["']|(?<=\s)`))(?P<quoted>%b{8,}+)\\*(?P=quote)""" % _WORD
_TYPE = rb"""
      \??:(?:[\w \t.|?<>\[\]]|&'?){1,40}+
    | [ \t][&\w.\[\]]{1,20} | \[\d*\]
    | [ \t]\{[\w; ]{1,30}\}                             # a property's accessors
"""
_ASSIGNMENT = rb"""
    (?: (?: \\*["']\]?[ \t]*(?::|=>?)                   # a quoted name
          | (?:(?:%b)(?<![^ \t](?==\r?\n)))?            # a type, but not base64 before its padding
            [ \t]*+(?:(?::|\|\||\?\??)?=>?|<-)
          | :
          | (?P<without_sign>["'],|[ \t]++(?="))        # only after `define`
        )
        [ \t]*+(?P<bracket>(?:\[\]byte)?\(|\{(?=["']))?[ \t]*+(?:%b|(?P<wrapped>\r?\n))
      | (?P<sign>=|[ \t]*[=:][ \t]+)(?=(?:%b|,){8})
        (?P<bare>%b++(?:(?:,(?:(?!=)%b)++)++(?![^\r\n]))?)%b     # with commas, if it ends its line and sets nothing
    )
""" % (_TYPE, _QUOTED, _BARE, _BARE, _BARE, _ENDS_BARE)
_ASSIGNED = {name: re.compile(b"(?P<name>%b)%b" % (name, _ASSIGNMENT), re.VERBOSE) for _, name in _NAME_ENDS}
# A value on the line after its name, unless it is a docstring or a key. In a hunk, removed lines may come between.
_WRAPPED = re.compile(rb"""[+-]?[ \t]*+(?!"{3})%b(?![ \t]*:)""" % _QUOTED)
_REMOVED_LINES = re.compile(rb"(?:-.*\n){1,8}(?=\+)")
_DEFINE = re.compile(rb"""(?:\#[ \t]*define[ \t]+|\bdefine\([ \t]*["'])\w*\Z""")
_NEXT_ITEM = re.compile(rb"[ \t]*[,:]")
# What joins a string to the code beside it.
_JOINS = b"+.,%~"
_BEARER = re.compile(rb"bearer[ \t]+(%b{8,}+)%b" % (_BARE, _ENDS_BARE))
_URL_PASSWORD = re.compile(
    rb"""
    :(?<=[a-z0-9]:)\\*+/\\*+/[^\s/:"']{0,256}+:(?!\d+[?\#,])([^%b/\\]{1,1024})@
    (?!sha\d+:)                                                       # not an image's tag and digest
    """
    % _NEVER_IN_A_WORD,
    re.VERBOSE,
)
# How `_SECRET`, `_BEARER` and `_URL_PASSWORD` start, in lower case. Most texts hold none of them.
RARE_STARTS = r"secret|bearer|:\\*/\\*/[^ \n/]*:"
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
_PATH = re.compile(rb"(?:~|\.\.?|[A-Za-z]:)?[/\\][\w./\\:-]*|[\w.-]+/[\w./-]*\.[a-z0-9]{1,5}")
# A version, where a package comes from, and a locale.
_WELL_KNOWN = re.compile(
    rb"[~^v]?\d+(?:\.[\dx]+){2}(?:[-+][a-z0-9.-]+)?|(?:npm|workspace|github|file|link):\S+|[a-z]+_[A-Z]{2}\.(?i:utf-?8)"
)
_LONG_PART = re.compile(rb"[A-Za-z0-9]{12,}")
# What a variable, an attribute or a type is called, and a password hardly is.
_CODE_NAME = re.compile(rb"\w+(?:[.+][a-z_]++\d?[a-z_]*+)+|[a-z]+\d*(?:_[a-z]+\d*)+|(?:password|token)\d|[A-Z]\w*Token")
# An attribute that is code unless it sets a variable in capitals: an object's own, or one that is named as a secret is.
_ATTRIBUTE = re.compile(rb"(?:self|this)\.[\w.]+|[a-z_]\w*\.[\w.]*(?:key|token|secret|password)", re.IGNORECASE)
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
# There a URL's password has any form. What follows the colon may also be a port.
_SETTING_URL = re.compile(
    rb"""
    ://(?:\$\{[^{}\s]*+\}|[^\s/:"'\[])*+:(?!(?:\d+|\$\{[^{}\s]*+\}|\$[A-Z_]+)[/?\#,\s"'])
    (?P<password>(?:[^\n@:]|:(?!//))*+(?:@[^\s/@"',]*+(?=@))*+)@(?!sha\d+:)
    """,
    re.VERBOSE,
)
_HUNK_LINE = re.compile(rb"^(?:@@ -(?P<first>\d+)[^@\n]*@@|(?!\\))[ \t]*+(?:\xef\xbb\xbf)?(?P<text>(?:.*\S)?)", re.M)
_STARTS_SETTING = re.compile(rb"(?:export[ \t]+)?[\w.-]++[ \t]*+=(?!=)")
_NO_VALUE = re.compile(rb"\$\{\w+\}|\$[A-Z_]+|[{\[|>][-+\]}]?,?|null,|\[secret[\w:, ]*\]")
# A sign that ends its line is the padding of base64. A byte-order mark is passed over as a name is, and so is the
# variable that starts a path.
_NAME = rb"""[\w.+-]++["']?[ \t]*+(?::(?!//|\d+\b)|=(?!=|[ \t\r"',}]*+(?:\#|$)))|\xef\xbb\xbf|\$[A-Z_]++(?=/)"""
_NAME_OR_WORD = re.compile(rb"(?P<name>%b)|%b++" % (_NAME, _WORD), re.MULTILINE)
_COMMENT = re.compile(rb"[ \t]*#")
_LINE = re.compile(rb"\S(?:.*\S)?")


def find_values(text: bytes, *, may_have_rare: bool = True) -> Iterator[Span]:
    """Yield each word that its place shows to be secret. `may_have_rare` is false if no `RARE_STARTS` fit."""
    lower = text.lower()
    for_rare = lower if may_have_rare else b""
    for found in _URL_PASSWORD.finditer(for_rare):
        if not _PLACEHOLDER.fullmatch(found[1]) and _is_word(found[1]):
            yield Span(*found.span(1), Kind.URL_PASSWORD)
    for found in _BEARER.finditer(for_rare):
        word = text[found.start(1) : found.end(1)].rstrip(b".:")
        if is_mixed(word) and _may_be_secret(word):
            yield Span(found.start(1), found.start(1) + len(word), Kind.BEARER)
    for kind, name in _NAME_ENDS:
        for found in _ASSIGNED[name].finditer(for_rare if name == _SECRET else lower):
            for start, stop in _assigned(text, found):
                if _may_be_secret(text[start:stop]):
                    yield Span(start, stop, kind)


def find_settings(text: bytes) -> Iterator[Span]:
    """Yield what else is secret in a credential file: a secret-like name's value, a URL's password, each mixed word."""
    for found in _SETTING.finditer(text):
        assert found.lastgroup is not None
        if not _is_plain(found[found.lastgroup]):
            yield from _whole_value(text, *found.span(found.lastgroup), Kind.ASSIGNED)
    for found in _SETTING_URL.finditer(text):
        if not _PLACEHOLDER.fullmatch(found["password"]):
            yield from _whole_value(text, *found.span("password"), Kind.URL_PASSWORD)
    for found in _NAME_OR_WORD.finditer(text):
        word = found[0]
        is_encoded = len(word) >= 40 and word.isalpha()
        if not found["name"] and (is_mixed(word) or is_encoded) and _may_be_secret(word):
            yield Span(*found.span(), Kind.ASSIGNED)


def find_later_lines(hunks: bytes, *, has_only_settings: bool) -> Iterator[Span]:
    """Yield the lines of a credential file's hunks that may go on with a secret value, whose quotes a hunk may omit.

    They follow a secret-like name's open quote. If the file `has_only_settings`, they may also start a hunk.
    """
    may_go_on = False
    for line in _HUNK_LINE.finditer(hunks):
        text = line["text"]
        if line["first"]:
            may_go_on = has_only_settings and int(line["first"]) > 1
        if _STARTS_SETTING.match(text):
            setting = _SETTING.search(text)
            value = (setting and setting["bare"]) or b""
            may_go_on = value.startswith((b'"', b"'")) and value.replace(b'\\"', b"").count(value[:1]) == 1
        elif may_go_on and text and not _COMMENT.match(text):
            yield Span(*line.span("text"), Kind.ASSIGNED, may_be_code=not _is_word(text))


def is_mixed(word: bytes) -> bool:
    """Return whether the word is long enough for a secret, and has both letters and digits."""
    return len(word) >= SHORTEST and word.lower() != word.upper() and bool(_DIGITS.search(word))


def is_random(word: bytes) -> bool:
    """Return whether the word has capitals, small letters and digits, as base64 does."""
    return is_mixed(word) and not word.islower() and not word.isupper()


def _whole_value(text: bytes, start: int, stop: int, kind: Kind) -> Iterator[Span]:
    """Yield each line of a value in a credential file, whatever its form."""
    value = text[start:stop]
    if not _NO_VALUE.fullmatch(value):
        is_comment = b"\n" not in value and _COMMENT.match(text, text.rfind(b"\n", 0, start) + 1)
        for line in _LINE.finditer(text, start, stop):
            yield Span(*line.span(), kind, may_be_code=not is_comment and not _is_word(line[0]))


def _assigned(text: bytes, found: re.Match[bytes]) -> Iterator[tuple[int, int]]:
    """Yield where an assignment's value lies. One on the next line of a hunk may be there twice, old and new."""
    if found["bare"]:
        if _is_bare_value(text, found):
            yield found.span("bare")
        return
    if found["without_sign"] and not _DEFINE.search(_line_before(found, found.start())):
        return
    values: list[re.Match[bytes] | None] = [found]
    if found["wrapped"]:
        removed = _REMOVED_LINES.match(found.string, found.end())
        values = [_WRAPPED.match(found.string, before.end()) for before in (found, removed) if before]
    for value in filter(None, values):
        word = text[value.start("quoted") : value.end("quoted")]
        is_item = found["bracket"] and _NEXT_ITEM.match(text, value.end())
        may_be_command = value["quote"] == b"`" and not is_random(word)
        if not (is_item or may_be_command or _is_between_strings(value) or _is_a_name(found, word)):
            yield value.span("quoted")


def _line_before(found: re.Match[bytes], stop: int) -> bytes:
    """Return the line up to a place, or the last of it if it is long."""
    return found.string[max(stop - 200, 0) : stop].rpartition(b"\n")[2]


def _is_between_strings(value: re.Match[bytes]) -> bool:
    """Return whether the quote before a word closes a string, as in `"token="+name+"&x"`, so that the word is code."""
    word, quote = value["quoted"], value["quote"]
    if word[0] not in _JOINS:
        return False
    before = _line_before(value, value.start("quote"))
    is_string_open = (before.count(quote) - before.count(b"\\" + quote)) % 2 == 1
    return is_string_open or word[-1] in _JOINS


def _is_a_name(found: re.Match[bytes], word: bytes) -> bool:
    """Return whether a quoted word only spells its own name, or that of a header, a field or a variable."""
    separators = b"_-. "
    name = _line_before(found, found.end("name")).translate(None, separators)
    return name.endswith(word.lower().translate(None, separators)) or bool(_FIELD_NAME.fullmatch(word))


def _is_bare_value(text: bytes, found: re.Match[bytes]) -> bool:
    """Return whether a word without quotes is a value, and not a name in code."""
    name, word = (text[found.start(part) : found.end(part)] for part in ("name", "bare"))
    if not is_mixed(word):
        return False
    if found["sign"] == b"=" and not found.string.startswith((b",", b")"), found.end()):
        return name.isupper() or not _ATTRIBUTE.fullmatch(word)
    # It is an argument, or has spaces round its sign. Then only a setting has nothing more on its line.
    may_be_setting = found["sign"] == b"=" or _LINE_END.match(found.string, found.end())
    return bool(may_be_setting) and not _CODE_NAME.fullmatch(word) and not _ATTRIBUTE.fullmatch(word)


def _may_be_secret(word: bytes) -> bool:
    has_letter_or_digit = word.lower() != word.upper() or bool(_DIGITS.search(word))
    return has_letter_or_digit and _is_word(word) and not _is_plain(word) and not _WELL_KNOWN.fullmatch(word)


def _is_word(value: bytes) -> bool:
    """Return whether the value is one word. Outside ASCII, what is not printable may be a space or a line's end."""
    return not re.search(b"[%b]" % _NEVER_IN_A_WORD, value) and value.decode(errors="ignore").isprintable()


def _is_plain(value: bytes) -> bool:
    """Return whether the value is an address, a path, a boolean or a short number."""
    if _PATH.fullmatch(value):
        return not any(map(is_random, _LONG_PART.findall(value)))  # base64 has slashes too
    return bool(_NEVER_SECRET.fullmatch(value))
