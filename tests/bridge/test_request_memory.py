"""The memory in a request's summary: its size, its damage, its frozen form, and the joining of two runs' findings."""

import base64
import random
import zlib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence_bridge.findings.events import awaits_judgement
from evidence_bridge.findings.merge import abridged, merged, with_additions
from evidence_bridge.findings.record import Closing, Decision, Mark, Patch, Record
from evidence_bridge.forges import memory
from evidence_bridge.forges.forge import ForgeError
from evidence_bridge.forges.review_comments import ReviewComments
from evidence_bridge.reports.comment_text import MAX_TEXT_CHARS
from evidence_bridge.reports.content import Content
from evidence_bridge.results.records import FileRecord, SavedReview, Settings, SliceRecord
from evidence_bridge.results.result import result_json
from evidence_bridge.results.state import ReviewState

FIRST, SECOND = Patch("first"), Patch("second")
FIXED = Closing("Fixed.")
SETTINGS = Settings(
    **dict.fromkeys(("base", "model", "effort", "task", "conventions"), "x"),
    **dict.fromkeys(("sealed", "include_generated", "source_access"), False),
    exclude=[],
)


def record(name="a", body="Wrong.", line=1, **fields):
    mark = Mark(f"text {line}", "+", line)
    usual = {"path": "app.py", "severity": "high", "mark": mark, "judged": FIRST}
    return Record(id=name, body=body, line=line, **usual | fields)


def holding(findings, saved=None):
    return memory.EMPTY.model_copy(update={"saved": saved}).with_state(ReviewState(findings=findings))


