"""Repositories that break diff tools. Every capture here also proves that it changed nothing."""

import os

import pytest

from evidence_server import EvidenceError
from tests.support.replies import Captured
from tests.support.repos import Repo, numbered, snapshot

EDIT, NEW, GONE = "modified +1 -1", "added +1 -0", "deleted +0 -1"
LONG_AGO = (1_500_000_000, 1_500_000_000)


def look(repo, **options):
    before = snapshot(repo)
    try:
        return Captured(repo, **options)
    finally:
        assert snapshot(repo) == before


@pytest.fixture
def seeded(repo):
    return repo.commit({"a.txt": "one\n"})


@pytest.fixture
def with_submodule(seeded, tmp_path):
    library = Repo(tmp_path / "library").commit({"lib.txt": "1\n"}).commit({"lib.txt": "2\n"})
    seeded.git("-c", "protocol.file.allow=always", "submodule", "add", library, "sub")
    return seeded.commit()


@pytest.mark.parametrize(
    ("raw", "listed"),
    [
        ("a folder/ends in space ", None),
        ('"quoted" it\'s\\.txt', None),
        ("line\nbreak", "line\\x0abreak"),
        ("with\ttab", None),
        ("naïve 文書.txt", None),
        (b"na\xefve", "na\\xefve"),
        ("--cached", None),
        (":(glob)[ab]*", None),
        ("p b/q", None),
        ("b/c", None),
        ("looks\\xefescaped", "looks\\x5cxefescaped"),
    ],
)
def test_an_odd_name_is_one_path_that_can_be_read_back(repo, raw, listed):
    listed, raw = listed or raw, os.fsencode(raw)
    found = look(repo.commit({raw: "1\n"}).write({raw: "2\n", raw + b"2": "3\n"}))
    assert found.rows == {listed: EDIT, listed + "2": NEW}
    assert f"modified {listed} +1 -1" in found.call("list")
    assert found.changed(path=listed) == ["1-1", "1+2"]


def test_names_that_decode_alike_stay_apart(repo):
    found = look(repo.commit({b"\xfe": "a\n", b"\xff": "b\n"}).write({b"\xfe": "A\n", b"\xff": "B\n"}))
    assert found.rows == {"\\xfe": EDIT, "\\xff": EDIT}
    assert found.changed(path="\\xff") == ["1-b", "1+B"]


def test_two_renames_with_the_same_header_line(repo):
    repo.commit({"x": numbered("first"), "x b/y": numbered("second")})
    repo.write({"x": None, "x b": None, "y b/z": numbered("first"), "z": numbered("second")}).git("add", "-A")
    found = look(repo)
    assert found.patch.count(b"diff --git a/x b/y b/z\n") == 2
    assert {path: change["old_path"] for path, change in found.changes.items()} == {"y b/z": "x", "z": "x b/y"}


@pytest.mark.parametrize(("staged", "extra"), [(True, ""), (True, "more\n"), (False, "more\n")])
def test_a_rename_is_one_row(repo, staged, extra):
    repo.commit({"before": numbered("x")}).write({"before": None, "after": numbered("x")})
    if staged:
        repo.git("add", "-A")
    found = look(repo.write({"after": numbered("x") + extra}))
    assert found.rows == {"after": f"renamed +{int(bool(extra))} -0"}
    assert found.changes["after"]["old_path"] == "before"
    assert len(found.changes["after"]["chunks"]) == bool(extra)


def test_a_mode_change_has_no_chunks(seeded):
    (seeded / "a.txt").chmod(0o755)
    (change,) = look(seeded).changes.values()
    assert (change["old_mode"], change["new_mode"], change["chunks"]) == ("100644", "100755", [])


def test_modes_do_not_count_when_file_mode_is_off(seeded):
    seeded.git("config", "core.fileMode", "false")
    (seeded / "a.txt").chmod(0o755)
    assert look(seeded).rows == {}


