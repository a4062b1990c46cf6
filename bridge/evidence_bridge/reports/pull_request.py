"""The `title` and `body` formats of a draft, as `gh pr create` and `glab mr create` take them.

The repository's template and the author's references are people's words, and stay as they are. The rest is the
model's, and is made inert. Each run of it starts a block of its own, so that no template line changes its meaning.
"""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from uuid import uuid4

from evidence_bridge.reports.safe_blocks import safe_markdown
from evidence_bridge.reports.safe_inline import formatted
from evidence_bridge.reports.template import Template
from evidence_bridge.results.outputs import Publication
from evidence_bridge.results.result import Verbatim
from evidence_server.host import show_line, show_text

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")
_BULLET = re.compile(r" *[-*+] +\S")
_OUTER_ITEM = re.compile(r"\n(?=[-*+] )")
_TABLE_RULE = re.compile(r"[ |:-]*\|[ |:-]*")
# HTML that starts a line goes on to the next blank one, and Markdown means nothing inside it.
_HTML_LINE = re.compile(r"^[\s>*+\d.)-]*<", re.M)
# But a comment ends with the line that closes it.
_COMMENT_LINES = re.compile(r"^<!--(?:(?!-->).)*-->$", re.M | re.S)
# With more, a line could be indented code.
_MOST_INDENT = 3
# A reference counts only as a word of its own, so that nothing can be added to it.
_WORD = re.compile(r"(?<![^\s(\[*])[\w.:/#!-]*\d(?=[.,;:!?)\]*]*(?:\s|$))")


def title(output: Publication) -> str:
    """Return the title as one line of plain text, which is how both forges show it."""
    return show_line(" ".join(output.title.split()))


def body(output: Publication, verbatim: Verbatim) -> str:
    """Return the description as Markdown."""
    # A stand-in of letters and digits passes through the escaping untouched. The model cannot guess it.
    stand_ins = {reference: f"r{uuid4().hex}" for reference in verbatim.references}
    template = Template(verbatim.template)
    text = ""
    lines = show_text(output.description.replace("\r\n", "\n")).split("\n")
    for is_template, run in groupby(_pieces(lines, template), key=itemgetter(0)):
        source = "\n".join(piece for _, piece in run)
        if is_template:
            text += f"{source}\n"
            continue
        # Beside the model's own words a comment would be escaped, and so become visible.
        for comment in template.comments:
            source = source.replace(comment, "")
        source = _WORD.sub(lambda word: stand_ins.get(word[0], word[0]), source)
        text += _inert(source, open_block=text.rpartition("\n\n")[2])
    for reference, stand_in in stand_ins.items():
        text = text.replace(stand_in, reference)
    return text.strip("\n")


def _pieces(lines: list[str], template: Template) -> Iterator[tuple[bool, str]]:
    """Yield each piece of the text, after whether it is the template's. Nothing in a model's code block is."""
    start = 0
    fence = ""
    while start < len(lines):
        line = lines[start]
        length = 0 if fence else template.piece_length(lines, start)
        yield length > 0, "\n".join(lines[start : start + (length or 1)])
        start += length or 1
        if fence and line.strip().startswith(fence):
            fence = ""
        elif not fence and not length and (opening := _FENCE.fullmatch(line)):
            fence = opening[1]


def _inert(source: str, open_block: str) -> str:
    """Return the model's lines as harmless Markdown that ends with a line break.

    `open_block` is what has been written since the last blank line.
    """
    if not source.strip():
        return "\n"
    in_html = _HTML_LINE.search(_COMMENT_LINES.sub("", open_block))
    may_continue = bool(open_block) and not source.startswith("\n") and not in_html
    above = open_block.rstrip("\n").rpartition("\n")[2]
    in_table = "|" in above and any(map(_TABLE_RULE.fullmatch, open_block.split("\n")))
    if may_continue and in_table and source.startswith("|"):
        rows, _, rest = source.partition("\n\n")
        return "".join(f"{_row(row)}\n" for row in rows.splitlines()) + (_inert(f"\n{rest}", above) if rest else "")

    text = safe_markdown(textwrap.dedent(source).strip("\n"), headings=True)
    if may_continue and _BULLET.match(above) and _BULLET.match(text):
        # The template's list goes on, perhaps one level down.
        indent = min(len(source) - len(source.lstrip(" ")), _MOST_INDENT)
        if indent and (outer := _OUTER_ITEM.search(source)):
            return _inert(source[: outer.start()], open_block) + _inert(source[outer.end() :], open_block)
        text = textwrap.indent(text, " " * indent)
    elif open_block:
        text = f"\n{text}"
    return f"{text}\n\n" if source.endswith("\n") else f"{text}\n"


def _row(row: str) -> str:
    """Return a harmless form of a row that the model adds to a table of the template."""
    cells = re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))
    shown = [formatted(cell.strip().replace("\\|", "|")).replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(shown)} |"
