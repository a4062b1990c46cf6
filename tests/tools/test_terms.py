"""Counting and finding a term in a file, against looking at one line at a time."""

from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_server.tools.terms import Term


@settings(max_examples=300)
@given(st.text("eE x\r\nß", max_size=30), st.text("eE \rß", min_size=1, max_size=2), st.booleans())
def test_each_line_that_holds_the_term_counts_once(text, wanted, ignore_case):
    fold = str.casefold if ignore_case and not wanted.isascii() else str.lower if ignore_case else str
    numbers = [number for number, line in enumerate(text.split("\n"), 1) if fold(wanted) in fold(line)]
    term = Term(wanted, ignore_case=ignore_case)
    assert term.count(text.encode()) == len(numbers)
    assert [number for number, _ in term.hits_in_file(text.encode(), range(99))] == numbers
