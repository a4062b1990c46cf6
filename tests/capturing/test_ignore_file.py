"""`.evidenceignore`: the base's copy excludes, and the change's own copy only withholds."""

import pytest

from evidence_bridge.results.places import Diffs
from evidence_bridge.results.unseen import unseen_in_capture
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_server import EvidenceError, capture
from evidence_server.capturing.privacy.ignore_file import patterns_in
from evidence_server.capturing.watcher import is_current
from evidence_server.host import Exclusions, Source
from tests.support.replies import Captured

NAME = ".evidenceignore"
TEXT = "# Private\nvault/\n\n*.café\n"


def captured(repo, source):
    if source != "worktree":
        repo.git("add", "-A")
    if source == "commit":
        return Captured(repo.commit(), commit="HEAD")
    return Captured(repo, staged=source == "staged")


@pytest.mark.parametrize("source", ["worktree", "staged", "commit"])
def test_the_base_excludes_and_the_change_withholds(repo, source):
    paths = ["old/edited", "old/same", "new/edited", "new/same"]
    repo.commit({NAME: "old/\n", **dict.fromkeys(paths, "PRIVATE\n")})
    found = captured(repo.write({NAME: "new/\n", "old/edited": "PRIVATE 2\n", "new/edited": "PRIVATE 2\n"}), source)
    labels = {path: change["labels"] for path, change in found.changes.items()}
    assert labels == {NAME: [], "new/edited": ["withheld"], "old/edited": ["excluded"]}
    assert b"PRIVATE" not in found.patch
    assert [(each.path, each.kind) for each in unseen_in_capture(found.evidence.manifest)] == [
        ("new/edited", "ignored")
    ]
    assert all(map(CapturedVersion(Diffs(found.evidence)).is_hidden, paths))
    assert is_current(found.evidence, repo)
    with Source.open(found.evidence, repo.path, (), include_credentials=True) as tools:
        assert "0 matches" in tools.call("source_search", {"term": "PRIVATE"}).text
        assert "PRIVATE" not in tools.call("source_read", {"path": "new/same", "side": "old"}).text


def test_a_copy_that_git_ignores_counts_too(repo):
    found = Captured(repo.commit({".gitignore": NAME}).write({NAME: "notes", "notes": "PRIVATE\n"}))
    assert found.changes["notes"]["labels"] == ["withheld"]


@pytest.mark.parametrize(
    "saved",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "cp1252")),
        *(TEXT.replace("\n", ending).encode() for ending in ("\r\n", "\r", " \t\n  ", "\xa0\n", "  # why\n")),
        "vault\\\n'*.cafe\u0301'".encode(),
    ],
)
def test_it_reads_the_same_however_it_was_saved(saved):
    exclusions = Exclusions(recorded=patterns_in(saved))
    paths = ["a/vault/key", "menu.café", "Private", "vault.py", "why"]
    assert [path for path in paths if path in exclusions] == paths[:2]


def test_a_negation_is_an_error_that_names_it_but_can_be_mended(repo):
    repo.commit({NAME: "vault/\n!vault/README\n"}).write({"a": "1\n"})
    with pytest.raises(EvidenceError, match=r"\.evidenceignore has the line `!vault/README`"):
        capture(repo)
    assert set(Captured(repo.write({NAME: "vault/\n"})).rows) == {NAME, "a"}


@pytest.mark.parametrize("source", ["worktree", "commit"])
def test_a_link_is_an_error(repo, source):
    repo.commit({".gitignore": "vault/\n"})
    (repo / NAME).symlink_to(".gitignore")
    with pytest.raises(EvidenceError, match="is not a regular file"):
        captured(repo, source)
