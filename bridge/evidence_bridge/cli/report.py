"""The `report` command, which prints a saved result in any format, with no model and no runtime."""

from pathlib import Path

import click

from evidence_bridge.cli.gates import Gates, exit_status, gate_options
from evidence_bridge.cli.output import format_option, print_result
from evidence_bridge.cli.saved_review import capture_of, remembered, repo_option
from evidence_bridge.reports.formats import DRAFT_FORMATS, REVIEW_FORMATS, is_draft
from evidence_bridge.results.loader import load_result
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import store_option


@click.command(epilog="Example: evidence report ../review.json --format sarif --fail-on high")
@click.argument("file", type=PATH, required=False)
@format_option([*REVIEW_FORMATS, "patch", *DRAFT_FORMATS])
@gate_options
@repo_option
@store_option
def report(file: Path | None, form: str, gates: Gates, repo: Path | None, store: str | None) -> int:
    """Print a saved result in any format, and apply the gates to it. With no FILE, this branch's remembered review."""
    file = file or remembered(repo, store)
    result = load_result(file)
    if gates and is_draft(result, form):
        raise click.UsageError("this result is a draft's, and only a review can pass a gate")
    print_result(result, form, capture_of(result, store), repo)
    return exit_status(result, gates, file)
