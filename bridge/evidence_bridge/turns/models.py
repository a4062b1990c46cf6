"""The list of usable models, the choice of one, and how far its prompt limit can be trusted.

We always name the model to the runtime. Left alone, it may pick one that policy has disabled, and it does not say
which before the first request, by when the work has been planned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from evidence_bridge.turns.environment import Environment
from evidence_bridge.turns.options import TurnOptions
from evidence_server import EvidenceError

if TYPE_CHECKING:
    from copilot.rpc import Model

# What the runtime itself assumes of a model that it does not know.
_ASSUMED_LIMIT = 128_000
# Not a model, but the runtime's name for letting Copilot pick one for each session.
_AUTO = "auto"


@dataclass(frozen=True)
class ListedModel:
    """A model that can be used. `max_prompt_tokens` is the limit that the runtime enforces.

    `max_prompt_tokens_at_any_price` is the model's own limit, which is higher if its price rises past some length.
    """

    id: str
    name: str
    vendor: str | None
    max_prompt_tokens: int | None
    max_prompt_tokens_at_any_price: int | None
    max_context_window_tokens: int | None
    max_output_tokens: int | None
    efforts: list[str]
    vision: bool


@dataclass(frozen=True)
class ModelChoice:
    """The model that was chosen, with its effort and its prompt limit. A null `id` is the runtime's default model."""

    id: str | None
    effort: str | None
    prompt_limit: int
    prompt_limit_source: Literal["exact", "override", "estimated"]
    vision: bool


def usable_models(models: Sequence["Model"], catalogue: Sequence[Mapping[str, Any]]) -> list[ListedModel]:
    """Return the models that can call tools and that policy has not disabled, in order of preference.

    `models` is the runtime's list. `catalogue` is the service's own, which alone has tool support and the vendor.
    """
    entries = {entry.get("id"): entry for entry in catalogue}
    usable = []
    # A model whose terms nobody has accepted yet may be refused, so it is the last to become the default.
    for model in sorted(models, key=lambda model: _policy(model) == "unconfigured"):
        entry = entries.get(model.id, {})
        supports = entry.get("capabilities", {}).get("supports", {})
        if supports.get("tool_calls") and _policy(model) != "disabled":
            usable.append(_listed(model, entry.get("vendor")))
    return usable


def _policy(model: "Model") -> str:
    return str(model.policy.state.value) if model.policy else "enabled"


def _listed(model: "Model", vendor: str | None) -> ListedModel:
    from copilot.rpc import ModelCapabilitiesLimits

    limits = model.capabilities.limits or ModelCapabilitiesLimits()
    supports = model.capabilities.supports
    prompt_limit = limits.max_prompt_tokens
    # Where the price rises past some length, the runtime keeps a session within the cheaper tier.
    if model.billing and model.billing.token_prices:
        prompt_limit = model.billing.token_prices.max_prompt_tokens or prompt_limit
    return ListedModel(
        id=model.id,
        name=model.name,
        vendor=vendor,
        max_prompt_tokens=prompt_limit,
        max_prompt_tokens_at_any_price=limits.max_prompt_tokens,
        max_context_window_tokens=limits.max_context_window_tokens,
        max_output_tokens=limits.max_output_tokens,
        efforts=model.supported_reasoning_efforts or [],
        vision=bool(supports and supports.vision),
    )


def choose_model(listed: Sequence[ListedModel] | None, environment: Environment, options: TurnOptions) -> ModelChoice:
    """Return the model for the operator's options. Raises `model_unavailable` if the list rules them out.

    With no model named, it is the first that takes the effort and the limit. With no list, as for a custom provider,
    the options are taken on trust.
    """
    name = environment.requested_model(options.model)
    effort, limit = options.effort, options.max_prompt_tokens
    if listed is None:
        provider = environment.provider() or {}
        return _unchecked(name, effort, limit or provider.get("max_prompt_tokens"), _ASSUMED_LIMIT, vision=True)
    if name == _AUTO:
        return _for_any_of(listed, effort, limit)

    chosen = _first_that_fits(listed, name, options)
    if not chosen.max_prompt_tokens:
        return _unchecked(chosen.id, effort, limit, _ASSUMED_LIMIT, vision=chosen.vision)
    if limit and limit <= chosen.max_prompt_tokens:
        return ModelChoice(chosen.id, effort, limit, "override", chosen.vision)
    return ModelChoice(chosen.id, effort, chosen.max_prompt_tokens, "exact", chosen.vision)


def _unchecked(name: str | None, effort: str | None, limit: int | None, assumed: int, *, vision: bool) -> ModelChoice:
    """Return the choice of a model whose prompt limit is unknown: the operator's `limit`, or else the `assumed` one."""
    if limit:
        return ModelChoice(name, effort, limit, "override", vision)
    return ModelChoice(name, effort, assumed, "estimated", vision)


def _for_any_of(listed: Sequence[ListedModel], effort: str | None, limit: int | None) -> ModelChoice:
    """Return the choice for `auto`. It can turn out to be any model, so the work must fit the least of them."""
    if effort:
        raise EvidenceError("model_unavailable", f"{_AUTO} takes no effort; name a model, or leave out --effort")
    vision = bool(listed) and all(entry.vision for entry in listed)
    known = [entry.max_prompt_tokens for entry in listed if entry.max_prompt_tokens]
    return _unchecked(_AUTO, None, limit, min([_ASSUMED_LIMIT, *known]), vision=vision)


def _first_that_fits(listed: Sequence[ListedModel], name: str | None, options: TurnOptions) -> ListedModel:
    """Return the first model that takes the options, of all or of those with the name."""
    candidates = [entry for entry in listed if name in (None, entry.id)]
    for entry in candidates:
        if not _objection(entry, options):
            return entry
    if candidates:
        raise EvidenceError("model_unavailable", _objection(candidates[0], options))
    if name:
        names = ", ".join(entry.id for entry in listed) or "none"
        raise EvidenceError("model_unavailable", f"no enabled model '{name}' calls tools; those available are: {names}")
    cure = f"Enable one in the account's or the organisation's Copilot settings, or try --model {_AUTO}"
    raise EvidenceError("model_unavailable", f"Copilot lists no enabled model that calls tools. {cure}")


def _objection(model: ListedModel, options: TurnOptions) -> str:
    """Return why the model cannot be run with these options, or nothing if it can."""
    effort, limit = options.effort, options.max_prompt_tokens
    if effort and effort not in model.efforts:
        offered = ", ".join(model.efforts) or "none, so leave out --effort"
        return f"{model.id} has no effort '{effort}'; those offered are: {offered}"
    most = model.max_prompt_tokens_at_any_price or model.max_prompt_tokens
    if limit and most and limit > most:
        return f"{model.id} takes at most {most} prompt tokens, not {limit}"
    return ""
