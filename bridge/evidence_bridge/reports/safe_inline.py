"""Makes links, images, mentions and HTML inert, within one paragraph, heading or table cell of Markdown.

Emphasis and code spans are kept, a link becomes its words and its address, and everything else is text.
A forge finds links, mentions, references and math in text after it has undone the escapes, so a word that could be one
goes in a code span, where it can still be copied.
GitLab finds quick actions in the source, so no line opens with a bare slash.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, groupby
from typing import TYPE_CHECKING, Literal

from evidence_server.host import show_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

ZERO_WIDTH_SPACE = "\u200b"

# Thai, Chinese and Japanese have no spaces, so there each character ends a word.
_BETWEEN_WORDS = r"""\s()\[\]<>"\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"""
_WORDS = re.compile(f"(?P<word>[^{_BETWEEN_WORDS}]+)|[{_BETWEEN_WORDS}]+")
_ACTIVE_WORD = re.compile(
    r"""
      @                                              # a mention, or an e-mail address
    | :// | (?<![a-z0-9])www\.                       # a link
    | \#\d | (?<![a-z0-9])gh-\d                      # a reference to an issue
    | [!&]\d | ~\S | %[^\s.,;:!?')\]]                # GitLab's, to a merge request, an epic, a label or a milestone
    | (?<=\[)[a-z_]+:\S | \*iteration:               # and to all else, as in [issue:1]
    | \$                                             # math
    | (?<=\[)!(note|tip|important|warning|caution)   # an alert box
    """,
    re.IGNORECASE | re.VERBOSE,
)
# This only shapes what is shown, since the result is made harmless like any other text.
_LINK = re.compile(
    r"""
      \\. | (?<!`)(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)  # an escape or a code span, which is passed over
    | (?<![\w\]])!?\[(?P<words>[^\[\]]*)\]                # but not code such as handlers[name](self.event)
      \((?P<address>(?=[^\s()]*[./\#:])(?:[^\s()]|\([^\s()]*\))++)(?P<title>\ "[^"]*")?\)
    """,
    re.ASCII | re.DOTALL | re.VERBOSE,
)
_CLOSING_PUNCTUATION = ".,;:!?'"
# An underscore inside a word and the sign in "C#" mean nothing, and are common enough to leave alone.
# cmark-gfm ticks a checklist's box if "[x]" stands anywhere on its line.
_NEEDS_BACKSLASH = re.compile(r"[\\`*\[|~]|(?<=\[[xX])\]|(?<![^\W_])[_#]|_(?![^\W_])")
_ENTITY_START = re.compile(r"&(?=[#\w])")
_BLOCK_START = re.compile(r"^[-+=>:/]|^\d+[.)](?!\S)")
# cmark-gfm miscounts a run of more than 80 backticks round a span, or of more than 255 round a block.
_LONG_BACKTICK_RUN = re.compile(r"`{32}(?=`)")


@dataclass(frozen=True)
class _Piece:
    """A stretch of inline Markdown. `markup` is written as it is, and the other kinds hold untrusted text."""

    kind: Literal["text", "code", "markup"]
    text: str


def formatted(source: str) -> str:
    """Return harmless inline Markdown that keeps the source's emphasis, code spans and line breaks."""
    source = _LINK.sub(_spelt_out, source)
    return _write(list(_parse(source, ("backticks", "emphasis", "strikethrough", "escape", "newline"))))


def _spelt_out(link: re.Match[str]) -> str:
    """Return a link or an image as its words, and then its address as code."""
    if not link["address"]:
        return link[0]
    return f"{link['words']} ({code_span(link['address'])}{link['title'] or ''})"


def one_line(text: str) -> str:
    """Return any text as one line in which only code spans are Markdown, so a path keeps its `*` and `_`."""
    return _write(list(_parse(show_line(text).strip(), ("backticks",))))


def code_span(code: str) -> str:
    """Return one line of text, which must not be empty, in a code span that nothing in it can close."""
    code = break_backtick_runs(code)
    taken = {len(run) for run in re.findall("`+", code)}
    ticks = "`" * next(length for length in count(1) if length not in taken)
    # A renderer strips one space from each end, if both have one.
    if code.strip(" ") and (code[0] in "` " or code[-1] in "` "):
        code = f" {code} "
    return f"{ticks}{code}{ticks}"


def break_backtick_runs(code: str) -> str:
    """Put an invisible break into each run of backticks that is too long to put a fence round."""
    return _LONG_BACKTICK_RUN.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", code)


@cache
def _parser(rules: tuple[str, ...]) -> "MarkdownIt":
    """A parser that knows only these rules, and takes all else for text."""
    from markdown_it import MarkdownIt  # late, since every stage's launch imports this module

    return MarkdownIt("zero").enable(rules)


def _parse(source: str, rules: tuple[str, ...]) -> Iterator[_Piece]:
    struck = 0
    for token in _parser(rules).parseInline(source)[0].children or []:
        if token.type == "text":
            yield _Piece("text", token.content)
        elif token.type == "code_inline":
            yield _Piece("code", token.content)
        elif token.type == "softbreak":
            yield _Piece("markup", "\n")
        elif token.type == "hardbreak":
            yield _Piece("markup", "\\\n")
        elif token.markup == "__":
            yield _Piece("text", "__")  # in talk of code, this is `__init__` far more often than bold
        elif token.markup == "~~":
            # Only the outermost pair is written, since `~~~~` would open a fence.
            was_struck = bool(struck)
            struck += token.nesting
            if was_struck != bool(struck):
                yield _Piece("markup", "~~")
        else:
            yield _Piece("markup", token.markup)


def _write(pieces: list[_Piece]) -> str:
    # Texts are joined first, so that a word is judged whole. Then code spans, whose backticks would run together.
    quoted = [part for piece in _joined(pieces) for part in _quote_active_words(piece)]
    written: list[str] = []
    for piece in _joined(quoted):
        if piece.kind == "code":
            written.append(code_span(piece.text))
        elif piece.kind == "text":
            starts_line = not written or written[-1].endswith("\n")
            written.append(_escape(piece.text, starts_line=starts_line))
        else:
            written.append(piece.text)
    return "".join(written)


def _joined(pieces: list[_Piece]) -> Iterator[_Piece]:
    for kind, run in groupby((piece for piece in pieces if piece.text), lambda piece: piece.kind):
        yield _Piece(kind, "".join(piece.text for piece in run))


def _quote_active_words(piece: _Piece) -> Iterator[_Piece]:
    if piece.kind != "text":
        yield piece
        return
    for found in _WORDS.finditer(piece.text):
        word = found[0]
        # With the character that follows, since a label may be written ~"in quotes".
        if found["word"] and _ACTIVE_WORD.search(piece.text, found.start(), found.end() + 1):
            bare = word.rstrip(_CLOSING_PUNCTUATION)
            yield _Piece("code", bare)
            yield _Piece("text", word[len(bare) :])
        else:
            yield _Piece("text", word)


def _escape(text: str, *, starts_line: bool) -> str:
    text = _NEEDS_BACKSLASH.sub(r"\\\g<0>", text)
    text = _ENTITY_START.sub("&amp;", text).replace("<", "&lt;")
    if starts_line:
        text = _BLOCK_START.sub(lambda start: f"{start[0][:-1]}\\{start[0][-1]}", text.lstrip(" \t"))
    return text
