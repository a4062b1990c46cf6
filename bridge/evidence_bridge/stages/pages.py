"""The size of a stage's pages, which follows its context window, and what the first prompt says of them.

They are counted there so that one step can ask for them all.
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


def estimate_pages(limit: int, room: int) -> str:
    """Return what the first prompt says of a huge change, whose pages it would take too long to count."""
    page_tokens = int(page_bytes_at(limit, MOST_BYTES_A_TOKEN) / MOST_BYTES_A_TOKEN)
    fitting = max(room // page_tokens, 1)
    return f"The diff is large, and only about {counted(fitting, 'page')} will fit your context. {_CHOOSE}"


def count_pages(tools: Tools, required: Collection[int], room: int) -> str:
    """Return what the first prompt says of the pages, for a session that can read `room` tokens.

    This folds all that the session may read, which takes a while. Raises `EvidenceError` if the capture is damaged.
    """
    pages = chunks_by_page(tools.view)
    if not pages[0]:
        return ""
    total = f"evidence_read has {counted(len(pages), 'page')}"
    if len(pages) == 1:
        return f"{total}."
    wanted = _wanted_pages(tools, set(required), pages)
    # A review's required chunks were divided to fit. A draft has none, and its change can be of any size.
    if not required and (fitting := _count_fitting(tools, wanted, room)) < len(wanted):
        return f"{total}, but only about {fitting} will fit your context. {_CHOOSE}"
    if len(wanted) == len(pages):
        return f"{total}: ask for them all in one step."
    if len(wanted) == 1:
        return f"{total}. You need only page {wanted[0]}."
    return f"{total}. You need only pages {show_numbers(wanted, _PAGE_NUMBERS_CHARS)}: ask for them all in one step."


def _wanted_pages(tools: Tools, chunks: set[int], pages: list[list[int]]) -> list[int]:
    """Return the numbers of the pages with one of these chunks, else of those with hand-written text, else of all."""
    if not chunks:
        chunks = {number for page in pages for number in page if not tools.view.evidence.owner(number).generated}
    wanted = [number for number, page in enumerate(pages, 1) if not chunks.isdisjoint(page)]
    return wanted or list(range(1, len(pages) + 1))


def _count_fitting(tools: Tools, pages: list[int], room: int) -> int:
    """Return how many of these pages fit in `room` tokens. The first always does."""
    for count, page in enumerate(pages):
        room -= estimate_tokens(page_text(tools.view, page))
        if room < 0:
            return max(count, 1)
    return len(pages)
