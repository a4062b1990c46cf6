"""What `--plan` prints."""

from typing import TypedDict

from evidence_bridge.results.gaps import naming_paths
from evidence_bridge.reviewing.plan import Plan
from evidence_bridge.tools.budget import USUAL_REQUESTS, usual_cost
from evidence_bridge.turns.models import ModelChoice
from evidence_server import Evidence
from evidence_server.host import counted, json_text, short_path, show_numbers

_CHUNKS_CHARS = 60


def plan_json(capture: Evidence, plan: Plan, model: ModelChoice) -> str:
    slices = _slices(capture, plan)
    fields = {
        "manifest": capture.token,
        "prompt_limit": model.prompt_limit,
        "prompt_limit_source": model.prompt_limit_source,
        "tokens": sum(each["tokens"] for each in slices if each["run"]),
        "total_tokens": _total(plan, slices),
        "slices": slices,
        "skipped": {"chunks": plan.skipped, "paths": _paths(capture, plan.skipped)},
        "why_not_skipped": plan.why_not_skipped,
    }
    return json_text(fields, 2)


def plan_text(capture: Evidence, plan: Plan, model: ModelChoice, budget: int | None) -> str:
    scope = plan.terms.scope
    if not scope.manifest.changes:
        return "no changes"
    if scope.nothing_to_read:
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
    billed = _total(plan, slices)
    lines.append(f"about {billed} tokens in and out, at {USUAL_REQUESTS} requests a session, each with all its history")
    if budget and budget < billed:
        lines.append(f"that is more than the budget of {budget}, so the review may be incomplete")
    return "\n".join(lines)


class _Slice(TypedDict):
    chunks: list[int]
    paths: list[str]
    tokens: int
    run: bool


def _slices(capture: Evidence, plan: Plan) -> list[_Slice]:
    if not plan.terms.scope.manifest.changes or plan.terms.scope.nothing_to_read:
        return []
    slices = []
    for index, assignment in enumerate(plan.assignments):
        chunks = list(assignment.costs)
        tokens = plan.prompt_tokens + sum(assignment.costs.values())
        run = index < plan.terms.max_sessions
        slices.append(_Slice(chunks=chunks, paths=_paths(capture, chunks), tokens=tokens, run=run))
    return slices


def _total(plan: Plan, slices: list[_Slice]) -> int:
    return sum(usual_cost(plan.prompt_tokens, each["tokens"] - plan.prompt_tokens) for each in slices if each["run"])


def _paths(capture: Evidence, chunks: list[int]) -> list[str]:
    return list(dict.fromkeys(capture.owner(number).path for number in chunks))


def _describe(chunks: list[int], paths: list[str]) -> str:
    first_and_last = dict.fromkeys(paths[:1] + paths[-1:])
    span = " to ".join(map(short_path, first_and_last))
    return f"chunks {show_numbers(chunks, _CHUNKS_CHARS) or 'none'} | {counted(len(paths), 'file')} {span}"
