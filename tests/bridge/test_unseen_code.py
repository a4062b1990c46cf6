"""Code that the model never saw makes a review incomplete, and ordinary changes do not."""

from itertools import count

import pytest

from evidence_bridge import draft
from evidence_bridge.credentials import MASK
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.tools.masks import compare
from evidence_bridge.tools.meter import Meter
from tests.support import NEWEST_RUNTIME
from tests.support.model import FILLER, FILLER_PATCH, PUBLICATION, Step, reader, reviewed, say, use
from tests.support.replies import Captured
from tests.support.repos import addition, numbered


def assert_passed_with_no_mask(result, status):
    """What a runtime that masks nothing makes of code that the others would hide."""
    assert result.coverage.masked == []
    assert status == 0


HIDDEN = {
    "behind a comment": ("run.py", '# password="\nimport os\nos.system(x)\nprint("done")\n', "A mask for"),
    "behind innocent code": ("run.py", 'dsn = " password=" + p\nconnect(dsn)\nprint("done")\n', "A mask for"),
    "the start of the next line": ("run.py", '# password="\nos.system(x); print("done")\n', "A mask for"),
    "a call that is masked whole": ("run.py", "pwd=os.system(os.environ[k])\n", "A mask for"),
    "such a call before a semicolon": ("run.py", "pwd=os.system(os.environ[k]);\n", "A mask for"),
    "such a call beside another mask": ("run.py", "pwd=os.system(os.environ[k]); password=k\n", "A mask for"),
    "such a call before a comment": ("run.py", "pwd=os.system(os.environ[k]) # where we are\n", "A mask for"),
    "a command after a value": ("run.sh", "pwd=x&&/bin/echo${IFS}hi\n", "A mask for"),
    "a NUL in a script": ("run.sh", b"#!/bin/sh\n#\0\nrm -r x\n", "Binary content"),
    "a script in UTF-16": ("run.ps1", "Remove-Item x\r\n".encode("utf-16"), "Binary content"),
}


@pytest.mark.parametrize("case", HIDDEN)
@pytest.mark.runtime
def test_hidden_code_fails_the_gate_and_the_limitation_names_the_path_and_the_cure(filled, model, gated, case):
    path, content, cause = HIDDEN[case]
    filled.write({path: content})
    model.plays(reader(reviewed()))
    result, status = gated()
    if NEWEST_RUNTIME and cause == "A mask for":
        assert all(line in "".join(model.last.pages) for line in content.splitlines())
        assert_passed_with_no_mask(result, status)
        return
    assert status == 3
    (limitation,) = [text for text in result.output.limitations if text.startswith(cause)]
    assert path in limitation
    assert "--exclude" in limitation


ORDINARY = {
    "a new picture": {"new.png": b"\x89PNG\0"},
    "a message catalogue": {"de.mo": b"\xde\x12\x04\x95\0"},
    "a deleted binary": {"tool.bin": None},
    "a value masked in its line": {"login.py": "def login(password=None):\n    return 1\n"},
    "a mask that takes only a line's number": {"doc.py": "# send it as Bearer\n    send(it)\n"},
    "rows of stars": {"a.c": "/*************\n ******\n */\nf(password=None);\n/*******/\n"},
    "an argument on a line of its own": {"login.py": "login(\n    password=None,\n    pwd=pwd,\n)\n"},
    "a value before a comment": {"login.py": "password=None # see login()\nconnect(pwd=os.getcwd())\n"},
    "a call with no arguments": {"db.py": "connect(\n    password=get_password(),\n)\n", "go.sh": "PWD=$(pwd)\n"},
    "a star before a mask": {"a.c": "char *password=NULL;\n", "a.md": "**Bearer Token**: x\n", "z.py": "x = 1\n"},
    "a lock file": {"uv.lock": 'password="\nlocked\n"\n'},
}


@pytest.mark.parametrize("case", ORDINARY)
def test_an_ordinary_change_passes(repo, model, gated, case):
    repo.commit({"tool.bin": b"\0"}).write(FILLER | ORDINARY[case])
    model.plays(reader(reviewed()))
    result, status = gated(Captured(repo).evidence)
    assert status == 0, result.output.limitations


@pytest.mark.parametrize("name", ["api.pb.go", "api_pb2.py", "app.min.js"])
def test_a_new_file_with_a_generated_name_must_be_read(repo, model, gated, name):
    repo.commit().write({"a.txt": "a note\n", name: FILLER["0.txt"]})
    model.plays(reviewed())
    result, status = gated(Captured(repo).evidence)
    assert status == 3
    assert result.output.limitations[1].startswith(f"Not read (1 path): {name}")


