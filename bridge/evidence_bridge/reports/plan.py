"""What `--plan` prints."""

from evidence_bridge.stages.planning import Plan
from evidence_bridge.turns.models import ModelChoice
from evidence_server.answering.runs import runs_of, show_runs
from evidence_server.answering.wording import short_path
from evidence_server.escapes import counted, json_text
from evidence_server.storing.evidence import Evidence


def show_plan(evidence: Evidence, plan: Plan, model: ModelChoice, *, as_json: bool) -> str:
    duties = plan.slices if evidence.manifest.changes else []
    paths = [list(dict.fromkeys(evidence.owner(number).path for number in duty)) for duty in duties]
    tokens = [plan.prompt_tokens + sum(duty.values()) for duty in duties]
    total, sessions = sum(tokens[: plan.max_sessions]), min(len(duties), plan.max_sessions)
    if as_json:
        slices = [
            {"chunks": list(duty), "paths": paths[index], "tokens": tokens[index], "run": index < sessions}
            for index, duty in enumerate(duties)
        ]
        limit = {"prompt_limit": model.prompt_limit, "prompt_limit_source": model.prompt_limit_source}
        return json_text({"manifest": evidence.token, **limit, "tokens": total, "slices": slices}, 2)
    if not duties:
        return "no changes"
    lines = [
        f"{counted(len(duties), 'slice')} for a prompt limit of {model.prompt_limit} tokens "
        f"({model.prompt_limit_source}): {counted(sessions, 'session')}, about {total} tokens of context in all"
    ]
    for index, duty in enumerate(duties):
        span = " to ".join(map(short_path, dict.fromkeys(paths[index][:1] + paths[index][-1:])))
        chunks = show_runs(runs_of(duty), 60) or "none"
        lines.append(
            f"slice {index + 1}: about {tokens[index]} tokens | chunks {chunks} | {counted(len(paths[index]), 'file')} "
            f"{span}{'' if index < sessions else ' | NOT RUN, so unread: past --max-sessions'}"
        )
    if optional := len(evidence.chunks) - sum(map(len, duties)):
        lines.append(f"not planned: {counted(optional, 'generated chunk')}; see --include-generated")
    lines.append("A provider bills a session's history again at each step, so billed input is a few times this.")
    return "\n".join(lines)
