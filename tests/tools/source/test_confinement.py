"""What the source tools cannot reach, and what the repository cannot make them do."""

import pytest

from evidence_server import capture, open_evidence
from evidence_server.host.source import Source
from tests.support.repos import numbered, snapshot

SECRET = "hunter2"


def everything_said(tools, paths):
    """The replies to every way of asking for these paths."""
    replies = [tools.call("search", term="hunter"), tools.call("list", path="*")]
    for path in paths:
        replies += [tools.call("read", path=path, side=side) for side in ("new", "old")]
        replies += [tools.call("search", term="hunter", path=path), tools.call("list", path=path)]
        replies.append(str(tools.source.lines(path)))
    return "\n".join(replies)


def test_no_argument_reaches_an_ignored_file_the_git_folder_or_anything_behind_a_link(repo, opened, tmp_path):
    (tmp_path / "outside").write_text(SECRET)
    repo.git("config", "secret.value", SECRET)
    for name, target in (("to_env", ".env"), ("to_outside", tmp_path / "outside"), ("up", ".."), ("to_git", ".git")):
        (repo / name).symlink_to(target)
    repo.commit({".gitignore": ".env\n", "src/f": "1\n", ".env": SECRET})
    (repo / "new_link").symlink_to(".env")
    blob = repo.git("hash-object", "-w", ".env").decode().strip()
    tools = opened(repo)
    paths = [".env", "*env", ".git/config", "src/../.env", "../outside", str(tmp_path / "outside"), blob, ":.env"]
    paths += ["to_env", "new_link", "to_outside", "up/outside", "to_git/config", f"src/f\n{blob}", "\\x2eenv"]
    assert SECRET not in everything_said(tools, paths)
    assert tools.read("new_link") == [".env"]
    assert "'up' is a link, and nothing behind it" in tools.call("read", path="up/outside")


def test_a_tracked_file_is_read_even_if_an_ignore_pattern_matches_it(repo, opened):
    repo.commit({"build/keep.py": "kept\n"})
    assert opened(repo.write({".gitignore": "build\n"})).read("build/keep.py") == ["kept"]


@pytest.mark.parametrize("committed", [False, True])
def test_excluded_paths_are_refused_on_both_sides(repo, opened, committed):
    repo.commit(
        {"keys/unchanged": SECRET, "keys/edited": SECRET, "keys/old": numbered(SECRET), "a.pem": SECRET, "f": "1\n"}
    )
    repo.write({"keys/edited": SECRET * 2, "keys/old": None, "keys/moved": numbered(SECRET), "keys/new": SECRET})
    source = {"commit": repo.commit().id("HEAD")} if committed else {}
    paths = ["keys/unchanged", "keys/edited", "keys/new", "keys/moved", "keys/old", "a.pem", "keys", "./a.pe\\x6d"]
    # The capture's own patterns stick, and a stage can add more.
    for recorded, given in ((["keys", "*.pem"], []), (["keys"], ["*.pem"])):
        tools = opened(repo, exclude=recorded, hide=given, **source)
        assert SECRET not in everything_said(tools, [*paths, "k*", "*"])
        assert tools.rows() == ["total: 1 file", "not listed: 5 excluded or withheld", "file f"]
        for path in paths:
            assert "is excluded or withheld" in tools.call("read", path=path, side="old")
        assert "a.pem" not in tools.call("read", path="a.pe")


@pytest.mark.parametrize("committed", [False, True])
def test_no_text_of_a_credential_file_is_shown_unless_they_are_included(repo, opened, committed):
    key = f"-----BEGIN PRIVATE KEY-----\n{SECRET * 10}\n-----END PRIVATE KEY-----\n"
    private = {
        "deploy/id_rsa": SECRET,
        "api/.env": SECRET,
        "tls.pem": key,
        "CLAUDE.md": key,
        "a.py": key + numbered("a"),
    }
    repo.write(private | {".env.example": "A=\n", "pem.py": "'-----BEGIN PRIVATE KEY-----'\n", "api/f": "1\n"})
    (repo / "api/AGENTS.md").symlink_to(".env")
    repo.commit().write({"a.py": key + numbered("a", 21), "api/f": "2\n"})
    source = {"commit": repo.commit().id("HEAD")} if committed else {}
    tools = opened(repo, **source)
    assert SECRET not in everything_said(tools, private)
    labelled = key.replace(SECRET * 10, "[secret: private key, 70 characters]")
    assert [convention.text for convention in tools.source.conventions(draft=False)] == [labelled, None]
    assert tools.read("a.py") == (labelled + numbered("a", 21)).splitlines()
    first, not_searched, _ = tools.call("search", term=SECRET).split("\n")
    assert "0 matches" in first
    assert "2 excluded or withheld" in not_searched
    assert tools.read(".env.example") == ["A="]
    assert len(tools.read("pem.py")) == 1
    assert len(opened(repo, include_credentials=True, **source).search(SECRET)) == len(private)


