"""Each side is exactly what was captured, whatever the checkout holds now."""

import os
import random

import pytest

from evidence_server.tools.source import texts
from tests.support.replies import shown
from tests.support.repos import Repo, numbered

BEFORE = {"lib.py": "def load():\n    pass\n", "caller.py": "import lib\n\nlib.load()\n"}
RENAMED = {"lib.py": "def fetch():\n    pass\n"}


@pytest.mark.parametrize("kind", ["worktree", "staged", "commit", "range", "bare"])
def test_the_stale_caller_of_a_renamed_function_is_found_after_the_checkout_moved_on(repo, opened, tmp_path, kind):
    repo.commit(BEFORE).write(RENAMED)
    if kind == "worktree":
        tools = opened(repo)
    elif kind == "staged":
        repo.git("add", "-A")
        tools = opened(repo.write({"caller.py": "unstaged\n"}), staged=True)
    elif kind == "commit":
        tools = opened(repo.commit().commit({"caller.py": "later\n"}).write({"stray": "load("}), commit="HEAD~")
    elif kind == "range":
        tools = opened(repo.commit().commit(), base="HEAD~2")
    else:
        tools = opened(repo.commit().clone(tmp_path / "bare.git", "--bare"), commit="HEAD")
    repo.write({"caller.py": "edited since\n", "lib.py": None, "later.py": "load()\n"})
    assert tools.search("load(") == [("caller.py", 3, "lib.load()")]
    assert tools.read("lib.py") == ["def fetch():", "    pass"]
    assert tools.read("lib.py", side="old") == ["def load():", "    pass"]
    assert tools.source.lines("caller.py") == ["import lib", "", "lib.load()"]


@pytest.mark.parametrize("kind", ["uncommitted", "staged"])
def test_a_branch_with_its_uncommitted_work_has_the_merge_base_as_its_old_side(repo, opened, kind):
    repo.commit(BEFORE | {"AGENTS.md": "old rule\n"}).git("branch", "target")
    repo.commit(RENAMED | {"AGENTS.md": "new rule\n"}).write({"caller.py": "lib.fetch()\n"})
    if kind == "staged":
        repo.git("add", "-A")
    tools = opened(repo, base="target", **{kind: True})
    assert tools.search("fetch") == [("caller.py", 1, "lib.fetch()"), ("lib.py", 1, "def fetch():")]
    assert tools.read("lib.py", side="old")[0] == "def load():"
    assert tools.source.conventions(draft=False)[0].text == "old rule\n"


@pytest.mark.parametrize("context", [0, 1, 3])
def test_uncommitted_files_are_rebuilt_exactly(repo, opened, context):
    choose = random.Random(context)
    pool = [b"a", b"b", b"", b"crlf\r", b"\\ No newline", b"@@ -1 +1 @@", b"+x", b"-- x", b"\xff\x0c", b"long " * 900]

    def content(lines):
        return b"\n".join(lines) + choose.choice([b"", b"\n"])

    old = {}
    new = {}
    for number in range(80):
        lines = choose.choices(pool, k=choose.randint(0, 20))
        old[f"f{number}"] = content(lines)
        for _ in range(choose.randint(0, 4)):
            place = choose.randint(0, len(lines))
            lines[place : place + choose.randint(0, 3)] = choose.choices(pool, k=choose.randint(0, 3))
        new[f"f{number}"] = content(lines)
    tools = opened(repo.commit(old).write(new), context=context)
    for side, files in (("old", old), ("new", new)):
        for path, data in files.items():
            expected = data.removesuffix(b"\n").split(b"\n") if data else []
            assert tools.read(path, side=side) == list(map(shown, expected)), (side, path)


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_every_kind_of_uncommitted_change_reaches_the_new_side(tmp_path, opened, hash_name):
    repo = Repo(tmp_path / "repo", f"--object-format={hash_name}")
    (repo / "was_link").symlink_to("gone")
    files = {"gone": "bye\n", "moved": numbered("m"), "same": numbered("s"), "run": "go\n", "to_link": "text\n"}
    repo.commit(files | {"to_folder": "file\n", "was_binary": b"\0\1", "logo": b"\0old"})
    repo.write(dict.fromkeys(["gone", "moved", "same", "was_link", "to_link", "to_folder", "was_binary"]))
    repo.write({"new/moved": numbered("m") + "more\n", "new/same": numbered("s"), "was_link": "now text\n"})
    repo.write({"to_folder/inner": "inside\n", "empty": "", "logo": b"\0new"})
    (repo / "to_link").symlink_to("run")
    (repo / "was_binary").symlink_to("logo")
    (repo / "run").chmod(0o755)
    tools = opened(repo)
    assert tools.rows(path="*")[1:] == [
        "file empty | added",
        "file logo | modified",
        "file new/moved | renamed",
        "file new/same | renamed",
        "file run | modified",
        "file to_folder/inner | added",
        "link to_link | type-changed",
        "link was_binary | type-changed",
        "file was_link | type-changed",
    ]
    assert tools.read("new/moved")[-2:] == ["m 20", "more"]
    assert tools.read("new/same")[-1] == "s 20"
    assert tools.read("run") == ["go"]
    assert tools.read("to_link") == ["run"]
    assert tools.read("was_binary") == ["logo"]
    assert tools.read("was_link") == ["now text"]
    assert "no text: empty file" in tools.call("read", path="empty")
    assert "no text: binary" in tools.call("read", path="logo")


