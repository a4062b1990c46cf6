"""Choosing a model, and knowing how far to trust its prompt limit."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from evidence_bridge.turns.environment import provider
from evidence_server import EvidenceError

if TYPE_CHECKING:
    from copilot.rpc import Model

# What the runtime itself assumes of a model that it does not know.
_ASSUMED_LIMIT = 128_000


@dataclass(frozen=True)
class ListedModel:
    id: str
    name: str
    vendor: str | None
    max_prompt_tokens: int | None
    max_context_window_tokens: int | None
    max_output_tokens: int | None
    efforts: list[str]
    vision: bool

    @classmethod
    def usable(cls, models: Sequence["Model"]) -> list[Self]:
        """Those that can call tools, and that policy has not turned off."""
        found = []
        for model in models:
            supports, limits = model.capabilities.supports, model.capabilities.limits
            if (supports and supports.tool_calls is False) or (model.policy and model.policy.state.value == "disabled"):
                continue
            found.append(
                cls(
                    model.id,
                    model.name,
                    model.vendor,
                    limits.max_prompt_tokens if limits else None,
                    limits.max_context_window_tokens if limits else None,
                    limits.max_output_tokens if limits else None,
                    model.supported_reasoning_efforts or [],
                    bool(supports and supports.vision),
                )
            )
        return found


@dataclass(frozen=True)
class ModelChoice:
    """A null `id` is the runtime's default model."""

    id: str | None
    effort: str | None
    prompt_limit: int
    prompt_limit_source: Literal["exact", "override", "estimated"]
    vision: bool


def choose_model(
    listed: Sequence[ListedModel] | None, model: str | None, effort: str | None, limit: int | None
) -> ModelChoice:
    """Check a request against the runtime's list. A custom provider has none, so there it is taken on trust."""
    model = model or os.environ.get("COPILOT_MODEL") or None
    if listed is None:
        limit = limit or (provider() or {}).get("max_prompt_tokens")
        return ModelChoice(model, effort, limit or _ASSUMED_LIMIT, "override" if limit else "estimated", True)
    candidates = [entry for entry in listed if model in (None, entry.id)]
    if not candidates:
        names = ", ".join(entry.id for entry in listed) or "none"
        raise EvidenceError("model_unavailable", f"no model '{model}' that calls tools; those available are: {names}")
    efforts = dict.fromkeys(name for entry in candidates for name in entry.efforts)
    if effort and effort not in efforts:
        offered = ", ".join(efforts) or "none, so leave out --effort"
        raise EvidenceError("model_unavailable", f"no effort '{effort}'; those offered are: {offered}")
    exact = candidates[0].max_prompt_tokens if model else None
    vision = all(entry.vision for entry in candidates)
    if limit and exact and limit > exact:
        raise EvidenceError("model_unavailable", f"{model} takes at most {exact} prompt tokens, not {limit}")
    if limit:
        return ModelChoice(model, effort, limit, "override", vision)
    if exact:
        return ModelChoice(model, effort, exact, "exact", vision)
    smallest = min(_ASSUMED_LIMIT, *(entry.max_prompt_tokens or _ASSUMED_LIMIT for entry in candidates))
    return ModelChoice(model, effort, smallest, "estimated", vision)
