"""`post`: a saved review on its pull or merge request, with no model."""

from contextlib import closing
from pathlib import Path

import click

from evidence_bridge.cli.gates import Gates, exit_status, gate_options
from evidence_bridge.cli.printing import tell
from evidence_bridge.cli.saved import capture_of
from evidence_bridge.forges.api import ForgeError
from evidence_bridge.forges.dismissals import decisions_in, recorded
from evidence_bridge.forges.forge import Forge
from evidence_bridge.forges.github import GitHub
from evidence_bridge.forges.gitlab import GitLab
from evidence_bridge.forges.posting import Page
from evidence_bridge.reports.formats import is_draft, review_content
from evidence_bridge.results.loading import load_result
from evidence_bridge.results.result import StageResult
from evidence_bridge.results.writing import ResultFile
from evidence_server import EvidenceError
from evidence_server.cli.main import EXIT_ERROR
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import store_option
from evidence_server.host import counted, show_line

_MAX_NAME_CHARS = 100


@click.command(epilog="Example: evidence post ../review.json --to github --fail-on high")
@click.argument("file", type=PATH)
@click.option("--to", type=click.Choice(["github", "gitlab"]), required=True, help="The forge.")
@click.option("--number", metavar="N", type=click.IntRange(1), help="The request. [default: that of this CI job]")
@click.option("--name", metavar="NAME", default="review", help="Keeps apart several reviews of one request.")
@gate_options
@store_option
def post(file: Path, to: str, number: int | None, name: str, gates: Gates, store: str | None) -> int:
    """Show a saved review on its pull or merge request, record `/dismiss` comments, and apply the gates."""
    if not (0 < len(name) <= _MAX_NAME_CHARS and name.isprintable()):
        raise click.UsageError(f"--name takes 1 to {_MAX_NAME_CHARS} printable characters")
    result = load_result(file)
    if is_draft(result, "github"):
        raise click.UsageError("this result is a draft's, and only a review can be posted")
    status = 0
    try:
        forge: Forge = GitHub(number) if to == "github" else GitLab(number)
        with closing(forge.api):
            _post(forge, file, result, name, store)
    except EvidenceError as error:
        tell(str(error))
        status = EXIT_ERROR
    except (KeyError, TypeError, AttributeError) as error:
        tell(str(ForgeError(f"an answer of the forge is not as its API documents: {error!r}")))
        status = EXIT_ERROR
    return exit_status(load_result(file), gates, file, by_comment=True) or status


def _post(forge: Forge, file: Path, result: StageResult, name: str, store: str | None) -> None:
    # A run that failed before it had a commit is posted all the same, or the last push's pass would stand.
    head = result.locations.head if result.locations else None
    if head is None and not result.error:
        raise ForgeError("this review is of no commit. Review the request's commits, with --base and --head")
    if head and head != (newest := forge.head()):
        tell(f"nothing was posted: the review is of {head[:12]}, and the request's head is {show_line(newest[:12])}")
        if result.locations and result.locations.head_is_test_merge:
            tell("that commit is a test merge. Give the request's own head to `evidence review --head`")
        return

    comments = forge.comments()
    decisions = decisions_in(comments, result, forge, _warn)
    if recorded(result, decisions) != result:
        result = ResultFile(file).update(lambda stored: recorded(stored, decisions))
    posted = Page(forge, name, head, _warn).show(review_content(result, capture_of(result, store)), comments)
    refused = f", {posted.refused} refused" if posted.refused else ""
    tell(f"posted: {counted(posted.added, 'comment')} added, {posted.edited} edited{refused}")


def _warn(message: str) -> None:
    tell(f"warning: {message}")
