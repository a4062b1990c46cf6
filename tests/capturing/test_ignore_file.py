"""`.evidenceignore`: the base's copy excludes, and the change's or the checkout's only withholds."""

import os

import pytest

from evidence_bridge.results.gaps import capture_gaps
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.unseen import unseen_in_capture
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_server import EvidenceError, capture
from evidence_server.capturing.options import SourceOptions
from evidence_server.capturing.privacy.ignore_file import patterns_in
from evidence_server.capturing.watcher import Watcher, is_current
from evidence_server.cli.coverage import _cannot_be_shown
from evidence_server.host import Exclusions, Source
from tests.support import run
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


@pytest.mark.parametrize(
    ("changed", "exclude", "is_gap"),
    [(["a.md"], [], False), (["a.md"], ["*.md"], False), (["a.md", "a.py"], ["*.py"], True), (["a.py"], ["*"], True)],
)
def test_a_change_with_nothing_left_is_a_gap_unless_the_base_names_it_all(repo, changed, exclude, is_gap):
    repo.commit({NAME: "*.md\n"}).write(dict.fromkeys(changed, "text\n"))
    manifest = Captured(repo, exclude=exclude).evidence.manifest
    limitation, *gaps = capture_gaps(manifest)
    assert limitation.text.startswith("Excluded, so not read")
    assert [gap.makes_incomplete for gap in gaps] == [True] * is_gap
    assert bool(_cannot_be_shown(manifest)) == is_gap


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


@pytest.fixture
def topic(repo):
    """A branch off `main`, whose one commit adds `notes`."""
    repo.commit({"a": "1\n"}).git("switch", "-c", "topic")
    return repo.commit({"notes": "PRIVATE\n"})


def ignore_on_main(repo, text="notes\n"):
    repo.git("switch", "main")
    repo.commit({NAME: text}).git("switch", "topic")


BASED = [{"base": "main"}, {"base": "main", "staged": True}, {"branch": True}]


@pytest.mark.parametrize("options", [*BASED, {"commit": "HEAD"}])
@pytest.mark.parametrize("is_ignored_by_git", [False, True])
def test_the_copy_on_disk_withholds_from_every_capture(topic, options, is_ignored_by_git):
    if is_ignored_by_git:
        (topic / ".git/info").mkdir(exist_ok=True)
        (topic / ".git/info/exclude").write_text(NAME)
    found = Captured(topic.write({NAME: "notes\n"}), **options)
    assert found.changes["notes"]["labels"] == ["withheld"]
    assert b"PRIVATE" not in found.patch
    assert is_current(found.evidence, topic)
    assert not Watcher(SourceOptions(repo=topic.path, **options), found.evidence).has_moved()


def test_the_copy_on_disk_takes_nothing_from_the_staged_one(repo):
    repo.commit({"a": "1\n"}).write({NAME: "one\n", "one": "PRIVATE\n", "two": "PRIVATE\n"}).git("add", "-A")
    found = Captured(repo.write({NAME: "two\n"}), staged=True)
    assert found.evidence.manifest.withhold == ["one", "two"]
    assert b"PRIVATE" not in found.patch


@pytest.mark.parametrize("options", BASED)
def test_the_tip_of_the_base_excludes(topic, options):
    ignore_on_main(topic)
    found = Captured(topic, **options)
    assert found.changes["notes"]["labels"] == ["excluded"]
    assert b"PRIVATE" not in found.patch
    assert is_current(found.evidence, topic)
    assert not Watcher(SourceOptions(repo=topic.path, **options), found.evidence).has_moved()


@pytest.mark.parametrize("options", BASED[:2])
@pytest.mark.parametrize("ignore", [ignore_on_main, lambda repo, text: repo.write({NAME: text})])
def test_a_capture_is_stale_but_still_current_once_text_that_it_holds_is_named(topic, options, ignore):
    evidence = Captured(topic, **options).evidence
    watcher = Watcher(SourceOptions(repo=topic.path, **options), evidence)
    ignore(topic, "other\n")
    assert not watcher.has_moved()
    ignore(topic, "notes\n")
    assert watcher.has_moved()
    assert is_current(evidence, topic)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.symlink_to("a"), "is not a regular file"),
        (lambda path: os.mkfifo(path), "is not a regular file"),
        (lambda path: path.write_bytes(b"#" * 2**21), "is larger than"),
        (lambda path: path.write_text("!a"), "has the line `!a`"),
    ],
)
def test_an_unusable_copy_on_disk_stops_a_new_capture_only(topic, make, cause):
    evidence = Captured(topic, base="main", staged=True).evidence
    make(topic / NAME)
    with pytest.raises(EvidenceError, match=cause):
        capture(topic, commit="HEAD")
    assert is_current(evidence, topic)


def test_a_negation_can_be_mended_while_the_base_is_checked_out(repo):
    repo.commit({NAME: "!a\n"}).git("switch", "-c", "topic")
    repo.commit({NAME: "b\n"}).git("switch", "main")
    assert set(Captured(repo, base="main", head="topic").rows) == {NAME}


def test_a_row_names_both_ways_to_exclude_it(topic):
    ignore_on_main(topic)
    found = Captured(topic, base="main")
    assert found.changes["notes"]["reason"] == "left out by --exclude"
    assert "left out by --exclude or .evidenceignore" in run("list", "--base=main", cwd=topic).out