def test_a_type_change_is_one_row_of_two_sections(repo):
    (repo / "was-link").symlink_to("z")
    repo.commit({"was-file": "text\n", "z": "1\n"}).write({"was-file": None, "was-link": None})
    (repo / "was-file").symlink_to("z")
    found = look(repo.write({"was-link": "text\n", "z": "2\n"}))
    assert found.rows == {"was-file": "type-changed +1 -1", "was-link": "type-changed +1 -1", "z": EDIT}
    assert found.patch.count(b"diff --git") == 5


@pytest.mark.parametrize("exclude", [[], ["q/in"]])
def test_files_and_folders_trade_places(repo, exclude):
    repo.commit({"p": "1\n", "q/in": "2\n"}).write({"p": None, "q": None}).write({"p/in": "3\n", "q": "4\n"})
    rows = look(repo, exclude=exclude).rows
    assert rows == {"p": GONE, "q/in": "deleted +0 -0" if exclude else GONE, "p/in": NEW, "q": NEW}


def test_empty_files_added(seeded):
    seeded.write({"staged": "", "loose": ""}).git("add", "staged")
    assert look(seeded).rows == {"staged": "added +0 -0", "loose": "added +0 -0"}


def test_an_empty_file_deleted(repo):
    assert look(repo.commit({"void": ""}).write({"void": None})).rows == {"void": "deleted +0 -0"}


@pytest.mark.parametrize(("old", "new"), [(b"\0a", b"\0b"), ("old\n".encode("utf-16"), "new\n".encode("utf-16"))])
def test_a_binary_edit_is_listed_and_search_says_it_skipped_it(repo, old, new):
    found = look(repo.commit({"data": old}).write({"data": new}))
    assert found.changes["data"]["binary"]
    assert found.changes["data"]["chunks"] == []
    assert "1 binary (data)" in found.call("search", term="new")


@pytest.mark.parametrize("ignored", [False, True])
def test_a_submodule_bump_shows_both_commits(with_submodule, ignored):
    if ignored:
        with_submodule.git("config", "-f", ".gitmodules", "submodule.sub.ignore", "all")
        with_submodule.commit()
    sub = Repo(with_submodule / "sub", create=False)
    ids = sub.id("HEAD"), sub.id("HEAD~")
    sub.git("checkout", "-q", "HEAD~")
    found = look(with_submodule)
    assert found.rows == {"sub": EDIT}
    assert (found.changes["sub"]["old_id"], found.changes["sub"]["new_id"]) == ids
    assert found.changes["sub"]["labels"] == ["submodule"]


def test_edits_inside_a_submodule_get_a_notice(with_submodule):
    found = look(with_submodule.write({"sub/lib.txt": "dirty\n"}))
    assert found.patch == b""
    assert "inside submodules" in found.notices
    assert found.notices.endswith(": sub")


def test_nested_repositories_get_a_notice(seeded):
    Repo(seeded / "grown").commit({"f": "1\n"})
    Repo(seeded / "unborn").write({"f": "1\n"})
    found = look(seeded)
    assert found.rows == {}
    assert "separate repositories are not covered: grown/, unborn/" in found.notices


def test_links_show_their_target_and_never_its_content(seeded, tmp_path):
    (tmp_path / "secret").write_text("PRIVATE\n")
    targets = {"dangling": "nowhere", "file": "../secret", "folder": "../home"}
    for name, target in targets.items():
        (seeded / name).symlink_to(target)
    found = look(seeded)
    assert found.rows == dict.fromkeys(targets, NEW)
    assert found.changed() == [f"1+{target}" for target in targets.values()]


def test_nothing_is_read_through_a_link_that_replaced_a_folder(repo, tmp_path):
    (tmp_path / "home/f").write_text("PRIVATE\n")
    repo.commit({"d/f": "1\n"}).write({"d": None})
    (repo / "d").symlink_to("../home")
    found = look(repo)
    assert found.rows == {"d": NEW, "d/f": GONE}
    assert b"PRIVATE" not in found.patch


