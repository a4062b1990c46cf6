"""The `text` and `commit` formats, for a terminal.

In a review the model's words stand behind a gutter, so that they cannot pose as ours.
"""

import shutil
import textwrap
from collections.abc import Iterable

from click import style

from evidence_bridge.reports.content import Content, Item
from evidence_bridge.reports.coverage_bars import picture
from evidence_bridge.results.outputs import Publication
from evidence_server.host import Line, paragraphs, shorten, show_line, show_text

# By a finding's rank.
_SEVERITY_COLOURS = ("cyan", "yellow", "red")
_MARKER_COLOURS = {"+": "green", "-": "red"}
_GUTTER = "│ "
_WIDEST = 120
_CODE_BYTES = 200


def commit_message(output: Publication) -> str:
    """Return the commit message alone, for `git commit -F -`."""
    return _plain(output.commit_message)


def publication(output: Publication) -> str:
    """Return each part of a draft under its name."""
    parts = {"Commit message": output.commit_message, "Title": output.title, "Description": output.description}
    return "\n\n".join(f"{style(name, bold=True, underline=True)}\n{_plain(text)}" for name, text in parts.items())


def review(content: Content) -> str:
    """Return the headline, the summary, each finding with its code, the limitations and the coverage picture."""
    headline = style(content.headline, bold=True, fg="green" if content.complete else "red")
    parts = [headline]
    if content.summary:
        parts.append(_quoted(content.summary))
    parts += map(_finding, content.items)
    parts += (_list(heading, map(str, entries)) for heading, entries in content.lists.items())
    if content.limitations:
        parts.append(_list("Limitations", content.limitations))
    parts.append(picture(content.files, content.result.coverage))
    if content.result.outcome != "no_changes":
        parts.append(content.cost)

    text = paragraphs(*parts)
    headline_scrolls_away = text.count("\n") + 2 > shutil.get_terminal_size().lines
    return f"{text}\n\n{headline}" if headline_scrolls_away else text


def _plain(text: str) -> str:
    return show_text(text.replace("\r\n", "\n").strip())


def _wrapped(line: str, first_indent: str) -> str:
    width = min(shutil.get_terminal_size((_WIDEST, 24)).columns, _WIDEST)
    wrapper = textwrap.TextWrapper(width, first_indent, _GUTTER, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(line) or first_indent.rstrip()


def _quoted(text: str) -> str:
    return "\n".join(_wrapped(line, _GUTTER) for line in _plain(text).split("\n"))


def _list(heading: str, texts: Iterable[str]) -> str:
    entries = [_wrapped(show_line(text), "- ") for text in texts]
    return "\n".join([style(heading, bold=True), *entries])


def _finding(item: Item) -> str:
    severity = style(item.rating, bold=True, fg=_SEVERITY_COLOURS[item.rank])
    name = style(f"[{show_line(item.id)}]", dim=True)
    lines = [f"{severity} {style(item.where, bold=True)}{item.remarks} {name}", _quoted(item.all_words)]
    for index, line in enumerate(item.code):
        lines.append(_code_line(line, own=index == item.own))
    if item.offered:
        lines.append(item.suggestion_heading)
        lines += (_GUTTER + line for line in show_text(item.offered).split("\n"))
    return "\n".join(lines)


def _code_line(line: Line, *, own: bool) -> str:
    marker = line.marker.decode()
    text = f"{line.number:>6} {marker}{shorten(line.shown, _CODE_BYTES)}"
    colour = _MARKER_COLOURS.get(marker)
    if own:
        return style(f">{text}", fg=colour, bold=True)
    return style(f" {text}", fg=colour, dim=True)
