"""Patches as tools print them and people save them. The real tools make them, and `git apply` is the oracle."""

import codecs
import contextlib
import os
import re
import shutil
import subprocess
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence_server import EvidenceError, capture
from evidence_server.escapes import show_path
from tests.support import run
from tests.support.replies import Captured
from tests.support.repos import Repo, addition, numbered

EDIT = "modified +1 -1"
PLAIN = {"lib/one.txt": EDIT, "two.txt": EDIT}
BEFORE = numbered("row", 9)
AFTER = BEFORE.replace("row 5", "fifth")
QUOTING_MESSAGE = "Edit\n\n--- a/ghost\n+++ b/ghost\n@@ -1 +1 @@\n-a\n+b\n\nBinary files a and b differ\n- a list"


@pytest.fixture
def change(repo):
    return repo.commit(dict.fromkeys(PLAIN, BEFORE)).commit(dict.fromkeys(PLAIN, AFTER), QUOTING_MESSAGE)


@pytest.fixture
def plain(change):
    return change.git("diff", "HEAD~")


@pytest.fixture
def folders(change, tmp_path):
    """Runs diff on the two sides of the change, with an added text file and an added binary one."""
    for side, text in (("old", BEFORE), ("new", AFTER)):
        change.write({tmp_path / side / path: text for path in PLAIN})
    change.write({tmp_path / "new/more.txt": "more\n", tmp_path / "new/x.bin": b"\0"})
    return lambda *flags: subprocess.run(["diff", *flags, "old", "new"], cwd=tmp_path, capture_output=True).stdout


def assert_plain(found):
    assert found.rows == PLAIN
    assert not found.notices
    assert found.changed() == ["5-row 5", "5+fifth"] * 2


@pytest.mark.parametrize(
    "command",
    [
        "diff HEAD~",
        "diff -U0 HEAD~",
        "diff --no-prefix HEAD~",
        "diff --color=always HEAD~",
        "diff --stat -p HEAD~",
        "-c diff.mnemonicPrefix=true diff HEAD~",
        "show",
        "show --color=always",
        "format-patch -1 --stdout",
        "format-patch -1 --stdout --no-stat --base=HEAD~",
    ],
)
def test_what_git_prints(change, command):
    assert_plain(Captured(patch=change.git(*command.split())))


