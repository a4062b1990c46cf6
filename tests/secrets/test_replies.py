"""Wherever a secret lies, no reply shows or confirms it, and every character outside a label is shown as it is."""

import random
import re

import pytest

from evidence_server import Tools, open_evidence
from evidence_server.host import LIMITS, Source
from tests.support import run
from tests.support.mcp_client import call, connect
from tests.support.replies import Captured, lines_of
from tests.support.repos import addition, numbered
from tests.support.secrets import MARKER, secret_lines

LABEL = re.compile(r"\[secret: [\w ]+, (\d+) characters\]")
WORD = re.compile(r"""[^\s"'`()\[\]{}$;|&<>]+""")
SCRAPS = ["password", "token", "=", ": ", '"', "'", " ", "a1b2c3d4", "://", "x:", "@", "Bearer ", "(", "$", "é", "\t"]


def assert_only_words_are_hidden(shown, stored):
    at = 0
    for index, part in enumerate(LABEL.split(shown)):
        if index % 2:
            assert WORD.fullmatch(stored[at : at + int(part)]), stored
            at += int(part)
        else:
            assert stored.startswith(part, at), stored
            at += len(part)
    assert at == len(stored)


@pytest.mark.parametrize("seed", range(8))
def test_every_character_outside_a_label_is_shown_as_it_is(repo, seed):
    chance = random.Random(seed)
    lines = ["".join(chance.choices(SCRAPS, k=chance.randrange(12))) for _ in range(1500)]
    lines += [f"{'x ' * chance.randrange(1600, 1650)}{line}" for line in secret_lines(chance) if "\n" not in line]
    chance.shuffle(lines)
    lines += "\n".join(secret_lines(chance)).split("\n")
    found = Captured(repo.commit().write({"a.py": "\n".join(lines) + "\n"}))
    with Source.open(found.evidence, repo.path, ()) as source:
        from_source = source.lines("a.py")
    pages = found.pages("read", compact=bool(seed % 2))
    assert max(len(page.encode()) for page in pages) <= LIMITS.min_page_bytes
    assert [text for *_, text in lines_of(pages)] == from_source
    assert MARKER not in "".join(from_source)
    for shown, stored in zip(from_source, lines, strict=True):
        assert_only_words_are_hidden(shown, stored)


def test_a_secret_of_several_chunks_has_one_label():
    found = Captured(patch=addition(b"f", b'a\ntoken = "%b"; run()\nb' % (b"Zq7" * 4000)))
    assert found.changed() == ["1+a", '2+token = "[secret: assigned value, 12000 characters]"; run()', "3+b"]
    assert f"@@ chunk {len(found.evidence.chunks)}\n2+" in found.call("search", term="run()")


def test_a_chunk_that_is_full_of_secrets_still_fits_a_page():
    pages = Captured(patch=addition(b"f", b"a://:Z@" * 3000)).pages("read")
    assert max(map(len, pages)) <= LIMITS.min_page_bytes
    assert "Z" not in "".join(text for *_, text in lines_of(pages))


@pytest.mark.parametrize("term", ["Zq7", "zq7", '"Z', "c", "characters", "12", "]"])
@pytest.mark.parametrize("ignore_case", [False, True])
def test_a_search_gives_the_same_whatever_the_secret_is(repo, term, ignore_case):
    replies = set()
    for secret in ("Zq7charac12x", "other-1other"):
        found = Captured(repo.commit().write({"f": f'token = "{secret}"\n'}))
        arguments = {"term": term, "ignore_case": ignore_case}
        with Source.open(found.evidence, repo.path, ()) as source:
            both = found.call("search", **arguments) + source.call("source_search", arguments).text
        replies.add(both.replace(found.token[:8], ""))
        repo.write({"f": None})
    assert len(replies) == 1


@pytest.mark.parametrize("start", range(30, 66, 5))
def test_a_heading_that_git_cut_shows_no_part_of_a_secret(repo, start):
    forms = ["x = 'ghp_{}'", 'password = "{}"', "u = db://me:{}@host"]
    files = {
        f"f{number}": f"{'a' * start} {form.format('Zq7x' * 12)}\n{numbered('  line')}"
        for number, form in enumerate(forms)
    }
    repo.commit(files).write({path: text.replace("line 10", "edit") for path, text in files.items()})
    text = Captured(repo).call("read")
    assert text.count("a" * start) == 3
    assert "Zq7" not in text


def test_a_new_secret_is_never_folded_as_the_old_one(repo):
    before, after = (
        "".join(f'{indent}token_{n}_secret = "{word}{n:03}"\n' for n in range(30))
        for indent, word in (("", "first"), ("  ", "other"))
    )
    found = Captured(repo.commit({"a.py": before}).write({"a.py": after}))
    assert len(found.changed(compact=True)) == 60


def test_they_are_shown_on_request_from_the_same_capture():
    found = Captured(patch=addition(b"f", b'password = "hunter2hunter2"'))
    assert b"hunter2" in found.patch
    assert "hunter2" not in run("read", "--manifest", found.token).out
    assert "hunter2" in run("read", "--manifest", found.token, "--include-credentials").out
    assert "hunter2" in Tools(open_evidence(found.token, include_credentials=True)).call("evidence_read").text


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_an_mcp_client_and_the_log_get_no_secret(repo, tmp_path, anyio_backend):
    lines = secret_lines(random.Random(1))
    repo.commit().commit({"a.py": "\n".join(lines)}, lines[0])
    async with connect("--repo", repo, "--commit", "HEAD", "--events", tmp_path / "log") as client:
        replies = [await call(client, "list"), await call(client, "read"), await call(client, "search", term="=")]
    assert all(map(LABEL.search, replies))
    assert MARKER not in "".join(replies) + (tmp_path / "log").read_text()


def test_a_notice_that_quotes_a_mails_subject_shows_a_label(repo):
    token = "ghp_" + "Zq7x" * 9
    repo.commit({"a": "one\n"}).commit({"a": "two\n"})
    series = repo.git("format-patch", "--stdout", "--cover-letter", "-1")
    listed = Captured(patch=series.replace(b"*** SUBJECT HERE ***", f"Rotate {token}".encode())).call("list")
    assert "is not covered: Rotate [secret: " in listed
    assert token not in listed
