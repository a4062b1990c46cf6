"""Choosing a model from a list. test_signed_in.py has the list that the real runtime gives."""

import pytest

from evidence_bridge.turns.environment import Environment
from evidence_bridge.turns.models import ListedModel, ModelChoice, choose_model
from evidence_bridge.turns.options import TurnOptions
from evidence_server import EvidenceError


def listed(name, limit, efforts=(), vision=False, dearer=None):
    return ListedModel(name, name, "Acme", limit, dearer or limit, None, None, list(efforts), vision)


def chosen(models, model, effort, limit):
    return choose_model(models, Environment(), TurnOptions(model=model, effort=effort, max_prompt_tokens=limit))


MODELS = [listed("small", 63_997), listed("large", 271_999, ["low", "high"], vision=True), listed("vague", None)]


@pytest.mark.parametrize(
    ("options", "choice"),
    [
        (("large", "high", None), ModelChoice("large", "high", 271_999, "exact", True)),
        (("large", None, 50_000), ModelChoice("large", None, 50_000, "override", True)),
        (("vague", None, None), ModelChoice("vague", None, 128_000, "estimated", False)),
        (("auto", None, None), ModelChoice("auto", None, 63_997, "estimated", False)),
        ((None, None, None), ModelChoice("small", None, 63_997, "exact", False)),
        ((None, "low", None), ModelChoice("large", "low", 271_999, "exact", True)),
        ((None, None, 64_000), ModelChoice("large", None, 64_000, "override", True)),
    ],
)
def test_the_choice_fits_the_options_and_says_where_its_limit_came_from(options, choice):
    assert chosen(MODELS, *options) == choice


def test_a_limit_above_the_cheaper_price_tier_is_lowered_to_it():
    tiered = [listed("tiered", 30_000, dearer=128_000)]
    assert chosen(tiered, "tiered", None, 100_000) == ModelChoice("tiered", None, 30_000, "exact", False)


def test_the_option_comes_before_the_variable(monkeypatch):
    monkeypatch.setenv("COPILOT_MODEL", "large")
    assert chosen(MODELS, None, None, None).id == "large"
    assert chosen(MODELS, "small", None, None).id == "small"


def test_with_no_list_the_options_are_taken_on_trust():
    assert chosen(None, "any", "extreme", None) == ModelChoice("any", "extreme", 128_000, "estimated", True)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (MODELS, ("absent", None, None), "available are: small, large, vague"),
        (MODELS, ("large", "extreme", None), "offered are: low, high"),
        (MODELS, ("small", "low", None), "leave out --effort"),
        (MODELS, ("auto", "low", None), "leave out --effort"),
        (MODELS, ("small", None, 64_000), "at most 63997"),
        ([], (None, None, None), "no enabled model"),
    ],
)
def test_options_that_the_list_rules_out_are_refused(models, options, message):
    with pytest.raises(EvidenceError, match=f"model_unavailable: .*{message}"):
        chosen(models, *options)
