"""The one function that decides `complete`, on made-up manifests and records. No runtime is needed."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from evidence_bridge.results.records import SliceRecord, Verdict
from evidence_bridge.results.state import ReviewState
from evidence_bridge.results.unseen import unseen_behind, unseen_in_capture
from evidence_bridge.reviewing.conclusion import conclude
from evidence_bridge.reviewing.scope import Scope
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.manifest import Change, Chunk, Manifest, Patch, Source

CLEAN = Verdict(complete=True, limitations=[], summary="Read.")
CHUNK = Chunk(0, 1, 1, 1, "", 1, "")


def manifest_of(*changes):
    return Manifest(1, Source("patch"), Patch(0, ""), [], list(changes))


def text(path, chunks=1, labels=()):
    return Change(path, "modified", chunks=[CHUNK] * chunks, labels=list(labels))


def concluded(manifest, records):
    conclusion = conclude(Scope(manifest), records)
    unseen = unseen_in_capture(manifest) + unseen_behind("mask", conclusion.swallowed, lambda line: "")
    return ReviewState(gaps=conclusion.gaps, unseen=unseen, summary=conclusion.summary).review()


@st.composite
def clean_reviews(draw):
    """A manifest, and slices that read all of it."""
    sizes = draw(st.lists(st.integers(1, 3), min_size=1, max_size=5))
    manifest = manifest_of(
        *(text(f"f{index}", size) for index, size in enumerate(sizes)), text("x.lock", 1, ["generated"])
    )
    slices = {}
    for number in range(1, sum(sizes) + 1):
        slices.setdefault(draw(st.integers(0, 3)), []).append(number)
    records = [SliceRecord(required=part, delivered=part, verdict=CLEAN, tool_calls=1) for part in slices.values()]
    return manifest, records


FLAWS = {
    "never ran": lambda record: SliceRecord(required=record.required),
    "failed after answering": lambda record: replace(record, failed=True),
    "missed a chunk": lambda record: replace(record, delivered=record.delivered[1:]),
    "was given too little": lambda record: replace(record, required=record.required[1:]),
    "swallowed": lambda record: replace(record, masked=[MaskedLine("f0", "new", 1, record.required[0], True)]),
    "compacted": lambda record: replace(record, history_losses=["compacted"]),
    "truncated": lambda record: replace(record, history_losses=["truncated"]),
    "cut": lambda record: replace(record, history_losses=["prompt_cut"]),
    "doubts": lambda record: replace(record, verdict=Verdict(False, ["Unsure."], "")),
}


@given(clean_reviews())
def test_a_review_with_no_flaw_is_complete(review):
    conclusion = concluded(*review)
    assert conclusion.complete
    assert conclusion.limitations == ["Generated and not read (1 path): x.lock"]


@pytest.mark.parametrize("flaw", FLAWS)
@given(clean_reviews(), st.data())
def test_any_flaw_in_any_slice_makes_it_incomplete_whatever_the_others_read(flaw, review, data):
    manifest, records = review
    everything = sorted(number for record in records for number in record.required)
    index = data.draw(st.integers(0, len(records) - 1))
    flawed = FLAWS[flaw](records[index])
    records = [replace(record, delivered=everything) for record in records]
    records[index] = flawed
    output = concluded(manifest, records)
    assert not output.complete
    assert "Generated" not in output.limitations[0]


@given(clean_reviews(), st.sampled_from(list(FLAWS)))
def test_records_conclude_the_same_after_being_saved(review, flaw):
    manifest, records = review
    records[0] = FLAWS[flaw](records[0])
    adapter = TypeAdapter(list[SliceRecord])
    assert concluded(manifest, adapter.validate_json(adapter.dump_json(records))) == concluded(manifest, records)


def test_no_slices_are_no_review():
    assert not concluded(manifest_of(text("f", 0)), []).complete


@pytest.mark.parametrize(
    ("change", "complete"),
    [
        (Change("logo.PNG", "added", binary=True), True),
        (Change("locale/de.mo", "modified", binary=True), True),
        (Change("tool.exe", "deleted", binary=True), True),
        (Change("tool.exe", "renamed", "old.exe"), True),
        (Change("tool.exe", "added", labels=["excluded"]), True),
        (Change("film.mp4", "added", labels=["lfs-pointer"]), True),
        (Change("tool.exe", "added", labels=["lfs-pointer"]), False),
        (Change("run.sh", "modified", binary=True), False),
        (Change("png", "added", binary=True), False),
        (Change("a.png/run", "added", binary=True), False),
        (Change("a.min.js", "modified", binary=True, labels=["generated"]), False),
        (Change("a.py", "modified", labels=["withheld"]), False),
        (Change("a.py", "modified", labels=["unreadable"]), False),
    ],
)
def test_what_the_capture_lacks(change, complete):
    conclusion = concluded(manifest_of(text("f"), change), [SliceRecord(required=[1], delivered=[1], verdict=CLEAN)])
    assert conclusion.complete == complete
    assert complete or change.path in conclusion.limitations[0]


def test_generated_files_are_required_only_when_they_are_the_whole_change():
    generated = [text("a.pb.go", labels=["generated"]), text("uv.lock", labels=["generated"])]
    assert Scope(manifest_of(text("f"), *generated)).required == {1}
    assert Scope(manifest_of(text("f", 0), *generated)).required == {1}
    assert Scope(manifest_of(*generated), include_generated=True).required == {1, 2}


def test_a_generated_file_that_a_slice_was_told_to_read_is_required():
    manifest = manifest_of(text("f"), text("a.pb.go", labels=["generated"]))
    conclusion = concluded(manifest, [SliceRecord(required=[1, 2], delivered=[1], verdict=CLEAN, tool_calls=1)])
    assert not conclusion.complete