def test_an_untracked_fifo_is_no_change(seeded):
    os.mkfifo(seeded / "pipe")
    assert look(seeded).rows == {}


def test_a_fifo_in_a_files_place_is_unreadable(seeded):
    os.mkfifo(seeded.write({"a.txt": None, "b.txt": "1\n"}) / "a.txt")
    found = look(seeded)
    assert found.rows == {"a.txt": "modified +0 -0", "b.txt": NEW}
    assert found.changes["a.txt"]["labels"] == ["unreadable"]


@pytest.mark.parametrize(("hash_name", "digits"), [("sha1", 40), ("sha256", 64)])
def test_an_unborn_head_is_the_empty_tree(tmp_path, hash_name, digits):
    repo = Repo(tmp_path / "repo", f"--object-format={hash_name}").write({"staged": "1\n", "loose": "2\n"})
    repo.git("add", "staged")
    found = look(repo)
    assert found.rows == {"staged": NEW, "loose": NEW}
    assert len(found.changes["loose"]["new_id"]) == digits
    assert look(repo, staged=True).rows == {"staged": NEW}


def test_a_repository_with_no_index_yet(repo):
    assert look(repo.write({"loose": "1\n"})).rows == {"loose": NEW}


def test_conflicts_are_flagged(repo):
    repo.commit({name: numbered(name) for name in ("both", "ours", "theirs")}).git("checkout", "-qb", "other")
    repo.commit({"both": numbered("both") + "x\n", "theirs": numbered("theirs") + "x\n", "ours": None})
    repo.git("checkout", "-q", "main")
    repo.commit({"both": numbered("both") + "y\n", "ours": numbered("ours") + "y\n", "theirs": None})
    repo.git("merge", "other", check=False)
    found = look(repo)
    assert found.rows == {"both": "modified +4 -0", "ours": "modified +0 -0", "theirs": "added +21 -0"}
    assert "21+<<<<<<< HEAD" in found.changed(path="both")
    for capture in (found, look(repo, staged=True)):
        assert [change["labels"][0] for change in capture.changes.values()] == ["conflicted"] * 3


def test_intent_to_add_is_listed_once_and_is_not_staged(seeded):
    seeded.write({"b.txt": "1\n"}).git("add", "-N", "b.txt")
    found = look(seeded)
    assert found.rows == {"b.txt": NEW}
    assert not found.notices
    assert look(seeded, staged=True).rows == {}


def test_a_touched_file_is_no_change(repo):
    repo.commit({"a": "1\n", "z": "1\n"}).write({"z": "22\n"})
    os.utime(repo / "a", LONG_AGO)
    assert look(repo).rows == look(repo, exclude=["a"]).rows == {"z": EDIT}


def test_an_edit_that_keeps_size_and_time(repo):
    repo.git("config", "core.trustctime", "false")
    os.utime(repo.write({"f": "1\n"}) / "f", LONG_AGO)
    repo.commit().write({"f": "2\n"})
    for name in ("f", ".git/index"):
        os.utime(repo / name, LONG_AGO)
    assert look(repo).rows == {"f": EDIT}


@pytest.mark.parametrize(("name", "on_disk"), [("a.txt", "one\n"), ("b.txt", None)])
def test_a_staged_change_undone_on_disk_gets_a_notice(seeded, name, on_disk):
    seeded.write({name: "staged\n"}).git("add", name)
    found = look(seeded.write({name: on_disk}))
    assert found.rows == {}
    assert "the index holds" in found.notices
    assert found.notices.endswith(name)


def test_a_file_dropped_from_the_index_gets_a_notice(seeded):
    seeded.git("rm", "-q", "--cached", "a.txt")
    found = look(seeded)
    assert found.rows == {}
    assert "the index holds" in found.notices
    assert found.notices.endswith("a.txt")