def large(count):
    """A review of 1,000 files, whose hashes and words compress no better than real ones."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(3000)]

    def text(length, between=" "):
        return between.join(chance.choices(words, k=length))

    def patch():
        return Patch(*(chance.randbytes(8).hex() for _ in range(3)))

    files = [FileRecord(f"src/{text(4, '/')}.py", 1, chance.randbytes(16).hex(), False, None) for _ in range(1000)]
    versions = [patch() for _ in range(4)]
    findings = []
    for file in files[:count]:
        line = chance.randint(1, 900)
        mark = Mark(chance.randbytes(8).hex(), "+", line, tuple(chance.randbytes(2).hex() for _ in range(6)))
        history = {"judged": versions[-1], "reported_on": versions[0], "judged_file": patch(), "open_on": versions}
        place = {"path": file.path, "mark": mark, "quote": text(8), "suggestion": text(12), "side": "new"}
        findings.append(record(chance.randbytes(4).hex(), text(90), line, **place, **history))
    every = list(range(1, 1001))
    return holding(findings, SavedReview("token", SETTINGS, files, [SliceRecord(required=every, delivered=every)]))


def test_200_findings_on_1000_files_fit_one_comment_of_githubs():
    result, posted = large(200), []
    forge = SimpleNamespace(max_chars=MAX_TEXT_CHARS, own_user=str, comments=list, add_summary=posted.append)
    ReviewComments(forge, "review", print).show(Content(result, None), None, "")
    (summary,) = posted
    assert len(summary) <= 65_536
    _, line, shown = summary.split("\n", 2)
    kept = memory.unpacked(line).state.findings
    for before, after in zip(result.state.findings, kept, strict=True):
        assert (after.id, after.severity, after.path, after.line) == (before.id, "high", before.path, before.line)
        assert (after.mark, after.judged_file) == (before.mark, before.judged_file)
        assert not awaits_judgement(after, SimpleNamespace(patch=before.judged))
        assert before.id in shown
    assert [each.body for each in merged(kept, result.state.findings)] == [each.body for each in result.state.findings]


def test_what_skips_files_goes_first_then_closed_findings_then_words():
    result = large(20)
    findings = [each.but(closing=FIXED) for each in result.state.findings[:10]] + result.state.findings[10:]
    result = holding(findings, result.saved)
    room, stages = 10**6, []
    for _ in range(3):
        room = len(memory.packed(result, room)) - 1
        kept = memory.unpacked(memory.packed(result, room))
        stages.append((kept.saved, len(kept.state.findings), kept.state.findings[-1] == findings[-1]))
    assert stages == [(None, 20, True), (None, 10, True), (None, 10, False)]
    with pytest.raises(ForgeError, match="more than one comment can remember"):
        memory.packed(result, 500)


def test_the_reason_of_a_dismissal_is_cut_like_other_words():
    assert abridged(record(decision=Decision(by="ana", reason="It is fine.")), 5).decision.reason == "It is…"


def test_it_holds_no_words_of_an_error_and_no_quote_without_its_line():
    failed = SliceRecord(required=[], failed=True)
    saved = SavedReview("token", replace(SETTINGS, model="/home/private", exclude=["private/"]), [], [failed])
    result = holding([record(quote="private text").but(line=None)], saved)
    line = memory.packed(result.but(error="provider_error: cannot open /home/private"), 9999)
    assert "private" not in result_json(memory.unpacked(line))
    assert memory.packed(memory.unpacked(line), 9999) == line


def line_of(data):
    return f"<!-- evidence-memory:{base64.b64encode(data).decode()} -->"


GOOD = memory.EMPTY.model_dump_json().encode()
DAMAGED = {
    "other text": "Edited by hand",
    "cut line": line_of(zlib.compress(GOOD))[:-9],
    "not base64": "<!-- evidence-memory:é -->",
    "not zlib": line_of(GOOD),
    "cut stream": line_of(zlib.compress(GOOD)[:-2]),
    "a bomb": line_of(zlib.compress(GOOD + b" " * 40_000_000)),
    "deep": line_of(zlib.compress(b"[" * 1_000_000)),
    "no result": line_of(zlib.compress(b"{}")),
    "a later version": line_of(zlib.compress(GOOD.replace(b'"version":1', b'"version":2'))),
    "many faults": line_of(zlib.compress(GOOD.replace(b'"findings":[]', b'"findings":[' + b"{}," * 600_000 + b"{}]"))),
}


@pytest.mark.parametrize("kind", DAMAGED)
def test_a_damaged_memory_is_refused(kind):
    with pytest.raises(ValueError, match=r"\w"):
        memory.unpacked(DAMAGED[kind])


def test_a_frozen_memory_opens_whole():
    summary = (Path(__file__).parent / "results/request-memory/summary.md").read_text()
    stored = memory.unpacked(summary.split("\n")[1])
    assert {each.body: each.state for each in stored.state.findings} == {
        "Divides by zero.": "closed",
        "Never closed.": "dismissed",
        "Runs any input.": "open",
    }
    assert all(each.judged and each.mark for each in stored.state.findings)
    assert [file.path for file in stored.saved.files] == ["app.py", "new.py"]


def test_a_closing_stands_if_its_run_built_on_the_posted_finding():
    closed = record(closing=FIXED)
    assert merged([record()], [closed]) == [closed]
    assert merged([abridged(record(), 3)], [closed]) == [closed]


@pytest.mark.parametrize("posted", [record(judged=SECOND), record(also=["Worse."])])
def test_a_closing_does_not_answer_for_what_its_run_never_knew(posted):
    assert merged([posted], [record(closing=FIXED)]) == [posted]


def test_a_closing_outweighs_another_runs_silence_but_not_its_report():
    closed, reported = record(closing=FIXED), record(judged=SECOND, reported_on=SECOND)
    assert merged([record(judged=SECOND)], [closed], {"a"}) == [closed]
    assert merged([reported], [closed], {"a"}) == [reported]


def test_a_run_that_never_judged_a_finding_does_not_undo_anothers_judgement():
    (joined,) = merged([record(judged=SECOND)], [record(open_on=[FIRST, SECOND])])
    assert joined.judged == SECOND


@pytest.mark.parametrize("own", [record(body="Other.", line=2), record(line=2), record(severity="low")])
def test_of_two_findings_with_one_id_the_posted_one_keeps_it(own):
    posted = record(decision=Decision(by="ana", reason="Fine."))
    kept, renamed = merged([posted], [own])
    assert kept == posted
    assert renamed.id != "a"
    assert renamed.but(id="a") == own


def test_other_words_on_the_same_line_are_a_repeat():
    assert merged([record()], [record("b", "Worse.")]) == [record(also=["Worse."])]


def test_an_overtaken_run_closes_and_reopens_nothing():
    posted = [record(), record("b", line=2, closing=FIXED)]
    own = [record(closing=FIXED), record("b", line=2), record("c", line=3), record("d", line=4, closing=FIXED)]
    assert with_additions(posted, own) == [*posted, own[2]]


RECORDS = st.lists(
    st.builds(
        record,
        st.sampled_from("abc"),
        st.sampled_from(["One.", "Two.", "Three."]),
        st.integers(1, 3),
        severity=st.sampled_from(["low", "high"]),
        judged=st.sampled_from([FIRST, SECOND]),
    ),
    unique_by=lambda each: each.id,
)


@given(RECORDS, RECORDS)
def test_no_open_finding_and_no_words_are_lost(posted, own):
    joined = merged(posted, own)
    assert len({each.id for each in joined}) == len(joined) >= max(len(posted), len(own))
    assert [(each.id, each.body) for each in joined[: len(posted)]] == [(each.id, each.body) for each in posted]
    for each in own:
        assert any(one.severity == each.severity and each.body in (one.body, *one.also) for one in joined)
    assert merged(joined, joined) == joined
