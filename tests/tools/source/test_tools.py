"""The three tools' replies: bounded pages, real numbers, exact totals, and errors that say how to recover."""

import re

import pytest

from evidence_server.git import objects
from evidence_server.host.source import LINES_BYTES
from evidence_server.tools.source import texts
from evidence_server.tools.source.table import TABLE
from tests.support.replies import page_count, shown
from tests.support.repos import numbered


@pytest.fixture
def tools_for(repo, opened):
    """The source of a commit that holds these files and changes none of them."""
    return lambda files: opened(repo.commit(files).commit(), commit="HEAD")


def test_a_read_has_the_form_of_an_evidence_page_without_unread_chunks(edited, opened):
    reply = opened(edited).source.call("source_read", {"path": "src/app.py", "lines": "9-10"})
    first, *rest = reply.text.split("\n")
    assert re.fullmatch(r"evidence [0-9a-f]{8} \| source_read \| page 1 of 1", first)
    assert rest == [
        "## src/app.py | new side | lines 9-10 of 20",
        "9 app 9",
        "10 total = price * count",
        "-- end of page 1 of 1",
    ]
    assert reply.chunks == ()


def test_lines_select_one_range_which_may_run_past_the_end(tools_for):
    tools = tools_for({"f": numbered("n", 60_000)})
    for lines, numbers in (
        (7, [7]),
        ("1-2", [1, 2]),
        ("45000 - 45001", [45_000, 45_001]),
        ("59999-", [59_999, 60_000]),
        ("60000-99999", [60_000]),
    ):
        assert tools.numbered("read", path="f", lines=lines) == [("f", number, f"n {number}") for number in numbers]


def test_bad_arguments_say_how_to_recover(edited, opened):
    tools = opened(edited)
    app = {"path": "src/app.py"}
    for tool, arguments, start in (
        ("read", {}, "invalid_arguments: give path, for a file, or name"),
        ("read", app | {"lines": "21"}, "not_found: no line 21; the file has 20 lines"),
        ("read", app | {"lines": "0"}, "invalid_arguments: lines count upwards from 1"),
        ("read", app | {"lines": "5-3"}, "invalid_arguments: lines count upwards from 1"),
        ("read", app | {"lines": "1,5"}, "invalid_arguments: lines takes one range"),
        ("read", app | {"side": "both"}, "invalid_arguments: side"),
        ("read", app | {"page": 2}, "not_found: no page 2"),
        ("read", {"path": "src"}, "invalid_arguments: path must be one file, such as 'src/app.py'"),
        ("read", {"path": "util.py"}, "not_found: no path on the new side matches 'util.py'. Nearest: src/util.py"),
        ("list", {"path": "*.rs"}, "not_found: no path"),
        ("list", {"path": "*" * 300}, "invalid_arguments: a glob takes at most"),
        ("list", {"expand": True}, "invalid_arguments: unknown argument expand"),
        ("search", {"term": "x", "path": "lib"}, "not_found: no path"),
        ("search", {"term": "x", "page": 2}, "not_found: no page 2"),
        ("search", {"term": "a\nb"}, "invalid_arguments: term must lie within one line"),
        ("search", {"term": ""}, "invalid_arguments: term"),
        ("write", {}, "invalid_arguments: no such tool"),
    ):
        assert tools.call(tool, **arguments).startswith(f"error: {start}")


def test_pages_give_back_every_line_escaped(tools_for):
    lines = [b"\x1b" * 9000, b"", "é\u202e".encode() * 3000, b"-- end of page\r", b"@@ -5 +5 @@", b"\xff"] * 3
    tools = tools_for({"f": b"\n".join(lines)})
    assert tools.numbered("read", path="f") == [("f", number, shown(line)) for number, line in enumerate(lines, 1)]
    assert tools.source.lines("./f") == list(map(shown, lines))
    assert tools.call("read", path="f").endswith('next: source_read {"path": "f", "page": 2}')


def test_odd_and_long_names_are_accepted_back_as_listed(tools_for):
    names = [b"new\nline", b"bad\xff", b"bad\\xff", b"-p", b":(top)x", b"st*r", b"/".join([b"long" * 50] * 4)]
    tools = tools_for({name: f"{number}\n" for number, name in enumerate(names)})
    listed = [row.removeprefix("file ") for row in tools.rows(path="*")[1:]]
    assert sorted(tools.read(path)[0] for path in listed) == list("0123456")


def test_a_list_shows_a_folders_entries_or_a_globs_files(repo, opened):
    repo.commit({"a/x.py": "", "a/deep/y.py": "", "a/deep/z.md": "", "a.py": "", "a0": ""})
    tools = opened(repo.write({"a/x.py": "edited\n"}))
    assert tools.rows() == ["total: 5 files", "folder a/ | 3 files", "file a.py", "file a0"]
    assert tools.rows(path="./a/") == ["total: 3 files", "folder a/deep/ | 2 files", "file a/x.py | modified"]
    assert tools.rows(path="a/**/*.py") == ["total: 2 files", "file a/deep/y.py", "file a/x.py | modified"]


def test_a_long_list_is_paged(tools_for):
    names = [f"{'name' * 20}{number:03}" for number in range(300)]
    assert tools_for(dict.fromkeys(names, "")).rows()[1:] == [f"file {name}" for name in names]