def test_ignored_files_stay_out_unless_forced(repo, tmp_path):
    (tmp_path / "home/.config/git").mkdir(parents=True)
    (tmp_path / "home/.config/git/ignore").write_text("*.env\n")
    repo.commit({".gitignore": "*.log\n"}).write({".git/info/exclude": "*.tmp\n"})
    repo.write(dict.fromkeys(["forced.log", "x.log", "x.tmp", "x.env"], "1\n")).git("add", "-f", "forced.log")
    assert look(repo).rows == {"forced.log": NEW}


def test_files_that_git_does_not_watch_get_a_notice(repo):
    repo.commit({"a": "1\n", "b": "1\n"}).git("update-index", "--assume-unchanged", "a")
    repo.git("update-index", "--skip-worktree", "b")
    found = look(repo.write({"a": "edit\n", "b": "edit\n"}))
    assert found.patch == b""
    assert "told not to look" in found.notices
    assert found.notices.endswith(": a, b")
    assert found.call("read").endswith("no changes | 1 notice: see evidence_list")


def test_a_linked_worktree(seeded, tmp_path):
    seeded.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Repo(tmp_path / "linked", create=False).write({"a.txt": "two\n", "b.txt": "1\n"})
    before = snapshot(seeded)
    assert look(linked).rows == {"a.txt": EDIT, "b.txt": NEW}
    assert snapshot(seeded) == before


@pytest.mark.parametrize("index", ["--no-sparse-index", "--sparse-index"])
def test_files_outside_a_sparse_cone_are_not_deletions(repo, index):
    repo.commit({"in/a": "1\n", "out/b": "1\n"}).git("sparse-checkout", "set", "--cone", index, "in")
    assert not (repo / "out").exists()
    found = look(repo.write({"in/a": "22\n", "in/c": "3\n"}))
    assert found.rows == {"in/a": EDIT, "in/c": NEW}
    assert not found.notices
    assert look(repo, staged=True).rows == {}


def test_a_split_index(seeded):
    seeded.git("config", "core.splitIndex", "true")
    seeded.git("update-index", "--split-index")
    assert look(seeded.write({"a.txt": "two\n", "b.txt": "1\n"})).rows == {"a.txt": EDIT, "b.txt": NEW}


def test_a_locked_index(seeded):
    assert look(seeded.write({"a.txt": "two\n", ".git/index.lock": ""})).rows == {"a.txt": EDIT}


def test_sha256_ids(tmp_path):
    repo = Repo(tmp_path / "repo", "--object-format=sha256").commit({"a": "1\n"}).write({"a": "2\n", "b": "3\n"})
    found = look(repo)
    assert found.rows == {"a": EDIT, "b": NEW}
    assert found.changes["a"]["new_id"] == repo.git("hash-object", "a").decode().strip()


@pytest.fixture
def diverged(seeded):
    seeded.git("checkout", "-qb", "trunk")
    seeded.commit({"later": "1\n"}).git("tag", "base")
    seeded.git("checkout", "-q", "main")
    return seeded.commit({"feature": "2\n"}, "Add the feature")


def test_a_range_starts_at_the_merge_base(diverged):
    found = look(diverged, base="base")
    assert found.rows == {"feature": NEW}
    assert found.manifest["source"]["subjects"] == ["Add the feature"]


@pytest.mark.parametrize("source", [{"base": "base"}, {"commit": "HEAD"}, {"base": "HEAD~1"}])
def test_a_shallow_clone_is_an_error(diverged, tmp_path, source):
    with pytest.raises(EvidenceError, match=r"shallow.*git -C \S+ fetch --unshallow"):
        look(diverged.clone(tmp_path / "clone", "--depth=1", "--no-single-branch"), **source)


def test_a_partial_clone_is_an_error_and_fetches_nothing(seeded, tmp_path):
    seeded.commit({"a.txt": "two\n"}).git("config", "uploadpack.allowFilter", "true")
    with pytest.raises(EvidenceError, match=r"objects are missing for a\.txt"):
        look(seeded.clone(tmp_path / "clone", "--filter=blob:none"), base="HEAD~")


