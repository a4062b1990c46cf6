"""Text that takes the place of binary content is captured, though git calls the pair binary."""

import pytest

from evidence_server import EvidenceError, capture
from evidence_server.limits import LIMITS
from tests.support.replies import Captured
from tests.support.repos import numbered, snapshot

UTF16 = "old\r\n".encode("utf-16")


@pytest.fixture(params=["worktree", "added to the index", "staged", "commit", "branch"])
def taken(request, repo):
    """Captures the edits on disk, through each kind of source."""

    def take(**options):
        if request.param != "worktree":
            repo.git("add", "-A")
        if request.param in ("commit", "branch"):
            repo.commit()
        sources = {"staged": {"staged": True}, "commit": {"commit": "HEAD"}}
        sources["branch"] = {"base": "HEAD~", "uncommitted": True}
        before = snapshot(repo)
        found = Captured(repo, **sources.get(request.param, {}), **options)
        assert snapshot(repo) == before
        return found

    return take


def test_only_a_new_side_that_is_text_is_shown(repo, taken):
    repo.commit({"a é": UTF16, "both": b"\0a", "late": b"\0b", "now binary": "text\n", "skip": UTF16, "z": "1\n"})
    repo.write({"a é": "one\ntwo", "both": b"x" * 7999 + b"\0", "now binary": b"\0c", "skip": "hid\n", "z": "2\n"})
    repo.write({"late": b"x" * 7999 + b"\n\0\n"})
    found = taken(exclude=["skip"])
    assert found.rows == {
        "a é": "modified +2 -0",
        "both": "modified +0 -0",
        "late": "modified +2 -0",
        "now binary": "modified +0 -0",
        "skip": "modified +0 -0",
        "z": "modified +1 -1",
    }
    assert found.changed(path="a é") == ["1+one", "2+two"]
    assert found.changes["a é"]["binary"]
    assert found.changes["a é"]["new_id"] == repo.git("hash-object", "a é").decode().strip()
    assert "part has no text: the old content is binary" in found.call("read", path="a é")


def test_the_patch_applies_and_reads_back(repo, taken, tmp_path):
    repo.commit({"run é.ps1": UTF16, "before": "\0\n" + numbered("m"), "void": b"\0v"})
    old = repo.clone(tmp_path / "old")
    repo.write({"run é.ps1": "new\n", "before": None, "after": numbered("m"), "void": ""})
    (repo / "run é.ps1").chmod(0o755)
    found = taken()
    assert found.rows == {"after": "renamed +20 -0", "run é.ps1": "modified +1 -0", "void": "modified +0 -0"}
    old.git("apply", "--index", stdin=found.patch)
    repo.git("add", "-A")
    assert old.git("write-tree") == repo.git("write-tree")
    again = Captured(patch=found.patch)
    assert again.changed() == found.changed()
    assert again.rows["run é.ps1"] == "modified +1 -0"


def test_the_staged_text_is_taken_whatever_is_on_disk(repo):
    repo.commit({"f": UTF16}).write({"f": "staged\n"}).git("add", "f")
    assert Captured(repo.write({"f": b"\0later"}), staged=True).changed() == ["1+staged"]
    assert Captured(repo).changed() == []
    repo.git("update-index", "--skip-worktree", "f")
    assert Captured(repo.write({"f": None})).changed() == ["1+staged"]


def test_a_binary_cannot_vouch_that_the_text_is_generated(repo):
    repo.commit({"app.min.js": b"\0"}).write({"app.min.js": "run()\n"})
    assert Captured(repo).changes["app.min.js"]["labels"] == []


def test_a_huge_binary_gives_way_to_text_or_a_link(repo, taken):
    huge = b"\0" * (LIMITS.capture_bytes + 1)
    repo.commit({"file": huge, "link": huge}).write({"file": "text\n", "link": None})
    (repo / "link").symlink_to("file")
    assert taken().changed() == ["1+text", "1+file"]


def test_the_new_text_counts_toward_the_limit(repo):
    text = (b"y" * 1023 + b"\n") * 17_000
    repo.commit({"a": b"\0a", "b": b"\0b"}).write({"a": text, "b": text})
    with pytest.raises(EvidenceError, match=r"a \(16.6 MiB\).*--exclude"):
        capture(repo)
    assert Captured(repo.write({"a": text * 2, "b": "b\n"})).rows == {"a": "modified +0 -0", "b": "modified +1 -0"}


@pytest.mark.parametrize("source", [{}, {"staged": True}, {"commit": "HEAD"}])
def test_the_number_of_git_processes_does_not_grow(repo, tmp_path, wrap_git, source):
    wrap_git(f"echo >> {tmp_path}/starts")
    starts = []
    for count in (200, 400):
        repo.commit({f"{count}/{n}": f"\0{n}" for n in range(count)})
        repo.write({f"{count}/{n}": f"edit {n}\n" for n in range(count)})
        if source:
            repo.commit() if "commit" in source else repo.git("add", "-A")
        (tmp_path / "starts").unlink()
        assert len(Captured(repo, **source).changed()) == count
        starts.append((tmp_path / "starts").stat().st_size)
    assert starts[0] == starts[1]
