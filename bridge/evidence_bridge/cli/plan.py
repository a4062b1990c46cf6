"""`review --plan`, which prints how a review would be sliced and what it would cost, and calls no model."""

import asyncio
import os
from contextlib import nullcontext
from typing import TypedDict

from evidence_bridge.cli.output import tell
from evidence_bridge.cli.stage_command import explain_skipping
from evidence_bridge.results.gaps import naming_paths
from evidence_bridge.results.places import Diffs
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_bridge.reviewing.checkpoints import load_earlier
from evidence_bridge.reviewing.earlier_findings import EarlierFindings
from evidence_bridge.reviewing.plan import Plan, plan_review
from evidence_bridge.reviewing.run_findings import RunFindings
from evidence_bridge.reviewing.scope import refuse_mistyped, scope_of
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
    scope = scope_of(capture.manifest, only=options.only, include_generated=options.include_generated)
    diffs = Diffs(capture)
    earlier = load_earlier(options, diffs)
    model = asyncio.run(_model_for_plan(capture, options))
    with open_source(capture, options) or nullcontext() as source:
        briefing = Briefing("review", capture, source, options, model.prompt_limit)
        version = CapturedVersion(diffs, source, options.exclude, earlier.saved)
        findings = EarlierFindings(RunFindings(earlier.state.by_id, version).at_start, version, scope)
        plan = plan_review(capture, scope, options, model=model, briefing=briefing, earlier=earlier, findings=findings)
    explain_skipping(plan.why_not_skipped)
    if as_json:
        emit(_plan_json(capture, plan, model))
    else:
        emit(_plan_text(capture, plan, model, options.token_budget) + "\nThis is only a plan: nothing was reviewed.")


async def _model_for_plan(capture: Evidence, options: StageOptions) -> ModelChoice:
    """Return the model that a review would use. With no runtime at hand to ask, the options are taken on trust."""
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


def _plan_json(capture: Evidence, plan: Plan, model: ModelChoice) -> str:
    slices = _slices(capture, plan)
    fields = {
        "manifest": capture.token,
        "prompt_limit": model.prompt_limit,
        "prompt_limit_source": model.prompt_limit_source,
        "tokens": sum(each["tokens"] for each in slices if each["run"]),
        "total_tokens": _billed_tokens(plan, slices, model),
        "slices": slices,
        "skipped": {"chunks": plan.skipped, "paths": _paths(capture, plan.skipped)},
        "why_not_skipped": plan.why_not_skipped,
    }
    return json_text(fields, 2)


def _plan_text(capture: Evidence, plan: Plan, model: ModelChoice, budget: int | None) -> str:
    scope = plan.terms.scope
    if not scope.manifest.changes:
        return "no changes"
    if scope.nothing_to_read and not plan.assignments:
        return f"no model is called, since {scope.nothing_to_read}"
    slices = _slices(capture, plan)
    total = sum(each["tokens"] for each in slices if each["run"])
    lines = [
        f"{counted(len(slices), 'slice')} for a prompt limit of {model.prompt_limit} tokens "
        f"({model.prompt_limit_source}): {counted(len(plan.to_run), 'session')}, "
        f"about {total} tokens of context in all"
    ]
    for number, each in enumerate(slices, 1):
        line = f"slice {number}: about {each['tokens']} tokens | {_describe(each['chunks'], each['paths'])}"
        lines.append(line if each["run"] else f"{line} | NOT RUN, so unread: past --max-sessions")
    if plan.skipped:
        skipped = f"skipped, as the saved review answers for them: chunks {show_numbers(plan.skipped, _CHUNKS_CHARS)}"
        lines.append(naming_paths(skipped, _paths(capture, plan.skipped)))
    planned = {number for each in slices for number in each["chunks"]}
    if optional := len(scope.chunks - planned.union(plan.skipped)):
        lines.append(f"not planned: {counted(optional, 'generated chunk')}; see --include-generated")
    billed = _billed_tokens(plan, slices, model)
    lines.append(f"about {billed} tokens in and out, at 2 or 3 requests a session, each with all its history")
    if budget and budget < billed:
        lines.append(f"that is more than the budget of {budget}, so the review may be incomplete")
    return "\n".join(lines)


class _Slice(TypedDict):
    """One planned session, as the JSON lists it. `run` is false past `--max-sessions`."""

    chunks: list[int]
    paths: list[str]
    tokens: int
    run: bool


def _slices(capture: Evidence, plan: Plan) -> list[_Slice]:
    slices = []
    for index, assignment in enumerate(plan.assignments):
        chunks = list(assignment.costs)
        tokens = plan.prompt_tokens + sum(assignment.costs.values())
        run = index < plan.terms.max_sessions
        slices.append(_Slice(chunks=chunks, paths=_paths(capture, chunks), tokens=tokens, run=run))
    return slices


def _billed_tokens(plan: Plan, slices: list[_Slice], model: ModelChoice) -> int:
    to_read = [each["tokens"] - plan.prompt_tokens for each in slices if each["run"]]
    return sum(usual_cost(plan.prompt_tokens, tokens, model.prompt_limit) for tokens in to_read)


def _paths(capture: Evidence, chunks: list[int]) -> list[str]:
    return list(dict.fromkeys(capture.owner(number).path for number in chunks))


def _describe(chunks: list[int], paths: list[str]) -> str:
    first_and_last = dict.fromkeys(paths[:1] + paths[-1:])
    span = " to ".join(map(short_path, first_and_last))
    return f"chunks {show_numbers(chunks, _CHUNKS_CHARS) or 'none'} | {counted(len(paths), 'file')} {span}"