def test_a_replacement_commit_is_ignored(seeded):
    seeded.commit({"a.txt": "two\n"})
    seeded.git("replace", "HEAD", seeded.git("commit-tree", "-p", "HEAD~", "-m", "none", "HEAD~^{tree}").strip())
    assert look(seeded, base="HEAD~").rows == {"a.txt": EDIT}


@pytest.mark.parametrize("committed", [False, True])
def test_a_change_cannot_hide_its_text_with_attributes(repo, committed):
    repo.commit({"a.py": "1\n", "b.js": "1\n", "c.rb": "1\n"})
    attributes = "*.py -diff\n*.js binary\n*.rb filter=unknown linguist-generated\n"
    repo.write({".gitattributes": attributes, "a.py": "2\n", "b.js": "2\n", "c.rb": "2\n"})
    found = look(repo.commit(), base="HEAD~") if committed else look(repo)
    assert found.rows == {".gitattributes": "added +3 -0", "a.py": EDIT, "b.js": EDIT, "c.rb": EDIT}
    assert found.changes["c.rb"]["labels"] == []


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        (b"x\r\ny\r\nz\r\n", b"x\r\nY\r\nz\r\n", ["2-y\\r", "2+Y\\r"]),
        (b"x\ny\n", b"x\r\ny\r\n", ["1-x", "2-y", "1+x\\r", "2+y\\r"]),
        (b"x\ry\n1\n", b"x\ry\n2\n", ["2-1", "2+2"]),
        ("\f\n\u2028\n\x85\n1\n", "\f\n\u2028\n\x85\n2\n", ["4-1", "4+2"]),
        (b"x\n1", b"x\n2", ["2-1", "2+2"]),
        (b"\xe4\n", b"\xf6\n", ["1-\\xe4", "1+\\xf6"]),
        ("本\n".encode("shift-jis"), "能\n".encode("shift-jis"), ["1-\\x96{", "1+\\x94\\"]),
        (numbered("n", 2000), numbered("n", 2000) + "x\0y\n", ["2001+x\\x00y"]),
        (
            "-- a/ghost\n- \nsame\n",
            "++ b/ghost\n@@ -1 +1 @@\ndiff --git a/ghost b/ghost\n\\ No newline\nsame\n",
            [
                "1--- a/ghost",
                "2-- ",
                "1+++ b/ghost",
                "2+@@ -1 +1 @@",
                "3+diff --git a/ghost b/ghost",
                "4+\\ No newline",
            ],
        ),
    ],
    ids=["crlf", "crlf-only", "lone-cr", "separators", "no-newline", "latin1", "shift-jis", "late-nul", "like-a-diff"],
)
def test_content_keeps_its_bytes_and_line_numbers(repo, old, new, changed):
    found = look(repo.commit({"f": old}).write({"f": new}))
    assert list(found.rows) == ["f"]
    assert found.changed() == changed
    assert found.patch == repo.git("diff", "--full-index")


def test_autocrlf_makes_line_ends_equal(repo):
    repo.commit({"f": "x\ny\nz\n"}).write({"f": "x\r\nY\r\nz\r\n"}).git("config", "core.autocrlf", "true")
    found = look(repo)
    assert found.changed() == ["2-y", "2+Y"]
    assert not found.notices


def test_a_declared_encoding_is_readable(repo):
    repo.commit({".gitattributes": "f working-tree-encoding=UTF-16\n", "f": "old\n".encode("utf-16")})
    assert look(repo.write({"f": "newer\n".encode("utf-16")})).changed() == ["1-old", "1+newer"]


def test_an_lfs_pointer_is_labelled(repo):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:{0:064}\nsize {0}\n".format
    repo.commit({".gitattributes": "*.bin filter=lfs diff=lfs -text\n", "m.bin": pointer(5)})
    assert look(repo.write({"m.bin": pointer(77)})).changes["m.bin"]["labels"] == ["lfs-pointer"]


