"""What the gate makes of unreadable folders, binary content and Git LFS pointers in a real repository."""

import pytest

from tests.capturing.test_lfs_pointers import pointer
from tests.capturing.test_sources import obey_permissions
from tests.support import run
from tests.support.model import FILLER, reader, reviewed
from tests.support.replies import Captured

UTF16 = "Remove-Item x\r\n".encode("utf-16")


@pytest.mark.long
@pytest.mark.parametrize(
    ("beside", "options", "status"),
    [
        ({}, [], 3),
        ({"fine": "2\n"}, [], 3),
        ({"fine": "2\n"}, ["--exclude", "new"], 0),
        ({".gitignore": "new\n"}, [], 0),
    ],
    ids=["alone", "beside an edit", "excluded", "ignored"],
)
def test_an_unreadable_new_folder(repo, model, beside, options, status):
    repo.commit({"fine": "1\n"}).write({"new/code.py": "run()\n"} | beside)
    (repo / "new").chmod(0)
    model.plays(reader(reviewed()))
    try:
        done = run("review", "--require-complete", *options, cwd=repo, preexec_fn=obey_permissions, status=status)
    finally:
        (repo / "new").chmod(0o700)
    assert ("Unreadable, so not read (1 path): new/" in done.out) == bool(status)


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        pytest.param(UTF16, "Remove-Item x\r\n", 0, id="saved as UTF-8"),
        pytest.param(UTF16, "", 0, id="emptied"),
        pytest.param("Remove-Item x\r\n", UTF16, 3, id="saved as UTF-16"),
        pytest.param(UTF16, UTF16 * 2, 3, id="still binary"),
        pytest.param(UTF16, pointer(1), 3, id="a binary moved into LFS"),
        pytest.param("Remove-Item x\n" * 900, pointer(1), 3, id="text moved into LFS"),
        pytest.param(pointer(1), pointer(2), 3, id="changed in LFS"),
        pytest.param(pointer(1), None, 0, id="deleted from LFS"),
        pytest.param(pointer(1), "Remove-Item x\n", 0, id="text moved out of LFS"),
        pytest.param(pointer(1), UTF16, 3, id="a binary moved out of LFS"),
        pytest.param("", f"<#\n{pointer(1)}#>\n", 0, id="a quoted pointer"),
    ],
)
@pytest.mark.long
def test_only_the_new_side_can_be_unread_code(repo, model, gated, old, new, status):
    repo.commit({"run.ps1": old}).write({"run.ps1": new, "other": "1\n"})
    model.plays(reader(reviewed()))
    result, found = gated(Captured(repo).evidence)
    assert found == status, result.output.limitations
    assert any("may be code" in text for text in result.output.limitations) == bool(status)


def test_text_that_replaces_a_binary_must_be_read(repo, model, gated):
    repo.commit({"run.ps1": UTF16}).write(FILLER | {"run.ps1": "Remove-Item y\n"})
    model.plays(reviewed())
    result, status = gated(Captured(repo).evidence)
    assert status == 3
    assert [entry.path for entry in result.coverage.unread] == ["0.txt", "run.ps1"]


def test_a_patch_file_cannot_show_that_a_binary_became_text(repo, model, gated):
    repo.commit({"run.ps1": UTF16}).write({"run.ps1": "Remove-Item y\n"})
    model.plays(reader(reviewed()))
    assert gated(Captured(patch=repo.git("diff")).evidence)[1] == 3


def test_a_link_may_replace_a_binary_but_not_the_reverse(repo, model, gated):
    repo.commit({"tool": b"\0old"}).write({"tool": None})
    (repo / "tool").symlink_to("other")
    model.plays(reader(reviewed()))
    assert gated(Captured(repo).evidence)[1] == 0
    repo.commit().write({"tool": None}).write({"tool": b"\0new"})
    assert gated(Captured(repo).evidence)[1] == 3
