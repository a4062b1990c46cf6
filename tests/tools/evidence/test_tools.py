"""The three tools, through the public API."""

import json
import re

import pytest

from evidence_server import EvidenceError, Tools
from tests.support.replies import Captured, accounted, lines_of, page_count
from tests.support.repos import addition, numbered


@pytest.fixture
def found(edited):
    return Captured(edited)


@pytest.fixture
def large():
    files = {"src/a.py": 900, "src/deep/b.py": 900, "src2/c.txt": 3, "top.py": 3, "[id].py": 1, "uv.lock": 3}
    return Captured(patch=b"".join(addition(p.encode(), numbered(p, n).encode()) for p, n in files.items()))


def test_a_read_has_the_documented_form(found):
    assert found.call("read", path="src/app.py").split("\n") == [
        f"evidence {found.token[:8]} | read | page 1 of 1",
        "## modified src/app.py +1 -1 | chunks 2 of 2",
        "@@ -7,7 +7,7 @@",
        *(f"{n} app {n}" for n in (7, 8, 9)),
        "10-app 10",
        "10+total = price * count",
        *(f"{n} app {n}" for n in (11, 12, 13)),
        "-- end of page 1 of 1 | unread chunks: 1",
    ]


def test_a_binary_change_is_metadata_in_every_tool(found):
    row = "modified logo.bin +0 -0 | no text: binary"
    assert row in found.call("list").split("\n")
    assert f"## {row}" in found.call("read", path="logo.bin").split("\n")
    assert found.call("read").endswith("no text for 1 more path: see evidence_list")
    assert "1 binary (logo.bin)" in found.call("search", term="x")


def test_following_the_next_call_reads_every_page(large):
    seen, arguments = [], {"path": "src"}
    while arguments:
        seen.append(large.call("read", **arguments))
        following = re.search(r"next: evidence_read (\{.*\})$", seen[-1])
        arguments = following and json.loads(following[1])
    assert len(seen) == page_count(seen[0]) > 2
    assert len(lines_of(seen)) == 1800


def test_only_reading_counts_in_the_ledger(large):
    everything = f"unread chunks: 1-{len(large.evidence.chunks)}"
    assert everything in large.call("search", term="src")
    assert everything in large.call("list")
    assert "unread chunks: 1,4-" in large.call("read", chunks="2-3")
    assert re.search(r"src/a.py .* \| unread 4-\d+\n", large.call("list"))
    large.pages("read", path="*.py")
    assert accounted(large.call("list", unread=True))[0] == ["src2/c.txt", "uv.lock"]
    large.pages("read")
    assert "unread: 0 chunks in 0 files" in large.call("list", unread=True)


def test_pages_depend_on_the_arguments_alone(large):
    backwards = [large.call("read", page=page) for page in (3, 2, 1)][::-1]
    again = [large.call("read", page=page) for page in (1, 2, 3)]
    assert [page.rpartition("\n")[0] for page in backwards] == [page.rpartition("\n")[0] for page in again]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("src", ["src/a.py", "src/deep/b.py"]),
        ("./src/deep/", ["src/deep/b.py"]),
        ("[id].py", ["[id].py"]),
        ("*.txt", ["src2/c.txt"]),
        ("src/**/?.py", ["src/a.py", "src/deep/b.py"]),
        ("**/top.py", ["top.py"]),
        ("src[0-9]/*", ["src2/c.txt"]),
    ],
)
def test_a_path_is_exact_else_a_folder_else_a_glob(large, path, expected):
    assert accounted(large.call("list", path=path))[0] == expected


def test_path_and_chunks_both_apply(large):
    assert {line[0] for line in lines_of(large.pages("read", path="src/a.py", chunks="1-3"))} == {"src/a.py"}


def test_loose_types_and_nulls_are_accepted(large):
    assert large.call("read", chunks=7, page="1", path=None) == large.call("read", chunks="7")
    assert large.call("list", expand="true") == large.call("list", expand=True)


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("read", {"pth": "x"}, "invalid_arguments: unknown argument pth. The arguments are: path, page, chunks"),
        ("read", {"page": 0}, "invalid_arguments: page: "),
        ("read", {"page": True}, "invalid_arguments: page: "),
        ("read", {"path": ["a"]}, "invalid_arguments: path: "),
        ("read", {"path": "\ud800"}, "invalid_arguments: path: "),
        ("read", {"\ud800\n": 1}, "invalid_arguments: unknown argument \\ud800\\n."),
        ("read", {"chunks": "3-1"}, "invalid_arguments: chunks takes"),
        ("read", {"chunks": "all"}, "invalid_arguments: chunks takes"),
        ("read", {"chunks": "1-99999999999999"}, "not_found: no chunk 1-99999999999999; the chunks are 1-2"),
        (
            "read",
            {"chunks": "1", "path": "src"},
            "not_found: none of those chunks is in that path, whose chunks are: 2",
        ),
        ("read", {"page": 2}, "not_found: no page 2; with these arguments there is only page 1"),
        ("read", {"path": "app.py"}, "not_found: no changed path matches 'app.py'. Nearest: src/app.py"),
        ("list", {"path": "sr"}, "not_found: "),
        ("search", {"term": "x", "path": "*.rs"}, "not_found: "),
        ("search", {}, "invalid_arguments: term: Field required"),
        ("search", {"term": 1.10}, "invalid_arguments: term: "),
        ("search", {"term": "\udc80"}, "invalid_arguments: term: "),
        ("search", {"term": ""}, "invalid_arguments: term: "),
        ("search", {"term": "a\nb"}, "invalid_arguments: term must lie within one line"),
        ("search", {"term": "x", "lines": "new"}, "invalid_arguments: lines: Input should be 'all', 'added' or"),
        ("shell", {}, "invalid_arguments: no such tool"),
        ("list", [1], "invalid_arguments: the arguments must be a JSON object"),
    ],
)
def test_a_failure_says_how_to_recover(found, tool, arguments, message):
    reply = found.tools.call(f"evidence_{tool}", arguments)
    assert reply.text.startswith(f"error: {message}")
    assert reply.error == message.split(":")[0]


