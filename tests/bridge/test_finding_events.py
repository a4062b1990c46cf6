"""The pure function that changes a review's findings, over files that repeat a few lines' text."""

import difflib
from dataclasses import dataclass
from unittest.mock import Mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from evidence_bridge.findings import present_lines, record
from evidence_bridge.findings.events import (
    MOST_CLOSED,
    Decided,
    Findings,
    Judged,
    Reported,
    Started,
    apply,
    awaits_judgement,
)
from evidence_bridge.findings.record import Closing, Decision, Finding
from evidence_bridge.results.places import Diffs
from evidence_bridge.reviewing.attempts import Attempt
from evidence_bridge.reviewing.captured_version import CapturedVersion
from tests.support.replies import Captured

TEXTS = ["return True", "run(cmd)", "pass"]
ANA = Decision(by="ana", reason="Meant.")


def version_of(base, files, context=3, exclude=()):
    """The change from one set of files to another, each a list of lines. None if it is empty."""
    patch = ""
    for path in sorted({*base, *files}):
        old, new = ([f"{text}\n" for text in side.get(path, ())] for side in (base, files))
        patch += "".join(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", n=context))
    return CapturedVersion(Diffs(Captured(patch=patch.encode(), exclude=exclude).evidence)) if patch else None


def report(version, body, line, severity="high", path="a", **fields):
    stated = Finding(body=body, path=path, line=line, severity=severity, **fields)
    return version.record_of(stated)


@dataclass(eq=False)
class Line:
    """A line that is itself wherever it moves, unlike its text."""

    text: str


class Work(RuleBasedStateMachine):
    """A person edits, and a model of no great care reviews. `defects` are the lines that it reported, by id."""

    def __init__(self):
        super().__init__()
        self.base = dict.fromkeys("ab", TEXTS * 2)
        self.files = {path: [Line(text) for text in TEXTS * 2] for path in "ab"}
        self.files["a"].insert(2, Line(TEXTS[0]))
        self.findings = Findings()
        self.said = set()
        self.first = {}
        self.decisions = {}
        self.closed_by_a_model = set()
        self.judged_on = {}
        self.earlier = []
        self.edits = 0

    def texts(self):
        return {path: [line.text for line in lines] for path, lines in self.files.items()}

    def start(self, **source):
        version = version_of(self.base, self.texts(), **source)
        if version:
            self.findings = apply(self.findings, Started(version))
            self.closed_by_a_model -= {each.id for each in self.findings.records.values() if not each.closing}
        return version

    @rule(path=st.sampled_from("ab"), at=st.integers(0, 9), text=st.sampled_from(TEXTS))
    def add(self, path, at, text):
        self.earlier.append({name: list(lines) for name, lines in self.files.items()})
        self.files[path].insert(at, Line(text))

    @rule(path=st.sampled_from("ab"), at=st.integers(0, 9), to=st.sampled_from(["a", "b", "format", "nowhere"]))
    def move(self, path, at, to):
        self.earlier.append({name: list(lines) for name, lines in self.files.items()})
        if len(self.files[path]) > max(at, 1):
            line = self.files[path].pop(at)
            if to == "format":
                self.files[path].insert(at, Line(f"{line.text}  # noqa"))
            elif to != "nowhere":
                self.files[to].append(line)

    @precondition(lambda self: self.earlier)
    @rule()
    def revert(self):
        self.files = self.earlier.pop()

    @rule()
    def commit(self):
        self.base = self.texts()

    @precondition(lambda self: self.findings.records)
    @rule(data=st.data())
    def dismiss_or_undo(self, data):
        name = data.draw(st.sampled_from(sorted(self.findings.records)))
        if self.decisions.pop(name, None) is None:
            self.decisions[name] = ANA
        self.findings = apply(self.findings, Decided(self.decisions))

    @rule(data=st.data(), ends_well=st.booleans(), context=st.sampled_from([0, 3, 9]))
    def review(self, data, ends_well, context):
        version = self.start(context=context)
        if version is None:
            return
        ids = st.sampled_from(["", "deadbeef", *sorted(self.findings.records)])
        now = (self.base, self.texts())
        given = {each.id for each in self.findings.records.values() if awaits_judgement(each, version)}
        assert not [name for name in given if self.judged_on[name] == now]

        arguments = st.tuples(
            st.sampled_from(["One.", "one", "Two.", "Three."]),
            st.none() | st.integers(1, 9),
            st.sampled_from(["high", "high", "low"]),
            st.sampled_from("ab"),
        )
        for _ in range(2):
            reports = [report(version, *each, id=data.draw(ids)) for each in data.draw(st.lists(arguments, max_size=2))]
            self.findings = apply(self.findings, Reported(version, reports))
            for stated, name in zip(reports, self.findings.latest, strict=True):
                kept = self.findings.records[name]
                assert kept.state != "closed"
                assert kept.severity == stated.severity
                self.said.add((name, record.words_of(stated.body)))
                self.first.setdefault(name, (kept.severity, kept.body))
                self.judged_on[name] = now
        if ends_well:
            closings = dict.fromkeys(data.draw(st.lists(ids)), "Fixed.")
            self.findings = apply(self.findings, Judged(version, given, closings))
            self.closed_by_a_model |= (given & closings.keys()) - self.findings.reported
            self.judged_on |= dict.fromkeys(given - closings.keys(), now)

    @rule()
    def fix_all_and_close_all(self):
        self.edits += 1
        self.files["a"].append(Line(f"guard({self.edits})"))
        for _ in range(2):
            version = self.start()
            given = {each.id for each in self.findings.records.values() if awaits_judgement(each, version)}
            self.findings = apply(self.findings, Judged(version, given, dict.fromkeys(given, "Fixed.")))
            self.closed_by_a_model |= given
            assert [each for each in self.findings.records.values() if each.state == "open"] == []
        assert not given

    @invariant()
    def no_words_are_lost(self):
        for name, words in self.said:
            kept = self.findings.records[name]
            assert (kept.severity, kept.body) == self.first[name]
            assert words in map(record.words_of, (kept.body, *kept.also))

    @invariant()
    def a_finding_stops_counting_only_by_a_decision(self):
        for name, kept in self.findings.records.items():
            assert (kept.state == "dismissed") == (name in self.decisions)
            assert kept.state != "closed" or name in self.closed_by_a_model


def test_no_history_loses_a_finding_or_keeps_a_fixed_change_from_passing():
    run_state_machine_as_test(Work, settings=settings(max_examples=60, stateful_step_count=20))


BASE = {"a": [f"a {n}" for n in range(1, 21)], "b": ["b"]}


def with_lines(**at):
    """The base, with these texts after the lines of `a` whose numbers follow the underscore."""
    lines = list(BASE["a"])
    for name, text in sorted(at.items(), key=lambda pair: -int(pair[0][1:])):
        lines.insert(int(name[1:]), text)
    return BASE | {"a": lines}


class Runs:
    """Reviews of one version after another."""

    def __init__(self):
        self.findings = Findings()

    def __call__(self, files, *reports, close=False, exclude=()):
        version = version_of(BASE, files, exclude=exclude)
        self.findings = apply(self.findings, Started(version))
        given = {each.id for each in self.findings.records.values() if awaits_judgement(each, version)}
        self.findings = apply(self.findings, Reported(version, [report(version, *each) for each in reports]))
        self.findings = apply(self.findings, Judged(version, given, dict.fromkeys(given if close else (), "Fixed.")))
        return list(self.findings.records.values())


BUG = with_lines(_5="run(cmd)")


def test_a_repeat_keeps_the_first_words_and_within_a_run_other_words_are_another_finding():
    runs = Runs()
    runs(BUG, ("Injects.", 6))
    kept = runs(BUG, ("Also slow.", 6), ("injects", 6), ("A nit.", 6, "low"))
    assert [(each.body, each.also) for each in kept] == [("Injects.", []), ("A nit.", []), ("Also slow.", [])]
    assert runs(BUG, ("A trifle.", 6, "low"))[1].also == ["A trifle."]


@pytest.mark.parametrize(
    ("fixed", "later", "state"),
    [
        (BUG | {"b": ["guard"]}, BUG, "open"),
        (with_lines(_4="guard", _5="run(cmd)"), BUG | {"b": ["more"]}, "open"),
        (with_lines(_5="safe(cmd)"), with_lines(_9="run(cmd)"), "open"),
        (BUG | {"b": ["guard"]}, BUG | {"b": ["guard", "more"]}, "closed"),
        (with_lines(_5="safe(cmd)"), with_lines(_5="safe(cmd)") | {"b": ["run(cmd)"]}, "closed"),
    ],
    ids=["the whole patch", "its file's patch", "its line", "a guard elsewhere that stays", "a namesake elsewhere"],
)
def test_a_closed_finding_opens_only_when_its_code_comes_back(fixed, later, state):
    runs = Runs()
    runs(BUG, ("Injects.", 6))
    assert runs(fixed, close=True)[0].state == "closed"
    assert runs(later)[0].state == state


def test_a_detour_does_not_make_it_closable_on_the_patch_on_which_it_was_reported():
    runs = Runs()
    runs(BUG, ("Injects.", 6))
    runs(BUG | {"b": ["a detour"]})
    assert runs(BUG, close=True)[0].state == "open"


@pytest.mark.parametrize("hidden", ["a", "b"])
def test_a_fix_can_be_closed_although_the_exclusions_changed_with_it(hidden):
    runs = Runs()
    other = {"b": ["edited"]}
    runs(BUG | other, ("Injects.", 6))
    fixed = with_lines(_5="safe(cmd)") | other
    runs(fixed, close=True, exclude=[hidden])
    assert runs(fixed, close=True)[0].state == "closed"


def test_a_closed_finding_does_not_come_back_on_the_line_of_its_twin():
    runs = Runs()
    runs(with_lines(_2="x", _14="x"), ("First.", 3), ("Second.", 16))
    version = version_of(BASE, with_lines(_14="x"))
    first, second = runs.findings.records
    for event in (Started(version), Judged(version, {first, second}, {first: "Fixed."}), Started(version)):
        runs.findings = apply(runs.findings, event)
    assert [each.state for each in runs.findings.records.values()] == ["closed", "open"]


def test_a_repeat_outweighs_a_closing_in_its_run_and_reopens_a_closed_finding():
    runs = Runs()
    runs(BUG, ("Injects.", 6))
    assert runs(BUG | {"b": ["one"]}, ("Still.", 6), close=True)[0].state == "open"
    assert runs(BUG | {"b": ["two"]}, close=True)[0].state == "closed"
    assert [each.state for each in runs(BUG | {"b": ["two"]}, ("Again.", 6))] == ["open"]


@pytest.mark.parametrize(("after", "line", "found"), [("_1", 7, 1), ("_3", 7, 2), ("_8", 6, 1), ("_7", 6, 2)])
def test_a_dismissal_covers_its_line_only_while_three_lines_on_either_side_are_the_same(after, line, found):
    runs = Runs()
    (first,) = runs(BUG, ("Injects.", 6))
    runs.findings = apply(runs.findings, Decided({first.id: ANA}))
    edited = with_lines(_5="run(cmd)", **{after: "new"})
    runs(edited)
    assert len(runs(edited, ("Injects.", line))) == found


def test_each_of_several_lines_with_one_text_keeps_its_own_finding():
    runs = Runs()
    runs(with_lines(_2="x", _8="x", _14="x"), ("First.", 3), ("Second.", 10), ("Third.", 17))
    kept = runs(with_lines(_0="new", _2="x", _14="x"))
    assert [(each.body, each.line, each.state) for each in kept] == [
        ("First.", 4, "open"),
        ("Second.", None, "open"),
        ("Third.", 17, "open"),
    ]


def test_a_finding_in_a_hidden_file_does_not_move_to_one_that_a_model_is_shown():
    runs = Runs()
    runs(BUG, ("Injects.", 6))
    hiding = version_of(BASE, BUG | {"b": ["run(cmd)"]}, exclude=["a"])
    (kept,) = apply(runs.findings, Started(hiding)).records.values()
    assert (kept.path, kept.line) == ("a", None)


def test_only_the_oldest_closed_findings_are_forgotten():
    version = version_of(BASE, BUG)
    closed = report(version, "Old.", None).but(closing=Closing("Fixed.", is_recent=False))
    records = {str(n): closed.but(id=str(n)) for n in range(MOST_CLOSED + 2)}
    records["0"] = records["0"].but(closing=None)
    assert records.keys() - apply(Findings(records), Started(version)).records.keys() == {"1"}


def test_the_work_grows_in_step_with_the_number_of_findings_on_one_text(monkeypatch):
    def steps(count):
        counters = [Mock(wraps=record.digest), Mock(wraps=present_lines._number)]
        with monkeypatch.context() as patch:
            patch.setattr(record, "digest", counters[0])
            patch.setattr(present_lines, "_number", counters[1])
            runs = Runs()
            runs(BASE | {"a": ["x"] * count}, *((f"Wrong {n}.", n + 1) for n in range(count)))
            assert len({each.line for each in runs(BASE | {"a": ["new", *["x"] * count]})}) == count
        return sum(counter.call_count for counter in counters)

    assert steps(400) < 5 * steps(100)


HIGH = Finding(body="Charges twice.", path="a.py", line=4, quote="pay(x)", severity="high")
REJECTED = Attempt({"severity": "high", "body": HIGH.body, "path": "a.py", "quote": "pay(x)"}, "line")
BROKEN = Attempt('{"path": "a.py", "body": "Charg', "JSON")


@pytest.mark.parametrize(
    ("attempt", "later", "mends"),
    [
        (REJECTED, {"path": "b.py", "quote": None}, True),
        (REJECTED, {"body": "In other words."}, True),
        (REJECTED, {"severity": "low"}, False),
        (REJECTED, {"body": "Another.", "quote": "other()"}, False),
        (REJECTED, {"body": "Another.", "path": "b.py"}, False),
        (Attempt({"path": "a.py"}, "line"), {"quote": None}, False),
        (BROKEN, {}, True),
        (BROKEN, {"path": "b.py"}, False),
        (BROKEN, {"path": ""}, False),
    ],
)
def test_what_mends_an_attempt(attempt, later, mends):
    assert attempt.is_mended_by(HIGH.model_copy(update=later), is_news=True) == mends
