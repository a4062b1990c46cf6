r"""Where a draft's lines break: at a `\n` that a model meant as a break, and where a paragraph is wrapped."""

import re
from collections.abc import Iterator

from wcwidth import iter_line_breaks, width

# git's convention: `git log` indents by four, and the message still sits in the middle of 80 columns.
COLUMNS = 72

# A code span and a quoted word match too, so that an escape which they only mention is passed over.
_ESCAPE = re.compile(r"""(?<!`)`[^`]+`(?!`) | (?<!\w)(["'])\S*?\1 | \\r\\n | \\.""", re.VERBOSE)
_MEANINGS = {r"\r\n": "\n", r"\n": "\n", r"\"": '"', r"\\": "\\"}
_PARAGRAPH_END = re.compile(r"[^\s(]\n\n")

# Chinese and Japanese, with their punctuation, put no space between words. Korean does.
_UNSPACED = re.compile(r"[\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff]")
_BREAK_IN_UNSPACED = re.compile(rf"(?<={_UNSPACED.pattern})\n(?={_UNSPACED.pattern})")
# A code span counts as one word. So does a word with the `#` or `-` after it, which must not start a line:
# git takes the one for a comment, and a reader the other for a list.
_WORD = re.compile(r"(?:`[^`]+`|[^ \t]| ++(?=[#-]))+")
# The same within unspaced text, where an address ends at the next punctuation.
_UNBREAKABLE = re.compile(r"`[^`]+`|://[^ \u3000-\u303f\uff00-\uff65]+|. *[#-]")


def with_line_breaks(text: str) -> str:
    r"""Return the text as it was meant. One line in which `\n\n` follows a word was escaped once too often."""
    meant = _ESCAPE.sub(lambda escape: _MEANINGS.get(escape[0], escape[0]), text)
    is_one_line = "\n" not in text.strip()
    return meant if is_one_line and _PARAGRAPH_END.search(meant.strip()) else text


def filled(paragraph: list[str], marker: str) -> list[str]:
    """Wrap one paragraph, or a list item that opens with `marker`. If it fits, its breaks are the writer's choice."""
    if all(width(line) <= COLUMNS for line in paragraph):
        return paragraph
    text = "\n".join(line.strip(" \t") for line in (paragraph[0].removeprefix(marker), *paragraph[1:]))
    text = _BREAK_IN_UNSPACED.sub("", text).replace("\n", " ")
    first, *pieces = (piece for word in _WORD.findall(text) for piece in _pieces(f" {word}"))
    lines = [marker + first.removeprefix(" ")]
    for piece in pieces:
        if width(lines[-1] + piece) <= COLUMNS:
            lines[-1] += piece
        else:
            lines.append(" " * width(marker) + piece.removeprefix(" "))
    return lines


def _pieces(word: str) -> Iterator[str]:
    """Yield the word, cut wherever Unicode lets a line break beside a character of an unspaced script."""
    breakable = _UNBREAKABLE.sub(lambda whole: "x" * len(whole[0]), word)
    start = 0
    for place in iter_line_breaks(breakable):
        end = place.index
        if end == len(word) or (end > 1 and _UNSPACED.search(breakable, end - 1, end + 1)):
            yield word[start:end]
            start = end
