"""What a review makes of lines on which a secret is shown as a label."""

import json

from evidence_bridge import load_result, report
from evidence_bridge.findings.digests import text_hash
from evidence_bridge.findings.record import Finding
from evidence_bridge.results.places import Diffs
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_server.host import Source
from tests.support.formats import FORMATS
from tests.support.model import Step, finding, finish, reader, reviewed
from tests.support.replies import Captured
from tests.support.repos import numbered

SECRET = "hunter2hunter2"
LINE = f'smtp_password = "{SECRET}"'
SHOWN = 'smtp_password = "[secret: password, 14 characters]"'


def test_a_finding_that_quotes_a_label_is_placed_and_marked_as_earlier_releases_did(repo):
    text = f"{numbered('a', 30)}{LINE}\n"
    evidence = Captured(repo.commit({"same.py": text}).write({"new.py": text})).evidence
    with Source.open(evidence, repo.path, ()) as source:
        version = CapturedVersion(Diffs(evidence), source)
        for path in ("new.py", "same.py"):
            stated = Finding(
                body="A password.",
                path=path,
                line=28,
                quote=SHOWN.replace("14", "41"),
                suggestion="smtp_password = ask()",
            )
            record = version.record_of(stated)
            assert record.number == 31
            assert record.suggestion is None
            assert record.mark.text == text_hash(LINE)
            assert [spot.mark for spot in version.lines_with(text_hash(LINE), path)] == [record.mark]


def test_a_committed_credential_file_passes_unless_a_hidden_setting_could_be_code(repo, model, gated):
    repo.commit().commit({"a.env": f"DEBUG=true\nPASSWORD={SECRET}\n", "b.env": "DEBUG=true\nTOKEN=$(curl x)\n"})
    model.plays(reader(reviewed()))
    result, status = gated(Captured(repo, base="HEAD~", uncommitted=True).evidence)
    assert status == 3
    assert [(each.kind, each.path, each.lines) for each in result.output.unseen] == [("secret", "b.env", "2")]
    assert "Secret values were shown only as labels (2 paths): a.env:2, b.env:2" in result.output.limitations


def test_words_that_were_saved_with_a_secret_are_hidden_from_the_next_model_and_reader(repo, model, gated, tmp_path):
    saved = tmp_path / "review.json"
    repo.commit({"same.py": f"{LINE}\n"}).git("checkout", "-qb", "feature")
    words = {"body": f"{SECRET} is in the code.", "severity": "high", "path": "same.py", "line": 1, "quote": LINE}
    model.plays(reader(Step(calls=[finding(words), finish("high", summary=f"It has {SECRET}.")])))
    options = {"repo": repo, "result": saved, "since": saved}
    first, _ = gated(Captured(repo.commit({"a": "1\n"}), base="main").evidence, include_credentials=True, **options)
    assert SECRET in report(first)

    # As the releases that hid nothing saved it.
    saved.write_text(saved.read_text().replace('"include_credentials": true', '"include_credentials": false'))
    assert [form for form in (*FORMATS, "json") if SECRET in report(load_result(saved), form)] == []
    model.plays(reader(reviewed()))
    second, _ = gated(Captured(repo.commit({"a": "2\n"}), base="main").evidence, **options)
    assert [each.id for each in second.output.unplaced] == [each.id for each in first.output.unplaced]
    assert SHOWN in model.last.prompts[0]
    assert SECRET not in json.dumps(model.last.body) + saved.read_text()


def test_editing_the_ignore_file_voids_reuse(repo, model, gated, logged, tmp_path):
    options = {"repo": repo, "result": tmp_path / "review.json", "since": tmp_path / "review.json"}
    model.plays(reader(reviewed()))
    gated(Captured(repo.commit().write({"a": "1\n"})).evidence, **options)
    result, _ = gated(Captured(repo.write({".evidenceignore": "vault/\n"})).evidence, **options)
    assert logged(result, "start")[0]["why_not_skipped"] == "the saved review had another set of exclusions"


def test_no_longer_tracking_a_credential_file_is_only_a_limitation(repo, model, gated):
    repo.commit({".env": f"PASSWORD={SECRET}\n"}).git("rm", "--cached", ".env")
    model.plays(reader(reviewed()))
    for more in ({}, {".gitignore": ".env\n"}):
        repo.write(more).git("add", "--", *more)
        found = Captured(repo, staged=True)
        assert SECRET.encode() not in found.patch
        result, status = gated(found.evidence)
        assert status == 0
        assert "A deleted credential file, so not read (1 path): .env" in result.output.limitations
