"""Where a file's functions, methods and types begin and end.

Indentation decides, since it stays right where braces do not: under `#if`, and after a quote that is no string's.
Comments and strings are blanked first, so that no text in them opens or ends anything.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass

from evidence_server.languages import language_of
from evidence_server.limits import MIB

# A larger file is data or a bundle.
_MAX_BYTES = 2 * MIB
_SIGNATURE_LINES = 40
_SIGNATURE_BYTES = 4000
_LEAD_IN_LINES = 30

_STRINGS = rb""" "(?:\\.|[^"\\\n])*+"? | '(?:\\.|[^'\\\n])*+'? """
_LONG_STRINGS = rb""" \"\"\" .*? (?:\"\"\"|\Z) | ''' .*? (?:'''|\Z) """
_COMMENTS = rb" //[^\n]* | /\* .*? (?:\*/|\Z) "
_NOT_CODE = {
    "python": (rb"\#[^\n]*", _LONG_STRINGS, _STRINGS),
    "golang": (_COMMENTS, rb"`[^`]*+`?", _STRINGS),
    "script": (_COMMENTS, rb"`(?:\\.|[^`\\])*+`?", _STRINGS),
    # A single quote also opens a lifetime.
    "rust": (_COMMENTS, rb""" r\#" .*? (?:"\#|\Z) | '\\?.' | "(?:\\.|[^"\\])*+"? """),
}
_NOT_CODE_ELSEWHERE = (_COMMENTS, _LONG_STRINGS, _STRINGS)
_KEYWORDS = {
    "python": re.compile(rb"\s*+(?:async\s+)?(?:def|class)\s"),
    "golang": re.compile(rb"(?:func|type)\b"),
    "rust": re.compile(
        rb"\s*+(?:(?:pub(?:\([^)]*\))?|async|const|unsafe|default|extern)\s+)*"
        rb"(?:fn|struct|enum|union|trait|impl|mod|macro_rules)\b"
    ),
}
_STATEMENT = re.compile(
    rb"(?:if|else|for|foreach|while|do|switch|case|default|try|catch|finally|return|new|throw|await|using|import)\b"
    rb"|synchronized\s*\(|[^\w@#$*~<]"
)
_NAMES_A_DEFINITION = re.compile(rb"\(|=>|^[^=]*\b(?:class|struct|enum|union|interface|namespace|record)\b[^=]*$")
# A preprocessor's line or a label, which stand at any depth.
_ASIDE = re.compile(rb"#\s*(?:if|el|endif|define|undef|include|pragma|error|region)|\w+:$")
# At the depth of a definition's first line, these carry on its signature.
_CARRIES_ON = re.compile(rb"[)\]{>]|where\b|\}.*[{(,]$")


@dataclass(frozen=True)
class Definition:
    """Line numbers: the one that opens it, its last, and the first of the comments and decorators above it."""

    opens: int
    last: int
    first: int


class Outline:
    """It is empty for a language that we do not know. With `until`, only `enclosing` holds, up to that line."""

    def __init__(self, path: str, text: bytes, until: int | None = None) -> None:
        self._language = language_of(path)
        self._only_at_top = path.endswith(".c")  # deeper down, `name(...) {` is a macro's loop
        self._definitions: list[Definition] = []
        if self._language and len(text) <= _MAX_BYTES:
            text = text.removeprefix(b"\xef\xbb\xbf")
            if until is not None:
                needed = until + _SIGNATURE_LINES
                text = b"\n".join(text.split(b"\n", needed)[:needed])
            not_code = b"|".join(_NOT_CODE.get(self._language, _NOT_CODE_ELSEWHERE))
            blanked = re.sub(not_code, lambda found: b"\n" * found[0].count(b"\n") + b"\0", text, flags=re.X | re.S)
            self._lines = text.split(b"\n")
            # What follows a long string on its last line has no depth of its own.
            code = re.sub(rb"\n\0.*", b"\n", b"\n" + blanked)[1:].replace(b"\0", b"")
            self._code = list(map(bytes.rstrip, code.split(b"\n")))
            self._definitions = sorted(self._find(), key=lambda definition: definition.opens)

    def enclosing(self, line: int) -> Definition | None:
        """The innermost one that holds a line below its opening one."""
        before = bisect_right(self._definitions, line - 1, key=lambda definition: definition.opens)
        for index in reversed(range(before)):
            if self._definitions[index].last >= line:
                return self._definitions[index]
        return None

    def around(self, line: int) -> Definition | None:
        """The same, unless the line opens one itself, or stands in the comment above one."""
        for definition in self._definitions:
            if definition.first <= line <= definition.opens:
                return definition
        return self.enclosing(line)

    def _find(self) -> list[Definition]:
        found = []
        unfinished: list[tuple[int, int]] = []  # each one's depth and opening line
        previous = 0
        has_asides = self._language != "python"
        keywords = _KEYWORDS.get(self._language or "")
        for number, line in enumerate([*self._code, b"end"], 1):
            words = line.lstrip()
            if not words or (has_asides and _ASIDE.match(words)):
                continue
            depth = len(line) - len(words)
            while unfinished and depth <= unfinished[-1][0]:
                is_level = depth == unfinished[-1][0]
                if is_level and _CARRIES_ON.match(words):
                    break
                opens = unfinished.pop()[1]
                last = number if is_level and words.startswith(b"}") else previous
                found.append(Definition(opens, last, self._lead_in(opens)))
            if keywords.match(line) if keywords else self._opens_a_body(line, number, depth):
                unfinished.append((depth, number))
            previous = number
        return found

    def _opens_a_body(self, line: bytes, number: int, depth: int) -> bool:
        """For a language in which no keyword opens a definition."""
        if (depth and self._only_at_top) or line.endswith(b";") or _STATEMENT.match(line, depth):
            return False
        signature = self._signature(number, depth)
        return signature is not None and (not depth or bool(_NAMES_A_DEFINITION.search(signature)))

    def _signature(self, number: int, depth: int) -> bytes | None:
        """The text from this line to the brace that opens its body, or None if it has no body."""
        text = b""
        nesting = 0
        for line in filter(None, self._code[number - 1 : number - 1 + _SIGNATURE_LINES]):
            words = line.lstrip()
            if text and not nesting and len(line) - len(words) <= depth and not _CARRIES_ON.match(words):
                return None
            for mark in re.finditer(rb"[(){};]", words[:_SIGNATURE_BYTES]):
                nesting += (mark[0] == b"(") - (mark[0] == b")")
                if nesting < 0 or (not nesting and mark[0] in b";}"):
                    return None
                if not nesting and mark[0] == b"{":
                    return (text + words[: mark.start()])[:_SIGNATURE_BYTES]
            if not nesting and words.endswith(b","):
                return None
            text += words + b" "
        return None

    def _lead_in(self, opens: int) -> int:
        first = opens
        while first > max(opens - _LEAD_IN_LINES, 1) and self._lines[first - 2].strip():
            code = self._code[first - 2].strip()
            is_return_type = self._language == "cpp" and re.fullmatch(rb"[\w\s*&]+", code)
            if code and not code.startswith((b"@", b"#[")) and not is_return_type:
                break
            first -= 1
        return first
