"""Credential files and excluded paths stay out of a capture, from every source and under every rename."""

import base64
import json
import random
import re
import subprocess
import textwrap

import pytest

from evidence_server import EvidenceError, capture, open_evidence
from evidence_server.filetypes.credentials import is_credential_name
from evidence_server.host import Exclusions, Secrets
from tests.support import run
from tests.support.replies import Captured
from tests.support.repos import addition, numbered

SECRET = "hunter2"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12\n"
UNCOMMITTED = ["worktree", "staged", "base and worktree", "base and staged"]
COMMITTED = ["commit", "range"]


def key_body(seed=1, size=600):
    return textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(size)).decode(), 64)


def key(seed=1, size=600, kind="OPENSSH PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {kind}-----", *key_body(seed, size), f"-----END {kind}-----\n"])


class Shown:
    """What the real command stores of the repository's uncommitted edits, when they reach it through `source`."""

    def __init__(self, repo, store, source, *options):
        if source not in ("worktree", "base and worktree"):
            repo.git("add", "-A")
        if source in (*COMMITTED, "mail"):
            repo.commit()
        arguments = {
            "staged": ["--staged"],
            "base and worktree": ["--base", "HEAD", "--uncommitted"],
            "base and staged": ["--base", "HEAD", "--staged"],
            "commit": ["--commit", "HEAD"],
            "range": ["--base", "HEAD~"],
            "patch": ["--patch", "-"],
            "mail": ["--patch", "-"],
        }.get(source, [])
        patch = repo.git("format-patch", "-1", "--stdout") if source == "mail" else repo.git("diff", "--cached")
        done = run("capture", *arguments, *options, cwd=repo, stdin=patch)
        folder = store / done.out.strip()
        self.evidence = open_evidence(folder.name)
        self.patch = (folder / "changes.patch").read_bytes()
        self.manifest = json.loads((folder / "manifest.json").read_bytes())
        self.everything = done.err + self.patch.decode() + json.dumps(self.manifest)
        self.changes = {change["path"]: change for change in self.manifest["changes"]}
        self.rows = {path: " ".join([c["status"], *c["labels"]]) for path, c in self.changes.items()}


@pytest.fixture
def shown(repo, store):
    return lambda source, *options: Shown(repo, store, source, *options)


CREDENTIAL_NAMES = """.env api/.env .ENV .env.local .env.production.local .env~ prod.env .netrc a/.npmrc .pypirc
    id_ed25519 deploy/id_rsa id_rsa.bak cert.p12 a.tfstate terraform.tfstate.backup home/.aws/credentials
    .envrc.local prod.env.local .dev.vars.production prod.env.local.bak .npmrc.local id_rsa_old #.env# a.env.1"""
ORDINARY_NAMES = """.env.example .env.sample .env.local.template .env.dist .env_example example.env id_ed25519.pub
    env.py .environment .env/lib/site.py credentials credentials.py ca.pem talk.key tfstate.md id_rsa.go
    prod.tfvars app.env.ts jest.env.test.js .envrc.example .dev.vars.example prod.env.sample"""


def test_the_names_of_credential_files():
    private = [*CREDENTIAL_NAMES.split(), ".env copy", ".env (1)", "prod.env copy 2", ".netrc - Copy"]
    assert list(filter(is_credential_name, private + ORDINARY_NAMES.split())) == private


def test_a_key_is_known_however_it_is_written():
    smallest = key(size=48, kind="PRIVATE KEY")
    keys = [
        smallest,
        key(kind="PGP PRIVATE KEY BLOCK").replace("-----\n", "-----\nVersion: 2\n\n", 1),
        key(kind="RSA PRIVATE KEY").replace("-----\n", "-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n", 1),
        key().replace("\n", "\r\n"),
        key().replace("\n", " "),
        json.dumps({"private_key": smallest}).replace("/", "\\/"),
        json.dumps(json.dumps(key())),
        textwrap.indent(key(), "    # "),
        " +\n".join(f'        "{line}\\n"' for line in smallest.splitlines()),
    ]
    mentions = [
        'if text.startswith("-----BEGIN PRIVATE KEY-----"):\n'
        + numbered("    step")
        + 'end = "-----END PRIVATE KEY-----"',
        'f"-----BEGIN PRIVATE KEY-----\\n{body}\\n-----END PRIVATE KEY-----"',
        key(kind="PUBLIC KEY"),
        "# not the PRIVATE KEY\n" + key(kind="CERTIFICATE"),
    ]
    for text in keys:
        left = re.sub(r"\[secret: private key, \d+ characters\]|\\+n", " ", Secrets().hide(text))
        assert not re.search(r"[A-Za-z0-9+/]{12}", left.replace("ENCRYPTED", "")), left
    assert list(map(Secrets().hide, mentions)) == mentions


