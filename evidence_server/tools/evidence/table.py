"""The table of the three evidence tools, and the object that answers their calls."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from evidence_server.errors import EvidenceError
from evidence_server.limits import LIMITS
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.evidence.arguments import ListArguments, ReadArguments, SearchArguments
from evidence_server.tools.evidence.ledger import Ledger
from evidence_server.tools.evidence.list_changes import list_changes
from evidence_server.tools.evidence.read_chunks import read
from evidence_server.tools.evidence.search_changes import search
from evidence_server.tools.evidence.view import View
from evidence_server.tools.pages import PageSizer
from evidence_server.tools.replies import Reply as Reply
from evidence_server.tools.table import Tool as Tool
from evidence_server.tools.table import dispatch, table_of

# The MCP server keeps this only for a client that delivers such pages whole.
PARALLEL_READS = "Pages can be asked for in parallel."

TABLE = table_of(
    Tool(
        "evidence_list",
        "Start here. Gives a one-page overview of the captured change that accounts for every changed "
        "path: status, added and removed lines, labels, chunk numbers and what you have not read. "
        "Large changes fold by folder.",
        ListArguments,
        list_changes,
        brief="Lists the changed paths, or those of a folder or glob.",
    ),
    Tool(
        "evidence_read",
        "Reads the captured change's diff, a page at a time: all of it, or a path, folder, glob or chunks. "
        "Each line starts with its number in the file: 12+ added, 12- removed (old number), 12 and a space "
        "unchanged, 12> the rest of a long line. In a compact read, a line that starts with ~ stands for lines that "
        "are shown elsewhere or were only reformatted, and its chunk counts as read once those are. "
        f"{PARALLEL_READS}",
        ReadArguments,
        read,
        brief='Reads a page of the diff, or of a path, folder, glob or chunks ("7-9,40"). A line starts with its '
        "number: 12+ added, 12- removed (old number), 12> the rest of a long line. ~ stands for lines shown elsewhere "
        "or only reformatted; compact false shows them.",
    ),
    Tool(
        "evidence_search",
        "Finds literal text in the captured change's diff. Gives exact totals, then each matching line "
        "with its file, line number and chunk, and says what it could not search. "
        "A preview does not count as reading.",
        SearchArguments,
        search,
        brief="Finds literal text, not a pattern, in the diff.",
    ),
)


class Tools:
    """The three tools, locked to one capture and sharing one ledger. `call` is public, and thread-safe."""

    def __init__(self, evidence: Evidence, *, page_bytes: int = LIMITS.min_page_bytes) -> None:
        if not LIMITS.min_page_bytes <= page_bytes <= LIMITS.max_page_bytes:
            raise EvidenceError(
                "invalid_arguments", f"a page takes {LIMITS.min_page_bytes} to {LIMITS.max_page_bytes} bytes"
            )
        self.view = View(evidence, Ledger(len(evidence.chunks)), page_bytes)
        # Also keeps parallel searches from each holding a copy of the patch.
        self._lock = threading.Lock()

    @classmethod
    def for_session(
        cls,
        evidence: Evidence,
        *,
        scope: Sequence[int] | None,
        compact: bool,
        page_bytes: int = LIMITS.min_page_bytes,
        required: Sequence[int] = (),
        size_page: PageSizer | None = None,
    ) -> Self:
        """The tools of one session of a stage. Not public.

        The ledger, and a read with no selection, cover only the chunks in `scope`; None means all. With `compact`,
        reads are compact unless they say otherwise, and references range over the `required` chunks, or
        else the whole scope. `size_page` gives a read's pages another size than `page_bytes`.
        """
        tools = cls(evidence, page_bytes=page_bytes)
        ledger = Ledger(len(evidence.chunks), scope)
        tools.view = View(evidence, ledger, page_bytes, compact=compact, required=required, size_page=size_page)
        return tools

    def fresh(self) -> Self:
        """Tools with the same evidence, page size, scope and defaults, that have read nothing. Not public."""
        view = self.view
        return self.for_session(
            view.evidence, scope=view.ledger.scope, compact=view.compact, page_bytes=view.page_bytes
        )

    @property
    def ledger(self) -> Ledger:
        """What these tools' reads have delivered. Any thread may use it, also during a call. Not public."""
        return self.view.ledger

    def call(self, name: str, arguments: object = None) -> Reply:
        """Answer one call. A failure is a reply too, whose text starts `error: CODE: `."""
        return dispatch(TABLE, name, arguments, self._turn())

    @contextmanager
    def _turn(self) -> Iterator[View]:
        with self._lock:
            yield self.view
