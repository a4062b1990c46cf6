"""A secret in a branch's name is shown as a label."""

from evidence_server.capturing.options import SourceOptions
from evidence_server.capturing.watcher import Watcher
from evidence_server.host import Source
from tests.support import run
from tests.support.replies import Captured

SECRET = "ghp_" + "Zq10xK9mPw7L" * 3
LABEL = "[secret: "


def test_the_branch_in_a_prompt(repo):
    repo.commit().git("switch", "-c", f"fix/{SECRET}")
    with Source.open(Captured(repo.commit({"a": "1\n"}), base="main").evidence, repo.path, ()) as source:
        assert source.intent().branch.startswith(f"fix/{LABEL}")


def test_the_base_in_an_overview(repo):
    repo.commit().git("update-ref", f"refs/remotes/origin/{SECRET}", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{SECRET}")
    repo.commit({"a": "1\n"})
    for command in ("list", "show", "capture"):
        done = run(command, "--branch", cwd=repo)
        assert f"with origin/{LABEL}" in done.out + done.err
        assert SECRET not in done.out + done.err


def test_a_base_that_is_behind_in_its_notice(repo):
    repo.commit().git("branch", SECRET)
    repo.git("branch", "--set-upstream-to=main", SECRET)
    evidence = Captured(repo.commit({"a": "1\n"}), base=SECRET, uncommitted=True).evidence
    (notice,) = evidence.manifest.notices
    assert notice.startswith(LABEL)
    assert not Watcher(SourceOptions(repo=repo.path, base=SECRET, uncommitted=True), evidence).has_moved()
