"""A compact read of lines whose ending or indentation changed."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.replies import Captured, lines_of, page_count
from tests.support.repos import numbered

LINE = "a line that is as long as most lines of code"


def compact(found):
    first = found.call("read", compact=True)
    return [first, *(found.call("read", compact=True, page=page) for page in range(2, page_count(first) + 1))]


def test_a_file_with_flipped_endings_shows_its_one_edit(repo):
    text = numbered(LINE, 2000)
    repo.commit({"a.py": text}).write({"a.py": text.replace(" 1200\n", " edited\nadded\n").replace("\n", "\r\n")})
    (page,) = compact(Captured(repo))
    assert len(page) < 2000
    assert "~ -1..1199 are +1..1199, but for line endings: LF to CRLF" in page
    assert "unread chunks: none" in page
    shown = [f"{number}{marker}" for _, number, marker, _ in lines_of([page])]
    assert shown == ["1200-", *(f"{number}+" for number in range(1197, 1205))]


def test_a_shifted_block_shows_its_new_lines_and_one_that_moved_otherwise(repo):
    block = numbered(f"    {LINE}", 20)
    shifted = numbered(f"        {LINE}", 20).replace(f"    {LINE} 10\n", f"  {LINE} 10\n")
    (page,) = compact(Captured(repo.commit({"a.py": block}).write({"a.py": f"    if ok:\n{shifted}"})))
    assert "~ -1..9 are +2..10, now indented 4 spaces more" in page
    assert [number for _, number, marker, _ in lines_of([page]) if marker == "-"] == [10]
    assert page.count(LINE) == 21


def test_a_short_move_is_simply_shown(repo):
    for count, folds in ((7, False), (8, True)):
        repo.commit({"a": "kept\n" + numbered(LINE, count), "b": "kept\n"})
        repo.write({"a": "kept\n", "b": "kept\n" + numbered(LINE, count)})
        assert ("moved to" in compact(Captured(repo))[0]) == folds


_STRETCH = st.tuples(
    st.integers(1, 90), st.sampled_from(["{}\r", "  {}", "\t{}", "  {}\r", "{};", None]), st.booleans()
)


@given(st.lists(_STRETCH, min_size=1, max_size=6))
def test_every_line_is_shown_or_is_what_a_note_says(stretches):
    old, new = [], []
    for count, form, repeats in stretches:
        lines = [LINE if repeats else f"{LINE} {len(old) + index}" for index in range(count)]
        old += lines
        new += [form.format(line) for line in lines] if form else []
    hunk = "".join(f"-{line}\n" for line in old) + "".join(f"+{line}\n" for line in new)
    found = Captured(patch=f"--- a/f\n+++ b/f\n@@ -1,{len(old)} +{int(bool(new))},{len(new)} @@\n{hunk}".encode())
    pages = compact(found)
    assert "unread chunks: none" in pages[-1]
    told = {(marker, number) for _, number, marker, _ in lines_of(pages)}
    forms = {"LF to CRLF": "{}\r", "2 spaces more": "  {}", "1 tab more": "\t{}"}
    notes = re.findall(r"^~ -(\d+)\.\.(\d+) are \+(\d+).*(?:endings:|indented) (.*)", "\n".join(pages), re.M)
    for first, last, target, how in notes:
        for place, number in enumerate(range(int(first), int(last) + 1), int(target)):
            assert new[place - 1] == forms[how].format(old[number - 1])
            told |= {("-", number), ("+", place)} if "CRLF" in how else {("-", number)}
    assert len(told) == len(old) + len(new)


@pytest.mark.parametrize("kinds", [2000, 21], ids=["distinct lines", "no distinct line"])
def test_flipped_endings_still_fold_round_a_line_that_moved_far(repo, kinds):
    lines = [f"{LINE} {number % kinds}\n" for number in range(2000)]
    old, new = [*lines[:5], "moved\n", *lines[5:]], [*lines, "moved\n"]
    (page,) = compact(Captured(repo.commit({"a": "".join(old)}).write({"a": "".join(new).replace("\n", "\r\n")})))
    assert len(page) < 2000
    assert [marker for _, _, marker, text in lines_of([page]) if text.startswith("moved")] == ["-", "+"]


@pytest.mark.parametrize(("form", "folds"), [("  {}", True), ("{}\r", False)])
def test_a_block_that_git_split_round_an_unchanged_line_folds_only_if_its_new_side_stays(form, folds):
    lines = [f"{LINE} {number}" for number in range(20)]
    hunk = [*(f"-{line}" for line in lines), " else:", *(f"+{form.format(line)}" for line in lines), ""]
    (page,) = compact(Captured(patch=("--- a/f\n+++ b/f\n@@ -1,21 +1,21 @@\n" + "\n".join(hunk)).encode()))
    assert page.count(LINE) == (20 if folds else 40)
