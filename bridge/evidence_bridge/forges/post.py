"""The steps of `evidence post`: check the request's head, record its dismissals, and show the review."""

from collections.abc import Callable
from pathlib import Path

from evidence_bridge.forges.api import ForgeError
from evidence_bridge.forges.dismissals import decisions_in, with_decisions
from evidence_bridge.forges.forge import Forge
from evidence_bridge.forges.github import GitHub
from evidence_bridge.forges.gitlab import GitLab
from evidence_bridge.forges.review_comments import ReviewComments
from evidence_bridge.reports.content import content_of
from evidence_bridge.results.result import StageResult
from evidence_bridge.results.result_file import ResultFile
from evidence_server import Evidence

# By the name that --to takes. Each is given a request's number, or None for the request of the CI job.
FORGES: dict[str, Callable[[int | None], Forge]] = {"github": GitHub, "gitlab": GitLab}


def post_review(
    file: Path, result: StageResult, evidence: Evidence | None, forge: Forge, name: str, tell: Callable[[str], None]
) -> None:
    """Post `result`, which `file` holds, as the review called `name`, unless the request has moved on.

    `tell` is given lines for the operator. Raises `post_failed` or `not_saved`.
    """

    def warn(message: str) -> None:
        tell(f"warning: {message}")

    # A run that failed before it had a commit is posted as its job's, or the last push's pass would stand.
    head = result.locations.head if result.locations else None
    if head is None and not result.error:
        raise ForgeError("this review is of no commit. Review the request's commits, with --base and --head")
    try:
        meant = head or forge.job_head
        if meant and meant != (newest := forge.head()):
            tell(f"nothing was posted: the review is of {meant[:12]}, and the request's head is {newest[:12]}")
            if result.locations and result.locations.head_is_test_merge:
                tell("that commit is a test merge. Give the request's own head to `evidence review --head`")
            return
        comments = forge.comments()
        decisions = decisions_in(comments, result, forge, warn)
        if with_decisions(result, decisions) != result:
            result = ResultFile(file).update(lambda stored: with_decisions(stored, decisions))
        tell(ReviewComments(forge, name, head, warn).show(content_of(result, evidence), comments))
    except (AttributeError, KeyError, TypeError) as error:
        raise ForgeError(f"an answer of the forge is not as its API documents: {error!r}") from error