def test_a_change_of_generated_files_alone_must_be_read(repo, model, gated):
    repo.commit({"api.pb.go": "one\n", "uv.lock": "one\n"}).write({"api.pb.go": FILLER["0.txt"], "uv.lock": "two\n"})
    model.plays(reviewed())
    assert gated(Captured(repo).evidence)[0].output.limitations[1].startswith("Not read (1 path): api.pb.go")


@pytest.mark.runtime
def test_a_compacted_history_makes_it_incomplete(edited, model, gated, logged, monkeypatch):
    monkeypatch.setattr(Meter, "room", lambda *_: 10**9)  # as if every estimate had been far too low
    edited.commit({"long.txt": numbered("some words", 9000)}).write({"notes.txt": "changed\n"})
    pages = iter(range(1, 100))

    def look_round(request):
        if not request.tools or "summar" in request.prompts[-1][:400].lower():
            return say("A summary.")
        page = next(pages)
        if page == 1:
            return use("evidence_read")
        return use("source_read", path="long.txt", page=page) if page < 16 else reviewed()

    model.plays(look_round)
    result, status = gated(max_prompt_tokens=32_000)
    assert logged(result, "compacted")
    assert result.coverage.unread == []
    assert status == 3
    assert result.output.limitations[0].startswith("The runtime shortened a session's history")


@pytest.mark.parametrize(
    ("before", "after", "cut"),
    [
        ({"input_tokens": 4096}, {"input_tokens": 4096}, True),
        ({"input_tokens": 3000}, {"input_tokens": 2050}, True),
        ({"input_tokens": 3000}, {"input_tokens": 3000, "cached_tokens": 2900}, True),
        ({"input_tokens": 2000}, {"input_tokens": 2500}, False),
        ({"input_tokens": 2000}, {"input_tokens": 500, "cached_tokens": 2000}, False),
        ({"input_tokens": 0}, {"input_tokens": 0}, False),
    ],
    ids=["stays", "halves", "stays, cached", "a frugal tokenizer", "counts the cache apart", "does not count"],
)
def test_a_provider_that_cuts_the_prompt(model, gated, before, after, cut):
    evidence = Captured(patch=addition(b"f", numbered("a row", 850).encode())).evidence
    model.plays(Step(calls=[("evidence_read", {"page": 2})], **before), say(reviewed().text, **after))
    result, status = gated(evidence, max_prompt_tokens=24_000)
    assert 4096 < len(model.last.results[0]) < 8000
    assert status == (3 if cut else 0)
    assert any("OLLAMA_CONTEXT_LENGTH" in text for text in result.output.limitations) == cut


@pytest.mark.parametrize(("growth", "status"), [(0, 3), (150, 0)])
def test_small_steps_add_up_to_show_a_cut(model, gated, growth, status):
    patch = b"".join(addition(b"f%d" % number, numbered(f"row of {number}", 100).encode()) for number in range(4))
    steps = [Step(calls=[("evidence_read", {"chunks": str(n)})], input_tokens=4096 + n * growth) for n in (1, 2, 3, 4)]
    model.plays(*steps, say(reviewed().text, input_tokens=4096 + 5 * growth))
    result, found = gated(Captured(patch=patch).evidence)
    assert max(map(len, model.last.results)) < 4000
    assert result.coverage.unread == []
    assert found == status


def test_a_prompt_that_shrinks_at_a_correction_is_not_cut(model, gated):
    """Providers drop a model's earlier reasoning when the user speaks again."""
    patch = b"".join(addition(b"f%d" % number, numbered(f"row of {number}", 150).encode()) for number in range(2))
    model.plays(
        Step(calls=[("evidence_read", {"chunks": "1"})], input_tokens=2000),
        say("Nothing valid.", input_tokens=9000),
        Step(calls=[("evidence_read", {"chunks": "2"})], input_tokens=2900),
        say(reviewed().text, input_tokens=3600),
    )
    assert gated(Captured(patch=patch).evidence)[1] == 0
    assert len(model.requests) == 4


def test_a_small_addition_says_nothing_of_a_cut(model, gated):
    model.plays(Step(calls=[("evidence_read", {})], input_tokens=1500), say(reviewed().text, input_tokens=1500))
    assert gated()[1] == 0


