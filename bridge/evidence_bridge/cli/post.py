"""The `post` command, which shows a saved review on its pull or merge request."""

from contextlib import closing
from pathlib import Path

import click

from evidence_bridge.cli.gates import Gates, exit_status, gate_options
from evidence_bridge.cli.output import tell
from evidence_bridge.cli.saved_review import capture_of
from evidence_bridge.forges.forge import open_forge
from evidence_bridge.forges.post import Posting
from evidence_bridge.known_forges import FORGES
from evidence_bridge.reports.formats import is_draft
from evidence_bridge.results.loader import load_result
from evidence_bridge.results.result_file import ResultFile
from evidence_server import EvidenceError
from evidence_server.cli.main import EXIT_ERROR
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import store_option

_MAX_NAME_CHARS = 100


def _checked_name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not (0 < len(name) <= _MAX_NAME_CHARS and name.isprintable()):
        raise click.UsageError(f"--name takes 1 to {_MAX_NAME_CHARS} printable characters")
    return name


number_option = click.option(
    "--number", metavar="N", type=click.IntRange(1), help="The request. [default: that of this CI job]"
)
name_option = click.option(
    "--name", metavar="NAME", default="review", callback=_checked_name, help="Keeps apart several reviews of a request."
)


@click.command(epilog="Example: evidence post ../review.json --to github --fail-on high")
@click.argument("file", type=PATH)
@click.option("--to", type=click.Choice(list(FORGES)), required=True, help="The forge.")
@number_option
@name_option
@gate_options
@store_option
def post(file: Path, to: str, number: int | None, name: str, gates: Gates, store: str | None) -> int:
    """Show a saved review on its pull or merge request, record `/dismiss` comments, and apply the gates."""
    result = load_result(file)
    if is_draft(result, "github"):
        raise click.UsageError("this result is a draft's, and only a review can be posted")
    status = 0
    try:
        head = result.locations.head if result.locations else None
        if head is None and not result.error:
            cure = "Review the request's commits, with --base and --head"
            raise EvidenceError("post_failed", f"this review is of no commit. {cure}")
        forge = open_forge(to, number)
        # A run that failed before it had a commit is posted as its job's, or the last push's pass would stand.
        if head is None and forge.job_request:
            head = forge.job_request.head
        with closing(forge.api):
            posting = Posting(forge, name, head, forge.job_request.target if forge.job_request else "", tell)
            if (joined := posting.joined(result)) != result:
                result = joined  # so that the gates judge it even if it cannot be saved
                result = ResultFile(file).update(posting.joined)
            posting.show(result, capture_of(result, store))
    except EvidenceError as error:
        tell(str(error))
        status = EXIT_ERROR
    return exit_status(result, gates, file, by_comment=True) or status
