"""Which formats each stage has, and a result in any of them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from click import unstyle

from evidence_bridge.credentials import Credentials
from evidence_bridge.reports import annotations, code_quality, github_review, markdown, pull_request, sarif, terminal
from evidence_bridge.reports.content import Content, content_of
from evidence_bridge.results.outputs import Publication
from evidence_bridge.results.result import StageResult, Verbatim, result_json
from evidence_bridge.results.upgrade import upgraded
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


@dataclass(frozen=True)
class Rendered:
    """A result in one format, with a terminal's colours, and what its operator should know of that format."""

    text: str
    warnings: list[str] = field(default_factory=list)


def report(result: StageResult, format: str = "text", *, evidence: Evidence | None = None) -> str:
    """A result as `--format` prints it. A draft that has no output gives an empty string, except as `json`.

    With the result's own `evidence`, findings are shown with their code. Raises `invalid_arguments` for another
    capture, or for a format that the result's stage does not have.
    """
    return unstyle(render(result, format, evidence).text)


def render(result: StageResult, form: str, evidence: Evidence | None) -> Rendered:
    """The same as `report`, for the command line."""
    if evidence and evidence.token != result.manifest:
        raise EvidenceError("invalid_arguments", "the evidence is not the capture that this result is about")
    result = Credentials.of_process().hide_in(result)  # an older one may hold a key
    if form == "json":
        return Rendered(result_json(result))
    if is_draft(result, form):
        _check_format("draft", form, list(DRAFT_FORMATS))
        if not isinstance(result.output, Publication):
            return Rendered("")
        return Rendered(DRAFT_FORMATS[form](result.output, result.verbatim or Verbatim()))
    _check_format("review", form, list(REVIEW_FORMATS))
    content = review_content(result, evidence)
    return Rendered(REVIEW_FORMATS[form](content), github_review.warnings(content) if form == "github" else [])


def review_content(result: StageResult, evidence: Evidence | None) -> Content:
    """What to say of a review, without our own keys, which the captured code may hold too."""
    credentials = Credentials.of_process()
    return content_of(upgraded(credentials.hide_in(result), evidence), evidence, credentials)


def is_draft(result: StageResult, form: str) -> bool:
    """Whether this is a draft's result. If nothing in it tells, the format does."""
    stage = upgraded(result, None).stage
    if stage is None:
        return form not in (*REVIEW_FORMATS, "json")
    return stage == "draft"


def _check_format(stage: str, form: str, formats: list[str]) -> None:
    if form not in formats:
        raise EvidenceError("invalid_arguments", f"a {stage} has no format '{form}'; it has {', '.join(formats)}, json")