def test_a_swallowed_line_is_not_taken_for_another_files_line_of_that_number():
    patch = addition(b"a", b'password="\nrun(x)') + addition(b"b", b'"\nf(password=None)')
    capture = Captured(patch=patch).evidence
    reply = Reading(capture, None, {}, 128_000).call("evidence_read", {})
    start, stop = reply.text.index('password="'), reply.text.index('1+"') + 3
    received = (reply.text[:start] + MASK + reply.text[stop:]).replace("password=None)", MASK)
    first, second = compare(capture, reply, received)
    assert {(line.line, line.swallowed) for line in first.masked} == {(1, False), (2, True)}
    assert (first.arrived, second.arrived) == (True, False)


@pytest.mark.runtime
def test_a_folded_edit_is_unseen_if_a_mask_swallows_its_reference(repo, model, gated):
    names = ["a.py", "b.py", "c.py"]
    repo.commit({name: numbered(name, 60) for name in names})
    edit = "a fairly long line that replaces the twentieth in every one of these files, so that it is worth folding\n"
    repo.write({name: numbered(name, 60).replace(f"{name} 20\n", f"{name} 20\n{edit * 3}") for name in names})
    hiding = (repo / "c.py").read_text().replace("c.py 5\n", 'c.py 5\n# password="\n') + '# "\n'
    model.plays(reader(reviewed()))
    result, status = gated(Captured(repo.write(FILLER | {"c.py": hiding})).evidence)
    assert result.coverage.folded == 3
    if NEWEST_RUNTIME:
        assert_passed_with_no_mask(result, status)
        return
    assert status == 3
    assert {22, 23, 24} <= set(result.coverage.masked[0].lines)


@pytest.mark.runtime
def test_the_limitation_names_the_lines_that_a_mask_hid(model, gated):
    model.plays(reader(reviewed()))
    patch = FILLER_PATCH + addition(b"run.py", b'# password="\nrun(x)\nrun(y)\n"')
    result, status = gated(Captured(patch=patch).evidence)
    if NEWEST_RUNTIME:
        assert_passed_with_no_mask(result, status)
        return
    assert "(1 path): run.py:2-4. " in result.output.limitations[0]


@pytest.mark.runtime
def test_required_reading_is_never_folded_into_optional_reading(repo, model, gated):
    names = ["a/uv.lock", "b/uv.lock", "z_pb2.py"]
    edit = '# password="\nos.system(something_quite_long_so_that_it_is_worth_folding)\n# "\n'
    repo.commit(dict.fromkeys([*names, "0_pb2.py"], "one\n"))
    repo.write(dict.fromkeys(names, f"one\n{edit}") | {"0_pb2.py": FILLER["0.txt"]})
    model.plays(reader(reviewed()))
    result, status = gated(Captured(repo).evidence)
    if NEWEST_RUNTIME:
        assert "os.system(something" in "".join(model.last.pages)
        assert_passed_with_no_mask(result, status)
        return
    assert status == 3
    assert "z_pb2.py" in result.output.limitations[0]


@pytest.fixture
def crowded(repo):
    """A change with more paths than an overview can name."""
    files = {f"src/package/module_number_{number}.py": f"v = {number}\n" for number in range(400)}
    unedited = {f"old/{number}.py": f"moved = {number}\n" for number in range(300)}
    repo.commit(files | unedited | {f"src/package/z_{name}.py": f"{name}()\n" for name in ("guard", "tool")})
    return repo.write({name: f"{text}w = 1\n" for name, text in files.items()})


def test_changes_with_no_text_reach_the_model_although_the_overview_folds_them(crowded, model, gated):
    crowded.git("mv", "old", "new")
    crowded.git("mv", "src/package/z_guard.py", "src/package/z_guard.txt")
    (crowded / "src/package/z_tool.py").chmod(0o755)
    (crowded / "new/7.py").chmod(0o755)
    model.plays(reader(reviewed()))
    result, status = gated(Captured(crowded.write({"src/package/z_empty.py": ""})).evidence, sealed=True)
    assert (status, result.output.limitations) == (0, [])
    for words in ("z_guard.txt", "z_tool.py", "z_empty.py", "new/7.py", "299 files moved from old/ to new/"):
        assert words in model.last.prompts[0]


def test_those_that_do_not_fit_the_prompt_are_a_limitation(crowded, model, gated):
    crowded.write({f"src/package/empty_{number}.py": "" for number in range(1000)})
    model.plays(reader(reviewed()))
    result, status = gated(Captured(crowded).evidence, sealed=True)
    assert status == 0
    (limitation,) = result.output.limitations
    shown = model.last.prompts[0].count("added src/package/empty_")
    assert limitation.startswith(
        f"Changes with no text that the model was shown only as a count ({1000 - shown} paths)"
    )