@pytest.fixture
def credentials(repo):
    repo.commit(
        {".npmrc": SECRET, "old/.netrc": SECRET * 3, "a/.pypirc": numbered(SECRET), "had.key": key(1), "k.pem": key(2)}
    )
    private = {".npmrc": SECRET * 2, "old/.netrc": None, "a/.pypirc": None, "b/.pypirc": numbered(SECRET, 21)}
    private |= {
        "api/.env": SECRET,
        "cert.p12": b"\0",
        "had.key": "x = 1\n",
        "k.pem": key(3),
        "a.json": json.dumps(key(4)),
    }
    ordinary = {".env.example": "A=\n", "id_ed25519.pub": "ssh\n", "pem.py": 'H = "-----BEGIN PRIVATE KEY-----"\n'}
    repo.write(private | ordinary)
    (repo / ".env").symlink_to("api/.env")
    return repo


@pytest.mark.parametrize("source", [*UNCOMMITTED, "patch"])
def test_credential_files_are_withheld_from_work_that_is_not_committed(credentials, shown, source):
    found = shown(source)
    assert found.rows == {
        ".env": "added symlink",
        ".env.example": "added",
        ".npmrc": "modified withheld",
        "a.json": "added withheld",
        "api/.env": "added withheld",
        "b/.pypirc": "renamed withheld",
        "cert.p12": "added withheld",
        "had.key": "modified withheld",
        "id_ed25519.pub": "added",
        "k.pem": "modified withheld",
        "old/.netrc": "deleted withheld",
        "pem.py": "added",
    }
    for secret in (SECRET, *key_body(1), *key_body(2), *key_body(3), *key_body(4)):
        assert secret not in found.everything
    for change in found.changes.values():
        if "withheld" in change["labels"]:
            assert change["reason"].startswith("a credential file")
            assert not change["chunks"]


@pytest.mark.parametrize("arguments", [["commit"], ["range"], ["mail"], ["worktree", "--include-credentials"]])
def test_a_committed_change_is_captured_as_it_is_and_so_is_any_on_request(credentials, shown, arguments):
    found = shown(*arguments)
    assert "withheld" not in found.everything
    assert SECRET in found.everything
    assert key_body(3)[0] in found.everything


def read_whole(repo, **options):
    return "\n".join(Captured(repo, **options).pages("read"))


def test_a_source_file_with_a_key_is_shown_without_the_key(repo):
    code = numbered("    code")
    files = {"near.py": f"a\n{key()}b\n", "escaped.py": f"K = {json.dumps(key())}\n{code}", "heading": key() + code}
    repo.commit(files).write({path: text.replace("code 10\n", "edit\n") for path, text in files.items()})
    text = read_whole(repo.write({"near.py": f"A\n{key()}c\n", "test_new.py": f"K = '''{key(2)}'''\nrun(K)\n"}))
    assert "withheld" not in text
    assert "+run(K)" in text
    assert text.count("+    edit") == 2
    assert [line for line in key_body() + key_body(2) if line[:12] in text] == []


@pytest.mark.parametrize("context", [0, 3])
@pytest.mark.parametrize("line", [0, 1, 6, 11, 12])
def test_a_key_is_found_whichever_of_its_ends_the_patch_shows(repo, context, line):
    repo.commit({"k.pem": key()}).commit({"k.pem": key().replace(key_body()[line], key_body(2)[line])})
    text = read_whole(repo, commit="HEAD", context=context)
    assert [line for line in key_body() + key_body(2) if line[:12] in text] == []


