"""Splits a pull-request template into the pieces that a draft may repeat as they are.

A piece is one line, or all the lines of something that must not be left open: a comment, a tag, a code block. So
nothing can be lifted out of a comment, and no piece can swallow the text after it.
"""

import re

_COMMENT = r"<!--.*?(?:-->|\Z)"
_PIECE = re.compile(
    rf"""
      ^[ \t]*(?P<fence>`{{3,}}|~{{3,}})[^`\n]*$ .*? (?:^[ \t]*(?P=fence)[`~]*$|\Z)
    | ^[^\n]*\|[^\n]*\n [ |:-]*\|[ |:-]*$                           # a table's head
    | (?: `[^`\n]+` | {_COMMENT}
        | <(?P<raw>pre|script|style|textarea)\b .*? (?:</(?P=raw)>|\Z)   # HTML that a blank line does not end
        | <[a-z][^<>]*>
        | [^\n]
      )+
    """,
    re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_TICKED_BOX = re.compile(r"^(\s*(?:[-*+]|\d+[.)])\s+)\[[xX]\]")


class Template:
    """A pull-request template, whose pieces can be recognised in a draft. `comments` are its HTML comments."""

    def __init__(self, text: str) -> None:
        # Only a piece that was never closed reaches the added line.
        source = "\n".join(line.rstrip() for line in text.split("\n")) + "\n\nend"
        *pieces, _ = (match[0] for match in _PIECE.finditer(source))
        self._pieces: dict[str, list[list[str]]] = {}  # by first line
        for piece in pieces:
            lines = [_blank_form(line) for line in piece.split("\n")]
            self._pieces.setdefault(lines[0], []).append(lines)
        self.comments: list[str] = re.findall(_COMMENT, "\n".join(pieces), re.DOTALL)

    def piece_length(self, lines: list[str], start: int) -> int:
        """Return how many lines from `start` on are one piece, with its box ticked or not, or 0 if they are none."""
        for piece in self._pieces.get(_blank_form(lines[start]), []):
            if [_blank_form(line) for line in lines[start : start + len(piece)]] == piece:
                return len(piece)
        return 0


def _blank_form(line: str) -> str:
    return _TICKED_BOX.sub(r"\1[ ]", line.rstrip())
