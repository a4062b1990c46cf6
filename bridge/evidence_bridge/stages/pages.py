"""The size of a stage's pages, which follows its context window, and what the first prompt says of them.

That prompt holds the first page, and counts the rest so that one step can ask for them all.
"""

from collections.abc import Collection

from evidence_bridge.tools.window import MOST_BYTES_A_TOKEN, estimate_tokens
from evidence_server import Tools
from evidence_server.host import LIMITS, chunks_by_page, counted, page_text, show_numbers

# A slice then takes three or four pages, and one page fits the room that is kept for looking round.
_PAGES_A_WINDOW = 6
_PAGE_NUMBERS_CHARS = 200
_CHOOSE = "Ask in one step for what matters most."


def page_bytes(limit: int, sample: str) -> int:
    """Return the size of a page of such text, in a window of `limit` tokens."""
    return page_bytes_at(limit, len(sample.encode()) / max(estimate_tokens(sample), 1))


def page_bytes_at(limit: int, bytes_a_token: float) -> int:
    """Return the size of a page of text whose density is known, in a window of `limit` tokens."""
    wanted = int(limit / _PAGES_A_WINDOW * bytes_a_token)
    return min(max(wanted, LIMITS.min_page_bytes), LIMITS.max_page_bytes)


def page_tokens(limit: int) -> int:
    """Return about how many tokens a full page takes, in a window of `limit` tokens."""
    return int(page_bytes_at(limit, MOST_BYTES_A_TOKEN) / MOST_BYTES_A_TOKEN)


class Paging:
    """The pages of a read with no arguments: their `total`, those that are `wanted`, and how many of those fit.

    The session can read `room` tokens. It wants the `required` chunks, else the hand-written. Making one folds all that
    it may read, which takes a while, and raises `EvidenceError` if the capture is damaged.
    """

    def __init__(self, tools: Tools, required: Collection[int], room: int) -> None:
        pages = chunks_by_page(tools.view)
        owner = tools.view.evidence.owner
        chunks = set(required) or {number for page in pages for number in page if not owner(number).generated}
        self.total = len(pages) if pages[0] else 0
        self.wanted = [number for number, page in enumerate(pages, 1) if not chunks.isdisjoint(page)]
        # A review's required chunks were divided to fit. A draft has none, and its change can be of any size.
        self.fitting = len(self.wanted) if required else _count_fitting(tools, self.wanted, room)

    def advice(self, *, has_first: bool) -> str:
        """Return what the first prompt says of the pages. With `has_first`, it holds the first wanted one."""
        if not self.total:
            return ""
        total = f"evidence_read has {counted(self.total, 'page')}"
        if self.fitting < len(self.wanted):
            return f"{total}, but only about {self.fitting} will fit your context. {_CHOOSE}"
        rest = self.wanted[1:] if has_first else self.wanted
        if not rest:
            return f"{total}. You need ask for none."
        pages = "page" if len(rest) == 1 else "pages"
        return f"{total}. Ask for {pages} {show_numbers(rest, _PAGE_NUMBERS_CHARS)}, in one step."


def _count_fitting(tools: Tools, pages: list[int], room: int) -> int:
    """Return how many of these pages fit in `room` tokens. The first always does."""
    for count, page in enumerate(pages):
        room -= estimate_tokens(page_text(tools.view, page))
        if room < 0:
            return max(count, 1)
    return len(pages)
