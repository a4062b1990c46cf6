"""Each limit, at the limit and one over. The benchmark has the gigabyte inputs."""

import json
import os

import pytest
from blake3 import blake3

from evidence_server import EvidenceError, capture, open_evidence
from tests.support.replies import Captured, accounted
from tests.support.repos import addition

MIB = 1024 * 1024


def patch_of(size):
    lines = (b"y" * 999 + b"\n") * (size // 1001 - 1)
    return addition(b"big", lines + b"y" * (size - len(addition(b"big", lines + b"y")) + 1))


def sparse(path, size, start=b""):
    path.write_bytes(start)
    os.truncate(path, size)
    return path


def test_the_capture_limit_for_a_patch(store):
    with pytest.raises(EvidenceError, match=r"too_large: .*32 MiB.*big \(32 MiB\).*--exclude"):
        Captured(patch=patch_of(32 * MIB + 1))
    assert not store.exists()
    assert len(Captured(patch=patch_of(32 * MIB)).patch) == 32 * MIB
    assert Captured(patch=patch_of(33 * MIB) + addition(b"small", b"x"), exclude=["big"]).changed() == ["1+x"]


def test_the_capture_limit_for_git(repo):
    overhead = len(Captured(repo.write({"big": "y\n"})).patch) - 1
    assert len(Captured(repo.write({"big": "y" * (32 * MIB - overhead) + "\n"})).patch) == 32 * MIB
    with pytest.raises(EvidenceError, match="too_large"):
        capture(repo.write({"big": "y" * (32 * MIB - overhead + 1) + "\n"}))


def test_a_stopped_capture_names_the_largest_paths_even_those_it_never_reached(repo):
    line = b"y" * 1023 + b"\n"
    repo.write({"a": line * 17_000, "b": line * 17_000, "y.bin": b"\0" + line * 25_000, "z": line * 20_000})
    with pytest.raises(EvidenceError, match=r"at least: z \(19.5 MiB\), a \(16.6 MiB\), b "):
        capture(repo)
    assert len(Captured(repo, exclude=["a", "b"]).changes["z"]["chunks"]) > 6000


def test_huge_files_are_refused_or_listed_without_being_read(edited):
    sparse(edited / "huge.bin", 2048 * MIB)
    assert Captured(edited).changes["huge.bin"]["binary"]
    sparse(edited / "huge.txt", 2048 * MIB, b"text\n" * 2000)
    with pytest.raises(EvidenceError, match=r"huge\.txt \(2048 MiB\).*--exclude"):
        capture(edited)
    assert Captured(edited, exclude=["huge.txt"]).changes["huge.txt"]["labels"] == ["excluded"]


def test_a_small_edit_or_a_move_of_a_50_megabyte_file_is_captured(repo):
    text = (b"y" * 999 + b"\n") * 50_000
    repo.commit({"big": text, "blob": b"\0" + text}).write({"big": text + b"edit\n", "blob": b"\0edit" + text})
    for found in (Captured(repo), Captured(repo.commit(), commit="HEAD")):
        assert found.changed() == ["50001+edit"]
        assert found.changes["blob"]["binary"]
    assert Captured(repo.write({"big": None, "moved": text + b"edit\n"})).rows == {"moved": "renamed +0 -0"}


def test_the_patch_file_limit(tmp_path):
    start = addition(b"f", b"x")
    assert Captured(patch=sparse(tmp_path / "p", 128 * MIB, start)).rows == {"f": "added +1 -0"}
    with pytest.raises(EvidenceError, match="passes 128 MiB"):
        capture(patch=sparse(tmp_path / "p", 128 * MIB + 1, start))


@pytest.mark.long
def test_the_path_count_limit():
    patch = b"".join(b"Binary files a/%d/%d and b/%d/%d differ\n" % (n % 50, n, n % 50, n) for n in range(100_000))
    paths, folders, remainder = accounted(Captured(patch=patch).call("list"))
    assert len(paths) + sum(folders.values()) + remainder == 100_000
    with pytest.raises(EvidenceError, match="more than 100000 paths"):
        Captured(patch=patch + addition(b"one-more", b"x"))


def test_the_path_length_limit():
    assert list(Captured(patch=addition(b"\\377" * 4096, b"x")).rows) == ["\\xff" * 4096]
    spaced = b"a " * 2000 + b"z"
    assert list(
        Captured(patch=b"diff --git a/%b b/%b\nold mode 100644\nnew mode 100755\n" % (spaced, spaced)).rows
    ) == [spaced.decode()]
    with pytest.raises(EvidenceError, match="longer than 4096 bytes"):
        Captured(patch=addition(b"p" * 4097, b"x"))


def test_the_hunk_header_limit():
    patch = b"--- a/f\n+++ b/f\n%b\n-a\n+b\n"
    assert Captured(patch=patch % b"@@ -1 +1 @@ ".ljust(800, b"\xff")).changed() == ["1-a", "1+b"]
    with pytest.raises(EvidenceError, match="longer than 800 bytes"):
        Captured(patch=patch % b"@@ -1 +1 @@ ".ljust(801, b"\xff"))


@pytest.mark.long
def test_the_manifest_limit(edited, store):
    found = Captured(edited)
    tokens = []
    for size in (64 * MIB, 64 * MIB + 1):
        data = json.dumps(found.manifest).encode().ljust(size)
        tokens.append(blake3(data).hexdigest())
        edited.write({store / tokens[-1] / "manifest.json": data, store / tokens[-1] / "changes.patch": found.patch})
    open_evidence(tokens[0])
    with pytest.raises(EvidenceError, match="larger than the limit of 64 MiB"):
        open_evidence(tokens[1])
    names = (b"%05d" % n + b"\x01" * 4000 for n in range(3400))
    with pytest.raises(EvidenceError, match="manifest would pass 64 MiB"):
        Captured(patch=b"".join(b"Binary files /dev/null and %b differ\n" % name for name in names))


@pytest.mark.parametrize(
    ("tool", "name", "limit", "fill"),
    [("search", "term", 1000, "a"), ("list", "path", 256, "*"), ("read", "chunks", 1000, " ")],
)
def test_argument_limits(tool, name, limit, fill):
    found = Captured(patch=addition(b"1", b"x"))
    assert not found.call(tool, **{name: "1".ljust(limit, fill)}).startswith("error")
    assert found.call(tool, **{name: "1".ljust(limit + 1, fill)}).startswith("error: invalid_arguments: ")


def test_globs_and_terms_that_would_backtrack_for_ever_finish():
    found = Captured(patch=addition(b"a/" * 2000 + b"a", b"a" * 3_000_000))
    for glob in ("*a" * 100 + "b", "**/" * 80 + "b", "**/a/" * 50 + "b"):
        assert found.call("list", path=glob).startswith("error: not_found")
    assert "| 0 matches" in found.call("search", term="a" * 999 + "b", ignore_case=True)