def test_a_withheld_path_is_refused_on_both_sides(repo, opened):
    repo.commit({".gitattributes": "vault filter=crypt\n", "vault": SECRET}).git("config", "filter.crypt.clean", "cat")
    tools = opened(repo.write({"vault": SECRET * 2}))
    assert SECRET not in everything_said(tools, ["vault"])
    assert "1 excluded or withheld" in tools.call("search", term="hunter")


def use_everything(evidence, repo):
    with Source.open(evidence, repo.path, ()) as source:
        replies = [source.call("source_list"), source.call("source_search", {"term": "line"})]
        replies += [source.call("source_read", {"path": "f.py", "side": side}) for side in ("new", "old")]
        return [*replies, source.conventions(draft=True), source.recent_subjects(), source.intent()]


@pytest.mark.parametrize("committed", [False, True])
def test_the_repository_runs_nothing_changes_no_result_and_is_not_written_to(repo, tmp_path, committed):
    attributes = "*.py -diff filter=x\n*.md diff=x\n"
    repo.commit({"f.py": "old line\n", "AGENTS.md": "rule line\n", ".gitattributes": attributes}, "première")
    repo.write({"f.py": "new line\n"})
    source = {"commit": repo.commit(message="second\n\nwhy").id("HEAD")} if committed else {}
    evidence = open_evidence(capture(repo, **source))
    expected = use_everything(evidence, repo)
    assert "2 matches in 2 files" in expected[1].text

    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    forged = repo.git("hash-object", "-w", "--stdin", stdin=b"forged line\n").decode().strip()
    repo.git("replace", repo.id("HEAD:AGENTS.md"), forged)
    for key in ("diff.x.textconv", "filter.x.smudge", "filter.x.clean", "core.fsmonitor", "core.pager", "gpg.program"):
        repo.git("config", key, str(program))
    for key, value in (("grep.patternType", "perl"), ("color.ui", "always"), ("i18n.logOutputEncoding", "latin1")):
        repo.git("config", key, value)
    before = snapshot(repo)
    assert use_everything(evidence, repo) == expected
    assert snapshot(repo) == before
    assert not (tmp_path / "ran").exists()


def partial_clone(repo, path, filter_name):
    repo.git("config", "uploadpack.allowFilter", "true")
    return repo.clone(path, f"--filter={filter_name}")


def test_a_blobless_clone_says_what_it_could_not_search_and_fetches_nothing(repo, opened, tmp_path):
    repo.commit({"caller.py": "load()\n", "kept.py": "load()\n", "AGENTS.md": "old rule\n"})
    repo.write({"caller.py": "x = load()\n"}).commit().commit({"caller.py": "later\n", "AGENTS.md": "new rule\n"})
    clone = partial_clone(repo, tmp_path / "clone", "blob:none")
    before = snapshot(clone)
    tools = opened(repo, commit="HEAD~", at=clone)
    first, not_searched, *_ = tools.call("search", term="load()").split("\n")
    assert "1 matches in 1 file | 2 files could not be searched" in first
    assert not_searched.startswith("not searched: 2 missing from this clone (AGENTS.md, caller.py)")
    assert tools.call("read", path="caller.py").startswith("error: source_unavailable: ")
    assert tools.call("search", term="load", path="caller.py").startswith("error: source_unavailable: ")
    assert [each.reason for each in tools.source.conventions(draft=False)] == ["missing from this clone"]
    assert snapshot(clone) == before


def test_a_clone_without_trees_gives_errors_not_empty_results(repo, opened, tmp_path):
    repo.commit({"f": "1\n"}).commit({"f": "2\n"}).commit({"f": "3\n"})
    tools = opened(repo, commit="HEAD~", at=partial_clone(repo, tmp_path / "clone", "tree:0"))
    assert tools.call("search", term="2").startswith("error: source_unavailable: ")
    (convention,) = tools.source.conventions(draft=False)
    assert "missing" in convention.reason


def test_a_damaged_object_is_an_error_and_the_next_call_works(repo, opened):
    tools = opened(repo.commit({"bad": numbered("line", 5000), "good": "line\n"}))
    blob = repo.id("HEAD:bad")
    loose = repo / f".git/objects/{blob[:2]}/{blob[2:]}"
    loose.chmod(0o644)
    loose.write_bytes(loose.read_bytes()[:3000])
    assert tools.call("search", term="line").startswith(f"error: source_unavailable: git could not read object {blob}")
    assert tools.read("good") == ["line"]
