"""`review --plan`, which prints how a review would be sliced and what it would cost, and calls no model."""

import asyncio
import os
from contextlib import nullcontext
from typing import Any

from evidence_bridge.cli.output import tell
from evidence_bridge.cli.stage_command import explain_skipping
from evidence_bridge.results.gaps import naming_paths
from evidence_bridge.results.places import Diffs
from evidence_bridge.reviewing.checkpoints import load_earlier
from evidence_bridge.reviewing.earlier_findings import EarlierFindings
from evidence_bridge.reviewing.plan import Plan
from evidence_bridge.reviewing.scope import Scope, refuse_mistyped
from evidence_bridge.stages.briefing import Briefing
from evidence_bridge.stages.budget import usual_cost
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.runner import open_source, with_stage_secrets
from evidence_bridge.turns.environment import Environment
from evidence_bridge.turns.models import ModelChoice, choose_model
from evidence_bridge.turns.runtime import started
from evidence_server import Evidence, EvidenceError
from evidence_server.cli.sources import emit
from evidence_server.host import counted, json_text, short_path, show_numbers

_CHUNKS_CHARS = 60


def print_plan(capture: Evidence, options: StageOptions, *, as_json: bool) -> None:
    capture = with_stage_secrets(capture, options, Environment(os.environ).credentials)
    refuse_mistyped(capture.manifest, options)
    scope = Scope(capture.manifest, only=options.only, include_generated=options.include_generated)
    diffs = Diffs(capture)
    earlier = load_earlier(options, diffs)
    model = asyncio.run(_model_for_plan(capture, options))
    with open_source(capture, options) or nullcontext() as source:
        briefing = Briefing("review", capture, source, options, model.prompt_limit)
        plan = Plan(EarlierFindings(earlier, diffs, source, scope, options.exclude), options, model, briefing)
    explain_skipping(plan.why_not_skipped)
    summary = _summary(capture, plan, model, briefing.tokens)
    if as_json:
        emit(json_text(summary, 2))
    else:
        emit(_as_text(summary, plan, options.token_budget) + "\nThis is only a plan: nothing was reviewed.")


async def _model_for_plan(capture: Evidence, options: StageOptions) -> ModelChoice:
    """Return the model that a review would use. With no runtime at hand to ask, the options are taken on trust."""
    # Only the runtime knows the default model, which `--since` compares.
    needs_the_list = not options.max_prompt_tokens or (options.since and not options.model)
    # A runtime that the SDK has downloaded before still serves.
    environment = Environment(os.environ | {"COPILOT_SKIP_CLI_DOWNLOAD": "1"})
    if needs_the_list and not environment.has_provider:
        try:
            async with started(capture.folder.parent, environment, options.model) as runtime:
                return await runtime.choose(options)
        except EvidenceError as error:
            if error.code == "model_unavailable":
                raise
            tell(f"warning: the prompt limit is estimated: {error.message}")
    return choose_model(None, environment, options)


def _summary(capture: Evidence, plan: Plan, model: ModelChoice, prompt_tokens: int) -> dict[str, Any]:
    """Return the plan as its JSON has it."""

    def with_paths(chunks: list[int]) -> dict[str, Any]:
        return {"chunks": chunks, "paths": list(dict.fromkeys(capture.owner(number).path for number in chunks))}

    slices = []
    for assignment in plan.assignments:
        tokens = prompt_tokens + sum(assignment.costs.values())
        slices.append(with_paths(list(assignment.costs)) | {"tokens": tokens, "run": assignment in plan.to_run})
    to_read = [sum(assignment.costs.values()) for assignment in plan.to_run]
    return {
        "manifest": capture.token,
        "prompt_limit": model.prompt_limit,
        "prompt_limit_source": model.prompt_limit_source,
        "tokens": sum(prompt_tokens + tokens for tokens in to_read),
        "total_tokens": sum(usual_cost(prompt_tokens, tokens, model.prompt_limit) for tokens in to_read),
        "slices": slices,
        "skipped": with_paths(plan.skipped),
        "why_not_skipped": plan.why_not_skipped,
    }


def _as_text(summary: dict[str, Any], plan: Plan, budget: int | None) -> str:
    scope = plan.scope
    if not scope.manifest.changes:
        return "no changes"
    if scope.nothing_to_read and not plan.assignments:
        return f"no model is called, since {scope.nothing_to_read}"
    lines = [
        f"{counted(len(plan.assignments), 'slice')} for a prompt limit of {summary['prompt_limit']} tokens "
        f"({summary['prompt_limit_source']}): {counted(len(plan.to_run), 'session')}, "
        f"about {summary['tokens']} tokens of context in all"
    ]
    for number, each in enumerate(summary["slices"], 1):
        line = f"slice {number}: about {each['tokens']} tokens | {_describe(each['chunks'], each['paths'])}"
        lines.append(line if each["run"] else f"{line} | NOT RUN, so unread: past --max-sessions")
    if plan.skipped:
        skipped = f"skipped, as the saved review answers for them: chunks {show_numbers(plan.skipped, _CHUNKS_CHARS)}"
        lines.append(naming_paths(skipped, summary["skipped"]["paths"]))
    if optional := scope.chunks.difference(plan.skipped, *(each.costs for each in plan.assignments)):
        lines.append(f"not planned: {counted(len(optional), 'generated chunk')}; see --include-generated")
    billed = summary["total_tokens"]
    lines.append(f"about {billed} tokens in and out, at 2 or 3 requests a session, each with all its history")
    if budget and budget < billed:
        lines.append(f"that is more than the budget of {budget}, so the review may be incomplete")
    return "\n".join(lines)


def _describe(chunks: list[int], paths: list[str]) -> str:
    first_and_last = dict.fromkeys(paths[:1] + paths[-1:])
    span = " to ".join(map(short_path, first_and_last))
    return f"chunks {show_numbers(chunks, _CHUNKS_CHARS) or 'none'} | {counted(len(paths), 'file')} {span}"
