"""For any bytes, paths and page size, the pages join up to the whole patch and stay in bounds."""

import fnmatch
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_server import Tools
from evidence_server.escapes import raw_path, show_path
from evidence_server.patterns.globs import compile_glob
from tests.support.replies import Captured, accounted, lines_of, shown
from tests.support.repos import addition

ODD = [b"\r", b"\x1b[2J", b"\x00", b"\xff", b"\xe2\x80", b"\\", b"\\x41", b"## ", b"-- end", b"ab", b"\t"]
ODD += [text.encode() for text in ("é", "語", "😀", "\u202e", "\u2028", "\x85")]
PIECE = st.sampled_from(ODD) | st.binary(max_size=6)
LINE = st.lists(st.tuples(PIECE, st.sampled_from([1, 1, 1, 40, 2500])), max_size=3).map(
    lambda parts: b"".join(piece * times for piece, times in parts).replace(b"\n", b"")
)
HUNK = st.tuples(
    st.sampled_from([0, 7, 990, 99_999_990]),
    st.lists(st.tuples(st.sampled_from(" +-"), LINE), max_size=6),
    st.sampled_from([1, 1, 30]),
)
NAME = st.lists(st.sampled_from([*ODD, b"/", b"\n", b" "]), max_size=5).map(lambda parts: b"f" + b"".join(parts) + b"z")
PAGE = st.sampled_from([8000, 65536]) | st.integers(8000, 65536)


def octal(name):
    return b"".join(b"\\%03o" % byte for byte in name)


def build(files):
    """A patch, and the lines that it holds."""
    patch, expected = [], []
    for name, hunks in sorted(files.items(), key=lambda file: show_path(file[0])):
        patch.append(b'--- "a/%b"\n+++ "b/%b"\n' % (octal(name), octal(name)))
        old = new = 1
        for gap, lines, times in hunks:
            lines = [*(lines * times if sum(len(text) for _, text in lines) < 2000 else lines), ("+", b"last")]
            old, new = old + gap, new + gap
            counts = [sum(marker != other for marker, _ in lines) for other in "+-"]
            patch.append(b"@@ -%d,%d +%d,%d @@\n" % (old, counts[0], new, counts[1]))
            for marker, text in lines:
                patch.append(marker.encode() + text + b"\n")
                expected.append((show_path(name), old if marker == "-" else new, marker, text))
                old, new = old + (marker != "+"), new + (marker != "-")
    return b"".join(patch), expected


def in_bounds(pages, size):
    for page in pages:
        assert len(page.encode()) <= size
        assert page.splitlines() == page.split("\n")
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", page)
        assert [line.startswith("-- end") for line in page.split("\n")].count(True) == 1
    return pages


@given(st.dictionaries(NAME, st.lists(HUNK, min_size=1, max_size=3), min_size=1, max_size=4), PAGE)
def test_reading_and_searching_are_whole_and_bounded(files, size):
    patch, expected = build(files)
    found = Captured(patch=patch)
    found.tools = Tools(found.evidence, page_bytes=size)
    assert found.patch == patch
    pages = in_bounds(found.pages("read"), size)
    assert lines_of(pages) == [(path, number, marker, shown(text)) for path, number, marker, text in expected]
    assert "| unread chunks: none" in pages[-1].split("\n")[-1]
    for term in ("ab", "語", "ba"):
        hits = [line[:3] for line in expected if term.encode() in line[3]]
        pages = in_bounds(found.pages("search", term=term), size)
        assert f"| {len(hits)} matches in " in pages[0]
        assert [line[:3] for line in lines_of(pages)] == hits
        assert all(term in preview for *_, preview in lines_of(pages))


@settings(max_examples=25)
@given(st.lists(st.tuples(NAME, st.sampled_from([1, 30]), st.sampled_from([1, 3, 200])), min_size=1, max_size=6), PAGE)
def test_one_list_call_accounts_for_every_path(folders, size):
    names = {name * length + b"/%d/%d" % (n % 7, n) for name, length, count in folders for n in range(count)}
    found = Captured(patch=b"".join(addition(octal(name), b"x") for name in names))
    found.tools = Tools(found.evidence, page_bytes=size)
    (overview,) = in_bounds(found.pages("list"), size)
    paths, folded, remainder = accounted(overview)
    assert len(paths) + sum(map(int, re.findall(r"^folder .* (\d+) files", overview, re.M))) + remainder == len(names)
    for folder, count in folded.items():
        assert "…" in folder or sum(path.startswith(folder) for path in found.rows) == count
    assert len(accounted("\n".join(in_bounds(found.pages("list", expand=True), size)))[0]) == len(names)
    scattered = ",".join(map(str, range(1, min(len(names), 400) + 1, 2)))
    in_bounds([*found.pages("read", chunks=scattered), *found.pages("list", unread=True), *found.pages("list")], size)


@settings(max_examples=500)
@given(st.lists(PIECE | st.sampled_from([b"\\u202e", b"\\x5c", b"x", b"u", b"41", b"\n"])).map(b"".join))
def test_a_paths_escapes_are_reversible(name):
    assert raw_path(show_path(name)) == name


@settings(max_examples=500)
@given(st.text("ab/*?[]!-", max_size=7).filter(lambda glob: "**/" not in glob), st.text("ab/[]-", max_size=6))
def test_globs_agree_with_fnmatch(glob, path):
    names = [path[:end] for end in range(len(path) + 1) if path[end : end + 1] in ("", "/")]
    assert bool(compile_glob(glob).match(path)) == any(fnmatch.fnmatchcase(name, glob) for name in names)
