"""A stage describes its tools briefly, and leaves none of them out."""

import json

from evidence_bridge.stages.answer_tools import CLOSE_FINDING, FINISH_REVIEW, REPORT_FINDING
from evidence_bridge.stages.reading_tools import reading_tools
from evidence_bridge.tools.specs import EVIDENCE_TOOLS
from evidence_server.host import EVIDENCE_TABLE, SOURCE_TABLE


def test_all_that_a_review_can_be_offered_takes_at_most_5000_bytes_of_a_request():
    specs = [*reading_tools(source_access=True), REPORT_FINDING, CLOSE_FINDING, FINISH_REVIEW]
    functions = [{"name": spec.name, "description": spec.description, "parameters": spec.schema} for spec in specs]
    assert len(json.dumps([{"type": "function", "function": function} for function in functions])) <= 5000


def test_every_tool_keeps_every_argument():
    offered = {spec.name: list(spec.schema["properties"]) for spec in reading_tools(source_access=True)}
    assert offered == {
        name: list(tool.arguments.model_fields) for name, tool in (EVIDENCE_TABLE | SOURCE_TABLE).items()
    }


def test_only_a_model_with_no_overview_is_told_to_start_with_the_list():
    assert "Start here" not in str(reading_tools(source_access=True))
    assert "Start here" in str(EVIDENCE_TOOLS)
