"""Dividing a model's message into JSON objects, reasoning tags and words, in one pass.

A tag or a brace inside an object's string is only text. Members that follow a fault are given back to the object
that broke, so that a stray quote cannot part a finding from its severity. Whatever stands in backticks, or in a
fence that names a language other than JSON, is marked as code, since it may be quoted from the change.
"""

import re
from dataclasses import dataclass, replace

from evidence_bridge.stages.loose_json import GAP, KEY, QUOTED_KEY, JsonObject, read_members, string_content, unescape

# JSON inside a JSON string is read to this depth. A model does it once by mistake; each level is one more pass.
MAX_ENCODINGS = 3

_TAG_NAMES = r"(?:\w{1,10}:)?(?:think|thinking|thought|reasoning)"
_NEXT = re.compile(
    rf"""(?P<tag></?{_TAG_NAMES}>|\[/?THINK\]|◁/?think▷)
    |(?P<object>\{{)(?={GAP}{KEY}\s*+:)
    |(?P<encoded>\{{)(?=(?:\s|\\++[nrt])*+\\++")
    |(?P<member>,)(?=\s*+{QUOTED_KEY}\s*+:)
    |(?P<headless>)(?="\w{{1,40}}"\s*+:\s*+["\w\[])
    |(?P<fence>```++)(?P<language>\w*+)
    |(?P<backtick>``?)
    |(?P<newline>\n)""",
    re.VERBOSE | re.IGNORECASE,
)
_CLOSERS = re.compile(r"[\s\]}]*+")
_REST_OF_SPAN = re.compile(r"[^`\n]*+`")
_ANSWER_FENCES = ("", "json", "jsonc", "json5", "text")
# How much of a tag's line is kept on either side, to tell a tag that is used from one that is talked about.
_TAG_CONTEXT = 8


@dataclass(frozen=True)
class Found:
    """An outermost object. A `headless` one is members that no opening brace came before."""

    value: JsonObject
    in_code: bool
    headless: bool = False


@dataclass(frozen=True)
class Words:
    """Text outside any object."""

    text: str
    in_code: bool


@dataclass(frozen=True)
class Tag:
    """A reasoning tag, with the characters beside it. It is `enclosed` in code, or in an object that broke."""

    closing: bool
    before: str
    after: str
    enclosed: bool


Piece = Found | Words | Tag


def scan(text: str, encodings: int = 0) -> list[Piece]:
    """The pieces of a message, in order. The time taken is linear in the text, whatever it holds."""
    return _Scanner(text, encodings).run()


class _Scanner:
    def __init__(self, text: str, encodings: int) -> None:
        self._text = text
        self._encodings = encodings
        self._pieces: list[Piece] = []
        self._position = 0
        self._fence: str | None = None  # the language of the open fence
        self._in_backticks = False
        self._last: JsonObject | None = None  # the object that was read last
        self._stopped = 0  # where reading it ended or failed
        self._unclosed: list[JsonObject] = []  # broken objects that later members may belong to
        self._in_broken = False  # no closing brace has come since the last fault

    @property
    def _in_code(self) -> bool:
        return self._in_backticks or (self._fence or "") not in _ANSWER_FENCES

    def run(self) -> list[Piece]:
        while match := _NEXT.search(self._text, self._position):
            self._words(match.start())
            self._position = match.end()
            self._handle(match)
        self._words(len(self._text))
        if self._in_broken:
            self._unmark_cut_object()
        return self._pieces

    def _unmark_cut_object(self) -> None:
        """Quoted code comes to an end. An object that never does was being stated when the message was cut."""
        ran_to_the_end = self._stopped == len(self._text)
        if not ran_to_the_end and not self._in_code:
            return
        for index, piece in reversed(list(enumerate(self._pieces))):
            if isinstance(piece, Found) and not piece.value.whole:
                self._pieces[index] = replace(piece, in_code=False)
                return

    def _handle(self, match: re.Match[str]) -> None:
        if match["tag"]:
            self._tag(match)
        elif match["object"]:
            self._object()
        elif match["encoded"]:
            self._encoded(match.start())
        elif match["member"]:
            self._member(match.start())
        elif match["fence"]:
            self._toggle_fence(match["language"].lower())
        elif match["backtick"]:
            closes_on_this_line = bool(_REST_OF_SPAN.match(self._text, self._position))
            self._in_backticks = closes_on_this_line and not self._in_backticks
        elif match["newline"]:
            self._in_backticks = False
            self._pieces.append(Words("\n", self._in_code))
        else:
            self._headless()

    def _words(self, end: int) -> None:
        if end > self._position:
            self._pieces.append(Words(self._text[self._position : end], self._in_code))
        if self._text.find("}", max(self._position, self._stopped), end) >= 0:
            self._in_broken = False

    def _toggle_fence(self, language: str) -> None:
        if self._fence is None or language:
            self._fence = language
        else:
            self._fence = None

    def _tag(self, match: re.Match[str]) -> None:
        before = self._text[max(match.start() - _TAG_CONTEXT, 0) : match.start()]
        after = self._text[match.end() : match.end() + _TAG_CONTEXT]
        enclosed = self._in_backticks or self._fence is not None or self._in_broken
        self._pieces.append(Tag("/" in match[0], before, after, enclosed))
        if not enclosed:
            self._unclosed = []

    def _object(self) -> None:
        found = Found(JsonObject(), self._in_code)
        self._pieces.append(found)
        found.value.whole = self._read(found.value)

    def _headless(self) -> None:
        found = Found(JsonObject(), self._in_code, headless=True)
        self._pieces.append(found)
        self._read(found.value)

    def _member(self, comma: int) -> None:
        """Give a member back to the object that broke, or that closed too early, before it."""
        if self._unclosed:
            self._read(self._unclosed.pop())
        elif self._last and _CLOSERS.fullmatch(self._text, self._stopped, comma):
            self._last.whole = False
            self._read(self._last)
        else:
            self._headless()

    def _read(self, into: JsonObject) -> bool:
        """Read members from the current position, and say whether the object closed."""
        resumed = bool(into.members)
        stop = read_members(self._text, self._position, into)
        self._position = stop.position
        self._stopped = stop.fault
        self._last = into
        self._unclosed += stop.unclosed
        if stop.unclosed:
            self._in_broken = True
        elif resumed and not self._unclosed:
            self._in_broken = False
        return not stop.unclosed

    def _encoded(self, brace: int) -> None:
        """Read an object whose quotes are escaped, as when a whole answer is given as one JSON string."""
        in_broken_string = brace < self._stopped
        if in_broken_string or self._encodings == MAX_ENCODINGS:
            return
        content = string_content(self._text, brace)
        self._position = brace + len(content)
        for piece in scan(unescape(content), self._encodings + 1):
            if isinstance(piece, Found):
                piece = replace(piece, in_code=piece.in_code or self._in_code)
            self._pieces.append(piece)
