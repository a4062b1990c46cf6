"""The tables of each stage's formats, and `report`, which writes a result in one of them."""

from collections.abc import Callable

from click import unstyle

from evidence_bridge.reports import annotations, code_quality, github_review, markdown, pull_request, sarif, terminal
from evidence_bridge.reports.content import Content
from evidence_bridge.results.outputs import Publication
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.result import StageResult, Verbatim, result_json
from evidence_bridge.results.saved_words import fit_to_show
from evidence_server import Evidence, EvidenceError

DRAFT_FORMATS: dict[str, Callable[[Publication, Verbatim], str]] = {
    "text": lambda output, _: terminal.publication(output),
    "commit": lambda output, _: terminal.commit_message(output),
    "title": lambda output, _: pull_request.title(output),
    "body": pull_request.body,
    "markdown": lambda output, _: markdown.publication(output),
}
REVIEW_FORMATS: dict[str, Callable[[Content], str]] = {
    "text": terminal.review,
    "markdown": markdown.review,
    "sarif": sarif.sarif,
    "github": github_review.github,
    "annotations": annotations.annotations,
    "gitlab": code_quality.code_quality,
}


def report(result: StageResult, format: str = "text", *, evidence: Evidence | None = None) -> str:
    """Return a result as `--format` prints it. A draft that has no output gives an empty string, except as `json`.

    With the result's own `evidence`, findings are shown with their code. Raises `invalid_arguments` for another
    capture, or for a format that the result's stage does not have.
    """
    return unstyle(render(result, format, evidence))


def render(result: StageResult, form: str, evidence: Evidence | None) -> str:
    """Return what `report` does, with a terminal's colours."""
    if evidence and evidence.token != result.manifest:
        raise EvidenceError("invalid_arguments", "the evidence is not the capture that this result is about")
    if form == "json":
        diffs = Diffs(evidence) if evidence and result.state.findings else None
        return result_json(fit_to_show(result, diffs))
    stage = "draft" if is_draft(result, form) else "review"
    formats = DRAFT_FORMATS if stage == "draft" else REVIEW_FORMATS
    if form not in formats:
        raise EvidenceError("invalid_arguments", f"a {stage} has no format '{form}'; it has {', '.join(formats)}, json")
    if stage == "review":
        return REVIEW_FORMATS[form](Content(result, evidence))
    result = fit_to_show(result, None)
    if isinstance(result.output, Publication):
        return DRAFT_FORMATS[form](result.output, result.verbatim or Verbatim())
    return ""


def is_draft(result: StageResult, form: str) -> bool:
    """Whether this is a draft's result. If nothing in it tells, the format does."""
    if result.stage is None and result.output is None:
        return form not in (*REVIEW_FORMATS, "json")
    return result.stage == "draft" or isinstance(result.output, Publication)
