"""`report`: a saved result in any format, with no model and no runtime."""

from pathlib import Path

import click

from evidence_bridge.cli.gates import Gates, exit_status, gate_options
from evidence_bridge.cli.printing import format_option, print_result, tell
from evidence_bridge.reports.formats import DRAFT_FORMATS, REVIEW_FORMATS, is_draft
from evidence_bridge.results.loading import load_result
from evidence_bridge.results.result import StageResult
from evidence_server import Evidence, EvidenceError, open_evidence
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import store_option


@click.command(epilog="Example: evidence report ../review.json --format sarif --fail-on high")
@click.argument("file", type=PATH)
@format_option([*REVIEW_FORMATS, *DRAFT_FORMATS])
@gate_options
@store_option
def report(file: Path, form: str, gates: Gates, store: str | None) -> int:
    """Print a saved result in any format, and apply the gates to it."""
    result = load_result(file)
    if gates and is_draft(result, form):
        raise click.UsageError("this result is a draft's, and only a review can pass a gate")
    print_result(result, form, _capture_of(result, store))
    return exit_status(result, gates)


def _capture_of(result: StageResult, store: str | None) -> Evidence | None:
    """The capture only adds code excerpts, so a report does without one that is gone."""
    if result.manifest is None:
        return None
    try:
        return open_evidence(result.manifest, store=store)
    except EvidenceError as error:
        if error.code != "evidence_missing":
            tell(f"warning: no code is shown, since the capture cannot be opened: {error.message}")
        return None
