"""Patches whose headers or line starts are not git's: `glab mr diff`, `diff -T`, and headers that disagree."""

import subprocess

import pytest

from evidence_server import EvidenceError
from tests.support.replies import Captured
from tests.support.repos import numbered

HUNK = "@@ -1,2 +1,2 @@\n same\n-old\n+new\n"
EDIT, MOVE = "modified +1 -1", "renamed +1 -1"


def read(*sections):
    """Each section is an old name, a new name and what follows them, which is all that glab prints."""
    return Captured(patch="".join(f"--- {old}\n+++ {new}\n{body}" for old, new, body in sections).encode())


def old_paths(found):
    return {path: change["old_path"] for path, change in found.changes.items() if change["old_path"]}


@pytest.mark.parametrize(
    ("old", "new"), [("src/x.py", "lib/x.py"), ("x.py", "lib/x.py"), ("x.py", "y.py"), ("old/x.py", "new/x.py")]
)
def test_glab_moves_a_file(old, new):
    found = read((old, new, HUNK), ("docs/y.md", "docs/y.md", HUNK))
    assert found.rows == {new: MOVE, "docs/y.md": EDIT}
    assert old_paths(found) == {new: old}
    assert not found.notices


def test_a_move_alone_could_be_two_prefixes_and_says_so():
    found = read(("src/x.py", "lib/x.py", HUNK))
    assert old_paths(found) == {"lib/x.py": "src/x.py"}
    assert found.notices.endswith("may be a prefix: lib/x.py")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a/d/x", "b/d/x"),
        ("old/d/x", "new/d/x"),
        ("proj.orig/d/x", "proj/d/x"),
        ("d/x.orig", "d/x"),
        ("v1/d/x\t2024-01-01 00:00:00", "v2/d/x\t2024-01-02 00:00:00"),
    ],
)
def test_two_copies_of_a_file_are_no_rename(old, new):
    found = read((old, new, HUNK))
    assert found.rows == {"d/x": EDIT}
    assert not found.notices


@pytest.mark.parametrize("above", ["diff -ru v1/x v2/x\n", "Index: v2/x\n" + "=" * 67 + "\n"])
def test_nor_are_they_under_a_line_of_diffs_own(above):
    assert Captured(patch=f"{above}--- v1/x\n+++ v2/x\n{HUNK}".encode()).rows == {"x": EDIT}


def test_glab_renames_a_file_without_editing_it():
    found = read(("before.py", "after.py", ""), ("x", "x", HUNK))
    assert found.rows == {"after.py": "renamed +0 -0", "x": EDIT}
    assert old_paths(found) == {"after.py": "before.py"}
    assert found.notices.endswith("GitLab may have left out their edits: after.py")


def test_a_rename_at_the_very_end_may_have_lost_its_hunks():
    found = read(("x", "x", HUNK), ("before.py", "after.py", ""))
    assert found.rows == {"after.py": "renamed +0 -0", "x": EDIT}
    assert found.notices.endswith("may be cut short: after.py")


def test_glab_adds_deletes_and_omits():
    found = read(
        ("new.pb.go", "new.pb.go", "@@ -0,0 +1 @@\n+code\n"),
        ("huge", "huge", ""),
        ("gone", "gone", "@@ -1 +0,0 @@\n-text\n"),
        ("d/logo.png", "d/logo.png", "Binary files /dev/null and b/d/logo.png differ\n"),
        ("last", "last", ""),
    )
    assert {path: (c["status"], c["labels"], c["binary"]) for path, c in found.changes.items()} == {
        "new.pb.go": ("added", [], False),
        "huge": ("modified", ["withheld"], False),
        "gone": ("deleted", [], False),
        "d/logo.png": ("added", [], True),
        "last": ("modified", ["withheld"], False),
    }


@pytest.mark.parametrize("names", [("a/x", "b/x"), ("x", "x")])
def test_a_lone_header_is_still_a_cut_patch(names):
    with pytest.raises(EvidenceError, match="cut short"):
        read((*names, ""))


DELETION = "deleted file mode 100644\n--- {}\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
RENAME = "similarity index 50%\nrename from x\nrename to y\n"


@pytest.mark.parametrize(
    "section",
    [
        "a/x b/x\n" + DELETION.format("a/other"),
        "a/x b/x\n" + DELETION.format("a/d/x"),
        "a/x b/other\n" + DELETION.format("a/x"),
        "a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/other\n@@ -0,0 +1 @@\n+new\n",
        f"a/x b/x\n--- a/x\n+++ b/other\n{HUNK}",
        f"a/x b/y\n{RENAME}--- a/x\n+++ b/other\n{HUNK}",
        f"a/x b/y\n{RENAME}--- a/x\n+++ b/deep/y\n{HUNK}",
    ],
)
def test_headers_that_name_two_files_are_refused(section):
    with pytest.raises(EvidenceError, match=r"line 2: .*two different files"):
        Captured(patch=f"Some words\ndiff --git {section}".encode())


def test_headers_that_differ_only_as_tools_write_them_are_read(repo):
    assert Captured(patch=f"diff --git a/d/x b/d/x\n--- d/x\n+++ d/x\n{HUNK}".encode()).rows == {"d/x": EDIT}
    two_files = repo.write({"one": "1\n", "two": "2\n"}).git("diff", "--no-index", "one", "two", check=False)
    assert Captured(patch=two_files).rows == {"two": EDIT}
    repo.commit({"x": numbered("x")}).commit({"x": None, "y": numbered("x", 21)})
    assert Captured(patch=repo.git("show", "--src-prefix=v1/old/", "--dst-prefix=v1/new/")).rows == {
        "y": "renamed +1 -0"
    }


@pytest.fixture
def diff(repo):
    def compare(old, new, *flags):
        repo.write({"old/f": old, "new/f": new})
        paths = ("old", "new") if "-r" in flags else ("old/f", "new/f")
        return subprocess.run(["diff", *flags, *paths], cwd=repo, capture_output=True).stdout

    return compare


@pytest.mark.parametrize("flags", [["-u"], ["-u", "--suppress-blank-empty"], ["-r", "-U0"]])
def test_initial_tabs_are_removed(diff, flags):
    sides = "a\n\n\tb\n-c\n" + numbered("n") + "z", "a\n\n\tB\n\n+c\n" + numbered("n") + "Z"
    found = Captured(patch=diff(*sides, "-T", *flags))
    assert found.changed() == ["3-\tb", "4--c", "3+\tB", "4+", "5++c", "25-z", "26+Z"]
    assert not found.notices


def test_initial_tabs_with_no_unchanged_line_are_removed_with_a_notice(diff):
    found = Captured(patch=diff("a\n", "b\n", "-uT"))
    assert found.changed() == ["1-a", "1+b"]
    assert "`diff -T`, so it was removed" in found.notices


@pytest.mark.parametrize(("flags", "doubtful"), [(["-u"], False), (["-r", "-U0"], False), (["-U0"], True)])
def test_indentation_is_kept(diff, flags, doubtful):
    found = Captured(patch=diff("all:\n\told\n", "all:\n\tnew\n", *flags))
    assert found.changed() == ["2-\told", "2+\tnew"]
    assert ("diff -T" in found.notices) == doubtful
