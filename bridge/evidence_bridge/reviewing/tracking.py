"""A review's findings, from those of the saved review to the last that a session reports.

An open finding leaves in three ways only: its line goes, a model closes it with a reason after the change has changed,
or a person dismisses it. Silence, failure and running again all leave it open. To restate one outweighs any closing.
"""

import threading
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from evidence_bridge.results.findings import Marked, new_id, pair
from evidence_bridge.results.marks import Mark
from evidence_bridge.results.outputs import ClosedFinding, Decision, Finding
from evidence_bridge.results.standing import Standing
from evidence_bridge.reviewing.marking import Marker
from evidence_bridge.reviewing.placement import Placer
from evidence_bridge.reviewing.tracing import Tracer
from evidence_bridge.tools.masks import MaskedLine

_GONE = "Its line, or its file, is no longer there."


@dataclass(frozen=True)
class Recalled:
    """An earlier finding, where it now lies. It `is_closable` if it was last judged on another version."""

    finding: Finding
    is_closable: bool
    is_gone: bool
    decision: Decision | None


class Tracker:
    """Making one traces the `earlier` findings, which takes a while. Any thread may use it."""

    def __init__(self, placer: Placer, earlier: Standing, earlier_paths: Set[str]) -> None:
        self._placer = placer
        self._marker = Marker(placer)
        self._closed_earlier = earlier.closed
        self._dismissed = set(earlier.decisions)
        known = [Marked(finding, earlier.marks.get(finding.id, Mark())) for finding in earlier.findings]
        traced = Tracer(placer, self._marker, earlier_paths).trace(known, self._dismissed)
        self._known = {each.finding.id: each for each in traced.findings}
        self._gone = traced.gone
        self._new: set[str] = set()
        self._stated: set[str] = set()
        self._reasons: dict[str, str] = {}  # for closing, by id
        self._lock = threading.Lock()
        self.recalled = [self._recall(each, earlier.decisions.get(each.finding.id)) for each in traced.findings]

    def _recall(self, known: Marked, decision: Decision | None) -> Recalled:
        is_closable = decision is None and known.mark.version.was_edited_into(self._marker.version)
        return Recalled(known.finding, is_closable, known.finding.id in self._gone, decision)

    def record(self, findings: Sequence[Finding], masked: Collection[MaskedLine] = ()) -> list[Finding]:
        """Place and keep the findings of one step, and return what each now stands as."""
        with self._lock:
            stated = [self._marker.marked(self._placer.place(finding, masked)) for finding in findings]
            # In an order of our own, so that ids do not depend on the model's. The gravest of a statement comes last.
            ordered = sorted(stated, key=lambda each: (each.mark.number, each.finding.rank, each.finding.body))
            distinct = list({each.statement: each for each in ordered}.values())
            pairs = pair(distinct, list(self._known.values()), self._dismissed, self._stated)
            kept = {}
            for index, new in enumerate(distinct):
                marked = _restated(pairs[index], new) if index in pairs else self._added(new)
                self._known[marked.finding.id] = marked
                self._stated.add(marked.finding.id)
                kept[new.statement] = marked.finding
            return [kept[each.statement] for each in stated]

    def _added(self, new: Marked) -> Marked:
        """It takes the place of a milder one of this run that says the same."""
        for name in self._new - self._dismissed:
            old = self._known[name]
            if old.finding.rank >= new.finding.rank or old.finding.path != new.finding.path:
                continue
            if old.statement == new.statement or (name == new.finding.id and old.place == new.place):
                self._new.remove(name)
                del self._known[name]
        finding = new.finding.model_copy(update={"id": new_id(new, self._known)})
        self._new.add(finding.id)
        return Marked(finding, new.mark)

    def close(self, finding_id: str, reason: str) -> None:
        """Close one that `is_closable`."""
        self._reasons[finding_id] = reason  # in one step, so it need not wait for the lock

    def unsettled(self, ids: Iterable[str]) -> list[str]:
        """Those that have been neither restated nor closed."""
        return [each for each in ids if each not in self._stated and each not in self._reasons]

    def settle(self, recalled: Iterable[Recalled]) -> None:
        """No session will judge these again. Those that are gone close, and the rest now stand for this version."""
        with self._lock:
            for name in (each.finding.id for each in recalled if each.decision is None):
                if name in self._gone:
                    self._reasons.setdefault(name, _GONE)
                known = self._known[name]
                self._known[name] = Marked(known.finding, replace(known.mark, version=self._marker.version))

    def standing(self, decisions: Mapping[str, Decision]) -> Standing:
        """The findings as of now. A person's decision outweighs a closing."""
        with self._lock:
            findings, marks, closed = [], {}, []
            for name, known in self._known.items():
                if name in self._reasons and name not in self._stated and name not in decisions:
                    closed.append(ClosedFinding(**dict(known.finding), reason=self._reasons[name]))
                else:
                    findings.append(known.finding)
                    marks[name] = known.mark
            closed += (finding for finding in self._closed_earlier if finding.id not in self._known)
        return Standing(findings=findings, marks=marks, closed=closed, decisions=dict(decisions))


def _restated(old: Marked, new: Marked) -> Marked:
    """The earlier id and severity, with the newest words. It may be placed better, but not lose its place."""
    kept = {"id": old.finding.id, "severity": old.finding.severity, "repeated": old.finding.repeated}
    if new.mark.text is None and (old.finding.line or old.finding.source_line):
        finding = old.finding.model_copy(update={"body": new.finding.body})
        return Marked(finding, replace(old.mark, version=new.mark.version))
    return Marked(new.finding.model_copy(update=kept), new.mark)
