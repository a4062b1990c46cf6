"""Which formats each stage has, and a result in any of them."""

from collections.abc import Callable

from click import unstyle

from evidence_bridge.reports import markdown, terminal
from evidence_bridge.reports.sarif import sarif
from evidence_bridge.reports.verdict import Verdict
from evidence_bridge.stages.outputs import Publication, Review
from evidence_bridge.stages.result import StageResult, result_json
from evidence_server import Evidence, EvidenceError

DRAFT_FORMATS: dict[str, Callable[[Publication], str]] = {
    "text": terminal.publication,
    "commit": terminal.commit_message,
    "markdown": markdown.publication,
}
REVIEW_FORMATS: dict[str, Callable[[Verdict], str]] = {
    "text": terminal.review,
    "markdown": markdown.review,
    "sarif": sarif,
    "github": markdown.github,
}


def report(result: StageResult, format: str = "text", *, evidence: Evidence | None = None) -> str:
    """A result as `--format` prints it. A draft that failed has no text, and gives an empty string.

    With the result's own `evidence`, findings are shown with their code. Raises `invalid_arguments` for a format that
    the result's stage does not have.
    """
    return unstyle(render(result, format, evidence))


def render(result: StageResult, form: str, evidence: Evidence | None) -> str:
    """The same as `report`, with a terminal's colours."""
    if form == "json":
        return result_json(result)
    if evidence and evidence.token != result.manifest:
        raise EvidenceError("invalid_arguments", "the evidence is not the capture that this result is about")
    drafted = is_draft(result, form)
    formats = DRAFT_FORMATS if drafted else REVIEW_FORMATS
    if form not in formats:
        stage = "draft" if drafted else "review"
        raise EvidenceError("invalid_arguments", f"a {stage} has no format '{form}'; it has {', '.join(formats)}, json")
    if not drafted:
        return REVIEW_FORMATS[form](Verdict.of(result, evidence))
    return DRAFT_FORMATS[form](result.output) if isinstance(result.output, Publication) else ""


def is_draft(result: StageResult, form: str) -> bool:
    """An older result does not name its stage. If it has no output either, the format decides."""
    if result.stage:
        return result.stage == "draft"
    if isinstance(result.output, Review) or result.partial_limitations:
        return False
    return isinstance(result.output, Publication) or form == "commit"
