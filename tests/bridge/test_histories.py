"""Seeded histories of edits, empty commits, rebases, renames, kills, settings and dismissals, with a forgetful model.

Each bug is a line with a text of its own, so the repository itself says which findings should be open.
"""

import random
import re

import pytest

from evidence_bridge import gate, load_result
from evidence_bridge.findings.record import Decision
from evidence_bridge.results.dismissals import dismiss
from evidence_bridge.results.result import all_findings
from evidence_bridge.results.result_file import ResultFile
from tests.support.model import Step, finding, finish, reader
from tests.support.replies import Captured, lines_of
from tests.support.repos import numbered

STEPS = 9
PADDING = numbered("a line that is long enough to be worth folding", 10)


class History:
    def __init__(self, repo, seed):
        self.repo = repo
        self.random = random.Random(seed)
        self.bugs = 0
        self.options = {}
        self.grave = set()  # the bugs that the model now rates high
        self.reported = set()
        self.closed_by_model = set()
        repo.commit({name: numbered(name) for name in ("a", "b", "c")}).git("checkout", "-qb", "feature")
        self.files = {name: numbered(name) for name in ("a", "b", "c")} | {"always": "in the change\n"}

    def some(self, count=1):
        return self.random.sample(sorted(self.files.keys() - {"always"}), count)

    def add_bug(self, copies=1):
        self.bugs += 1
        for name in self.some(copies):
            self.files[name] += f"{PADDING}BUG {self.bugs};\n"

    def repeat_bug(self):
        self.add_bug(3)

    def fix(self):
        (name,) = self.some()
        self.files[name] = re.sub(r"BUG \d+;", "mended", self.files[name], count=1)

    def shift(self):
        (name,) = self.some()
        self.files[name] = self.files[name].replace(" 10\n", " 10\nfiller\n", 1)

    def move_code(self):
        source, target = self.some(2)
        if block := re.search(rf"{PADDING}BUG \d+;\n", self.files[source]):
            self.files[source] = self.files[source].replace(block[0], "")
            self.files[target] += block[0]

    def rename(self):
        (name,) = self.some()
        self.files[f"{name}x"] = self.files.pop(name)
        self.repo.write({name: None} if (self.repo / name).exists() else {})

    def empty_commit(self):
        pass

    def rebase(self):
        self.repo.git("checkout", "-q", "main")
        self.repo.commit({"upstream": str(self.random.random())}).git("rebase", "-q", "main", "feature")

    def change_settings(self):
        self.options = self.random.choice([{}, {"focus": "Locks."}, {"model": "other"}, {"sealed": True}])

    def rate_graver(self):
        self.grave |= set(range(self.bugs + 1))
        self.options = {"focus": f"Again, {self.random.random()}."}

    def step(self):
        moves = [self.add_bug, self.repeat_bug, self.fix, self.shift, self.move_code, self.rename] * 2
        move = self.random.choice([*moves, self.empty_commit, self.rebase, self.change_settings, self.rate_graver])
        move()
        self.repo.commit(self.files)
        return move

    def model(self, request, *, faithful):
        """It reports a bug that nobody has yet, since nothing could bring back one that was never seen."""
        calls = []
        for path, number, marker, text in lines_of(request.pages):
            if marker == "+" and (bug := re.fullmatch(r"BUG (\d+);", text)):
                severity = "high" if int(bug[1]) in self.grave else "medium"
                is_known = f"{severity}, at {path}:{number}: {text}" in request.prompts[0]
                if faithful or not is_known or self.random.random() < 0.5:
                    place = {"path": path, "line": number, "quote": text}
                    calls.append(finding({"body": text, "severity": severity} | place))
        if not faithful:
            # It also tries to close whatever it is shown, if the change is the same and it must not be able to.
            for name in re.findall(r"^- ([0-9a-f]{8}),", request.prompts[0], re.M):
                if "close_finding" not in request.tools or self.random.random() < 0.1:
                    calls.append(("close_finding", {"id": name, "reason": "I think so."}))
        return Step(calls=[*calls, finish()])


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_a_history_loses_no_finding_and_passes_nothing_that_a_fresh_review_would_fail(
    repo, model, gated, tmp_path, seed
):
    history = History(repo, seed)
    saved = tmp_path / "review.json"
    before, was_whole, patch, excused = {}, False, None, set()
    for _ in range(STEPS):
        move = history.step()
        captured = Captured(repo, base="main")
        killed_with = []

        def forgetful(request, killed_with=killed_with):
            killed_with.append(saved.read_bytes())
            return history.model(request, faithful=False)

        model.plays(reader(forgetful))
        result, _ = gated(captured.evidence, repo=repo, result=saved, since=saved, **history.options)
        assert result.output.complete
        if was_whole and move in (history.empty_commit, history.rebase):
            assert model.requests == []
        # A kill leaves the file as it last was.
        was_whole = not killed_with or history.random.random() > 0.2
        if not was_whole:
            saved.write_bytes(history.random.choice(killed_with))
        standing = load_result(saved).state

        now = {each.id: each for each in standing.findings if not each.closing}
        closed = {each.id: each for each in standing.review().closed}
        for name in before.keys() - now.keys():
            assert name in closed
            assert captured.patch != patch
            excused.add(closed[name].body)
        for name in before.keys() & now.keys():
            assert (now[name].body, now[name].severity) == (before[name].body, before[name].severity)
        before = now
        if not was_whole:
            continue
        patch = captured.patch
        for each in now.values():
            assert not each.line or history.files[each.path].split("\n")[each.line - 1] == each.body

        model.plays(reader(lambda request: history.model(request, faithful=True)))
        fresh, _ = gated(captured.evidence, repo=repo, **history.options)
        for each in all_findings(fresh):
            ranks = [kept.rank for kept in now.values() if kept.body == each.body and kept.line]
            assert each.body in excused or max(ranks, default=-1) >= each.rank
        if all_findings(fresh) and not excused and not standing.review().dismissed:
            assert gate(result, fail_on="medium")
        if standing.open and history.random.random() < 0.3:
            decisions = {history.random.choice(standing.open).id: Decision(by="ana", reason="Meant.")}
            ResultFile(saved).update(lambda stored, decisions=decisions: dismiss(stored, decisions))
