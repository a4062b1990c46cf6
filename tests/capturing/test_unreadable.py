"""Work that git cannot look at is a row, so that nothing takes it for no change."""

import json
import os
import subprocess
import sys

import pytest

from tests.capturing.test_sources import obey_permissions
from tests.support import run
from tests.support.repos import Repo

NEW, OLD = ("added", ["unreadable"]), ("modified", ["unreadable"])


@pytest.fixture
def shut(repo):
    """Takes permissions from a folder until the test ends."""
    folders = []

    def change_mode(name, mode=0):
        folders.append(repo / name)
        (repo / name).chmod(mode)

    yield change_mode
    for folder in reversed(folders):
        folder.chmod(0o700)


def rows(repo, *options):
    manifest = json.loads(run("show", "--json", *options, cwd=repo, preexec_fn=obey_permissions).out)
    return {change["path"]: (change["status"], change["labels"]) for change in manifest["changes"]}


def python(repo, code):
    """What a program prints, run in the checkout with no power to override permissions."""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=repo, preexec_fn=obey_permissions, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "listed"),
    [("new", "new/"), ("src/deep/new", "src/deep/new/"), ("it's': é\nodd", "it's': é\\x0aodd/"), (b"\xff", "\\xff/")],
)
def test_a_new_folder_is_a_row(repo, shut, name, listed):
    repo.commit({"src/a": "1\n"}).write({os.fsencode(name) + b"/code.py": "run()\n"})
    shut(name)
    assert rows(repo) == {listed: NEW}


def test_a_folder_too_deep_to_open_is_a_row(repo):
    repo.commit()
    python(repo, "import os\nfor _ in range(25): os.mkdir('d' * 200); os.chdir('d' * 200)\nopen('code.py', 'w')")
    assert list(rows(repo).values()) == [NEW]


def test_a_tracked_folder_that_cannot_be_listed_may_hold_new_files(repo, shut):
    repo.commit({"src/a": "1\n"}).write({"src/new.py": "run()\n"})
    shut("src", 0o100)
    assert rows(repo) == {"src/": OLD}


def test_new_files_in_a_folder_that_cannot_be_entered_are_rows(repo, shut):
    repo.commit().git("branch", "target")
    repo.commit({"new/committed": "1\n"}).write({"new/staged": "2\n", "new/loose": "3\n"}).git("add", "new/staged")
    shut("new", 0o400)
    assert rows(repo) == {"new/committed": OLD, "new/staged": NEW, "new/loose": NEW}
    assert rows(repo, "--base", "target", "--uncommitted") == {
        "new/committed": NEW,
        "new/staged": NEW,
        "new/loose": NEW,
    }


def test_a_folder_in_the_place_of_a_file_leaves_the_deletion_in_view(repo, shut):
    repo.commit({"p": "1\n"}).write({"p": None}).write({"p/code.py": "run()\n"})
    shut("p")
    assert rows(repo) == {"p": ("deleted", []), "p/": NEW}


def test_a_submodule_that_cannot_be_entered_may_have_moved(repo, shut, tmp_path):
    library = Repo(tmp_path / "library").commit({"lib.txt": "1\n"}).commit({"lib.txt": "2\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library, "sub")
    repo.commit().git("-C", "sub", "checkout", "-q", "HEAD~")
    shut("sub")
    assert rows(repo) == {"sub/": OLD}


def test_a_file_whose_name_git_refuses_is_a_row(repo):
    assert rows(repo.commit().write({"src/.GIT/code.py": "run()\n"})) == {"src/.GIT/code.py": NEW}


def test_a_checkout_that_cannot_be_listed_is_an_error(repo, shut):
    repo.commit({"a": "1\n"}).write({"new.py": "run()\n"})
    shut(".", 0o100)
    assert "cannot list" in run("capture", cwd=repo, preexec_fn=obey_permissions, status=1).err


def test_a_folder_counts_unless_it_is_ignored_or_the_source_is_not_on_disk(repo, shut):
    repo.commit({".gitignore": "volume/\n"}).write({"volume/db": "1\n", "new/code.py": "run()\n"})
    shut("volume")
    shut("new")
    assert rows(repo) == {"new/": NEW}
    assert rows(repo, "--staged") == {}


@pytest.mark.parametrize("glob", ["{}", "{}/", "{}/*", "**/{}/**"])
def test_what_is_excluded_is_not_unreadable(repo, shut, glob):
    repo.commit({"old/a": "1\n"}).write({"new/code.py": "run()\n"})
    shut("old")
    shut("new")
    assert rows(repo, "--exclude", glob.format("old"), "--exclude", glob.format("new")) == {
        "new/": ("added", ["excluded"]),
        "old/a": ("modified", ["excluded"]),
    }


def test_excluding_the_known_files_of_a_folder_does_not_excuse_the_rest(repo, shut):
    repo.commit({"old/a": "1\n"})
    shut("old")
    assert rows(repo, "--exclude", "old/a") == {"old/": OLD, "old/a": ("modified", ["excluded"])}


def test_the_tools_name_the_folder(repo, shut):
    repo.commit({"a": "1\n"}).write({"new/code.py": "run()\n"})
    shut("new")
    for arguments in (["list", "--path", "new"], ["read", "--path", "new/"], ["search", "run"]):
        said = run(*arguments, cwd=repo, preexec_fn=obey_permissions).out
        assert "new/" in said
        assert "unreadable" in said
    said = python(
        repo,
        """if True:
        from pathlib import Path
        from evidence_server import capture, open_evidence
        from evidence_server.host.source import Source
        with Source.open(open_evidence(capture()), Path("."), ()) as source:
            print(source.call("source_search", {"term": "run"}).text)
            print(source.call("source_list", {"path": "new"}).text)
        """,
    )
    assert "1 unreadable when captured (new/)" in said
    assert "\nfolder new/ | added\n" in said


def test_a_folder_that_appears_changes_the_checkout_and_makes_a_capture_stale(repo, tmp_path):
    repo.commit({"a": "1\n"})
    said = python(
        repo,
        """if True:
        import os
        from pathlib import Path
        from evidence_server import EvidenceError, capture, open_evidence
        from evidence_server.host.checkout import Checkout
        from evidence_server.capturing.options import SourceOptions
        from evidence_server.capturing.watcher import Watcher
        evidence = open_evidence(capture())
        watcher = Watcher(SourceOptions(), evidence)
        checkout = Checkout.open(Path("."), evidence.folder.parent, Path("log"))
        print(watcher.has_moved())
        os.mkdir("new", 0)
        print(watcher.has_moved())
        try:
            checkout.verify_unchanged()
        except EvidenceError as error:
            print(error)
        """,
    )
    assert said.startswith("False\nTrue\n")
    assert "changed while the stage ran (new/)" in said
