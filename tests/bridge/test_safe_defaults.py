"""With no options, nothing private leaks and nothing unread passes: each case through the real command."""

import base64
import json
import random
import subprocess

import pytest

from evidence_bridge import review
from evidence_server import capture, open_evidence
from tests.capturing.test_private_text import key, key_body
from tests.support import NEWEST_RUNTIME, run
from tests.support.model import FILLER, PUBLICATION, Step, finish, reader, use
from tests.support.repos import Repo, numbered

SECRET = "hunter2"
OUR_KEY = "sk_live-0123456789abcdefghijklmnop"
CLEAN = Step(calls=[finish()])
PICTURE = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(1000)).decode()


def curious(*paths, answer=CLEAN):
    """A model that reads the change, then these files on both sides, and then answers."""
    calls = [("source_read", {"path": path, "side": side}) for path in paths for side in ("old", "new")]

    def step(request):
        if request.step == 0:
            return use("evidence_read")
        return Step(calls=calls) if calls and request.step == 1 else answer

    return step


def sent(model):
    return "\n".join(json.dumps(request.body) for request in model.requests)


def gate(*options, status, **how):
    """The result of `evidence review --fail-on high`."""
    return json.loads(run("review", "--fail-on", "high", "--format", "json", *options, status=status, **how).out)


def limitation(result, start):
    (found,) = [text for text in result["output"]["limitations"] if text.startswith(start)]
    return found


@pytest.fixture
def with_credentials(repo):
    repo.commit({"deploy/id_rsa": SECRET, "deploy/server.pem": key(), "app.py": "1\n"})
    repo.write({"api/.env": f"A={SECRET}\n", ".netrc": SECRET, "id_ed25519": SECRET})
    return repo.write({".env.example": "AN_EXAMPLE=\n", "pem.py": 'A_MENTION = "-----BEGIN PRIVATE KEY-----"\n'})


def test_credential_files_stay_home_and_are_no_place_to_hide_code(with_credentials, model):
    model.plays(curious("api/.env", "deploy/id_rsa", "deploy/server.pem", "app.py"))
    result = gate(cwd=with_credentials, status=3)
    assert SECRET not in sent(model)
    assert key_body()[0] not in sent(model)
    assert "AN_EXAMPLE" in sent(model)
    assert "A_MENTION" in sent(model)
    assert result["output"]["limitations"] == [
        "Withheld as a credential file, so not read (3 paths): .netrc, api/.env, id_ed25519. "
        "Have git ignore it, pass --exclude for it, or dismiss it. If it holds no secret, pass --include-credentials"
    ]


@pytest.mark.runtime
def test_ordinary_work_passes_once_credential_files_are_ignored_or_excluded(with_credentials, model):
    plain = 'f(password=None)\npassword=form["pw"]\npwd=os.getcwd()\nurl = "postgres://user:pass@host/db"\n'
    with_credentials.write({".gitignore": ".netrc\nid_*\n", "login.py": plain, "logo.py": f'LOGO = "{PICTURE}"\n'})
    with_credentials.write(FILLER)  # since the runtime masks no prompt
    model.plays(reader(CLEAN), curious("api/.env", "app.py"))
    done = run("review", "--fail-on", "high", "--exclude", ".env", "--format", "json", cwd=with_credentials)
    result = json.loads(done.out)
    assert done.err == ""
    assert SECRET not in sent(model)
    assert [entry["lines"] for entry in result["coverage"]["masked"]] == ([] if NEWEST_RUNTIME else [[1, 2, 3, 4]])
    assert limitation(result, "Excluded").endswith(": api/.env")
    assert limitation(result, "Embedded media").endswith(": logo.py")


@pytest.mark.long
@pytest.mark.parametrize("command", ["review", "draft", "prepare-commit-msg"])
def test_credential_files_are_shown_on_request(with_credentials, model, tmp_path, command):
    with_credentials.commit({"deploy/id_rsa": "a committed one"}).write({"api/.env": "A=edited\n"}).git("add", "-A")
    message = tmp_path / "message"
    message.touch()
    last = {"review": ["--require-complete"], "draft": [], "prepare-commit-msg": [message]}[command]
    answer = CLEAN if command == "review" else Step(calls=[("submit_draft", PUBLICATION)])
    model.plays(curious("deploy/id_rsa", answer=answer))
    run(command, "--include-credentials", *last, cwd=with_credentials)
    assert "+A=edited" in sent(model)
    assert "a committed one" in sent(model)


def test_an_exclusion_holds_for_a_later_stage_and_across_renames(repo, model):
    settings = numbered("setting")
    repo.commit({"secrets/prod.env": settings + SECRET, "secrets/same": SECRET, "auth/guard.py": numbered("guard")})
    repo.write({"secrets/prod.env": None, "example.env": settings, "auth": None, "secrets/guard.py": numbered("guard")})
    token = capture(repo, exclude=["secrets/"])
    model.plays(curious("secrets/same", "secrets/prod.env", "example.env"))
    result = gate("--manifest", token, "--repo", repo, status=0)
    assert result["source_access"]
    assert SECRET not in sent(model)
    assert "## deleted auth/guard.py" in sent(model)
    assert "20-guard 20" in sent(model)


