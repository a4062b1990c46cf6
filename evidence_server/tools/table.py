"""The record that defines a tool, and the dispatch of a call to its handler.

Every edge, and schemas/, derives from a table.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from evidence_server.errors import EvidenceError
from evidence_server.tools.arguments import Arguments
from evidence_server.tools.replies import Page, Reply


@dataclass(frozen=True)
class Tool:
    """A tool's name, description, arguments and handler.

    Its handler takes the view that its set of tools shares, and the parsed arguments. `brief` is a shorter description,
    for a model whose prompt already holds the overview and a page.
    """

    name: str
    description: str
    arguments: type[Arguments]
    handler: Callable[[Any, Any], Page]
    brief: str = ""


def table_of(*tools: Tool) -> dict[str, Tool]:
    """The tools by name."""
    return {tool.name: tool for tool in tools}


def dispatch(table: Mapping[str, Tool], name: str, arguments: object, turn: AbstractContextManager[Any]) -> Reply:
    """Answer one call. A failure is a reply too, whose text starts `error: CODE: `.

    `turn` waits for earlier calls and gives the view, whose capture is checked before any handler sees it.
    """
    try:
        if name not in table:
            raise EvidenceError("invalid_arguments", f"no such tool; the tools are {', '.join(table)}")
        parsed = table[name].arguments.parse(arguments)
        with turn as view:
            view.evidence.check()
            page = table[name].handler(view, parsed)
            return page.reply(view.evidence.token, name, parsed, view.status)
    except EvidenceError as error:
        return Reply(str(error), error.code)
