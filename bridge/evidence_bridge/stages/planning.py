"""Dividing a review into slices that each fit one session. Nothing here calls a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from evidence_bridge.turns.budget import BELOW_COMPACTION, CALL_TOKENS, estimate_tokens
from evidence_server.answering.reading import render
from evidence_server.answering.tools import TABLE, Tools
from evidence_server.answering.view import pack
from evidence_server.errors import EvidenceError
from evidence_server.escapes import json_text
from evidence_server.limits import LIMITS
from evidence_server.storing.evidence import Evidence

# Of the window, kept for searches, other files, the model's own words and errors of estimation.
_SPARE = 0.2
# A page's first and last lines, and the call that asked for it.
_PAGE_TOKENS = 50 + CALL_TOKENS
# The slice's assignment and the runtime's `view` tool.
_FIXED_TOKENS = 450
_SMALLEST_SLICE = 1500
_SMALLEST_OVERVIEW_BYTES = 3000


@dataclass(frozen=True)
class Plan:
    """Each slice maps its chunks to their tokens. Slices past `max_sessions` are not run."""

    slices: list[dict[int, int]]
    prompt_tokens: int
    max_sessions: int

    @property
    def sessions(self) -> int:
        return min(len(self.slices), self.max_sessions)


def overview(evidence: Evidence, limit: int) -> str:
    """The list's first page, folded further for a small window."""
    tools = Tools(evidence)
    tools.view.room = min(tools.view.room, max(limit // 8, _SMALLEST_OVERVIEW_BYTES))
    reply = tools.call("evidence_list")
    if reply.error:
        raise EvidenceError.from_text(reply.error, reply.text)
    # Its last line and its unread marks would speak for the whole change, not for the session's part.
    return "\n".join(line.removesuffix(" | unread") for line in reply.text.split("\n")[1:-1])


def prompt_tokens(messages: str, limit: int) -> int:
    """What a session holds before it has read anything. Refuses a window with no room to read."""
    tools = "".join(tool.description + json_text(tool.arguments.flat_schema()) for tool in TABLE.values())
    tokens = estimate_tokens(messages + tools) + _FIXED_TOKENS
    if _room(limit, tokens) < _SMALLEST_SLICE:
        needed = int((tokens + _SMALLEST_SLICE) / (BELOW_COMPACTION - _SPARE)) + 1
        raise EvidenceError(
            "model_unavailable",
            f"a prompt limit of {limit} tokens leaves no room to read; this task needs at least {needed}",
        )
    return tokens


def plan_review(evidence: Evidence, limit: int, prompt: int, include_generated: bool, max_sessions: int) -> Plan:
    costs = {
        number: _cost(evidence, number)
        for change in evidence.manifest.changes
        if include_generated or not change.generated
        for number in evidence.numbers(change)
    }
    paths = {number: evidence.owner(number).path for number in costs}
    slices = divide(costs, paths, _room(limit, prompt))
    return Plan([{number: costs[number] for number in part} for part in slices], prompt, max_sessions)


def _room(limit: int, prompt: int) -> int:
    return int(limit * (BELOW_COMPACTION - _SPARE)) - prompt


def _cost(evidence: Evidence, number: int) -> int:
    frame = _PAGE_TOKENS * evidence.chunks[number - 1].shown // (2 * LIMITS.chunk_shown_bytes)
    return estimate_tokens("\n".join(render(evidence, [number]))) + frame


def divide(costs: Mapping[int, int], paths: Mapping[int, str], room: int) -> list[list[int]]:
    """Put whole folders, else whole files, else runs of chunks into the first slice that has room."""
    slices: list[list[int]] = [[]]
    used = [0]
    for unit in _units(list(costs), costs, paths, room):
        cost = sum(costs[number] for number in unit)
        place = next((index for index, held in enumerate(used) if held + cost <= room or not held), len(slices))
        if place == len(slices):
            slices.append([])
            used.append(0)
        slices[place] += unit
        used[place] += cost
    return slices


def _units(
    numbers: Sequence[int], costs: Mapping[int, int], paths: Mapping[int, str], room: int
) -> Iterator[list[int]]:
    pending = [(list(numbers), 1)]
    while pending:
        group, depth = pending.pop()
        if sum(costs[number] for number in group) <= room:
            yield group
        elif paths[group[0]] == paths[group[-1]]:
            yield from pack(group, costs.__getitem__, room)
        else:
            names = {number: paths[number].split("/")[:depth] for number in group}
            pending += reversed([(list(part), depth + 1) for _, part in groupby(group, names.get)])
