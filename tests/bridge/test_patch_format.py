"""`--format patch`, through the real command. Each patch is really applied, with `git apply`."""

import os
import shutil
import subprocess

import pytest

from tests.support import run
from tests.support.model import reader, reviewed
from tests.support.repos import numbered

ROWS = numbered("row", 30)
TOKEN = "ghp_" + "a1B2" * 9
OWN_KEY = "the-key-of-our-own-provider"


def fix(path, line, suggestion, quote=None, **fields):
    stated = {"body": f"Wrong: {suggestion!r}", "path": path, "line": line, "quote": quote or f"row {line}"}
    return stated | {"severity": "medium", "suggestion": suggestion} | fields


@pytest.fixture
def review(repo, model):
    """Review the uncommitted change, as a model with these findings would, and print the patch."""

    def run_review(findings, *options, cwd=repo, **given):
        model.plays(reader(reviewed(*findings)))
        return run("review", "--remember", "--format", "patch", *options, cwd=cwd, **given)

    return run_review


def report(cwd, *options, **given):
    return run("report", "--format", "patch", *options, cwd=cwd, **given)


def left_out(done):
    """Each reason, by its finding's place."""
    lines = [line.partition(" at ")[2] for line in done.err.splitlines() if line.startswith("left out ")]
    return dict(line.split(": ", 1) for line in lines)


@pytest.mark.parametrize("context", [3, 0])
def test_files_as_people_save_them_get_just_their_suggestions(repo, review, context):
    moved = numbered("moved")
    repo.commit({"old name": moved}).git("mv", "old name", "new name")
    crlf = ROWS.replace("\n", "\r\n")
    cases = {  # the file, its suggestions, and what it becomes
        "new name": (moved + "row 21\n", [(21, "a")], moved + "a\n"),
        "crlf": (crlf, [(2, "a\nb"), (9, "c\\r")], crlf.replace("row 2\r", "a\r\nb\r").replace("row 9\r", "c\r")),
        "unfinished": ("row 1\nrow 2", [(2, "a\nb")], "row 1\na\nb"),
        "unfinished crlf": ("row 1\r\nrow 2", [(2, "a\nb")], "row 1\r\na\r\nb"),
        "before the end": ("row 1\nrow 2", [(1, "a")], "a\nrow 2"),
        "marked": ("\ufeffrow 1\nrow 2\n", [(1, "a")], "\ufeffa\nrow 2\n"),
        'odd/é "x"\t\\': ("row 1\n", [(1, "-- a/x\n@@ -1 +1 @@")], "-- a/x\n@@ -1 +1 @@\n"),
        "several": (
            ROWS,
            [(1, "a\nb"), (2, "c"), (6, "d"), (13, "e"), (30, "f")],
            "a\nb\nc\n" + ROWS[12:].replace("row 6\n", "d\n").replace("row 13\n", "e\n").replace("row 30\n", "f\n"),
        ),
    }
    repo.write({path: text for path, (text, _, _) in cases.items()})
    (repo / "several").chmod(0o755)
    done = review([fix(path, *each) for path, (_, fixes, _) in cases.items() for each in fixes], "--context", context)
    assert left_out(done) == {}
    assert (repo / "several").read_text() == ROWS
    assert report(repo).stdout == done.stdout
    repo.git("apply", stdin=done.stdout)
    assert {path: (repo / path).read_bytes().decode() for path in cases} == {p: case[2] for p, case in cases.items()}
    assert os.access(repo / "several", os.X_OK)


def test_a_checkout_that_converts_line_endings_keeps_them(repo, review):
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"f": "row 1\r\nold\r\nrow 3\r\n"}).write({"f": "row 1\r\nrow 2\r\nrow 3\r\n"})
    repo.git("apply", stdin=review([fix("f", 2, "a\nb")]).stdout)
    assert (repo / "f").read_bytes() == b"row 1\r\na\r\nb\r\nrow 3\r\n"


