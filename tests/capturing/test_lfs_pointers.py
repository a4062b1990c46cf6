"""A file is labelled as a Git LFS pointer only if the whole of it is one."""

import pytest

from tests.support.replies import Captured
from tests.support.repos import numbered

pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:{0:064}\nsize {0}\n".format
EXTENDED = pointer(2).replace("oid", f"ext-0-zip sha256:{7:064}\noid")

# The old text, the new text, and whether the change is labelled.
CASES = {
    "added": (None, pointer(1), True),
    "edited": (pointer(1), pointer(2), True),
    "same size": (pointer(1), pointer(1).replace(":0", ":f"), True),
    "deleted": (pointer(1), None, True),
    "with an extension": (pointer(1), EXTENDED, True),
    "with CRLF": (None, pointer(1).replace("\n", "\r\n"), True),
    "with no last newline": (None, pointer(1).rstrip(), True),
    "moved into LFS": (numbered("row", 900), pointer(1), True),
    "moved out of LFS": (pointer(1), "a,b\n1,2\n", False),
    "emptied": (pointer(1), "", False),
    "quoted": (None, f"Like this:\n{pointer(1)}", False),
    "followed by text": (None, f"{pointer(1)}is a pointer\n", False),
    "a quote deleted": (f"Like this:\n{pointer(1)}", None, False),
    "a late quote edited": (numbered("doc") + pointer(1), numbered("doc") + pointer(2), False),
    "only an id": (None, f"oid sha256:{1:064}\n", False),
}
# Without context, a patch cannot tell these from their opposites.
SUBTLE = {
    "an early quote edited": (pointer(1) + "is a pointer\n", pointer(2) + "is a pointer\n", False),
    "cut down to a pointer": (pointer(1) + "is a pointer\n", pointer(1), True),
    "a binary moved into LFS": (b"\0old", pointer(1), True),
}


def edit(repo, cases):
    """Each case is a file. Returns those that should be labelled."""

    # Ids of their own keep git from pairing the files as renames.
    def text(name, side):
        content = cases[name][side]
        return (
            content.replace("0" * 40, name.encode().hex().ljust(40, "0")[:40]) if isinstance(content, str) else content
        )

    repo.commit({name: text(name, 0) for name in cases if cases[name][0] is not None})
    repo.write({name: text(name, 1) for name in cases})
    return {name for name in cases if cases[name][2]}


def labelled(found):
    return {path for path, change in found.changes.items() if "lfs-pointer" in change["labels"]}


@pytest.mark.parametrize("context", [0, 3])
def test_in_a_repository(repo, context):
    expected = edit(repo, CASES | SUBTLE)
    assert labelled(Captured(repo, context=context)) == expected
    assert labelled(Captured(repo.commit(), commit="HEAD", context=context)) == expected


@pytest.mark.parametrize("context", [0, 3])
def test_in_a_patch_file(repo, context):
    expected = edit(repo, CASES)
    patch = repo.commit().git("diff", "--no-renames", f"-U{context}", "HEAD~")
    assert labelled(Captured(patch=patch)) == expected
