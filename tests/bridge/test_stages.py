"""What both stages promise: corrections, verification, coverage and the event log."""

import asyncio
import dataclasses
import re

import pytest

from evidence_bridge import draft, review
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.tools.delivery import HostDelivery
from evidence_bridge.tools.meter import Meter
from tests.support import NEWEST_RUNTIME
from tests.support.model import FILLER_PATCH, PUBLICATION, Step, reader, reviewed, say, use
from tests.support.replies import Captured, lines_of
from tests.support.repos import addition, numbered


def test_a_draft_starts_with_the_overview_and_commit_subjects(edited, model, stage, logged, store):
    model.plays(use("evidence_list"), say(f"```json\n{say(PUBLICATION).text}\n```"))
    result = stage(draft, Captured(edited.commit(message="A telling subject"), commit="HEAD").evidence)
    assert "commit: A telling subject" in model.last.prompts[0]
    assert "added notes.txt +2" in model.last.prompts[0]
    assert result.output.model_dump() == PUBLICATION
    assert dataclasses.asdict(result.coverage) == {
        "chunks": 2,
        "delivered": 2,
        "nothing_to_read": None,
        "only": [],
        "unread": [],
        "masked": [],
        "carried": 0,
        "folded": 0,
    }
    assert result.events.whole
    assert not result.events.path.startswith(f"{store}/")
    *steps, last = [event["type"] for event in logged(result)]
    assert (sorted(steps), last) == (
        ["first_page", "start", "text", "tool_end", "tool_start", "usage", "usage"],
        "done",
    )
    assert logged(result, "first_page")[0]["chunks"] == [1, 2]
    assert len({event["session"] for event in logged(result)}) == 1


@pytest.mark.long
def test_a_change_of_four_megabytes_is_drafted_through_many_calls(django, model, stage, logged):
    found = Captured(django, commit="HEAD")
    model.plays(reader(say(PUBLICATION), at_once=250))
    result = stage(draft, found.evidence, max_prompt_tokens=3_000_000)
    assert result.outcome == "completed"
    assert result.coverage.unread == []
    assert not logged(result, "denied")
    assert len(model.last.pages) > 60
    assert len("".join(model.last.pages).encode()) > 4_000_000


@pytest.mark.parametrize("at_once", [3, pytest.param(100, marks=pytest.mark.long)])
def test_a_draft_reads_within_its_budget_and_reports_the_rest(django, model, stage, logged, at_once):
    found = Captured(django, commit="HEAD")
    model.plays(reader(say(PUBLICATION), at_once))
    result = stage(draft, found.evidence, max_prompt_tokens=32_000)
    assert result.outcome == "completed"
    assert not logged(result, "truncated", "compacted")
    assert model.last.results[-1].startswith("error: over_budget: ")
    for chunks in re.findall(r"^## .* \| chunks (\S+) of", "\n".join(model.last.pages), re.M):
        found.pages("read", chunks=chunks)
    assert result.coverage.delivered == len(found.tools.ledger.delivered()) > 0


def test_invalid_output_gets_one_correction(model, stage):
    at_the_limits = {"commitMessage": "x" * 10_000, "title": "x" * 240, "description": "x" * 60_000}
    model.plays(use("evidence_read"), say("No JSON here."), say(at_the_limits))
    assert stage(draft).outcome == "completed"
    assert len(model.requests) == 3
    assert "was not valid" in model.last.prompts[1]


def test_and_never_a_second(model, stage):
    model.plays(use("evidence_list"), say(""), say("still wrong"))
    result = stage(draft)
    assert (result.outcome, result.output, len(model.requests)) == ("invalid_output", None, 3)


@pytest.mark.parametrize(
    ("step", "options", "outcome"),
    [
        pytest.param(say("{", stall=True), {"timeout": 5}, "timed_out", marks=pytest.mark.long),
        pytest.param(say("{", stall=True), {"idle_timeout": 3}, "stalled", marks=pytest.mark.long),
        (say("{", stall=True), {"cancel": True}, "cancelled"),
        (Step(status=400), {}, "failed"),
        (say(PUBLICATION, finish="length"), {}, "failed"),
        (say("", finish="content_filter"), {}, "failed"),
    ],
)
def test_a_turn_that_did_not_finish_gets_no_correction(model, stage, logged, step, options, outcome):
    if "cancel" in options:
        cancel = asyncio.Event()
        options = {"cancel": cancel, "on_event": lambda event: event.type == "text" and cancel.set()}
    model.plays(use("evidence_read"), step)
    result = stage(draft, **options)
    assert (result.outcome, result.output, result.coverage.delivered) == (outcome, None, 2)
    assert "was not valid" not in str([request.prompts for request in model.requests])
    assert logged(result)[-1]["type"] == "error"
    assert result.events.whole


@pytest.mark.long
def test_the_deadline_ends_a_correction_too(model, stage):
    model.plays(say("invalid"), say("corrected", stall=True))
    result = stage(draft, timeout=6, idle_timeout=30)
    assert "was not valid" in model.last.prompts[1]
    assert result.outcome == "timed_out"


@pytest.mark.parametrize("when", ["before", "during", "during and undone", "after"])
def test_damaged_evidence_fails_the_stage(edited, model, stage, when):
    found = Captured(edited)

    def then(patch, step):
        return lambda _: ((found.evidence.folder / "changes.patch").write_bytes(patch), step)[1]

    damaged, read, answer = found.patch.upper(), use("evidence_read"), say(PUBLICATION)
    scripts = {
        "during": (then(damaged, read), answer),
        "during and undone": (then(damaged, read), then(found.patch, answer)),
        "after": (read, then(damaged, answer)),
    }
    model.plays(*scripts.get(when) or [then(damaged, answer)(None)])
    result = stage(draft, found.evidence)
    assert (result.outcome, result.output) == ("failed", None)
    assert result.error.startswith("evidence_corrupt: ")
    assert len(model.requests) == (0 if when == "before" else 2)
    assert not when.startswith("during") or model.last.results[0].startswith("error: evidence_corrupt: ")


