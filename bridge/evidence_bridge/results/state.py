"""The state of a review, which its result stores once: its findings, what it lacks, and what people have decided.

`ReviewState.complete` alone decides whether a review is complete, from its gaps. So a dismissal gives a new verdict
with no capture and no model.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from evidence_bridge.findings.events import Decided, Findings, apply
from evidence_bridge.findings.record import Decision, Finding, Record, gravest_first
from evidence_bridge.results.gaps import Gap, limitation
from evidence_bridge.results.outputs import ClosedFinding, Dismissed, DismissedFinding, DismissedUnseen, Review, Unseen
from evidence_bridge.results.unseen import unseen_gaps, where_unseen


@dataclass(frozen=True, kw_only=True)
class ReviewState:
    """What a review has found and missed. Every list of its output is a view of this.

    `cleared` holds the dismissals of unseen content, by id. They outlast that content, which a failed run may not
    reach. `gaps` are those that no person can clear. `repository` is a digest of where the review was made and `head`
    the commit that was checked out or reviewed, by which `--remember` finds it from another branch.
    """

    findings: list[Record] = field(default_factory=list)
    unseen: list[Unseen] = field(default_factory=list)
    cleared: dict[str, Decision] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    summary: str = ""
    repository: str | None = None
    head: str | None = None

    @property
    def by_id(self) -> Findings:
        """Its findings, as an event takes them."""
        return Findings({record.id: record for record in self.findings})

    @property
    def ids(self) -> set[str]:
        """The ids of its findings and of its unseen content, dismissed or not."""
        return {record.id for record in self.findings} | {entry.id for entry in self.unseen}

    @property
    def decisions(self) -> dict[str, Decision]:
        """Every dismissal, by id."""
        return self.cleared | {record.id: record.decision for record in self.findings if record.decision}

    def with_decisions(self, decisions: Mapping[str, Decision]) -> Self:
        """Return the state with these dismissals and no others."""
        records = apply(self.by_id, Decided(decisions)).records
        cleared = {name: decision for name, decision in decisions.items() if name not in records}
        return replace(self, findings=list(records.values()), cleared=cleared)

    @property
    def open(self) -> list[Finding]:
        """The findings that count for the gates, the gravest first."""
        return [Finding(**record.fields(Finding)) for record in self._listed() if record.state == "open"]

    @property
    def closed(self) -> list[ClosedFinding]:
        """The findings that were closed since the last completed review."""
        closed = []
        for record in self.findings:
            if record.closing and record.closing.is_recent:
                closed.append(ClosedFinding(**record.fields(Finding), reason=record.closing.reason))
        return closed

    @property
    def dismissed(self) -> list[Dismissed]:
        dismissed: list[Dismissed] = []
        for record in self._listed():
            if record.decision:
                dismissed.append(DismissedFinding(**record.fields(Finding), **dict(record.decision)))
        for entry in self.unseen:
            if decision := self.cleared.get(entry.id):
                dismissed.append(DismissedUnseen(**dict(entry), **dict(decision)))
        return dismissed

    @property
    def open_unseen(self) -> list[Unseen]:
        return [entry for entry in self.unseen if entry.id not in self.cleared]

    @property
    def complete(self) -> bool:
        return not any(gap.makes_incomplete for gap in self._all_gaps())

    @property
    def limitations(self) -> list[str]:
        """All that the review lacks. What makes it incomplete comes first."""
        ordered = sorted(self._all_gaps(), key=lambda gap: not gap.makes_incomplete)
        return list(dict.fromkeys(map(str, ordered)))

    def review(self) -> Review:
        """Return the output of a completed review."""
        findings = self.open
        unplaced = [finding for finding in findings if finding.line is None]
        paragraphs = dict.fromkeys([self.summary, *map(_unplaced_paragraph, unplaced)])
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

    def _listed(self) -> list[Record]:
        return sorted(self.findings, key=gravest_first)

    def _all_gaps(self) -> list[Gap]:
        cleared = [where_unseen(entry) for entry in self.unseen if entry.id in self.cleared]
        dismissed = limitation("Not read, and dismissed by a person").about(cleared)
        return self.gaps + unseen_gaps(self.open_unseen) + dismissed


def own_summary(review: Review) -> str:
    """Return a review's summary without the paragraphs that repeat its findings."""
    paragraphs = dict.fromkeys(map(_unplaced_paragraph, review.unplaced))
    return review.summary.removesuffix("\n\n".join(paragraphs)).rstrip()


def _unplaced_paragraph(finding: Finding) -> str:
    """Return the paragraph in which a review's summary repeats a finding that has no line in the diff."""
    severity = finding.severity or "unrated"
    if finding.source_line:
        return f"Outside the diff ({severity}), {finding.path}:{finding.source_line}: {finding.body}"
    return f"Not tied to a line ({severity}), {finding.path}: {finding.body}"