def test_a_file_on_the_other_side_says_where_it_is(repo, opened):
    repo.commit({"gone": "bye\n", "before": numbered("m")})
    tools = opened(repo.write({"gone": None, "before": None, "after": numbered("m")}))
    assert (
        tools.call("read", path="gone") == """error: not_found: 'gone' is only on the old side: give "side": "old\""""
    )
    assert tools.call("read", path="before").endswith("or its new name, after")
    assert tools.call("read", path="after", side="old").endswith("or its old name, before")


@pytest.mark.parametrize("committed", [False, True])
def test_the_first_change_of_a_repository_has_an_empty_old_side(repo, opened, committed):
    repo.write({"first": "hello\n"})
    tools = opened(repo.commit(), commit="HEAD") if committed else opened(repo)
    assert tools.search("hello") == [("first", 1, "hello")]
    assert tools.call("read", path=".", side="old") == "error: not_found: the old side has no files"
    assert tools.source.conventions(draft=True) == []
    assert tools.source.recent_subjects() == []


def test_staged_work_is_rebuilt_in_a_clone_that_lacks_its_blobs(repo, opened, tmp_path):
    clone = repo.commit(BEFORE).clone(tmp_path / "clone")
    repo.write(RENAMED).git("add", "-A")
    assert opened(repo, staged=True, at=clone).read("lib.py") == ["def fetch():", "    pass"]


def test_a_rebuilt_file_that_does_not_match_its_id_is_an_error(repo, opened, monkeypatch):
    monkeypatch.setattr(texts, "apply_hunks", lambda old, hunks: old)
    tools = opened(repo.commit(BEFORE).write(RENAMED))
    assert tools.call("read", path="lib.py").startswith("error: source_unavailable: 'lib.py' is not rebuilt")
    assert "1 not rebuilt from the patch (lib.py)" in tools.call("search", term="def")
    assert tools.source.lines("lib.py") is None


def test_a_damaged_patch_is_never_applied(repo, opened, store):
    tools = opened(repo.commit(BEFORE).write(RENAMED))
    (patch,) = store.glob("*/changes.patch")
    patch.write_bytes(patch.read_bytes().replace(b"+def fetch", b"+def forge"))
    assert tools.call("read", path="lib.py").startswith("error: evidence_corrupt: ")
    assert tools.call("search", term="def").startswith("error: evidence_corrupt: ")


def test_a_file_that_could_not_be_captured_is_not_passed_off_as_its_old_text(repo, opened):
    repo.commit(BEFORE).write({"lib.py": None})
    os.mkfifo(repo / "lib.py")
    tools = opened(repo)
    assert tools.call("read", path="lib.py").startswith("error: source_unavailable: 'lib.py' is unreadable")
    assert "1 file could not be searched" in tools.call("search", term="def").split("\n")[0]
    assert tools.read("lib.py", side="old")[0] == "def load():"


def test_a_conflict_resolved_as_the_base_had_it_keeps_its_text(repo, opened):
    repo.commit({"f": "base\n"}).git("checkout", "-qb", "other")
    repo.commit({"f": "theirs\n"}).git("checkout", "-q", "main")
    repo.commit({"f": "ours\n"}).git("merge", "other", check=False)
    assert opened(repo).read("f")[0] == "<<<<<<< HEAD"
    assert opened(repo.write({"f": "ours\n"})).read("f") == ["ours"]


def test_text_that_replaces_a_binary_is_rebuilt(repo, opened):
    repo.commit({"script": "old\n".encode("utf-16"), "before": "\0\n" + numbered("m"), "void": b"\0v"})
    tools = opened(repo.write({"script": "one\ntwo", "before": None, "after": numbered("m"), "void": ""}))
    assert tools.read("script") == ["one", "two"]
    assert tools.read("after") == numbered("m").splitlines()
    assert "no text: empty file" in tools.call("read", path="void")
    assert "no text: binary" in tools.call("read", path="script", side="old")
