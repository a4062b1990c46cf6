"""Several sessions' answers as one review. Our count of what was read overrules the model's word."""

from collections.abc import Iterable, Sequence

from evidence_bridge.stages.outputs import Answer, Finding, Review


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Findings with the same place and words count once, at their highest severity. The gravest come first."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (-finding.rank, finding.path, finding.line or 0)):
        words = " ".join(finding.body.casefold().split()).rstrip(".")
        kept.setdefault((finding.path, finding.line, finding.line and finding.side, words), finding)
    return list(kept.values())


def merge(answers: Sequence[Answer], findings: Sequence[Finding], gaps: Sequence[str], all_read: bool) -> Review:
    unplaced = [finding for finding in findings if finding.line is None]
    paragraphs = [answer.summary.strip() for answer in answers]
    paragraphs += (f"Not tied to a line ({f.severity or 'unrated'}), {f.path}: {f.body}" for f in unplaced)
    return Review(
        complete=all_read and all(answer.complete for answer in answers),
        limitations=list(dict.fromkeys([*gaps, *(text for answer in answers for text in answer.limitations)])),
        summary="\n\n".join(dict.fromkeys(filter(None, paragraphs))),
        findings=[finding for finding in findings if finding.line is not None],
        unplaced=unplaced,
    )
