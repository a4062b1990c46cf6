"""The layout of a reply with a great many pages."""

import tracemalloc

from evidence_server.tools.pages import Pages, Part, Section


def test_a_page_that_is_not_shown_costs_little_memory():
    tracemalloc.start()
    try:
        pages = Pages([Section(0, range(10, 400_001, 10))], room=20)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(pages) == 20_000
    assert pages.parts(20_000) == [Part(0, range(39_998, 40_000))]
    assert peak < 32 * len(pages)