def test_a_line_of_five_megabytes_is_read_in_parts(seeded):
    line = "y" * 5_000_000 + "NEEDLE"
    found = look(seeded.write({"app.min.js": line + "\n"}))
    assert found.changed() == ["1+" + line]
    assert f"@@ chunk {len(found.evidence.chunks)}\n1+…yyy" in found.call("search", term="NEEDLE")


def test_display_settings_change_no_byte(repo, monkeypatch):
    repo.commit({"d/a": numbered("a") + "\n1\n", "zé": "1\n"}).write({"d/a": numbered("a") + "\n22\n", "zé": "22\n"})
    plain = look(repo)
    repo.write({".git/order": "z*\n"})
    settings = """diff.noprefix=true diff.mnemonicPrefix=true color.ui=always diff.context=0 diff.relative=true
        diff.orderFile=.git/order core.abbrev=5 diff.suppressBlankEmpty=true core.quotePath=false
        core.bigFileThreshold=1 diff.default.binary=true diff.algorithm=patience diff.renames=false"""
    for setting in settings.split():
        repo.git("config", *setting.split("="))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    assert look(repo).token == plain.token
    assert len(plain.rows) == 2


@pytest.mark.parametrize("source", [{}, {"staged": True}, {"commit": "HEAD"}])
def test_no_configured_program_runs(repo, tmp_path, source):
    repo.commit({".gitattributes": "*.txt diff=x\n", "a.txt": "0\n"}).commit({"a.txt": "1\n"})
    repo.write({"a.txt": "22\n"}).git("add", "a.txt")
    script = tmp_path / "program"
    repo.write({script: f"#!/bin/sh\ntouch {tmp_path}/ran\n", "b.txt": "3\n"})
    script.chmod(0o755)
    (repo / ".git/hooks").mkdir()
    (repo / ".git/hooks/post-index-change").symlink_to(script)
    for setting in ("diff.external", "diff.x.textconv", "core.fsmonitor", "core.pager", "gpg.program"):
        repo.git("config", setting, script)
    assert look(repo, **source).rows == {"a.txt": EDIT} | ({} if source else {"b.txt": NEW})
    assert not (tmp_path / "ran").exists()
    repo.git("diff", "HEAD")
    assert (tmp_path / "ran").exists(), "plain git runs it, so the check above can fail"


def test_a_filtered_file_is_withheld_and_its_filter_does_not_run(repo, tmp_path):
    repo.git("config", "filter.hide.clean", f"touch {tmp_path}/ran; tr a-z A-Z")
    repo.git("config", "filter.hide.required", "true")
    repo.commit({".gitattributes": "f filter=hide\n", "f": "old secret\n"}).write({"f": "new secret\n"})
    os.utime(repo / "f", LONG_AGO)
    repo.git("add", "f")
    (tmp_path / "ran").unlink()
    assert look(repo).changed() == ["1-OLD SECRET", "1+NEW SECRET"]
    found = look(repo.write({"f": "third secret\n"}))
    assert found.patch == b""
    assert found.changes["f"]["labels"] == ["withheld"]
    assert "filter" in found.changes["f"]["reason"]
    assert look(repo, staged=True).changed() == ["1-OLD SECRET", "1+NEW SECRET"]
    assert not (tmp_path / "ran").exists()


def test_text_that_is_not_utf8_gets_a_notice(repo):
    texts = {
        "japanese": "日本語\n".encode("shift-jis"),
        "latin": b"caf\xe9\n",
        "utf8": "日本語" * 5000,
        "bin": b"\0\xff",
    }
    repo.commit({"heading": b"def caf\xe9():\n" + b" line\n" * 9})
    found = look(repo.write(texts | {"heading": b"def caf\xe9():\n" + b" line\n" * 10}))
    assert found.notices.startswith("text that is not UTF-8 is shown with \\xNN escapes")
    assert found.notices.endswith(": japanese, latin")
    assert Captured(patch=found.patch).notices == found.notices
