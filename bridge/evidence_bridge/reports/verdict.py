"""What every format says of a review, finished or not, so that none can look cleaner than another."""

from dataclasses import dataclass
from typing import Self

from evidence_bridge.reviewing.placing import Placer
from evidence_bridge.stages.gaps import unseen
from evidence_bridge.stages.outputs import Finding, Review
from evidence_bridge.stages.result import StageResult
from evidence_server import Evidence
from evidence_server.host import Capture, Line, Manifest, escapes

# What GitHub shows around a change, whatever --context was.
_GITHUB_CONTEXT = 3


@dataclass(frozen=True)
class Located:
    """A finding with the lines of the evidence around its own, which is `code[own]`. Unplaced, it has none."""

    finding: Finding
    code: list[Line]
    own: int

    @property
    def near_a_change(self) -> bool:
        return any(line.marker != b" " for line in self.code)

    @property
    def place(self) -> str:
        finding = self.finding
        line = f":{finding.line}" if finding.line else ""
        return f"{finding.path}{line}{' (removed)' if finding.line and finding.side == 'old' else ''}"


@dataclass(frozen=True)
class Verdict:
    result: StageResult
    manifest: Manifest | None
    complete: bool
    headline: str
    summary: str
    limitations: list[str]
    findings: list[Located]  # those that the summary does not already hold
    unplaced: list[Finding]  # those that it does

    @classmethod
    def of(cls, result: StageResult, evidence: Evidence | None) -> Self:
        manifest, read = evidence.manifest if evidence else None, result.coverage
        share = f"{read.delivered} of {escapes.counted(read.chunks, 'chunk')} read"
        if isinstance(review := result.output, Review):
            found = escapes.counted(len(review.findings) + len(review.unplaced), "finding")
            headline = f"Review {'complete' if review.complete else 'INCOMPLETE'}: {found}, {share}"
            located = _locate(review.findings, evidence)
            return cls(
                result,
                manifest,
                review.complete,
                headline,
                review.summary,
                review.limitations,
                located,
                review.unplaced,
            )
        gaps = [] if result.stage and result.error else unseen(read, manifest, result.notices)
        if result.outcome == "no_changes":
            return cls(result, manifest, True, "Nothing to review: no changes", "", gaps, [], [])
        headline = (
            f"Review INCOMPLETE ({result.outcome}): {escapes.counted(len(result.partial), 'finding')} so far, {share}"
        )
        gaps = [f"The review did not finish: {result.error}", *result.partial_limitations, *gaps]
        return cls(result, manifest, False, headline, "", gaps, _locate(result.partial, evidence), [])


def _locate(findings: list[Finding], evidence: Evidence | None) -> list[Located]:
    lines = Placer(Capture(evidence)) if evidence else None
    located = []
    for finding in findings:
        code: list[Line] = []
        own = 0
        if lines and finding.line:
            code, own = lines.around(finding, _GITHUB_CONTEXT)
        located.append(Located(finding, code, own))
    return located
