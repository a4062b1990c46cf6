"""Django 4.2 to 5.1, checked against the files themselves and against plain git."""

import re
from collections import Counter

import pytest

from tests.support.mcp_client import call, connect
from tests.support.replies import Captured, accounted, lines_of, page_count, shown

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.long
async def test_the_whole_change_through_a_real_client(django, tmp_path):
    found = Captured(django, commit="HEAD")
    old = django.clone(tmp_path / "old")
    old.git("checkout", "-q", "HEAD~")
    body, in_hunk = [], False
    for line in django.git("diff", "HEAD~").split(b"\n"):
        in_hunk = line.startswith(b"@@") or (in_hunk and not line.startswith(b"diff "))
        body += [line] if in_hunk and line.startswith((b" ", b"+", b"-")) else []
    names = django.git("diff", "--name-only", "-z", "HEAD~").decode().split("\0")[:-1]

    async with connect("--manifest", found.token) as client:

        async def pages(tool, **arguments):
            texts = [await call(client, tool, **arguments)]
            texts += [await call(client, tool, **arguments, page=n) for n in range(2, page_count(texts[0]) + 1)]
            assert max(len(text.encode()) for text in texts) <= 8000
            return texts

        (overview,) = await pages("list")
        paths, folders, _ = accounted(overview)
        assert len(paths) + sum(folders.values()) == len(names) == 1023
        assert all(name in paths or name.startswith(tuple(folders)) for name in names)

        changed = [line for line in lines_of(await pages("read")) if line[2] != " "]
        assert len({line[:3] for line in changed}) == len(changed)
        expected = Counter((chr(line[0]), shown(line[1:])) for line in body if line[0] != ord(" "))
        assert Counter(line[2:] for line in changed) == expected
        files = {}
        for path, number, marker, text in changed:
            file = django / path if marker == "+" else old / (found.changes[path]["old_path"] or path)
            if file not in files:
                files[file] = file.read_bytes().split(b"\n")
            assert shown(files[file][number - 1]) == text

        for term, lines, markers, ignore_case in [
            ("async def", "all", b" +-", False),
            ("self", "added", b"+", False),
            ("warning", "removed", b"-", True),
            ("ä", "all", b" +-", False),
        ]:
            fold = bytes.lower if ignore_case else bytes
            count = sum(line[0] in markers and term.encode() in fold(line[1:]) for line in body)
            results = await pages("search", term=term, lines=lines, ignore_case=ignore_case)
            assert int(re.search(r"(\d+) matches", results[0])[1]) == len(lines_of(results)) == count > 0

    binary = [path for path, change in found.changes.items() if change["binary"]]
    old.git("apply", "--whitespace=nowarn", *(f"--exclude={path}" for path in binary), stdin=found.patch)
    for path in found.changes.keys() - binary:
        assert (old / path).exists() == (django / path).exists()
        assert not (old / path).exists() or (old / path).read_bytes() == (django / path).read_bytes()
