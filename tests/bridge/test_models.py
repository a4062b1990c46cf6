"""Choosing a model. The runtime lists models only when signed in, so the list is built from the SDK's own types."""

import pytest

from evidence_bridge.cli.runtime import model_table
from evidence_bridge.turns.models import ListedModel, choose_model
from evidence_server import EvidenceError


@pytest.fixture
def listed():
    from copilot.rpc import Model

    def entry(name, limit, tool_calls=True, **fields):
        capabilities = {"supports": {"toolCalls": tool_calls}, "limits": {"max_prompt_tokens": limit}}
        return Model.from_dict({"id": name, "name": name, "vendor": "Acme", "capabilities": capabilities} | fields)

    return ListedModel.usable(
        [
            entry("large", 271_999, supportedReasoningEfforts=["low", "high"]),
            entry("small", 63_997),
            entry("chat-only", 9000, tool_calls=False),
            entry("forbidden", 9000, policy={"state": "disabled"}),
        ]
    )


def test_the_table_has_exact_limits_and_only_usable_models(listed):
    assert [line.split() for line in model_table(listed).split("\n")[1:]] == [
        ["large", "Acme", "271999", "-", "-", "low,high"],
        ["small", "Acme", "63997", "-", "-", "-"],
    ]


def test_the_limit_says_where_it_came_from(listed):
    def limit(*arguments):
        choice = choose_model(*arguments)
        return choice.prompt_limit, choice.prompt_limit_source

    assert limit(listed, "large", "high", None) == (271_999, "exact")
    assert limit(listed, "large", None, 50_000) == (50_000, "override")
    assert limit(listed, None, None, None) == (63_997, "estimated")
    assert limit(None, "anything", "extreme", None) == (128_000, "estimated")


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (("chat-only", None, None), "available are: large, small"),
        (("large", "extreme", None), "offered are: low, high"),
        (("small", "low", None), "leave out --effort"),
        (("small", None, 64_000), "at most 63997"),
    ],
)
def test_a_request_that_the_list_rules_out_is_refused(listed, wanted, message):
    with pytest.raises(EvidenceError, match=message):
        choose_model(listed, *wanted)
