"""A stage's pages are as large as its window allows, and its first prompt counts them."""

import re

import pytest

from evidence_bridge import draft, review
from evidence_bridge.stages.pages import page_bytes
from evidence_bridge.tools.window import estimate_tokens
from evidence_server import capture, open_evidence
from tests.support.model import PUBLICATION, Step, finish, say
from tests.support.replies import page_count
from tests.support.repos import numbered


def code(lines):
    return "".join(f"    total_{n} = compute_something(first, second) + offset\n" for n in range(lines))


def the_rest(request):
    first, last = re.search(r"Ask for pages (\d+)-(\d+), in one step", request.prompts[0]).groups()
    return Step(calls=[("evidence_read", {"page": page}) for page in range(int(first), int(last) + 1)])


def test_a_page_takes_a_sixth_of_the_window_at_its_own_density():
    assert page_bytes(8000, code(50)) == 8000
    assert page_bytes(1_000_000, code(50)) == 65_536
    for text in (code(50), numbered("x", 500), "日本語の文章です。\n" * 200):
        tokens = page_bytes(60_000, text) * estimate_tokens(text) / len(text.encode())
        assert tokens == pytest.approx(10_000, rel=0.01)


def test_one_step_reads_every_page_and_a_range_comes_whole(repo, model, stage):
    repo.commit({"other.py": code(600)}).write({"new.py": code(1500)})
    source_reads = [("source_read", {"path": "other.py", "lines": "1-600"}), ("source_read", {"path": "other.py"})]
    model.plays(the_rest, Step(calls=source_reads), Step(calls=[finish()]))
    result = stage(review, open_evidence(capture(repo)), repo=repo, max_prompt_tokens=128_000)
    second, _, by_range, whole_file = model.last.results
    assert result.output.complete
    assert len(model.last.pages[0].encode()) <= 8000
    assert 50_000 < len(second.encode()) <= 65_536
    assert "| lines 1-600 of 600" in by_range
    assert len(whole_file.encode()) <= 8000


def test_a_large_lock_file_stays_off_the_page_of_a_small_edit(repo, model, stage):
    repo.commit().write({"new.py": "x = 1\n", "uv.lock": numbered("package", 3000)})
    model.plays(Step(calls=[finish()]))
    assert stage(review, open_evidence(capture(repo)), max_prompt_tokens=128_000).output.complete
    (page,) = model.last.pages
    assert "uv.lock" not in page
    assert f"has {page_count(page)} pages. You need ask for none." in model.last.prompts[0]


def test_a_draft_in_a_small_window_gets_small_pages_and_is_told_how_many_fit(repo, model, stage):
    repo.commit().write({"new.py": code(1500)})
    model.plays(say(PUBLICATION))
    assert stage(draft, open_evidence(capture(repo)), max_prompt_tokens=14_000).outcome == "completed"
    (page,) = model.last.pages
    assert len(page.encode()) <= 8500
    assert re.search(rf"has {page_count(page)} pages, but only about [23] will fit", model.last.prompts[0])


def test_a_draft_of_a_huge_change_is_told_how_many_pages_fit_and_reads_them(repo, model, stage):
    repo.commit().write({"new.txt": numbered("a line of a very large file that goes on", 50_000)})
    model.plays(Step(calls=[("evidence_read", {"page": page}) for page in (2, 3)]), say(PUBLICATION))
    assert stage(draft, open_evidence(capture(repo)), max_prompt_tokens=128_000).outcome == "completed"
    assert "only about 3 will fit" in model.last.prompts[0]
    assert [50_000 < len(page) <= 65_536 for page in model.last.pages] == [True] * 3


def test_a_range_past_the_budget_is_refused_with_the_advice_to_ask_for_less(repo, model, stage):
    repo.commit({"other.py": code(3000)}).write({"new.py": "x = 1\n"})
    ranges = [("source_read", {"path": "other.py", "lines": f"{first}-"}) for first in range(1, 6)]
    model.plays(Step(calls=ranges), Step(calls=[finish()]))
    assert stage(review, open_evidence(capture(repo)), repo=repo, max_prompt_tokens=100_000).output.complete
    refusals = [text for text in model.last.results if text.startswith("error: over_budget")]
    assert len(refusals) == 1
    assert "ask for fewer lines" in refusals[0]
