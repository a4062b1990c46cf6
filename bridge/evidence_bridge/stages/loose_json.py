"""Reading one JSON object as models write it.

Syntax with one meaning is accepted: single or curly quotes, unquoted keys and values, raw tabs and line breaks, a
stray backslash, a trailing comma, a comma missing at the end of a line, a `//` comment. Nothing is ever completed:
an object that breaks off keeps what was read of it, and is marked as not whole. Repeated keys are all kept.

The repairing libraries close a cut answer and keep only the last of two keys, and JSON5 drops a stray backslash.
Each of those loses something that a model stated, so the reader is our own.
"""

import json
import re
from dataclasses import dataclass, field
from typing import TypeAlias

# An answer nests three deep, and a few more when wrapped. Deeper text counts as broken, which bounds all recursion.
MAX_DEPTH = 24

QUOTED_KEY = r"""(?:"[^"\n]{0,80}+"|'[^'\n]{0,80}+'|“[^“”\n]{0,80}+”)"""
KEY = rf"(?:{QUOTED_KEY}|[^\W\d][\w-]{{0,80}}+)"
# A comment ends at a brace, so that it can hide no object.
GAP = r"(?:\s++|//[^\n{}]*+)*+"

_GAP = re.compile(GAP)
_KEY = re.compile(rf"({KEY})\s*+:")
_QUOTED_KEY = re.compile(rf"{QUOTED_KEY}\s*+:")
_BARE = re.compile(r"""(?:[^,:{}\[\]"'“`</\n]|/(?!/))++""")
_STRING_CONTENT = {
    '"': re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL),
    "'": re.compile(r"(?:[^'\\]++|\\.)*+", re.DOTALL),
    "“": re.compile(r"[^“”]*+"),
}
_CLOSING_QUOTE = {'"': '"', "'": "'", "“": "”"}
_ESCAPES = re.compile(r"""(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++""" + r"|\\'")


@dataclass(frozen=True)
class Bare:
    """A value without quotes: a number, `true`, a word, or an expression in quoted code."""

    text: str


Value: TypeAlias = "str | Bare | list[Value] | JsonObject | None"


@dataclass(frozen=True)
class Member:
    """A key with its value. `name` is the key in lower case, without anything but letters and digits."""

    key: str
    name: str
    value: Value


@dataclass(eq=False)
class JsonObject:
    """An object's members in order. It is `whole` if it was read from brace to brace without a fault."""

    members: list[Member] = field(default_factory=list)
    whole: bool = False
    depth: int = 0

    def values(self, *names: str) -> list[Value]:
        """Every value that is given under one of these names."""
        return [member.value for member in self.members if member.name in names]


@dataclass(frozen=True)
class Stop:
    """Where to go on after an object.

    After a fault, `unclosed` holds the objects that were open, outermost first. `position` is then before the last
    value, since a string that lacks its closing quote swallows what follows, and `fault` is where reading failed.
    """

    position: int
    fault: int
    unclosed: list[JsonObject]


def read_members(text: str, position: int, into: JsonObject) -> Stop:
    """Add to `into` the members from `position` up to its closing brace, or up to the first fault."""
    reader = _Reader(text, position)
    try:
        reader.members(into)
    except _Broken:
        return Stop(reader.trusted, reader.position, reader.unclosed)
    return Stop(reader.position, reader.position, [])


def string_content(text: str, position: int) -> str:
    """The text from `position` up to the next double quote that is not escaped, as it is written."""
    return _matched(_STRING_CONTENT['"'], text, position)


def unescape(content: str) -> str:
    """A string's content with JSON's escapes decoded. Any other backslash stands for itself."""
    return _ESCAPES.sub(_decode, content)


def text_of(value: Value) -> str:
    """The text of a string or a bare value. Any other value has none."""
    if isinstance(value, Bare):
        return value.text
    if isinstance(value, str):
        return value
    return ""


def _decode(escapes: re.Match[str]) -> str:
    if escapes[0] == "\\'":
        return "'"
    return str(json.loads(f'"{escapes[0]}"'))


def _matched(pattern: re.Pattern[str], text: str, position: int) -> str:
    match = pattern.match(text, position)
    return match[0] if match else ""


class _Broken(Exception):
    """The text at the reader's position cannot continue the object."""


class _Reader:
    """Each value joins its container before it is read, so that a fault leaves all that came before it in place."""

    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = position
        self.trusted = position  # what lies before this is surely part of the object
        self.unclosed: list[JsonObject] = []

    def members(self, into: JsonObject) -> None:
        self.unclosed.append(into)
        while not self._take("}"):
            match = _KEY.match(self.text, self.position)
            if not match:
                raise _Broken
            self.position = self.trusted = match.end()
            key = unescape(match[1].strip("\"'“”"))
            values: list[Value] = []
            try:
                self._value(values, into.depth)
            finally:
                name = re.sub(r"[\W_]", "", key.casefold())
                into.members += [Member(key, name, value) for value in values]
            self._separator("}")
        self.unclosed.pop()

    def _value(self, into: list[Value], depth: int) -> None:
        if depth > MAX_DEPTH:
            raise _Broken
        if self._take("{"):
            inner = JsonObject(depth=depth + 1)
            into.append(inner)
            self.members(inner)
            inner.whole = True
        elif self._take("["):
            items: list[Value] = []
            into.append(items)
            while not self._take("]"):
                if _QUOTED_KEY.match(self.text, self.position):  # a bracket or a brace is missing
                    raise _Broken
                self._value(items, depth + 1)
                self._separator("]")
        elif self.text.startswith(tuple(_CLOSING_QUOTE), self.position):
            self._string(into)
        else:
            self._bare(into)

    def _string(self, into: list[Value]) -> None:
        quote = self.text[self.position]
        self.trusted = self.position + 1
        content = _matched(_STRING_CONTENT[quote], self.text, self.trusted)
        into.append(unescape(content))
        self.position = self.trusted + len(content)
        if not self.text.startswith(_CLOSING_QUOTE[quote], self.position):
            raise _Broken
        self.position += 1

    def _bare(self, into: list[Value]) -> None:
        self.trusted = self.position
        word = _matched(_BARE, self.text, self.position).rstrip()
        if not word:
            raise _Broken
        self.position += len(word)
        if word in ("null", "None", "undefined"):
            into.append(None)
        else:
            into.append(Bare(word))

    def _separator(self, closer: str) -> None:
        """Pass the comma after a value. It may be missing where what follows can only be the next item."""
        gap = _matched(_GAP, self.text, self.position)
        self.position += len(gap)
        if self.text.startswith(",", self.position):
            self.position += 1
            return
        if self.text.startswith(closer, self.position):
            return
        if closer == "]" and self.text.startswith("{", self.position):
            return
        if closer == "}" and "\n" in gap and _QUOTED_KEY.match(self.text, self.position):
            return
        raise _Broken

    def _take(self, mark: str) -> bool:
        self.position += len(_matched(_GAP, self.text, self.position))
        if not self.text.startswith(mark, self.position):
            return False
        self.position = self.trusted = self.position + 1
        return True
