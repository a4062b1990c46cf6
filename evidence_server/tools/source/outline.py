"""Where a file's functions, methods and types begin and end.

Indentation decides, since it stays right where braces do not: under `#if`, and after a quote that is no string's.
Comments and strings are blanked first, so that no text in them opens or ends anything.
"""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from evidence_server.filetypes.languages import language_of
from evidence_server.limits import MIB

# A larger file is data or a bundle.
OUTLINE_BYTES = 2 * MIB
_SIGNATURE_LINES = 40
_SIGNATURE_BYTES = 4000
_LEAD_IN_LINES = 30

_STRINGS = rb""" "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? """
_LONG_STRINGS = rb""" \"\"\" (?:[^"]++|"(?!""))*+ \"{0,3} | \'\'\' (?:[^']++|'(?!''))*+ '{0,3} """
_COMMENTS = rb" //[^\n]* | /\* .*? (?:\*/|\Z) "
# A template may hold others, within `${...}`.
_TEMPLATES = rb" ` (?: \\. | \$\{ (?: [^`}] | `(?:\\.|[^`\\])*+` )*+ | [^`\\] )*+ `? "
# A slash that divides has a space after it, or a value right before it.
_PATTERNS = rb" / (?<=[\s(,=:!&|?]/) (?![\s>]) (?:\\[^\n]|[^/\\\n]){1,200}+ / "
_NOT_CODE = {
    "python": (rb"\#[^\n]*", _LONG_STRINGS, _STRINGS),
    "golang": (_COMMENTS, rb"`[^`]*+`?", _STRINGS),
    "script": (_COMMENTS, _TEMPLATES, _PATTERNS, _STRINGS),
    # A single quote also opens a lifetime.
    "rust": (_COMMENTS, rb""" \b b?r (\#*) " .*? (?:"\1|\Z) | '\\?.' | "(?:\\.|[^"\\])*+"? """),
}
_NOT_CODE_ELSEWHERE = (_COMMENTS, _LONG_STRINGS, _STRINGS)
# Stands for the last line of a long string or comment, on which whatever follows has no depth of its own.
_STRING_END, _COMMENT_END = b"\1", b"\0"
# The later lines of a macro, whose braces are none of the code round it. Each stands as an aside.
_CONTINUED = re.compile(rb"\\\r?\n(?:.*\\\r?\n)*+.*")
_MACRO_BODY = b"#define"
_KEYWORDS = {
    "python": re.compile(rb"\s*+(?:async\s+)?(?:def|class)\s"),
    "golang": re.compile(rb"(?:func|type)\b"),
    "rust": re.compile(
        rb"\s*+(?:(?:pub(?:\([^)]*\))?|async|const|unsafe|default|extern(?:\s+\"\")?)\s+)*"
        rb"(?:fn|struct|enum|union|trait|impl|mod|macro_rules)\b"
    ),
}
# A function with no name of its own, such as a route's handler or a test.
_CALLBACKS = {
    "script": re.compile(rb".*(?:=>\s*[{(]?|\bfunction\s*\([^()]*\)\s*\{)$"),
    "golang": re.compile(rb"(?=.*\{$).*\bfunc\("),
}
_STATEMENT = re.compile(
    rb"(?:if|else|for|foreach|while|do|case|try|catch|finally|return|new|throw|await|using|import)\b"
    rb"|default\s*[:-]|synchronized\s*\(|[^\w@#$*~<]|.*\bswitch\s*\("
)
_OPENS_A_LIST = re.compile(rb"\b(?:throws|extends|implements|permits)\b")
_NAMES_A_DEFINITION = re.compile(rb"\(|=>|^[^=]*\b(?:class|struct|enum|union|interface|namespace|record)\b[^=]*$")
# A preprocessor's line or a label, which stand at any depth.
_ASIDE = re.compile(rb"\s*+(?:#\s*(?:if|el|endif|define|undef|include|pragma|error|region)|\w+:$)|\w+:\s")
# At the depth of a definition's first line, these carry on its signature.
_CARRIES_ON = re.compile(rb"[)\]{>]|where\b|\}.*[{(,]$")


class Definition(NamedTuple):
    """The opening line of a function or type, and its last."""

    opens: int
    last: int


class _Opened(NamedTuple):
    """A definition whose end has not been reached yet."""

    depth: int
    line: int
    is_callback: bool