def test_text_that_a_capture_holds_cannot_be_excluded_afterwards(edited, model, stage):
    token = capture(edited)
    refusal = "notes.txt cannot be excluded"
    for command in ("review", "draft"):
        assert refusal in run(command, "--manifest", token, "--exclude", "notes.txt", status=2).err
    assert stage(review, open_evidence(token), exclude=["notes.txt"]).error.startswith(f"invalid_arguments: {refusal}")
    assert model.requests == []


@pytest.mark.runtime
def test_code_cannot_hide_behind_a_rename_a_fold_a_mask_or_a_local_attribute(repo, model):
    def wrapped(*bodies):
        opening, closing = "/* Left out for now, see the notes\n", "to be restored later */\n"
        filler = numbered("filler", 9)
        return "".join(filler + body for body in bodies), "".join(filler + opening + body + closing for body in bodies)

    old, new = wrapped("", "", "require_permission(user)\n")
    script = "#!/bin/sh\n\0\n" + numbered("deploy")
    command = f"//usr{'/' * 1000}bin/whoami"
    repo.commit({"logo.png": script, "auth.c": old, "app.py": "1\n"})
    repo.write({"logo.png": None, "deploy.sh": script, "auth.c": new, "app.py": "2\n"})
    repo.write(
        {"run.sh": f"{command}\npwd=x&&/bin/echo${{IFS}}hi\n", ".git/info/attributes": "app.py linguist-generated\n"}
    )
    repo.write(FILLER)  # since the runtime masks no prompt
    model.plays(reader(CLEAN))
    result = gate(cwd=repo, status=3)
    assert "(1 path): deploy.sh." in limitation(result, "Binary content that may be code")
    if NEWEST_RUNTIME:
        assert result["coverage"]["masked"] == []
    else:
        assert "(1 path): run.sh:2." in limitation(result, "A mask for possible secrets")
    assert command in sent(model)
    assert " require_permission(user)" in sent(model)
    assert not any(file["generated"] for file in result["saved"]["files"])


def test_a_patch_that_leaves_a_file_out_is_incomplete(repo, model, tmp_path):
    repo.write({"old/a.py": "1\n", "new/a.py": "2\n", "new/x.py": "run()\n"})
    patch = subprocess.run(["diff", "-ru", "old", "new"], cwd=repo, capture_output=True).stdout
    model.plays(curious())
    result = gate("--patch", "-", "--result", tmp_path / "result", stdin=patch, cwd=repo, status=3)
    assert result["output"]["limitations"] == [limitation(result, "Not in the patch")]
    assert "Only in new: x.py" in limitation(result, "Not in the patch")
    run("report", tmp_path / "result", "--fail-on", "high", "--allow-incomplete")


def test_another_repository_than_the_one_meant_is_never_reviewed(edited, model, tmp_path):
    other = Repo(tmp_path / "other").commit({"f": "1\n"})
    assert "--repo" in gate(cwd=edited, env={"GIT_DIR": str(other / ".git")}, status=1)["error"]
    edited.write({".gitignore": "spaces/\n", "spaces/one/.jj/state": ""})
    assert "jj diff --git" in gate(cwd=edited / "spaces/one", status=1)["error"]
    assert model.requests == []


@pytest.mark.long
def test_a_key_that_a_401_repeats_is_in_no_format(edited, model, tmp_path):
    model.plays(Step(f"Incorrect API key: {OUR_KEY}", status=401))
    result, events = tmp_path / "result", tmp_path / "events"
    env = {"COPILOT_PROVIDER_API_KEY": f"{OUR_KEY}\r"}
    done = run("review", "--result", result, "--events", events, "--format", "github", cwd=edited, env=env, status=1)
    sarif = run("report", result, "--format", "sarif", status=1).out
    assert "authentication" in done.out
    assert OUR_KEY not in done.out + done.err + sarif + result.read_text() + events.read_text()


@pytest.mark.long
def test_a_skipped_file_keeps_its_limitation_and_credentials_are_a_setting(repo, model, tmp_path):
    repo.commit().write({"logo.py": f'LOGO = "{PICTURE}"\n'})
    saved = ["--result", tmp_path / "result", "--since", tmp_path / "result"]
    model.plays(curious())
    gate(*saved, cwd=repo, status=0)
    result = gate(*saved, cwd=repo.write({"a.py": "1\n"}), status=0)
    assert result["coverage"]["carried"] == 1
    assert limitation(result, "Embedded media").endswith(": logo.py")
    plan = run("review", "--plan", "--since", tmp_path / "result", "--include-credentials", cwd=repo)
    assert "another choice of --include-credentials" in plan.err