SAVED = {
    "utf-8 mark": lambda patch: codecs.BOM_UTF8 + patch,
    "crlf": lambda patch: patch.replace(b"\n", b"\r\n"),
    "powershell": lambda patch: patch.decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda patch: codecs.BOM_UTF16_BE + patch.decode().encode("utf-16-be"),
    "utf-32": lambda patch: patch.decode().encode("utf-32"),
    "markdown": lambda patch: b"Please look:\n\n- soon\n\n```diff\n" + patch + b"```\n",
    "no last newline": lambda patch: patch[:-1],
    "blank lines around": lambda patch: b"\n\n" + patch + b"\n  \n\n",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_saved_patch_gives_the_token_of_the_clean_one(plain, save):
    assert Captured(patch=save(plain)).token == Captured(patch=plain).token


def test_padding_from_a_terminal_is_removed_with_a_notice(plain):
    found = Captured(patch=b"".join(line.ljust(80) + b"\n" for line in plain.splitlines()))
    assert found.patch == plain
    assert found.rows == PLAIN
    assert "padded" in found.notices


@pytest.mark.parametrize(
    "hunks", [b"@@ -0,1 +1 @@\n-a\n+b\n", b"@@ -5 +5 @@\n-a\n+b\n@@ -1,0 +6 @@\n+c\n@@ -5 +7 @@\n-a\n+b\n"]
)
def test_hunks_that_would_give_a_line_no_number_or_two_lines_one_are_refused(hunks):
    """Found by fuzzing with atheris."""
    with pytest.raises(EvidenceError, match="starts at line 0 or before"):
        Captured(patch=b"--- a/f\n+++ b/f\n" + hunks)


def test_trimmed_blank_context_lines_are_restored(repo):
    patch = repo.commit({"f": "a\n\n\nb\n"}).write({"f": "a\n\n\nc\n"}).git("diff")
    assert Captured(patch=patch.replace(b"\n \n \n", b"\n\n\n")).patch == patch


def test_carriage_returns_and_colours_in_content_are_kept(repo):
    patch = repo.commit({"f": "a\r\n"}).write({"f": "\x1b[31mb\r\n"}).git("diff")
    assert Captured(patch=patch).patch == Captured(patch=patch.replace(b"\n", b"\r\n")).patch == patch


def test_a_mark_before_a_rename(change):
    change.commit({"a-old": numbered("m")}).commit(
        {"a-old": None, "a-new": numbered("m"), **dict.fromkeys(PLAIN, BEFORE)}
    )
    found = Captured(patch=codecs.BOM_UTF8 + change.git("diff", "HEAD~"))
    assert found.rows == PLAIN | {"a-new": "renamed +0 -0"}
    assert found.changes["a-new"]["old_path"] == "a-old"


def test_crlf_leaves_no_carriage_return_in_the_names_of_textless_changes(repo):
    repo.commit({"old": numbered("m")}).commit({"e1": "", "e2": "", "old": None, "new": numbered("m"), "t": "text\n"})
    rows = Captured(patch=repo.git("diff", "HEAD~").replace(b"\n", b"\r\n")).rows
    assert rows == {"e1": "added +0 -0", "e2": "added +0 -0", "new": "renamed +0 -0", "t": "added +1 -0"}


def test_a_rename_and_an_addition_at_one_path_share_a_row_and_say_so():
    rename = b"diff --git a/old b/new\nsimilarity index 100%\nrename from old\nrename to new\n"
    found = Captured(patch=rename + addition(b"new", b"text"))
    assert found.rows == {"new": "renamed +1 -0"}
    assert "both renames a file to this path and adds it" in found.notices


def test_binary_data_is_cut_to_the_stub(change):
    found = Captured(patch=change.commit({"x.bin": b"\0" + os.urandom(500)}).git("diff", "--binary", "HEAD~2"))
    assert found.rows == PLAIN | {"x.bin": "added +0 -0"}
    assert found.changes["x.bin"]["binary"]
    assert found.patch.endswith(b"\nBinary files /dev/null and b/x.bin differ\n")


def test_diff_with_new_files(folders):
    found = Captured(patch=folders("-ruN"))
    assert found.rows == PLAIN | {"more.txt": "added +1 -0", "x.bin": "modified +0 -0"}
    assert found.changes["x.bin"]["binary"]


def test_diff_that_only_names_new_files(folders):
    found = Captured(patch=folders("-ru"))
    assert found.rows == PLAIN
    assert "more.txt" in found.notices
    assert "x.bin" in found.notices


def test_diff_in_colour_or_in_another_language(folders):
    assert Captured(patch=folders("-ruN", "--color=always")).token == Captured(patch=folders("-ruN")).token
    assert "Nur in new: more.txt" in Captured(patch=folders("-ru").replace(b"Only in", b"Nur in")).notices


def test_what_subversion_only_names_gets_a_notice(plain):
    index = b"Index: %b\n" + b"=" * 67 + b"\n"
    properties = b"--- dir\t(revision 1)\n+++ dir\t(working copy)\n\nProperty changes on: dir\n"
    found = Captured(patch=index % b"moved" + index % b"dir" + properties + plain)
    assert found.rows == PLAIN
    assert "Index: moved" in found.notices
    assert "changes on: dir" in found.notices


def test_mails_from_a_list(change):
    change.git("commit", "--amend", "-m", f"Für {QUOTING_MESSAGE}")
    mails = change.git("format-patch", "-1", "--stdout", "--cover-letter", "--interdiff=HEAD~")
    found = Captured(patch=re.sub(rb"(?m)^From \w{40} .*", b"From mboxrd@z Thu Jan  1 00:00:00 1970", mails))
    assert found.rows == PLAIN
    assert found.manifest["source"]["subjects"] == ["Für Edit"]
    with pytest.raises(EvidenceError, match=r"encoded as quoted-printable.*git am"):
        Captured(patch=mails.replace(b"Encoding: 8bit", b"Encoding: quoted-printable"))


@pytest.mark.parametrize("command", ["format-patch -1 --stdout", "diff --stat -p HEAD~"])
def test_a_cut_that_leaves_a_valid_patch_gets_a_notice_where_it_shows(change, command):
    whole = change.git(*command.split())
    assert "counts more files" in Captured(patch=whole[: whole.rindex(b"diff --git")]).notices
    assert "last line may have been cut" in Captured(patch=addition(b"f", b"x = 1")[:-3]).notices


def test_a_header_whose_text_git_left_out_is_a_withheld_row(change):
    found = Captured(patch=change.commit({"lib/one.txt": None, "two.txt": BEFORE}).git("diff", "-D", "HEAD~"))
    assert found.changes["lib/one.txt"]["labels"] == ["withheld"]


def test_a_submodule_log_gets_a_notice(plain):
    found = Captured(patch=b"Submodule vendor 1234567..89abcde:\n  > A subject\n" + plain)
    assert found.rows == PLAIN
    assert "vendor" in found.notices


@pytest.mark.parametrize("command", ["log -p -2", "format-patch -2 --stdout"])
def test_a_series_is_accepted_only_if_its_commits_share_no_path(change, command):
    change.commit({"three": "3\n"}, "Add three")
    found = Captured(patch=change.git(*command.split()))
    assert found.rows == PLAIN | {"three": "added +1 -0"}
    assert sorted(found.manifest["source"]["subjects"]) == ["Add three", "Edit"]
    for files in ({"three": "4\n"}, {"three": None, "moved": "4\n"}):
        with pytest.raises(EvidenceError, match=r"three is changed twice.*git diff BASE\.\.\.HEAD"):
            Captured(patch=change.commit(files).git(*command.split()))


def test_a_merges_combined_diff_is_a_notice_or_alone_an_error(change, plain):
    change.git("checkout", "-qb", "side", "HEAD~")
    change.commit({"two.txt": BEFORE.replace("row 5", "other")}).git("merge", "main", check=False)
    merge = change.commit({"two.txt": BEFORE.replace("row 5", "both")}).git("show")
    found = Captured(patch=merge + b"\n" + plain)
    assert found.rows == PLAIN
    assert found.notices == "a merge's combined diff is not covered: two.txt"
    with pytest.raises(EvidenceError, match="combined diff"):
        Captured(patch=merge)


def test_a_path_that_climbs_is_only_a_name(tmp_path):
    (tmp_path / "secret").write_text("PRIVATE\n")
    before = set(tmp_path.iterdir())
    done = run("read", "--patch", "-", "--path", "../secret", cwd=tmp_path / "home", stdin=addition(b"../secret", b"x"))
    assert "\n1+x\n" in done.out
    assert "PRIVATE" not in done.out
    assert set(tmp_path.iterdir()) == before | {tmp_path / "store"}


def test_a_patch_cut_anywhere_in_a_section_is_an_error_with_its_line(plain):
    lines = plain.splitlines(keepends=True)
    for count in range(len(lines) // 2 + 1, len(lines)):
        with pytest.raises(EvidenceError, match=f"line {count}: .*cut short"):
            Captured(patch=b"".join(lines[:count]))


@pytest.mark.parametrize("extra", [b"+smuggled\n", b"-smuggled\n", b" same\n+smuggled\n", b"\n+smuggled\n"])
def test_lines_past_a_hunks_count_are_an_error(plain, extra):
    with pytest.raises(EvidenceError, match=f"line {len(plain.splitlines()) + 1}: the hunk has more lines"):
        Captured(patch=plain + extra)


def test_change_lines_after_prose_get_a_notice(plain):
    assert "outside every hunk" in Captured(patch=plain + b"some words\n+smuggled\n").notices


def test_other_forms_are_refused_by_name(change, folders):
    change.commit({"indented": "  a b\n"}).write({"indented": "  a c\n"})
    forms = {
        "context diff": folders("-rc"),
        "normal diff": folders("-r"),
        "word diff": change.git("diff", "--word-diff", "HEAD~2", "HEAD~"),
        "changes no line.*word diff": change.git("diff", "--word-diff"),
        "HTML page": b"<!DOCTYPE html>\n<title>Log in</title>\n",
        "no file's diff": change.git("diff", "--stat"),
    }
    for name, patch in forms.items():
        with pytest.raises(EvidenceError, match=f"{name}.*Make a unified diff"):
            Captured(patch=patch)


def test_empty_missing_and_wrongly_encoded_input(plain, tmp_path):
    assert "should have produced it probably failed" in run("capture", "--patch", "-", status=1).err
    with pytest.raises(EvidenceError, match="No such file"):
        capture(patch=tmp_path / "absent.patch")
    with pytest.raises(EvidenceError, match="no byte-order mark"):
        Captured(patch=plain.decode().encode("utf-16-le"))
    with pytest.raises(EvidenceError, match="bare carriage return"):
        Captured(patch=plain.replace(b"\n", b"\r"))
    with pytest.raises(EvidenceError, match="is not utf-16"):
        Captured(patch=plain.decode().encode("utf-16")[:-1])


NAMES = st.lists(
    st.sampled_from([b"a", b"b/x", b" ", b" b", b'"', b"\\", b"\t", b"\n", b"\xc3\xa9", b"\xff"]), max_size=3
)
LINES = [
    b"x",
    b"y",
    b"",
    b" ",
    b"-- a/x",
    b"++ b/x",
    b"@@ -1 +1 @@",
    b"diff --git a/x b/x",
    b"\\ No",
    b"-",
    b"- ",
    b"z\r",
]
CONTENT = st.lists(st.sampled_from([*LINES, b"\xe9", b"\0"]), max_size=12).map(b"\n".join)
TREES = st.dictionaries(NAMES.map(lambda parts: b"".join(parts) + b".f"), CONTENT, max_size=4)


@given(TREES, TREES, st.sampled_from(["-U0", "-U3", "--binary"]))
@pytest.mark.long
def test_counts_agree_with_git_apply_and_with_capturing_the_repository(tmp_path, old, new, flag):
    repo = Repo(tempfile.mkdtemp(dir=tmp_path) + "/repo").commit(old | {"always": "1\n", "moved": numbered("m")})
    new = dict(zip(old, reversed(old.values()), strict=True)) | new
    repo.commit(dict.fromkeys(old) | new | {"always": "2\n", "moved": None, 'now "here"': numbered("m", 21)})
    patch = repo.git("diff", flag, "HEAD~")
    expected = {}
    for row in repo.git("apply", "--numstat", "-z", "--unidiff-zero", stdin=patch).split(b"\0")[:-1]:
        added, removed, path = row.split(b"\t", 2)
        expected[show_path(path)] = None if added == b"-" else (int(added), int(removed))
    found = Captured(patch=patch)
    assert {p: None if c["binary"] else (c["added"], c["removed"]) for p, c in found.changes.items()} == expected
    direct = Captured(repo, commit="HEAD")
    assert found.rows.keys() == direct.rows.keys()
    for path, change in found.changes.items():
        if change["binary"]:  # only the repository can show text that took a binary's place
            assert direct.changes[path]["binary"]
        else:
            assert found.rows[path] == direct.rows[path]
            assert found.changed(path=path) == direct.changed(path=path)
    shutil.rmtree(repo)


@given(st.data())
def test_a_mangled_patch_is_read_or_refused_and_never_crashes(plain, data):
    lines = plain.splitlines(keepends=True)
    mangled = b"".join(data.draw(st.lists(st.sampled_from(lines) | st.binary(max_size=4), max_size=6)))
    place = data.draw(st.integers(0, len(plain)))
    with contextlib.suppress(EvidenceError):
        found = Captured(patch=plain[:place] + mangled + plain[place:])
        assert len(found.changed()) == sum(c["added"] + c["removed"] for c in found.changes.values())
