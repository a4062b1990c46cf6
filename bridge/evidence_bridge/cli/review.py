"""`review`, and its `--plan`."""

import asyncio
import os
from contextlib import nullcontext
from typing import Any

import click

from evidence_bridge.cli.gates import Gates, gate_options
from evidence_bridge.cli.options import DEFAULTS, stage_options
from evidence_bridge.cli.output import format_option, tell
from evidence_bridge.cli.plan import plan_json, plan_text
from evidence_bridge.cli.stage_command import explain_skipping, options_for, run_stage
from evidence_bridge.reports.formats import REVIEW_FORMATS
from evidence_bridge.reviewing.memory import remembering
from evidence_bridge.reviewing.plan import plan_review
from evidence_bridge.reviewing.review import review as review_stage
from evidence_bridge.reviewing.saved import load_earlier
from evidence_bridge.reviewing.scope import refuse_mistyped, scope_of
from evidence_bridge.stages.briefing import brief
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.runner import open_source
from evidence_bridge.turns.environment import Environment
from evidence_bridge.turns.models import ModelChoice, choose_model
from evidence_bridge.turns.runtime import started
from evidence_server import Evidence, EvidenceError
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import SourceOptions, emit, evidence_of, with_source
from evidence_server.host import locate_store


@click.command(epilog="Example: evidence review --base main --fail-on high")
@format_option(REVIEW_FORMATS)
@stage_options
@click.option("--plan", is_flag=True, help="Print the slices, their tokens and what is skipped; call no model.")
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
    if gates or form not in ("text", "json"):
        raise click.UsageError("--plan reviews nothing, so it takes no gate, and prints only text or json")
    _print_plan(evidence_of(source, hiding_source=True), options, as_json=form == "json")
    return 0


def _print_plan(capture: Evidence, options: StageOptions, *, as_json: bool) -> None:
    refuse_mistyped(capture.manifest, options)
    scope = scope_of(capture.manifest, only=options.only, include_generated=options.include_generated)
    earlier = load_earlier(options)
    model = asyncio.run(_model_for_plan(capture, options))
    with open_source(capture, options) or nullcontext() as source:
        briefing = brief("review", capture, source, options, model.prompt_limit)
    plan = plan_review(capture, scope, options, model=model, briefing=briefing, earlier=earlier)
    explain_skipping(plan.why_not_skipped)
    emit(plan_json(capture, plan, model) if as_json else plan_text(capture, plan, model, options.token_budget))


async def _model_for_plan(capture: Evidence, options: StageOptions) -> ModelChoice:
    """The model that a review would use, if a runtime is at hand to say. Otherwise the options are taken on trust."""
    wanted = (options.model, options.effort, options.max_prompt_tokens)
    # Only the runtime knows the default model, which `--since` compares.
    needs_the_list = not options.max_prompt_tokens or (options.since and not options.model)
    # A runtime that the SDK has downloaded before still serves.
    environment = Environment(os.environ | {"COPILOT_SKIP_CLI_DOWNLOAD": "1"})
    if needs_the_list and not environment.has_provider:
        try:
            async with started(capture.folder.parent, environment, options.model) as runtime:
                return await runtime.choose(*wanted)
        except EvidenceError as error:
            if error.code == "model_unavailable":
                raise
            tell(f"warning: the prompt limit is estimated: {error.message}")
    return choose_model(None, environment, *wanted)