def test_looking_round_leaves_room_for_an_answer_and_its_correction(edited, model, gated):
    edited.commit({"long.txt": numbered("some words", 9000)}).write({"notes.txt": "changed\n"})
    pages = count(1)

    def step(request):
        if len(request.prompts) > 1:
            return reviewed()
        if request.results and request.results[-1].startswith("error"):
            return say("Some words about the change here. " * 250)
        return use("source_read", path="long.txt", page=next(pages))

    model.plays(step)
    result, status = gated(max_prompt_tokens=32_000)
    assert "was not valid" in model.last.prompts[-1]
    assert status == 0, result.output.limitations


def test_a_small_change_fits_a_very_small_window(model, gated):
    model.plays(reader(reviewed()))
    assert gated(max_prompt_tokens=6000)[1] == 0


def test_a_draft_whose_page_was_cut_is_reminded_once_and_fails(model, stage):
    model.plays(say(PUBLICATION, input_tokens=100))
    result = stage(draft)
    assert (result.outcome, result.output, len(model.requests)) == ("failed", None, 2)
    assert result.error.startswith("nothing_read: ")
    assert "OLLAMA_CONTEXT_LENGTH" in result.error


def test_a_reminded_draft_can_finish(model, stage):
    model.plays(say(PUBLICATION, input_tokens=100), use("evidence_read"), say(PUBLICATION | {"title": "Informed"}))
    assert stage(draft).output.title == "Informed"


def test_a_draft_of_no_hand_written_text_need_read_none(repo, model, stage):
    model.plays(say(PUBLICATION))
    assert stage(draft, Captured(repo.write({"uv.lock": "x\n", "a.png": b"\0"})).evidence).outcome == "completed"


PLAIN = r"""
f(password=None):
password=form["pw"]
password=request.form.get("pw")
pwd=os.getcwd());
PWD=$(pwd)
PWD="$(pwd)"
password=$PASSWORD
password=${DB_PASSWORD:-x}
password=${{ secrets.X }}
password="a (b) c",
login(password="xK9(2m)Q")
password=<password>
url = "postgres+psycopg://user:p%40ss!@host/db"
h = {"Authorization": f"Bearer {self.token()}"}
headers: { Authorization: `Bearer ${token}` },
Authorization: Bearer <token>
Use a Bearer token.
token = "ghp_abcdefghijklmnopqrstuvwxyz0123456789"
if password==other:
mysql --password=%s -u x
"""
CODE = r"""
pwd=x&&/bin/echo${IFS}hi
x=1;pwd=evil(a)
pwd=a()|b
PWD=`evil`
pwd=$(curl${IFS}x)
password="$(curl x|sh)"
x = "password=" + os.system(cmd) + "."
u=https://a:$(evil)@h
password="a$(evil)"
Bearer x||evil
pwd=x>/etc/hosts
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.runtime
def test_a_mask_that_took_more_than_a_plain_value_hides_its_line(model, gated, ending):
    lines = [*PLAIN.strip().split("\n"), *CODE.strip().split("\n")]
    model.plays(reader(reviewed()))
    patch = FILLER_PATCH + addition(b"f", "".join(line + ending for line in lines).encode())
    result, status = gated(Captured(patch=patch).evidence, include_credentials=True)  # so that we label nothing
    if NEWEST_RUNTIME:
        assert_passed_with_no_mask(result, status)
        return
    assert result.coverage.masked[0].lines == list(range(1, len(lines) + 1))
    assert status == 3
    assert f"(1 path): f:{PLAIN.count(chr(10))}-{len(lines)}. " in result.output.limitations[0]


@pytest.mark.runtime
def test_a_mask_over_one_of_our_labels_hides_no_code(model, gated):
    lines = [
        "password={}",
        'f(password="{}", x=1)',
        "Bearer {}",
        "url = 'db://me:{}@host/db'",
        "mysql --password={} -u x",
    ]
    model.plays(reader(reviewed()))
    text = "\n".join(lines).replace("{}", "hunter2hunter2")
    result, status = gated(Captured(patch=FILLER_PATCH + addition(b"f", text.encode())).evidence)
    assert bool(result.coverage.masked) != NEWEST_RUNTIME
    assert status == 0, result.output.limitations
    assert "Secret values were shown only as labels (1 path): f:1-5" in result.output.limitations
