"""The paginator, against placing one item at a time."""

from itertools import accumulate

from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_server.tools.pages import Pages, Section, pack

COSTS = st.lists(st.integers(0, 14), max_size=6)


@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(1, 3), COSTS), max_size=5), st.integers(0, 10))
def test_pages_are_filled_in_order_and_a_heading_is_charged_on_each(sections, opening):
    expected, used = [[]], opening
    for section, (heading, costs) in enumerate(sections):
        for item, cost in enumerate(costs):
            needed = cost if item else heading + cost
            if used and used + needed > 12:
                expected.append([])
                used, needed = 0, heading + cost
            expected[-1].append((section, item))
            used += needed
    pages = Pages((Section(heading, list(accumulate(costs))) for heading, costs in sections), 12, opening)
    parts = [pages.parts(number) for number in range(1, len(pages) + 1)]
    assert [[(part.section, item) for part in page for item in part.items] for page in parts] == expected


@given(st.lists(st.tuples(st.integers(1, 14), st.integers(1, 30)), max_size=5), st.integers(0, 10))
def test_items_of_one_size_are_laid_out_as_if_they_were_listed(sections, opening):
    def parts(kind):
        pages = Pages((Section(1, kind(range(cost, cost * count + 1, cost))) for cost, count in sections), 12, opening)
        return [pages.parts(number) for number in range(1, len(pages) + 1)]

    assert parts(lambda ends: ends) == parts(list)


def test_nothing_packs_into_one_empty_page():
    assert pack([], len, 10) == [[]]


def test_an_item_larger_than_a_page_has_one_to_itself():
    assert pack(["a", "b" * 20, "c", "d"], len, 10) == [["a"], ["b" * 20], ["c", "d"]]
