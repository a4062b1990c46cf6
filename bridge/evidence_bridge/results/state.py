"""The state of a review, which its result stores once: its findings, what it lacks, and what people have decided.

`ReviewState.review` alone decides whether a review is complete, from its gaps. So a dismissal gives a new verdict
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
from evidence_server.host import paragraphs

_CLEARED = limitation("Not read, and dismissed by a person")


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
        records = sorted(self.findings, key=gravest_first)
        return [Finding(**record.fields(Finding)) for record in records if record.state == "open"]

    def review(self) -> Review:
        """Return all that is shown of it, which is the output once the review has been completed."""
        closed = []
        dismissed: list[Dismissed] = []
        for record in sorted(self.findings, key=gravest_first):
            if record.decision:
                dismissed.append(DismissedFinding(**record.fields(Finding), **dict(record.decision)))
            elif record.closing and record.closing.is_recent:
                closed.append(ClosedFinding(**record.fields(Finding), reason=record.closing.reason))

        unseen = [entry for entry in self.unseen if entry.id not in self.cleared]
        cleared = [entry for entry in self.unseen if entry.id in self.cleared]
        dismissed += (DismissedUnseen(**dict(entry), **dict(self.cleared[entry.id])) for entry in cleared)
        gaps = self.gaps + unseen_gaps(unseen) + _CLEARED.about(map(where_unseen, cleared))
        gaps.sort(key=lambda gap: not gap.makes_incomplete)

        findings = self.open
        unplaced = [finding for finding in findings if finding.line is None]
        return Review(
            complete=not any(gap.makes_incomplete for gap in gaps),
            limitations=list(dict.fromkeys(map(str, gaps))),
            summary=paragraphs(self.summary, unplaced_paragraphs(unplaced)),
            findings=[finding for finding in findings if finding.line is not None],
            unplaced=unplaced,
            closed=closed,
            dismissed=dismissed,
            unseen=unseen,
        )


def unplaced_paragraphs(unplaced: list[Finding]) -> str:
    """Return the text in which a review's summary repeats the findings that have no line in the diff."""
    texts = []
    for finding in unplaced:
        if finding.source_line:
            texts.append(f"Outside the diff ({finding.rating}), {finding.path}:{finding.source_line}: {finding.body}")
        else:
            texts.append(f"Not tied to a line ({finding.rating}), {finding.path}: {finding.body}")
    return paragraphs(*dict.fromkeys(texts))
