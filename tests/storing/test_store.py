"""A capture is whole or absent, and damage of any kind is a typed error with no text."""

import errno
import json
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from blake3 import blake3

from evidence_server import EvidenceError, Tools, capture, open_evidence
from evidence_server.storing.store import scratch
from tests.support import run
from tests.support.replies import Captured
from tests.support.repos import addition, numbered

FILES = ("manifest.json", "changes.patch")
CALLS = {"evidence_list": {}, "evidence_read": {}, "evidence_search": {"term": "note"}}


def flip(path):
    path.write_bytes(path.read_bytes().replace(b"note", b"nope"))


def swap(path):
    other = path.with_name(FILES[path.name == FILES[0]])
    path.write_bytes(other.read_bytes())


def link(path):
    copy = path.rename(path.parents[1] / "elsewhere")
    path.symlink_to(copy)


DAMAGE = {
    "flip": flip,
    "truncate": lambda path: os.truncate(path, path.stat().st_size - 1),
    "extend": lambda path: path.write_bytes(path.read_bytes() + b"\n"),
    "delete": Path.unlink,
    "swap": swap,
    "symlink": link,
    "fifo": lambda path: (path.unlink(), os.mkfifo(path)),
    "folder": lambda path: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("how", DAMAGE)
def test_damage_is_noticed_before_and_after_opening_and_capturing_again_repairs_it(edited, name, how):
    found = Captured(edited)
    DAMAGE[how](found.evidence.folder / name)
    code = "evidence_missing" if how == "delete" else "evidence_corrupt"
    for tool, arguments in CALLS.items():
        reply = found.tools.call(tool, arguments)
        if (tool, name, how) != ("evidence_list", "changes.patch", "flip"):  # a list returns none of its text
            assert reply.error == code
            assert "\n" not in reply.text
    for attempt in (found.evidence.verify, lambda: open_evidence(found.token)):
        with pytest.raises(EvidenceError) as raised:
            attempt()
        assert raised.value.code == code
    assert capture(edited) == found.token
    found.evidence.verify()


def test_a_linked_folder_is_refused(edited, store, tmp_path):
    token = capture(edited)
    (store / token).symlink_to((store / token).rename(tmp_path / "moved"))
    with pytest.raises(EvidenceError, match="symbolic link"):
        open_evidence(token)
    open_evidence(capture(edited)).verify()
    assert (tmp_path / "moved/changes.patch").exists()


def forge(found, store, edit, patch=None):
    """Store a manifest of our own making under its true hash."""
    edit(found.manifest)
    data = json.dumps(found.manifest).encode()
    folder = store / blake3(data).hexdigest()
    folder.mkdir()
    (folder / FILES[0]).write_bytes(data)
    (folder / FILES[1]).write_bytes(patch or found.patch)
    return folder


@pytest.mark.portable
def test_a_rewritten_capture_with_matching_hashes_fails_against_the_token(edited, store):
    found = Captured(edited)
    other = Captured(edited.write({"notes.txt": "first nope\nsecond nope\n"}))
    shutil.copytree(other.evidence.folder, found.evidence.folder, dirs_exist_ok=True)
    assert "does not match the token" in found.call("read")
    assert "does not match the token" in run("verify", "--manifest", found.token, status=1).err


def test_an_unknown_version_is_refused_by_name(edited, store):
    folder = forge(Captured(edited), store, lambda manifest: manifest.update(version=2, changes="reshaped"))
    with pytest.raises(EvidenceError, match="unsupported_format: the capture has format version 2"):
        open_evidence(folder.name)


@pytest.mark.parametrize(
    "edit",
    [
        lambda m: m.pop("patch"),
        lambda m: m["changes"].append(m["changes"][0]),
        lambda m: m["changes"][1]["chunks"][0].update(offset=-1),
        lambda m: m["changes"][1].update(path="a\n-- end"),
        lambda m: m["patch"].update(size=2**40),
    ],
)
def test_a_malformed_manifest_is_corrupt_even_under_its_own_hash(edited, store, edit):
    with pytest.raises(EvidenceError, match="evidence_corrupt"):
        open_evidence(forge(Captured(edited), store, edit).name)


@pytest.mark.parametrize("size", [65536, 65537])
def test_the_chunk_limit(store, size):
    found = Captured(patch=addition(b"f", b"x" * 70_000))

    def one_chunk(manifest):
        chunk = manifest["changes"][0]["chunks"][0]
        digest = blake3(found.patch[chunk["offset"] :][:size]).hexdigest()
        manifest["changes"][0]["chunks"] = [chunk | {"size": size, "hash": digest}]

    token = forge(found, store, one_chunk).name
    if size > 65536:
        with pytest.raises(EvidenceError, match="larger than 65536"):
            open_evidence(token)
    else:
        open_evidence(token).verify()
        assert Tools(open_evidence(token)).call("evidence_read").error == "evidence_corrupt", "it overflows a page"


@pytest.mark.parametrize("token", ["", "../" + "a" * 61, "A" * 64, "a" * 63, "a" * 64 + "\n"])
def test_a_token_is_never_a_path(token):
    with pytest.raises(EvidenceError, match="invalid_arguments"):
        open_evidence(token)


def test_a_capture_is_private_and_named_by_its_manifest(edited, store):
    folder = store / capture(edited)
    assert blake3((folder / FILES[0]).read_bytes()).hexdigest() == folder.name
    assert sorted(path.name for path in store.rglob("*")) == sorted([folder.name, *FILES])
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (store, *store.rglob("*")))


