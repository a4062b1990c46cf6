"""How a review stands: its findings, what it lacks, and what people have decided.

`Standing.complete` alone decides whether a review is complete, from typed gaps. So a dismissal gives a new verdict with
no capture and no model.
"""

from dataclasses import dataclass, field
from typing import Any

from evidence_bridge.results.findings import gravest_first, unplaced_paragraph
from evidence_bridge.results.gaps import Gap, GapKind, about_paths
from evidence_bridge.results.marks import Mark
from evidence_bridge.results.outputs import (
    ClosedFinding,
    Decision,
    Dismissed,
    DismissedFinding,
    DismissedUnseen,
    Finding,
    Review,
    Unseen,
)
from evidence_bridge.results.unseen import unseen_gaps, where_unseen


@dataclass(frozen=True, kw_only=True)
class Standing:
    """`findings` and `unseen` include what is dismissed. `marks` and `decisions` are by id.

    `gaps` are those that no person can clear. A decision outlasts its unseen content, which a failed run may not reach.
    """

    findings: list[Finding] = field(default_factory=list)
    marks: dict[str, Mark] = field(default_factory=dict)
    closed: list[ClosedFinding] = field(default_factory=list)
    unseen: list[Unseen] = field(default_factory=list)
    decisions: dict[str, Decision] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    summary: str = ""

    @property
    def open(self) -> list[Finding]:
        """The findings that count for the gates, the gravest first."""
        return sorted((each for each in self.findings if each.id not in self.decisions), key=gravest_first)

    @property
    def open_unseen(self) -> list[Unseen]:
        return [entry for entry in self.unseen if entry.id not in self.decisions]

    @property
    def dismissed(self) -> list[Dismissed]:
        dismissed: list[Dismissed] = []
        for finding in sorted(self.findings, key=gravest_first):
            if decision := self.decisions.get(finding.id):
                dismissed.append(DismissedFinding(**fields_of(Finding, finding), **dict(decision)))
        for entry in self.unseen:
            if decision := self.decisions.get(entry.id):
                dismissed.append(DismissedUnseen(**fields_of(Unseen, entry), **dict(decision)))
        return dismissed

    @property
    def complete(self) -> bool:
        return not any(gap.makes_incomplete for gap in self._all_gaps())

    @property
    def limitations(self) -> list[str]:
        """Those that make the review incomplete come first."""
        ordered = sorted(self._all_gaps(), key=lambda gap: not gap.makes_incomplete)
        return list(dict.fromkeys(gap.limitation for gap in ordered))

    def review(self) -> Review:
        """The output of a completed review."""
        findings = self.open
        unplaced = [finding for finding in findings if finding.line is None]
        paragraphs = dict.fromkeys([self.summary, *map(unplaced_paragraph, unplaced)])
        return Review(
            complete=self.complete,
            limitations=self.limitations,
            summary="\n\n".join(filter(None, paragraphs)),
            findings=[finding for finding in findings if finding.line is not None],
            unplaced=unplaced,
            closed=self.closed,
            dismissed=self.dismissed,
            unseen=self.open_unseen,
        )

    def _all_gaps(self) -> list[Gap]:
        cleared = [where_unseen(entry) for entry in self.unseen if entry.id in self.decisions]
        return [
            *self.gaps,
            *unseen_gaps(self.open_unseen),
            *about_paths(GapKind.LIMITATION, "Not read, and dismissed by a person", cleared),
        ]


def fields_of(kind: type[Finding | Unseen | Decision], record: Finding | Unseen) -> dict[str, Any]:
    """Those of a record's fields that one of its base classes has."""
    return {name: getattr(record, name) for name in kind.model_fields}
