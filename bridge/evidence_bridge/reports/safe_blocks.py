"""Makes the blocks of a model's Markdown inert, such as headings and code fences, by writing them out again.

Paragraphs, lists, checklists, quotes, tables and code blocks are kept. Links, images, HTML and footnotes are never
parsed, so they come out as text. Three rules hold:

1. No word is lost.
2. What is written is plain enough that renderers agree on it, and leaves nothing open. So to shorten text, cut the
   source and convert it again; never cut the output.
3. The work and the output are a small multiple of the input. Text that would take more is shown as a code block.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

from evidence_bridge.reports.safe_inline import ZERO_WIDTH_SPACE, break_backtick_runs, formatted, one_line
from evidence_server.host import show_text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.tree import SyntaxTreeNode

# For each character of the input. The densest honest text, a table of single digits, takes under three steps,
# and the longest escape is `&lt;`.
_STEPS_PER_CHAR = 3
_OUTPUT_PER_CHAR = 4
# So that a short text is never too much.
_ALLOWANCE = 100

_BLOCK_RULES = ("blockquote", "code", "fence", "heading", "hr", "lheading", "list")
_MARKUP = re.compile(r"[\s|:>+*_#=~`.)\\-]")
_CHECKBOX = re.compile(r"\[[ xX]\](?:[ \t]+|$)")
_DELIMITERS = {"text-align:left": ":--", "text-align:center": ":-:", "text-align:right": "--:"}
# Names that only colour the code. Others make GitHub or GitLab draw a diagram, set math or offer a one-click commit.
_LANGUAGES = re.compile(
    r"bash|c|c\+\+|console|cpp|cs|csharp|css|diff|dockerfile|go|html|ini|java|javascript|js|json|jsx|kotlin|lua|make"
    r"|markdown|md|perl|php|powershell|py|python|r|rb|rs|ruby|rust|scala|sh|shell|sql|swift|text|toml|ts|tsx"
    r"|typescript|xml|yaml|yml",
    re.IGNORECASE,
)


def safe_markdown(text: str, *, headings: bool = False) -> str:
    """Return whole blocks that link to nothing, load nothing and notify nobody. Set them apart with blank lines.

    Unless `headings` is set, a heading becomes a bold line, so that it cannot pose as one of ours.
    """
    from markdown_it.tree import SyntaxTreeNode  # late, since every stage's launch imports this module

    source = show_text(text.replace("\r\n", "\n"))
    # A parser drops a table's surplus cells, and whatever is nested too deeply.
    for rules in ((*_BLOCK_RULES, "table"), _BLOCK_RULES):
        try:
            tokens = _parser(rules).parse(source, {"steps": _STEPS_PER_CHAR * len(text) + _ALLOWANCE})
        except _TooMuchWork:
            continue
        parsed = "".join(token.info + token.content for token in tokens)
        if _MARKUP.sub("", parsed) != _MARKUP.sub("", source):
            continue
        written = _Writer(headings).blocks(SyntaxTreeNode(tokens).children)
        if len(written) <= _OUTPUT_PER_CHAR * len(text) + _ALLOWANCE:
            return written
    return code_block(source)


def code_block(code: str, language: str = "") -> str:
    """Return escaped text in a fence that nothing in it can close."""
    code = break_backtick_runs(code)
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{code}\n{fence}"


class _TooMuchWork(Exception):
    """Raised when the parser has used up its steps."""


@cache
def _parser(rules: tuple[str, ...]) -> "MarkdownIt":
    """A parser that knows only these rules, and stops after the `steps` that its environment gives."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(rules)
    # As the first rule that may end a quote, it is asked at each line that a quote or a table looks at.
    parser.block.ruler.before("table", "count_step", _count_step, {"alt": ["blockquote"]})
    return parser


def _count_step(state: "StateBlock", _start: int, _end: int, _silent: bool) -> bool:
    """Count one step of the parser, as a rule that matches nothing, and stop it when none is left.

    A table pads each short row, and each quote may read ahead to the text's end.
    """
    state.env["steps"] -= 1
    if len(state.tokens) > state.env["steps"]:
        raise _TooMuchWork
    return False


class _Writer:
    """Writes parsed blocks out as harmless Markdown. Unless `headings` is set, a heading becomes a bold line."""

    def __init__(self, headings: bool) -> None:
        self._headings = headings

    def blocks(self, nodes: list["SyntaxTreeNode"]) -> str:
        return "\n\n".join(filter(None, map(self._block, nodes)))

    def _block(self, node: "SyntaxTreeNode") -> str:
        match node.type:
            case "paragraph":
                return formatted(_source_of(node))
            case "heading":
                return self._heading(node)
            case "bullet_list" | "ordered_list":
                return self._list(node)
            case "blockquote":
                return _indent(self.blocks(node.children), "> ", "> ")
            case "table":
                return _table(node)
            case "hr":
                return "___"
            case _:
                return _code(node)

    def _heading(self, node: "SyntaxTreeNode") -> str:
        text = formatted(_source_of(node).replace("\n", " "))
        if self._headings:
            return f"{'#' * int(node.tag[1])} {text}"
        return f"**{text or ZERO_WIDTH_SPACE}**"

    def _list(self, node: "SyntaxTreeNode") -> str:
        paragraphs = [child for item in node.children for child in item.children if child.type == "paragraph"]
        tight = all(paragraph.hidden for paragraph in paragraphs)
        items = []
        for item in node.children:
            marker = f"{item.info}{item.markup} "
            # With empty items, nested markers could read as a rule.
            text = self._item(item.children, tight) or ZERO_WIDTH_SPACE
            items.append(_indent(text, marker, " " * len(marker)))
        return ("\n" if tight else "\n\n").join(items)

    def _item(self, nodes: list["SyntaxTreeNode"], tight: bool) -> str:
        if not nodes or nodes[0].type != "paragraph":
            return self.blocks(nodes)
        source = _source_of(nodes[0])
        if checkbox := _CHECKBOX.match(source):
            first = f"{source[:3]} {formatted(source[checkbox.end() :].lstrip()) or ZERO_WIDTH_SPACE}"
        else:
            first = formatted(source) or ZERO_WIDTH_SPACE
        if len(nodes) == 1:
            return first
        gap = "\n" if tight and _can_follow_a_line(nodes[1]) else "\n\n"
        return f"{first}{gap}{self.blocks(nodes[1:])}"


def _source_of(node: "SyntaxTreeNode") -> str:
    """The inline Markdown of a paragraph, a heading or a cell."""
    return node.children[0].content


def _can_follow_a_line(node: "SyntaxTreeNode") -> bool:
    """Whether this is a list that needs no blank line after a paragraph."""
    return node.type == "bullet_list" or (node.type == "ordered_list" and node.children[0].info == "1")


def _indent(text: str, first: str, rest: str) -> str:
    return first + text.replace("\n", f"\n{rest}")


def _code(node: "SyntaxTreeNode") -> str:
    code = node.content.removesuffix("\n")
    label = node.info.strip()
    if not label or _LANGUAGES.fullmatch(label):
        return code_block(code, label)
    return f"{one_line(label)}\n\n{code_block(code)}"


def _table(node: "SyntaxTreeNode") -> str:
    rows = [row for section in node.children for row in section.children]
    lines = [[_cell(cell) for cell in row.children] for row in rows]
    lines.insert(1, [_DELIMITERS.get(str(cell.attrs.get("style")), "---") for cell in rows[0].children])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cell(node: "SyntaxTreeNode") -> str:
    # A table takes one backslash from before each bar, in a code span too.
    return formatted(_source_of(node)).replace("|", "\\|")
