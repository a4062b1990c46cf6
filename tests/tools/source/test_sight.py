"""What `git grep -W`, `-w` and `-C` would give."""

import pytest

from tests.support.replies import Captured
from tests.support.repos import numbered
from tests.tools.source.samples import SAMPLES, line_of


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_hit_and_a_line_lead_to_their_definition(repo, opened, ending):
    source = opened(repo.write({path: text.replace("\n", ending) for path, text in SAMPLES.items()}))
    for path, text in SAMPLES.items():
        opens, target, ends = (line_of(text, word) for word in ("OPENS", "target(", "ENDS"))
        first, _, _, heading, hit, _ = source.call("search", term="target(", path=path).split("\n")
        assert '"target(" | 1 matches' in first
        assert (heading.split()[:2], hit.split()[0]) == (["@@", str(opens)], str(target)), path
        assert "@@" not in source.call("search", term="after(", path=path)
        for line in (opens, opens + 1, target, ends):
            numbers = [number for _, number, _ in source.numbered("read", path=path, around=line)]
            assert numbers[0] in (opens, opens - 1), (path, line)
            assert numbers[-1] == ends, (path, line)


def test_a_hunks_heading_names_its_function_whatever_the_attributes_say(repo):
    repo.commit(SAMPLES | {".gitattributes": "* diff=tex\n*.py -diff\n"})
    repo.write({path: text.replace("target(", "changed(") for path, text in SAMPLES.items()})
    found = Captured(repo, context=0)
    for path in SAMPLES.keys() - {"a.c", "a.go"}:  # git's patterns for those stop at a label
        (heading,) = (line for line in found.call("read", path=path).split("\n") if line.startswith("@@"))
        assert "wanted" in heading or "not_code" in heading, heading


def test_around_falls_back_to_nearby_lines_and_bounds_a_huge_function(repo, opened):
    source = opened(repo.write({"a.txt": numbered("a", 200), "a.py": "def f():\n" + numbered("    x =", 2000)}))
    assert source.read("a.txt", around=100) == [f"a {number}" for number in range(70, 131)]
    assert "part of the definition at 1-2001 | lines 850-1149" in source.call("read", path="a.py", around=1000)
    assert source.call("read", path="a.py", around=9999).startswith("error: not_found")
    assert source.call("read", path="a.py", around=1, lines="1").startswith("error: invalid_arguments")


def test_whole_words_and_context(repo, opened):
    source = opened(repo.write({"a": "run\nrerun\nrun_it, Run()\n\n\n\nrunning run\nend\n"}))

    def lines(term, **arguments):
        return [number for _, number, _ in source.search(term, **arguments)]

    assert lines("run", word=True) == [1, 7]
    assert lines("run(", word=True, ignore_case=True) == [3]
    assert lines("run", word=True, context=1) == [1, 2, 6, 7, 8]
    assert lines("run", context=20) == list(range(1, 9))


@pytest.mark.parametrize("hits", [100, 1000])
def test_pages_hold_every_hit_within_their_size(repo, opened, hits):
    text = "".join(f"def {'f' * 200}{number}():\n    {'x' * 200}\n    hit({'y' * 200})\n" for number in range(hits))
    found = opened(repo.write({"a.py": text})).search("hit(", context=1)
    assert len({number for _, number, line in found if "hit(" in line}) == hits


def test_a_search_with_many_hits_still_fills_its_first_page(repo, opened):
    source = opened(
        repo.write({f"{name}.txt": ("hit\n" + "a line that stands between two\n" * 2) * 200 for name in "abc"})
    )
    assert len(source.call("search", term="hit", context=1)) > 4000