@pytest.mark.parametrize("end", ["uncommitted", "staged"])
def test_a_credential_file_that_is_as_head_has_it_counts_as_committed(repo, end):
    repo.commit({"gone.env": "A=1\n"})
    repo.commit({"gone.env": None, "fixture.env": "DEBUG=true\n", "edited.env": "A=1\n", "k.pem": key()})
    repo.write({"edited.env": "A=2\n", "new.env": "A=3\n"}).git("add", "-A")
    found = Captured(repo.write({"fixture.env": "DEBUG=true\n"}), base="HEAD~", **{end: True})
    assert [change.path for change in found.evidence.manifest.changes if change.left_out] == ["edited.env", "new.env"]
    assert "1+DEBUG=true" in found.changed()


def test_a_credential_file_whose_staged_edit_is_undone_is_no_change(repo):
    repo.commit({".env": "1\n"}).write({".env": "2\n"}).git("add", "-A")
    assert Captured(repo.write({".env": "1\n"})).rows == {}


@pytest.mark.parametrize("source", ["worktree", "staged", "patch"])
def test_a_row_without_text_differs_whenever_its_content_does(repo, source):
    repo.commit({".gitattributes": "vault filter=crypt\n"}).git("config", "filter.crypt.clean", "cat")
    seen = []
    for version in (1, 2, 1):
        repo.write(
            {".env": f"{version}\n", "vault": f"vault {version}\n", "k.pem": key(version), "a.bin": bytes(version)}
        )
        if source != "worktree":
            repo.git("add", "-A")
        options = {"patch": repo.git("diff", "--cached")} if source == "patch" else {"staged": source == "staged"}
        changes = Captured(repo, **options).evidence.manifest.changes
        seen.append({change.content_id for change in changes if change.left_out})
    assert len(seen[0] | seen[1]) == (8 if source == "worktree" else 6)
    assert seen[0] == seen[2]


def test_so_does_a_staged_conflict(repo):
    repo.commit({"f": "base\n"})
    ids = set()
    for text in (b"one", b"two"):
        blob = repo.git("hash-object", "-w", "--stdin", stdin=text).strip()
        repo.git("update-index", "--index-info", stdin=b"0 %b\tf\n100644 %b 2\tf\n" % (blob, blob))
        (change,) = Captured(repo, staged=True).evidence.manifest.changes
        ids.add(change.content_id)
    assert len(ids - {None}) == 2


def test_exclusion_is_a_cure_for_every_withheld_file(repo):
    repo.commit({".gitattributes": "vault filter=crypt\n"}).git("config", "filter.crypt.clean", "cat")
    found = Captured(
        repo.write({"api/.env": "1\n", "vault": "2\n", "k.pem": key()}), exclude=[".env", "vault", "*.pem"]
    )
    assert [change["labels"] for change in found.changes.values()] == [["excluded"]] * 3


@pytest.mark.parametrize("source", [*UNCOMMITTED, *COMMITTED, "patch"])
def test_a_rename_across_an_exclusion_is_a_deletion_and_an_addition(repo, shown, source):
    settings = numbered("setting")
    repo.commit(
        {"secrets/prod.env": f"{settings}{SECRET}\n", "auth/guard.py": numbered("guard"), "secrets/a": numbered("a")}
    )
    repo.write({"secrets": None, "auth": None, "example.env": settings, "secrets/b": numbered("a")})
    repo.write({"secrets/guard.py": numbered("guard") + SECRET})
    found = shown(source, "--exclude", "secrets/")
    lacking = " withheld" if source == "patch" else ""
    assert found.rows == {
        "auth/guard.py": f"deleted{lacking}",
        "example.env": f"added{lacking}",
        "secrets/b": "renamed excluded",
        "secrets/guard.py": "added excluded",
        "secrets/prod.env": "deleted excluded",
    }
    assert SECRET not in found.everything
    assert ("-guard 20\n" in found.everything) == (source != "patch")
    assert found.manifest["exclude"] == ["secrets/"]


