"""The `gate` function, which says whether a review passes. It only reads what the review concluded."""

from evidence_bridge.findings.record import SEVERITIES, Severity, rank_of
from evidence_bridge.results.outputs import Publication, Review
from evidence_bridge.results.result import StageResult, all_findings
from evidence_server import EvidenceError


def gate(result: StageResult, *, fail_on: Severity | None = None, require_complete: bool | None = None) -> list[str]:
    """Return the reasons why a review fails its gates; empty if it passes.

    `fail_on` implies `require_complete`, unless that is false. An unfinished review always fails.
    Raises `invalid_arguments` for a draft or an unknown severity, either of which would otherwise pass unjudged.
    """
    if fail_on is not None and fail_on not in SEVERITIES:
        raise EvidenceError("invalid_arguments", f"fail_on must be one of {', '.join(SEVERITIES)}, not {fail_on!r}")
    if result.stage == "draft" or isinstance(result.output, Publication):
        raise EvidenceError("invalid_arguments", "only a review can be gated, and this result is a draft")
    if require_complete is None:
        require_complete = fail_on is not None

    reasons = []
    if result.outcome not in ("completed", "no_changes"):
        reasons.append(f"the review did not finish: {result.error}")
    worst = max((finding.rank for finding in all_findings(result)), default=rank_of("none"))
    if fail_on and worst >= rank_of(fail_on):
        reasons.append(f"there is a finding of severity {SEVERITIES[worst]}")
    if require_complete and isinstance(result.output, Review) and not result.output.complete:
        reasons.append("the review is incomplete")
    return reasons