def test_search_sees_content_and_never_markers_or_headers(found):
    def total(term, **arguments):
        return int(re.search(r"(\d+) matches", found.call("search", term=term, **arguments))[1])

    assert [total("app", lines=lines) for lines in ("all", "added", "removed")] == [7, 0, 1]
    assert [total(term) for term in ("+total", "@@", "src/app.py", "diff --git", "NOTE", "t.tal")] == [0] * 6
    assert (total("NOTE", ignore_case=True), total("note", path="src")) == (2, 0)
    assert "@@ chunk 2\n10+total = price * count\n" in found.call("search", term="price *")


def test_only_a_search_for_a_pattern_that_finds_nothing_says_that_terms_are_literal(found):
    for term in ("price|count", "total.*count", "^total", r"\btotal", "app [0-9]"):
        assert "terms are literal" in found.call("search", term=term)
    for term in ("price * count", "absent", "absent.call("):
        assert "terms are literal" not in found.call("search", term=term)


def test_search_shows_a_line_whole_up_to_300_bytes():
    whole, longer = "a" * 296 + "term", "b" * 297 + "term"
    reply = Captured(patch=addition(b"f", f"{whole}\n{longer}\n".encode())).call("search", term="term")
    assert f"\n1+{whole}\n2+…{longer[-34:]}\n" in reply


def test_search_fills_a_page_with_short_lines(large):
    assert "| 111 matches in 1 file | page 1 of 1" in large.call("search", term="a.py 1")


def test_search_folds_case_beyond_ascii_and_warns_of_escapes():
    found = Captured(patch=addition(b"f", ("İ" * 4000 + "ÉCOLE\n").encode() + b"caf\xe9\n"))
    assert re.search("@@ chunk 4\n1\\+…İ+ÉCOLE\n", found.call("search", term="école", ignore_case=True))
    assert "not with the escapes" in found.call("search", term="caf\\xe9")


def test_search_finds_a_term_across_the_split_of_a_long_line():
    probe = Captured(patch=addition(b"f", b"x" * 9000))
    split = probe.changes["f"]["chunks"][1]["size"] - 1
    found = Captured(patch=addition(b"f", b"x" * (split - 3) + b"NEEDLE" + b"x" * 5000))
    assert "NEEDLE" not in "".join(found.pages("read"))
    assert "| 1 matches in 1 file |" in found.call("search", term="NEEDLE")


def test_a_very_long_path_is_shortened_and_still_reachable():
    found = Captured(patch=addition(b"d/" * 2000 + b"end", b"text"))
    (listed,) = accounted(found.call("list"))[0]
    assert len(listed) < 250
    assert listed.endswith("/end")
    assert found.changed(path=listed) == found.changed(chunks="1") == found.changed(path="d/" * 2000 + "end") != []


def test_a_moved_tree_is_one_row():
    move = "diff --git a/old/{0} b/new/{0}\nsimilarity index 100%\nrename from old/{0}\nrename to new/{0}\n".format
    found = Captured(patch="".join(move(f"{n % 9}/{n}") for n in range(900)).encode() + addition(b"real", b"x"))
    assert "folder new/ 900 files +0 -0 | 900 renamed | 900 moved from old/\n" in found.call("list")
    assert len(lines_of(found.pages("read"))) == 1
    assert page_count(found.call("read", path="new")) > 1


def test_notices_that_overflow_are_counted_and_expand_shows_them_all():
    found = Captured(patch=b"".join(b"Only in new: file-%d\n" % n for n in range(900)) + addition(b"f", b"x"))
    assert re.search(r"\nand \d+ more notices", found.call("list"))
    assert len(set(re.findall(r"file-\d+", "".join(found.pages("list", expand=True))))) == 900


@pytest.mark.parametrize(("size", "accepted"), [(7999, False), (8000, True), (65536, True), (65537, False)])
def test_page_size_limits(found, size, accepted):
    if accepted:
        assert Tools(found.evidence, page_bytes=size).call("evidence_list").error is None
    else:
        with pytest.raises(EvidenceError, match="8000 to 65536"):
            Tools(found.evidence, page_bytes=size)


@pytest.mark.parametrize(("source", "words"), [("uncommitted", "the working tree"), ("staged", "the staged changes")])
def test_a_branch_with_its_uncommitted_work_is_described_as_both(repo, source, words):
    base = repo.commit({"a": "1\n"}).id("HEAD")
    repo.commit({"a": "2\n"}).write({"a": "3\n"})
    listed = Captured(repo, base=base, **{source: True}).call("list")
    assert f"source: 1 commit and {words}, from merge base {base[:12]}" in listed


def test_the_header_between_the_two_parts_of_a_changed_type_is_not_searched():
    removal = (
        b"diff --git a/name b/name\ndeleted file mode 120000\n--- a/name\n+++ /dev/null\n@@ -1 +0,0 @@\n-old name\n"
    )
    captured = Captured(patch=removal + addition(b"name", b"new name"))
    assert len(captured.evidence.manifest.changes) == 1
    assert "| 2 matches in 1 file" in captured.tools.call("evidence_search", {"term": "name"}).text