@pytest.fixture
def patch(tmp_path):
    (tmp_path / "p").write_bytes(addition(b"f", numbered("line", 9000).encode()))
    return tmp_path / "p"


def whole_captures(store):
    captures = [path for path in store.glob("*") if not path.name.startswith(".")]
    for folder in captures:
        open_evidence(folder.name, store=store).verify()
    return len(captures)


@pytest.mark.parametrize("step", ["mkdir", "open", "fsync", "replace"])
def test_failing_any_write_step_leaves_a_whole_capture_or_none(patch, tmp_path, step, monkeypatch):
    real = getattr(os, step)
    for failing in count():
        calls, store = count(), tmp_path / f"store-{failing}"

        def faulty(*args, calls=calls, failing=failing, **options):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*args, **options)

        with monkeypatch.context() as patched:
            patched.setattr(os, step, faulty)
            try:
                capture(patch=patch, store=store)
                break
            except EvidenceError as error:
                assert error.code == "store_failed"
                assert "No space left" in error.message
        whole_captures(store)
    assert failing > 0
    assert whole_captures(store) == 1


def test_a_disk_that_really_takes_no_more(patch, store):
    import resource  # Windows has none

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "store_failed" in run("capture", "--patch", patch, status=1, preexec_fn=limit).err
    assert list(store.iterdir()) == []


@pytest.mark.parametrize("syncs", range(4))
def test_a_kill_leaves_a_whole_capture_or_none_and_prune_clears_the_rest(patch, store, syncs):
    program = f"""import os, itertools, evidence_server
calls = itertools.count()
os.fsync = lambda fd: next(calls) == {syncs} and os.kill(os.getpid(), 9)
evidence_server.capture(patch={str(patch)!r})"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    survivors = whole_captures(store)
    assert survivors == (syncs == 3)
    assert len(list(store.iterdir())) == survivors + 1
    run("prune", "--older-than", "1d")
    assert len(list(store.iterdir())) == whole_captures(store) == survivors


@pytest.mark.portable
def test_concurrent_captures_all_succeed(edited, store):
    with ThreadPoolExecutor(6) as pool:
        tokens = set(pool.map(lambda _: run("capture", cwd=edited).out, range(6)))
    assert len(tokens) == whole_captures(store) == len([path for path in store.iterdir() if path.is_dir()]) == 1


def test_prune_removes_only_what_we_made(edited, store, tmp_path):
    old, recaptured, fresh = capture(edited), capture(edited, context=1), capture(edited, context=2)
    edited.write(
        {store / "notes.txt": "", store / ("a" * 64) / "manifest.json": "{}", store / "mine/changes.patch": ""}
    )
    (store / ("b" * 64)).symlink_to(shutil.copytree(store / old, tmp_path / "linked"))
    for path in store.iterdir():
        if path.name != fresh:
            os.utime(path, (0, 0), follow_symlinks=False)
    assert capture(edited, context=1) == recaptured
    with scratch(store) as running:
        os.utime(running, (0, 0))
        before = set(store.iterdir())
        assert run("prune", "--older-than", "30d").out == "removed 1 folder\n"
        assert before - set(store.iterdir()) == {store / old}
    assert "unit" in run("prune", "--older-than", "soon", status=2).err


@pytest.mark.portable
def test_the_frozen_format_1_capture_opens_whole():
    """Never regenerate this folder: it stands for the captures in users' stores."""
    (folder,) = (Path(__file__).parent / "format-1").iterdir()
    evidence = open_evidence(folder.name, store=folder.parent)
    evidence.verify()
    tools = Tools(evidence, page_bytes=65536)
    listing, text = tools.call("evidence_list").text, tools.call("evidence_read").text
    for row in ("renamed moved.txt +1 -0", "type-changed link +1 -1", "added caf\\xe9 +1 -0", "deleted gone +0 -1"):
        assert f"\n{row}" in listing
        assert f"\n## {row}" in text
    assert all(word in listing for word in ("binary", "excluded", "generated", "100755", "notice: separate"))
    assert "\n1>www" in text
    assert "\n400+row 400\n" in text
    assert text.count("w") > 7000
    assert "| 1 matches" in tools.call("evidence_search", {"term": "wEND"}).text
