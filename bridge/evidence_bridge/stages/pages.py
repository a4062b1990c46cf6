"""A session's pages: sized for its window, and counted in its first prompt, so that one step can ask for them all."""

from functools import partial

import anyio.to_thread

from evidence_bridge.stages.runner import Workspace
from evidence_bridge.tools.delivery import Delivery
from evidence_bridge.tools.window import MOST_BYTES_A_TOKEN, estimate_tokens
from evidence_server.host import LIMITS, chunks_by_page, counted, page_text, show_numbers

# A slice then takes three or four pages, and one page fits the room that is kept for looking round.
_PAGES_A_WINDOW = 6
_PAGE_NUMBERS_CHARS = 200
# Over half a million tokens, which no draft reads whole.
_COUNTED_BYTES = 2_000_000
_CHOOSE = "Ask in one step for what matters most."


def page_bytes(limit: int, sample: str) -> int:
    """The size of a stage's page of such text, in a window of `limit` tokens."""
    return page_bytes_at(limit, len(sample.encode()) / max(estimate_tokens(sample), 1))


def page_tokens(limit: int) -> int:
    """About how many tokens such a page of usual code takes."""
    return int(page_bytes_at(limit, MOST_BYTES_A_TOKEN) / MOST_BYTES_A_TOKEN)


def page_bytes_at(limit: int, bytes_a_token: float) -> int:
    """The same for text whose density is known."""
    wanted = int(limit / _PAGES_A_WINDOW * bytes_a_token)
    return min(max(wanted, LIMITS.min_page_bytes), LIMITS.max_page_bytes)


async def draft_pages(workspace: Workspace, delivery: Delivery) -> str:
    """`lay_out_pages` for a draft. Those of a huge change are not counted, so that its prompt need not wait."""
    if workspace.capture.manifest.patch.size <= _COUNTED_BYTES:
        return await anyio.to_thread.run_sync(lay_out_pages, workspace, delivery)
    _size_pages(workspace, delivery)
    delivery.folds_meanwhile = True
    fitting = max(workspace.briefing.reading_room // page_tokens(workspace.setup.model.prompt_limit), 1)
    return f"The diff is large, and only about {counted(fitting, 'page')} will fit your context. {_CHOOSE}"


def lay_out_pages(workspace: Workspace, delivery: Delivery) -> str:
    """Size a session's pages before it reads any, and return what its first prompt says of them.

    This folds all that the session may read, which takes a while. Raises `EvidenceError` if the capture is damaged.
    """
    _size_pages(workspace, delivery)
    pages = chunks_by_page(delivery.tools.view)
    if not pages[0]:
        return ""
    total = f"evidence_read has {counted(len(pages), 'page')}"
    if len(pages) == 1:
        return f"{total}."
    wanted = _wanted_pages(workspace, delivery, pages)
    # A review's required chunks were divided to fit. A draft has none, and its change can be of any size.
    if not delivery.required and (fitting := _count_fitting(workspace, delivery, wanted)) < len(wanted):
        return f"{total}, but only about {fitting} will fit your context. {_CHOOSE}"
    if len(wanted) == len(pages):
        return f"{total}: ask for them all in one step."
    if len(wanted) == 1:
        return f"{total}. You need only page {wanted[0]}."
    return f"{total}. You need only pages {show_numbers(wanted, _PAGE_NUMBERS_CHARS)}: ask for them all in one step."


def _size_pages(workspace: Workspace, delivery: Delivery) -> None:
    size_page = partial(page_bytes, workspace.setup.model.prompt_limit)
    delivery.tools.view.size_page = size_page
    if workspace.source:
        workspace.source.size_pages(size_page)


def _wanted_pages(workspace: Workspace, delivery: Delivery, pages: list[list[int]]) -> list[int]:
    """Those with a required chunk, else those with hand-written text, else all."""
    capture = workspace.capture
    chunks = set(delivery.required)
    if not chunks:
        chunks = {number for page in pages for number in page if not capture.owner(number).generated}
    wanted = [number for number, page in enumerate(pages, 1) if not chunks.isdisjoint(page)]
    return wanted or list(range(1, len(pages) + 1))


def _count_fitting(workspace: Workspace, delivery: Delivery, pages: list[int]) -> int:
    """How many of these pages the session has room for. The first always fits."""
    room = workspace.briefing.reading_room
    for count, page in enumerate(pages):
        room -= estimate_tokens(page_text(delivery.tools.view, page))
        if room < 0:
            return max(count, 1)
    return len(pages)