@pytest.mark.parametrize("source", ["worktree", "staged", "patch"])
def test_so_is_a_rename_to_or_from_a_credential_file(repo, shown, source):
    repo.commit({".env": numbered("setting") + SECRET, "guard.py": numbered("guard")})
    repo.write(
        {".env": None, "guard.py": None, ".env.example": numbered("setting"), ".netrc": numbered("guard") + SECRET}
    )
    found = shown(source)
    lacking = " withheld" if source == "patch" else ""
    assert found.rows == {
        ".env": "deleted withheld",
        ".env.example": f"added{lacking}",
        ".netrc": "added withheld",
        "guard.py": f"deleted{lacking}",
    }
    assert SECRET not in found.everything


@pytest.mark.parametrize("source", ["worktree", "staged", "commit"])
def test_a_file_in_the_place_of_a_hidden_files_folder_does_not_bring_its_lines_out(repo, shown, source):
    repo.commit({"vault/prod": numbered("setting") + SECRET, "other": "1\n"})
    repo.write({"vault": None}).write({"vault": numbered("setting"), "other": "2\n"})
    found = shown(source, "--exclude", "vault/prod")
    assert found.rows == {"other": "modified", "vault": "added", "vault/prod": "deleted excluded"}
    assert SECRET not in found.everything
    assert found.changes["vault"]["added"] == 20


@pytest.mark.parametrize("source", ["worktree", "staged", "commit", "patch"])
def test_a_rename_cannot_carry_a_binary_out_of_a_name_that_excuses_it(repo, shown, source):
    script = "#!/bin/sh\n\0\n"
    moved = {
        ("logo.png", "deploy.sh"): script + numbered("deploy"),
        ("lfs.png", "lfs.sh"): POINTER,
        ("old/photo.png", "new/photo.jpg"): script + numbered("photo"),
        ("icon.svg", "icon.xml"): numbered("icon"),
    }
    repo.commit({old: text for (old, _), text in moved.items()} | {"guard.py": numbered("guard", 99)})
    repo.write({old: None for old, _ in moved} | {new: text for (_, new), text in moved.items()})
    repo.write({"guard.py": None, "guard.png": "\0" + numbered("guard", 99)})
    found = shown(source)
    assert found.rows.pop("new/photo.jpg") == "renamed"
    if source == "patch":
        assert set(found.rows.values()) == {"added withheld", "deleted withheld"}
        assert len(found.rows) == 8
        return
    assert found.rows.pop("icon.xml") == "renamed"
    assert not any("renamed" in row for row in found.rows.values())
    assert found.changes["guard.py"]["removed"] == 99
    assert [change.path for change in found.evidence.manifest.changes if change.may_hide_code] == [
        "deploy.sh",
        "lfs.sh",
    ]


def test_a_patch_that_copies_or_compares_a_private_file_shows_none_of_it(repo):
    repo.commit({"secrets/prod": numbered("setting") + SECRET, ".env": SECRET})
    repo.write({"example": numbered("setting")}).git("add", "-A")
    patches = [
        repo.git("diff", "--cached", "--find-copies-harder"),
        repo.git("diff", "--no-index", "secrets/prod", "example", check=False),
        subprocess.run(["diff", "-u", ".env", "example"], cwd=repo, capture_output=True).stdout,
    ]
    for patch in patches:
        assert SECRET.encode() in patch
        text = run("read", "--patch", "-", "--exclude", "secrets/", stdin=patch).out
        assert SECRET not in text
        assert "withheld" in text


def test_a_capture_without_patterns_records_none():
    manifest = Captured(patch=addition(b"f", b"x")).manifest
    assert "exclude" not in manifest
    assert "withheld_hash" not in manifest["changes"][0]


def test_a_path_whose_text_is_already_held_cannot_be_excluded(repo):
    repo.commit({"old": numbered("a"), "same": "1\n"}).write({"old": None, "new": numbered("a", 21), "api/.env": "1\n"})
    held = open_evidence(capture(repo))
    Exclusions(["same", ".env"]).refuse_held_text(held.manifest)
    for name in ("old", "new"):
        with pytest.raises(EvidenceError, match=f"invalid_arguments: {name} cannot be excluded.*again with --exclude"):
            Exclusions([name]).refuse_held_text(held.manifest)
    assert "old cannot be excluded" in run("review", "--manifest", held.token, "--exclude", "old", status=2).err
