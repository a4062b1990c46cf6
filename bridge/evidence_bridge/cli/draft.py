"""The `draft` command, which has a model write commit and pull-request text."""

from typing import Any

import click

from evidence_bridge.cli.gates import Gates
from evidence_bridge.cli.options import stage_options
from evidence_bridge.cli.output import format_option
from evidence_bridge.cli.stage_command import options_for, run_stage
from evidence_bridge.drafting.draft import draft as draft_stage
from evidence_bridge.reports.formats import DRAFT_FORMATS
from evidence_server.cli.sources import SourceOptions, with_source


@click.command(epilog="Example: evidence draft --staged --format commit | git commit -F -")
@format_option(DRAFT_FORMATS)
@stage_options
@with_source
def draft(source: SourceOptions, form: str, **given: Any) -> int:
    """Have Copilot draft commit and pull-request text."""
    return run_stage("draft", draft_stage, source, options_for(source, given), form, Gates())
