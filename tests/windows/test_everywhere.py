"""What breaks first on Windows. Every test here runs on each system."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading

import psutil
import pytest

from evidence_bridge.turns.environment import Environment
from evidence_server import capture, platforms
from tests.support import WINDOWS, run
from tests.support.mcp_client import call, connect
from tests.support.model import PUBLICATION, Step, finish, reader, reviewed, use

pytestmark = pytest.mark.portable


def test_autocrlf_and_names_outside_ascii(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"gr\u00fc\u00dfe/\u65e5\u672c.py": "one\r\ntwo\r\n", "same.txt": "kept\r\n"})
    repo.write({"gr\u00fc\u00dfe/\u65e5\u672c.py": "one\r\nzw\u00f6lf\r\n", "same.txt": "kept\r\n"})
    page = run("read", cwd=repo).out
    assert "## modified gr\u00fc\u00dfe/\u65e5\u672c.py" in page
    assert "2-two\n2+zw\u00f6lf\n" in page
    assert "same.txt" not in page


def test_a_glob_reaches_us_as_typed_and_so_hides_deeper_files(repo):
    repo.commit().write(
        {"top.py": "private\n", "deep/down.py": "private\n", "lib/x/y.txt": "private\n", "a": "shown\n"}
    )
    page = run("read", "--exclude", "*.py", "--exclude", "lib\\x", cwd=repo).out
    assert "shown" in page
    assert "private" not in page


def test_no_program_in_the_checkout_is_run(repo, monkeypatch):
    for name in ("git", "git.bat", "git.cmd", "copilot", "copilot.bat"):
        repo.write({name: "#!/bin/sh\necho ran > ran.txt\n"})
        (repo / name).chmod(0o755)
    path = os.pathsep.join([".", "", os.path.dirname(shutil.which("git"))])
    assert "git.bat" in run("list", cwd=repo, env={"PATH": path}).out
    assert not (repo / "ran.txt").exists()
    monkeypatch.chdir(repo)
    assert Environment({"PATH": f".{os.pathsep}"}).runtime_path() is None


def test_a_commit_may_hold_names_that_windows_cannot(repo):
    repo.commit()
    blob = repo.git("hash-object", "-w", "--stdin", stdin=b"inside\n").strip()
    entries = b"".join(b"100644 blob %b\t%b\0" % (blob, name) for name in (b"a:b.txt", b"aux.c", b"caf\xe9"))
    tree = repo.git("mktree", "-z", stdin=entries).decode().strip()
    commit = repo.git("commit-tree", "-p", "HEAD", "-m", "Odd names", tree).decode().strip()
    listed = run("list", "--commit", commit, cwd=repo).out
    assert all(name in listed for name in ("a:b.txt", "aux.c", "caf\\xe9"))


def test_damage_is_refused_and_a_new_capture_mends_it(edited, store):
    token = capture(edited)
    (store / token / "changes.patch").write_bytes(b"other")
    assert "evidence_corrupt" in run("read", "--manifest", token, status=1).err
    assert capture(edited) == token
    assert "price * count" in run("read", "--manifest", token).out
    run("prune", "--older-than", "0")
    assert not (store / token).exists()


def test_an_mcp_client_reads_and_its_log_proves_it(edited, tmp_path):
    async def read():
        async with connect("--repo", edited.write({"logo.bin": b"\0old"}), "--events", tmp_path / "log") as client:
            return await call(client, "read")

    assert "10+total = price * count" in asyncio.run(read())
    run("coverage", tmp_path / "log", "--require-complete")


def test_a_draft_with_a_key_from_a_command(edited, model):
    model.plays(reader(use("submit_draft", **PUBLICATION | {"commitMessage": "Gr\u00fc\u00dfe \u65e5\u672c"})))
    key = {"COPILOT_PROVIDER_API_KEY_COMMAND": "echo made-up-key"}
    assert run("draft", "--format", "commit", cwd=edited, env=key).out == "Gr\u00fc\u00dfe \u65e5\u672c\n"
    assert model.last.headers["Authorization"] == "Bearer made-up-key"


def test_a_review_searches_many_files_and_keeps_its_files_in_the_checkout(repo, model):
    repo.commit({f"src/{number}.py": f"value_{number} = 1\n" for number in range(700)}).write({"a.py": "new\n"})
    search = ("source_search", {"term": "value_699"})
    model.plays(Step(calls=[("evidence_read", {}), search]), Step(calls=[finish()]))
    options = ["--events", "logs/log.jsonl", "--result", "review.json", "--require-complete"]
    (repo / "logs").mkdir()
    repo.write({".gitignore": "review.json\n"})
    run("review", *options, cwd=repo)
    assert "src/699.py" in model.last.results[1]
    saved = (repo / "review.json").read_bytes()
    assert json.loads(saved)["source_access"]
    assert b"\r" not in saved


def test_a_result_is_saved_while_another_program_has_it_open(edited, model, tmp_path):
    model.plays(reader(reviewed()))
    saved = tmp_path / "review.json"
    run("review", "--result", saved, cwd=edited)
    (tmp_path / "next").write_bytes(b"new")
    with saved.open("rb") as held:
        threading.Timer(0.05, held.close).start()
        platforms.replace(tmp_path / "next", saved)
    assert saved.read_bytes() == b"new"


def test_a_folder_with_read_only_files_is_removed(tmp_path):
    (tmp_path / "ours/deep").mkdir(parents=True)
    (tmp_path / "ours/deep/text").write_bytes(b"captured")
    (tmp_path / "ours/deep/text").chmod(0o400)
    platforms.remove_tree(tmp_path / "ours")
    assert not (tmp_path / "ours").exists()


def test_the_runtime_gets_the_variables_that_its_system_needs():
    given = Environment({"PATH": "somewhere", "UNRELATED": "x"}).runtime_variables(None)
    needed = {"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"}
    assert given.keys() & needed == (needed if WINDOWS else set())
    assert "UNRELATED" not in given


@pytest.mark.skipif(not WINDOWS, reason="elsewhere a launcher replaces itself with its program")
def test_killing_a_launcher_ends_its_program():
    program = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
    launch = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {program!r}])"
    with subprocess.Popen([sys.executable, "-c", launch], stdout=subprocess.PIPE) as launcher:
        child = psutil.Process(int(launcher.stdout.readline()))
        platforms.kill(launcher)
    assert psutil.wait_procs([child], timeout=10)[1] == []


@pytest.mark.skipif(not WINDOWS, reason="only Windows limits a path to 260 characters")
def test_long_paths(edited, tmp_path):
    assert platforms.locator(edited.path)(b"a/aux.c") == f"\\\\?\\{edited.path}\\a\\aux.c"
    assert "--store" in run("list", "--store", tmp_path / ("long" * 40), cwd=edited, status=1).err


@pytest.mark.skipif(not WINDOWS, reason="only Windows has junctions")
def test_a_junction_is_a_link(tmp_path, monkeypatch):
    # Wine cannot make one, so this is what Windows is documented to say of it.
    class Junction:
        st_mode = tmp_path.stat().st_mode
        st_reparse_tag = 0xA0000003

    assert not platforms.is_link(tmp_path)
    with monkeypatch.context() as patched:
        patched.setattr(os, "lstat", lambda _: Junction)
        assert platforms.is_link(tmp_path)


def test_a_store_in_the_checkout_is_refused_however_it_is_spelt(edited):
    folder = str(edited).upper() if platforms.IGNORES_CASE else edited
    assert "inside the checkout" in run("capture", "--store", f"{folder}/store", cwd=edited, status=1).err