class Outline:
    """The definitions in one file.

    It is empty for a language that we do not know. With `until`, only `enclosing` holds, up to that line.
    """

    def __init__(self, path: str, text: bytes, until: int | None = None) -> None:
        self._language = language_of(path)
        self._only_at_top = path.endswith(".c")  # deeper down, `name(...) {` is a macro's loop
        self._code: list[bytes] = []
        if self._language and len(text) <= OUTLINE_BYTES:
            text = text.removeprefix(BOM_UTF8)
            self._lines = text.split(b"\n")
            if until is not None:
                text = b"\n".join(self._lines[: until + _SIGNATURE_LINES])
            not_code = b"|".join(_NOT_CODE.get(self._language, _NOT_CODE_ELSEWHERE))
            blanked = re.sub(not_code, _blanked, text, flags=re.X | re.S)
            code = re.sub(rb"\n(?:\0|(\x01)).*", rb"\n\1", blanked)
            if self._language == "cpp":
                code = _CONTINUED.sub(lambda found: (b"\n" + _MACRO_BODY) * found[0].count(b"\n"), code)
            self._code = list(map(bytes.rstrip, code.split(b"\n")))

    def enclosing(self, line: int) -> Definition | None:
        """Return the innermost definition that holds the line below its own opening line."""
        before = bisect_right(self._definitions, line - 1, key=lambda definition: definition.opens)
        for index in reversed(range(before)):
            if self._definitions[index].last >= line:
                return self._definitions[index]
        return None

    def around(self, line: int) -> Definition | None:
        """Return the definition that the line opens or is a comment above, else the one that encloses it."""
        for definition in self._definitions:
            if line <= definition.opens and line in self.lines(definition):
                return definition
        return self.enclosing(line)

    def statement(self, line: int) -> Definition:
        """Return the lines of whatever this one opens, or closes with a brace: also a constant's, or a macro's."""
        if self._language == "cpp" and self.code(line).lstrip().startswith(b"#"):
            last = line
            while last < len(self._code) and self.code(last + 1) == _MACRO_BODY:
                last += 1
            return Definition(line, last)
        if self.code(line).lstrip().startswith(b"}"):
            line = self.parent(line) or line
        return next(found for found in self._find(line) if found.opens == line)

    def lines(self, definition: Definition) -> range:
        """Return the lines of a definition, from the first comment or decorator above it."""
        first = opens = definition.opens
        in_arguments = False  # of what may prove to be a decorator
        for number in reversed(range(max(opens - _LEAD_IN_LINES, 1), opens)):
            code = self._code[number - 1].strip()
            is_return_type = self._language == "cpp" and re.fullmatch(rb"[\w\s*&]+", code)
            if not self._lines[number - 1].strip():
                break
            if code.startswith((b"@", b"#[")) or (not in_arguments and (not code or is_return_type)):
                first, in_arguments = number, False
            elif code in (b")", b"})", b")]") and not in_arguments:
                in_arguments = True
            elif not in_arguments or (code and self._depth(number) <= self._depth(opens)):
                break
        return range(first, definition.last + 1)

    def text(self, line: int) -> bytes:
        """Return a line as the file has it."""
        return self._lines[line - 1]

    def code(self, line: int) -> bytes:
        """Return a line without its comments and the text of its strings. Line 0 is empty."""
        return self._code[line - 1] if line else b""

    def parent(self, line: int) -> int:
        """Return the line that this one is indented under, or that it closes; 0 if there is none."""
        return self._parents.get(line, 0)

    def has_body(self, line: int) -> bool:
        """Return whether a brace opens a body after the signature that starts on this line."""
        return self._signature(line, self._depth(line)) is not None

    @cached_property
    def _parents(self) -> dict[int, int]:
        parents = {}
        above = [(-1, 0)]  # the depth and number of each line that the next may stand under
        for number, line in enumerate(self._code, 1):
            words = line.lstrip()
            if self._is_passed_over(line, words):
                continue
            depth = len(line) - len(words)
            belongs_above = words[0] in b")]{}>"
            while above[-1][0] >= depth + belongs_above:
                above.pop()
            parents[number] = above[-1][1]
            if not belongs_above:
                above.append((depth, number))
            elif words == b"}" and above[-1][1] and above[-1][0] >= depth - 1:  # it may be a space out
                above.pop()
        return parents

    @cached_property
    def _definitions(self) -> list[Definition]:
        return sorted(self._find())

    def _is_passed_over(self, line: bytes, words: bytes) -> bool:
        """Whether the line's depth says nothing."""
        return not words or words == _STRING_END or (self._language != "python" and bool(_ASIDE.match(line)))

    def _find(self, opened: int = 0) -> Iterator[Definition]:
        """Yield the definitions as they end. With `opened`, start at that line, and take it to open one."""
        unfinished = [_Opened(self._depth(opened), opened, is_callback=False)] if opened else []
        previous = opened
        keywords = _KEYWORDS.get(self._language or "")
        callbacks = _CALLBACKS.get(self._language or "")
        for number, line in enumerate([*self._code[opened:], b"end"], opened + 1):
            words = line.lstrip()
            if words == _STRING_END:
                previous = number
            if self._is_passed_over(line, words):
                continue
            depth = len(line) - len(words)
            while unfinished and depth <= unfinished[-1].depth:
                is_level = depth == unfinished[-1].depth
                if is_level and _CARRIES_ON.match(words) and not (unfinished[-1].is_callback and words[:1] == b"}"):
                    break
                opens = unfinished.pop().line
                last = number if is_level and words.startswith(b"}") else previous
                yield Definition(opens, last)
            opens_a_definition = keywords.match(line) if keywords else self._opens_a_body(line, number, depth)
            # Within a named function, a callback is only a part of that.
            is_in_a_named_one = unfinished and not unfinished[-1].is_callback
            if opens_a_definition:
                unfinished.append(_Opened(depth, number, is_callback=False))
            elif callbacks and not is_in_a_named_one and callbacks.match(line[-_SIGNATURE_BYTES:]):
                unfinished.append(_Opened(depth, number, is_callback=True))
            previous = number

    def _opens_a_body(self, line: bytes, number: int, depth: int) -> bool:
        """Whether the line opens a definition, in a language that has no keyword for that."""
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
            if not nesting and words.endswith(b",") and not _OPENS_A_LIST.search(text + words):
                return None
            text += words + b" "
        return None

    def _depth(self, number: int) -> int:
        line = self._code[number - 1]
        return len(line) - len(line.lstrip())


def _blanked(found: re.Match[bytes]) -> bytes:
    """Nothing for a comment, and an empty string for any literal, on as many lines."""
    is_comment = found[0].startswith((b"#", b"//", b"/*"))
    start, end = (b"", _COMMENT_END) if is_comment else (b'""', _STRING_END)
    line_feeds = b"\n" * found[0].count(b"\n")
    return start + line_feeds + end if line_feeds else start