@pytest.mark.runtime
def test_masked_lines_are_reported_and_can_be_quoted(filled, model, stage):
    filled.write({"login.py": "import os\ndef login(user, password=None):\n    return user\n"})

    def answer(request):
        (quote,) = [text for _, _, _, text in lines_of(request.pages) if text.startswith("def login(")]
        return reviewed({"body": "Default.", "path": "login.py", "line": 3, "quote": quote})

    model.plays(reader(answer))
    result = stage(review)
    assert ("password=None" in "".join(model.last.pages)) == NEWEST_RUNTIME
    assert "******" in model.last.system
    masked = [] if NEWEST_RUNTIME else [("login.py", [2])]
    assert [(entry.path, entry.lines) for entry in result.coverage.masked] == masked
    assert result.output.complete
    assert result.output.findings[0].line == 2
    assert any("masked" in text and "login.py" in text for text in result.output.limitations) == bool(masked)


@pytest.mark.parametrize("obeys", [False, True])
@pytest.mark.runtime
def test_chunks_that_a_mask_swallows_are_unread_until_read_again(model, stage, obeys):
    files = {b"a.py": b'url = " password=" + p\nrun(x)', b"b.py": b"import os\nrun(x)", b"c.py": b'print("hi")'}
    evidence = Captured(patch=FILLER_PATCH + b"".join(addition(*file) for file in files.items())).evidence
    last_two = f"{len(evidence.chunks) - 1}-{len(evidence.chunks)}"
    model.plays(reader(None), reviewed(), *[use("evidence_read", chunks=last_two)] * obeys, reviewed())
    result = stage(review, evidence)
    if NEWEST_RUNTIME:
        assert result.output.complete
        assert len(model.last.prompts) == 1
        return
    assert "b.py" not in model.requests[1].results[-1]
    assert f"You have not read chunks {last_two}" in model.last.prompts[1]
    swallowed = {} if obeys else {"b.py": [1, 2], "c.py": [1]}
    assert {entry.path: entry.lines for entry in result.coverage.masked} == {"a.py": [1, 2]} | swallowed
    assert [entry.path for entry in result.coverage.unread] == list(swallowed)
    assert not result.output.complete


@pytest.mark.runtime
def test_a_batch_that_the_runtime_drops_is_unread_again(edited, model, stage, logged, monkeypatch):
    monkeypatch.setattr(Meter, "room", lambda *_: 10**9)  # as if every estimate had been far too low
    edited.write({"long.txt": numbered("some words", 9000)})
    model.plays(Step(calls=[("evidence_read", {"page": n}) for n in range(2, 20)]), say(PUBLICATION))
    result = stage(draft, max_prompt_tokens=32_000)
    (loss,) = logged(result, "compacted" if NEWEST_RUNTIME else "truncated")
    assert len(loss["chunks"]) > 30
    assert result.coverage.delivered == len(logged(result, "first_page")[0]["chunks"])


@pytest.mark.parametrize("received", [None, "Output too large; see /tmp/file", "******"])
def test_what_the_runtime_does_not_confirm_is_unread(edited, received):
    found = Captured(edited)
    delivery = HostDelivery(found.tools)
    reply = delivery.call("evidence_read", {})
    assert "unread chunks: none" in reply.text
    delivery.send("1", reply)
    assert delivery.confirm("1", received) == []
    assert "unread chunks: 1-2" in delivery.call("evidence_list", {}).text
    delivery.drop_unconfirmed()
    assert "unread chunks: 1-2" in found.call("list")


@pytest.mark.parametrize("path", ["/dev/full", "/dev/null/log"])
def test_a_log_that_cannot_be_written_fails_no_read(model, stage, path):
    model.plays(reader(say(PUBLICATION)))
    result = stage(draft, events=path)
    assert (result.outcome, result.coverage.delivered, result.events.whole) == ("completed", 2, False)


def test_a_log_inside_the_checkout_is_no_change_to_it(edited, model, stage):
    model.plays(reader(say(PUBLICATION)))
    result = stage(draft, events=edited / "events.jsonl")
    assert result.outcome == "completed"
    assert result.source_access


@pytest.mark.parametrize("function", [draft, review])
def test_no_changes_calls_no_model(edited, model, stage, function):
    edited.commit().git("update-index", "--assume-unchanged", "notes.txt")
    result = stage(function)
    assert (result.outcome, result.output, model.requests) == ("no_changes", None, [])
    assert "notes.txt" in result.notices[0]


def test_a_window_with_no_room_is_refused_before_any_request(model, stage):
    assert "needs at least" in stage(review, max_prompt_tokens=3000).error
    assert model.requests == []


def test_a_dropped_read_takes_nothing_from_an_earlier_one_and_adds_nothing_to_it():
    capture = Captured(patch=addition(b"a", b"f(password=None)") + addition(b"b", b"second")).evidence
    reading = Reading(capture, None, {}, 128_000)

    def read(chunks, masked=""):
        reply = reading.call("evidence_read", {"chunks": chunks})
        reading.send("1", reply)
        reading.confirm("1", reply.text.replace(masked, "******") if masked else reply.text)

    read("1", masked="password=None)")
    reading._model_stepped()
    read("1-2")
    assert reading.masked == []
    assert reading.take_back_unseen() == [2]
    assert reading.delivered == {1}
    assert [line.line for line in reading.masked] == [1]
