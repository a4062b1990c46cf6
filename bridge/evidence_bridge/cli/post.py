"""The `post` command, which shows a saved review on its pull or merge request."""

from contextlib import closing
from pathlib import Path

import click

from evidence_bridge.cli.gates import Gates, exit_status, gate_options
from evidence_bridge.cli.output import tell
from evidence_bridge.cli.saved_review import capture_of
from evidence_bridge.reports.formats import is_draft
from evidence_bridge.results.loader import load_result
from evidence_server import EvidenceError
from evidence_server.cli.main import EXIT_ERROR
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import store_option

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
    from evidence_bridge.forges.post import FORGES, post_review  # late: `evidence --help` imports every command

    status = 0
    try:
        forge = FORGES[to](number)
        with closing(forge.api):
            post_review(file, result, capture_of(result, store), forge, name, tell)
    except EvidenceError as error:
        tell(str(error))
        status = EXIT_ERROR
    return exit_status(load_result(file), gates, file, by_comment=True) or status