@pytest.mark.parametrize(("term", "ignore_case"), [("get_queryset", False), ("Http404", True), ("(self, *", False)])
@pytest.mark.long
def test_a_search_of_django_finds_what_git_grep_finds(django, opened, term, ignore_case):
    options = ["-i"] if ignore_case else []
    printed = django.git("grep", "-F", "-I", "-n", *options, "-e", term, "HEAD").decode()
    expected = [(path, int(number)) for path, number in re.findall(r"^HEAD:(.*?):(\d+):", printed, re.M)]
    tools = opened(django, commit="HEAD", exclude=["*.po"])
    assert [hit[:2] for hit in tools.search(term, ignore_case=ignore_case)] == expected
    assert f"| {len(expected)} matches in " in tools.call("search", term=term, ignore_case=ignore_case)


def test_full_pages_of_hits_fit_and_account_for_every_match(tools_for):
    counts = {f"{'p' * (number * 5)}{number:02}": 1 + number * 7 % 61 for number in range(40)}
    tools = tools_for({path: f"{'x' * 300} hit hit {'y' * 300}\n" * count for path, count in counts.items()})
    hits = tools.search("hit")
    assert [hit[:2] for hit in hits] == [(path, line) for path in sorted(counts) for line in range(1, counts[path] + 1)]
    assert all("hit" in text for _, _, text in hits)
    totals = re.findall(r"^count (\d+) in ", tools.call("search", term="hit"), re.M)
    assert sum(map(int, totals)) == len(hits)


def test_a_term_on_every_line_is_counted_exactly_and_paged_to_its_end(tools_for):
    tools = tools_for({"f": "e e\n" * 300_000})
    first = tools.call("search", term="e")
    assert "| 300000 matches in 1 file |" in first
    assert tools.call("search", term="e", page=page_count(first)).split("\n")[-2] == "300000 e e"


def test_case_is_ignored_as_in_the_evidence_and_the_match_is_in_view(tools_for):
    tools = tools_for({"f": f"Größe\n{'ẞ' * 400} GRÖSSE {'z' * 400}\ngrosse\n"})
    assert tools.search("größe") == []
    hits = tools.search("größe", ignore_case=True)
    assert [number for _, number, _ in hits] == [1, 2]
    assert "GRÖSSE" in hits[1][2]


def test_a_term_copied_with_an_escape_gets_a_note(tools_for):
    assert "\nnote: " in tools_for({"f": "end\r\n"}).call("search", term="end\\r")


def test_a_search_for_a_pattern_that_finds_nothing_says_that_terms_are_literal(tools_for):
    assert "terms are literal" in tools_for({"f": "load\nsave\n"}).call("search", term="load|save")


def test_a_matching_line_is_whole_up_to_300_bytes_and_fits_a_page_with_the_most_context(tools_for):
    line = "a" * 296 + "term"
    tools = tools_for({"f.py": f"def {'f' * 400}():\n" + f" {'b' * 400}\n" * 30 + f"{line}\n" + f"{'c' * 400}\n" * 30})
    assert ("f.py", 32, line) in tools.search("term", context=20)


def test_a_search_names_what_it_could_not_search(repo, opened, monkeypatch):
    monkeypatch.setattr(texts, "FILE_BYTES", 100)
    repo.write({"text": "term\n", "logo": b"\0term", "huge": "term\n" * 30, "secret": "term\n"}).git("add", "-A")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    repo.git("commit", "-qm", "all")
    tools = opened(repo, commit="HEAD", exclude=["secret"])
    first, not_searched, *_ = tools.call("search", term="term").split("\n")
    assert "| 1 matches in 1 file | 1 file could not be searched |" in first
    assert not_searched.startswith(
        "not searched: 1 larger than 16 MiB (huge); 1 submodule (vendor); 1 binary; 1 excluded or withheld;"
    )
    assert tools.call("read", path="huge").startswith("error: too_large: ")
    assert tools.call("search", term="term", path="huge").startswith("error: too_large: ")
    assert "no text: submodule" in tools.call("read", path="vendor")


def test_a_repository_of_too_many_files_is_refused_not_listed_in_part(edited, opened, monkeypatch):
    monkeypatch.setattr(objects, "OUTPUT_BYTES", 100)
    assert opened(edited).call("search", term="x").startswith("error: too_large: ")


def test_results_are_the_same_when_no_text_is_kept_in_memory(edited, opened, monkeypatch):
    kept = opened(edited).search("o")
    monkeypatch.setattr(texts, "KEPT_BYTES", 0)
    assert len(kept) == 4
    assert opened(edited).search("o") == kept


def test_lines_are_only_given_for_a_text_file_of_usual_size(tools_for):
    source = tools_for({"logo": b"\0", "big": b"x" * (LINES_BYTES + 1), "folder/f": "1\n"}).source
    for path in ("logo", "big", "folder", "folder/*", "absent", "", "\ud800"):
        assert source.lines(path) is None, path


def test_every_schema_is_flat_with_one_described_type_a_field():
    for tool in TABLE.values():
        for field in tool.arguments.flat_schema()["properties"].values():
            assert field["type"] in ("string", "integer", "boolean")
            assert field["description"]


def test_huge_files_among_many_leave_no_other_unsearched(repo, opened, monkeypatch):
    monkeypatch.setattr(texts, "FILE_BYTES", 100)
    files = {f"{number:03}": f"term {number}\n" * (30 if number % 50 in (0, 49) else 1) for number in range(300)}
    first = opened(repo.commit(files), commit="HEAD").call("search", term="term").partition("\n")[0]
    assert "288 matches in 288 files | 12 files could not be searched" in first
