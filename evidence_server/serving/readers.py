"""Keeping each conversation's record of what it has read apart, since one MCP server may serve many.

So the served tools take one more argument than those of a stage, whose session is its only reader.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from pydantic import Field, create_model

from evidence_server.storing.evidence import Evidence
from evidence_server.tools.arguments import Text
from evidence_server.tools.evidence.ledger import Ledger
from evidence_server.tools.evidence.table import TABLE, Reply, Tool
from evidence_server.tools.evidence.view import View
from evidence_server.tools.pages import Recent
from evidence_server.tools.replies import Page, ShownChunk
from evidence_server.tools.table import dispatch

_NAME_CHARS = 32
# One that is forgotten is told that it has read nothing, which errs the safe way.
_MAX_READERS = 256
_READER = Field(
    "",
    max_length=_NAME_CHARS,
    description=f"A name of at most {_NAME_CHARS} characters that keeps your marks of what is read apart from other "
    "conversations'. Give the same one in every call.",
)

SERVED = {
    name: replace(
        tool, arguments=create_model(tool.arguments.__name__, __base__=tool.arguments, reader=(Text, _READER))
    )
    for name, tool in TABLE.items()
}


class _Marks(Ledger):
    """What one reader has read. It may be ahead of what was `sent` by one reply."""

    def __init__(self, chunks: int) -> None:
        super().__init__(chunks)
        self.sent: set[ShownChunk] = set()


class Readers:
    """One capture's tools, with a record of what each named reader has read.

    `about` are the overview's lines on the checkout. Make one call at a time, and `settle` it before the next.
    """

    def __init__(self, evidence: Evidence, page_bytes: int, about: Sequence[str] = ()) -> None:
        self._new_marks = partial(_Marks, len(evidence.chunks))
        self._launch = self._calling = self._new_marks()
        self._view = View(evidence, self._launch, page_bytes)
        self._view.about = self._about = list(about)
        self._named = Recent(_MAX_READERS)
        self._offers = count(1)
        self._table = {name: replace(tool, handler=partial(self._handle, tool)) for name, tool in SERVED.items()}

    def call(self, name: str, arguments: object) -> Reply:
        return dispatch(self._table, name, arguments, nullcontext(self._view))

    def add_to_overview(self, line: str) -> None:
        """Have the overview make room for a line, in place of any that was added before."""
        if line not in self._view.about:
            self._view.about = [*self._about, line]
            self._view.layouts.clear()

    def settle(self, reply: Reply, *, sent: bool) -> None:
        """Count what a reply showed as read if it was sent, and else forget it."""
        if sent:
            for marks in (self._calling, self._launch):
                marks.sent.update(reply.shown)
                marks.add(reply.shown)
        elif reply.shown:
            self._calling.take_back(shown.number for shown in reply.shown)
            self._calling.add(self._calling.sent)

    def _handle(self, tool: Tool, view: View, arguments: Any) -> Page:
        self._calling = self._named.get(arguments.reader, self._new_marks) if arguments.reader else self._launch
        view.ledger = self._calling
        view.whose_marks = ""
        if tool.name == "evidence_list" and not arguments.reader and self._launch.sent:
            view.whose_marks = (
                "marks: they count every read of this server, also in other conversations. "
                f'To start afresh, give "reader": "new-{next(self._offers)}" in every call'
            )
        return tool.handler(view, arguments)
