"""The `review` command, and the options that only it has."""

from typing import Any

import click

from evidence_bridge.cli.gates import Gates, gate_options
from evidence_bridge.cli.options import DEFAULTS, stage_options
from evidence_bridge.cli.output import format_option, tell
from evidence_bridge.cli.plan import print_plan
from evidence_bridge.cli.stage_command import options_for, run_stage
from evidence_bridge.reports.formats import REVIEW_FORMATS
from evidence_bridge.reviewing.memory import remembering
from evidence_bridge.reviewing.review import review as review_stage
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import SourceOptions, evidence_of, with_source
from evidence_server.host import locate_store


@click.command(epilog="Example: evidence review --base main --fail-on high")
@format_option([*REVIEW_FORMATS, "patch"])
@stage_options
@click.option("--plan", is_flag=True, help="Print the slices, their tokens and what is skipped; review nothing.")
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1),
    help="Sessions at a time. [default: 4, or 1 for a provider on this machine]",
)
@click.option(
    "--max-sessions",
    metavar="N",
    type=click.IntRange(1),
    default=DEFAULTS.max_sessions,
    show_default=True,
    help="Slices past this many are reported as not reviewed.",
)
@click.option("--include-generated", is_flag=True, help="Make generated files required reading.")
@click.option("--only", metavar="GLOB", multiple=True, help="Require reading of these paths alone. Repeatable.")
@click.option("--remember", is_flag=True, help="Build on this branch's last review, and save this one in its place.")
@click.option("--result", metavar="FILE", type=PATH, help="Save the JSON result here, as it grows.")
@click.option("--since", metavar="FILE", type=PATH, help="Build on this saved result, if it exists.")
@gate_options
@with_source
def review(source: SourceOptions, form: str, plan: bool, gates: Gates, **given: Any) -> int:
    """Have Copilot review a change of any size."""
    options = remembering(
        options_for(source, given), locate_store(source.store), source.head or source.commit or "HEAD"
    )
    if not plan:
        return run_stage("review", review_stage, source, options, form, gates)
    print_plan(evidence_of(source, hiding_source=True), options, as_json=form == "json")
    if gates:
        tell("warning: this is only a plan. Nothing was reviewed, so the gate was not applied")
    return 0
