"""Which notices say that a patch file leaves a change out."""

import json
import subprocess

import pytest

from evidence_server import open_evidence
from tests.support import ROOT
from tests.support.replies import Captured
from tests.support.repos import addition

WHOLE = addition(b"f", b"x")
RULE = b"=" * 67 + b"\n"


def omissions(patch):
    return Captured(patch=patch).evidence.manifest.omissions


@pytest.mark.parametrize(
    "text",
    [
        b"Only in new: x.py\n",
        b"Files old/x.py and new/x.py differ\n",
        b"File old/x is a directory while file new/x is a regular file\n",
        b"Symbolic links old/x and new/x differ\n",
        b"Common subdirectories: old/src and new/src\n",
        b"diff: new/x.py: Permission denied\n",
        b"* Unmerged path x.py\n",
        b"Binary file x.sh has changed\n",
        b"Index: x.sh\n" + RULE + b"Cannot display: file marked as a binary type.\n",
        b"diff --cc x.py\n@@@ -1 -1 +1 @@@\n++x\n",
        b" f | 1 +\n g | 1 +\n 2 files changed, 2 insertions(+)\n",
        b"Submodule lib 1234567..89abcde:\nOnly in new: x.py\n",
    ],
)
def test_a_patch_that_says_it_leaves_a_change_out(text):
    assert len(omissions(text + WHOLE)) == 1


@pytest.mark.parametrize(
    "patch",
    [
        b" f | 1 +\n lib | 2 +-\n 2 files changed\nSubmodule lib 1234567..89abcde:\n  > Mend it\n" + WHOLE,
        b"Binary file logo.png has changed\n" + WHOLE,
        b"Index: logo.png\n" + RULE + b"Cannot display: file marked as a binary type.\n" + WHOLE,
        WHOLE + b"\nProperty changes on: f\n___\nAdded: svn:eol-style\n## -0,0 +1 ##\n+native\n",
        WHOLE + b"\nNotes:\n- one\n- two\n",
        WHOLE.removesuffix(b"\n"),
        b"--- old.txt\n+++ new.txt\n" + b"--- f\n+++ f\n@@ -1 +1 @@\n-a\n+b\n",
    ],
)
def test_the_notices_of_a_whole_patch_are_no_omission(patch):
    manifest = Captured(patch=patch).evidence.manifest
    assert manifest.notices
    assert manifest.omissions == []


@pytest.mark.parametrize(("old", "new"), [("a", "b"), ("v1/src", "v2/src"), ("old", "new")])
def test_a_translated_message_is_told_from_the_prose_round_a_recursive_diff(repo, old, new):
    repo.write({f"{old}/f": "1\n", f"{new}/f": "2\n", f"{old}/same": "", f"{new}/same": ""})
    patch = subprocess.run(["diff", "-rus", old, new], cwd=repo, capture_output=True).stdout
    assert omissions(b"Description: mend a bug in the new parser\nAuthor: Ann\n\n" + patch) == []
    for message in (f"Nur in {new}: x.py.", f"Seulement dans {old}/lib : x.py", f"只在 {new} 存在: x.py"):
        assert len(omissions(patch + message.encode() + b"\n")) == 1


def test_a_capture_that_an_earlier_release_stored_has_its_omissions_too():
    store = ROOT / "tests/capturing/stored"
    (folder,) = store.glob("*/")
    notices = json.loads((folder / "manifest.json").read_bytes())["notices"]
    assert len(notices) == 2
    assert open_evidence(folder.name, store=store).manifest.omissions == notices[:1]
