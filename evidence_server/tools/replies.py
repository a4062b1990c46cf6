"""What a tool returns, and the first and last lines that every page has."""

from collections.abc import Iterable
from dataclasses import dataclass

from evidence_server.errors import Code
from evidence_server.escapes import json_text
from evidence_server.tools.arguments import Arguments
from evidence_server.tools.descriptions import join_fields

# With the fixed words and the unread chunks, this keeps the first and last lines within `LIMITS.frame_bytes`.
_NEXT_CHARS = 170


@dataclass(frozen=True)
class ShownChunk:
    """The form in which one read showed one chunk."""

    number: int
    # Its indices in `reply.text.split("\n")`, headings apart. Empty if a fold in an earlier chunk covers all of it.
    lines: range
    # The other chunks that its references point to.
    needs: frozenset[int] = frozenset()
    # How many changed lines are not shown in full. A line that spans chunks counts in one of them.
    folded: int = 0
    # Whether embedded media in it was shown only as its kind and size.
    media: bool = False


@dataclass(frozen=True)
class Reply:
    """A tool's answer. `error` is the code of a failure; `chunks` are the ones that a read delivered.

    A chunk with a reference is delivered by the read that completes it, which may be a later one.
    """

    text: str
    error: Code | None = None
    chunks: tuple[int, ...] = ()
    # How a read showed each chunk on its page, for a host that checks what of the reply arrived.
    shown: tuple[ShownChunk, ...] = ()


@dataclass(frozen=True)
class Page:
    """What a handler returns: the lines of the page that was asked for, and how many pages there are.

    `title` joins the reply's first line. `last` ends the final page, where `next:` would stand.
    """

    lines: Iterable[str]
    total: int
    title: str = ""
    last: str = ""
    chunks: tuple[int, ...] = ()
    shown: tuple[ShownChunk, ...] = ()

    def reply(self, token: str, tool: str, arguments: Arguments, status: str) -> Reply:
        """Return the page between its first and last lines, as the reply to this call. `status` joins the last."""
        place = f"page {arguments.page} of {self.total}"
        last = _next_call(tool, arguments) if arguments.page < self.total else self.last
        first = join_fields(f"evidence {token[:8]}", tool.removeprefix("evidence_"), self.title, place)
        end = join_fields(f"-- end of {place}", status, last)
        return Reply("\n".join((first, *self.lines, end)), chunks=self.chunks, shown=self.shown)


def _next_call(tool: str, arguments: Arguments) -> str:
    following = arguments.model_dump(exclude_defaults=True, exclude={"page"})
    following["page"] = arguments.page + 1
    call = f"{tool} {json_text(following)}"
    if len(call) > _NEXT_CHARS:
        return f"next: the same call, page {arguments.page + 1}"
    return f"next: {call}"