def test_what_overlaps_or_no_longer_fits_is_named_and_the_rest_follows_its_lines(repo, review, store):
    repo.commit().write({"f": ROWS, "gone": ROWS, "link": ROWS, "sub/g": "row 1\n"})
    findings = [fix("f", 5, "mild"), fix("f", 4, "grave", end_line=6, severity="high"), fix("f", 20, "late")]
    findings += [fix("f", 12, None), fix("gone", 1, "a"), fix("link", 1, "a"), fix("sub/g", 1, "a")]
    review(findings, "--fail-on", "high", status=3)
    edited = "first\n" + ROWS.replace("row 20\n", "mended\n") + "row 20\n"
    repo.write({"f": edited, "gone": None, "link": None})
    (repo / "link").symlink_to("f")

    done = report(repo / "sub")
    reasons = left_out(done)
    assert sorted(reasons) == ["f:12", "f:20", "f:5", "gone:1", "link:1"]
    assert "overlaps" in reasons["f:5"]
    assert "no longer fits" in reasons["f:20"]
    assert "no checked suggestion" in reasons["f:12"]
    assert "Review complete: 7 findings" in done.err
    command = done.err.partition("outside the current folder, so use: ")[2]
    subprocess.run(command, shell=True, cwd=repo / "sub", input=done.stdout, check=True)
    assert (repo / "f").read_text() == edited.replace("row 4\nrow 5\nrow 6\n", "grave\n")
    assert (repo / "sub/g").read_text() == "a\n"

    again = report(repo)
    assert (again.out, len(left_out(again))) == ("", 7)
    shutil.rmtree(store)
    assert "needs the review's capture" in report(repo, status=1).err


def test_in_a_subfolder_its_own_files_need_no_other_command(repo, review):
    repo.commit().write({"sub/f": ROWS})
    done = review([fix("sub/f", 2, "a")], cwd=repo / "sub")
    assert "warning" not in done.err
    subprocess.run(["git", "apply"], cwd=repo / "sub", input=done.stdout, check=True)
    assert (repo / "sub/f").read_text() == ROWS.replace("row 2\n", "a\n")


@pytest.mark.parametrize("options", [(), ("--include-credentials",)])
def test_no_secret_or_control_character_is_printed_even_as_context(repo, review, options):
    unsafe = {"token": TOKEN.encode(), "own": OWN_KEY.encode(), "escape": b"\x1b[2J", "cr": b"a\rb", "latin": b"\xe9"}
    text = b"row 1\nrow 2\nrow 3\n%b\nrow 5\nrow 6\n"
    repo.commit().write({name: text % line for name, line in unsafe.items()} | {"made": ROWS})
    findings = [fix(name, line, "new") for name in unsafe for line in (1, 3, 5)] + [fix("made", 1, f"key = {TOKEN}")]
    done = review(findings, *options, env={"COPILOT_PROVIDER_API_KEY": OWN_KEY})
    assert not any(line in done.stdout + done.stderr for line in (*unsafe.values(), b"[secret", b"******"))
    assert sorted(left_out(done)) == sorted([*(f"{name}:3" for name in unsafe), "made:1"])
    repo.git("apply", stdin=done.stdout)
    for name, line in unsafe.items():
        assert (repo / name).read_bytes() == b"new\nrow 2\nrow 3\n%b\nnew\nrow 6\n" % line


def test_a_patch_file_reaches_no_file_outside_the_checkout(repo, model, tmp_path):
    repo.commit().write({"f": "row 1\n"})
    (tmp_path / "outside").write_text("row 1\nprivate\n")
    (repo / "up").symlink_to(tmp_path)
    (repo / ".git/inside").write_text("row 1\nprivate\n")
    paths = ["f", "up/outside", ".git/inside"]
    patch = "".join(f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-old\n+row 1\n" for path in paths)
    model.plays(reader(reviewed(*(fix(path, 1, "a") for path in paths))))
    done = run("review", "--patch", "-", "--format", "patch", cwd=repo, stdin=patch.encode())
    assert done.out == "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-row 1\n+a\n"
    assert sorted(left_out(done)) == [".git/inside:1", "up/outside:1"]
