"""What a model is told of the tools: each one's description and schema, and the guidance on reading a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evidence_bridge.credentials import MASK
from evidence_server.host import EVIDENCE_TABLE, SOURCE_TABLE, TOOL_GUIDANCE

MASKS = (
    f"{MASK} in a tool result is text that the runtime masked as a possible secret. It is not in the code, so do not "
    "report it or guess at it."
)
GUIDANCE = f"{TOOL_GUIDANCE}\n{MASKS}"


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model is told of it. `schema` is the JSON Schema of its arguments."""

    name: str
    description: str
    schema: dict[str, Any]


def offered_text(specs: Sequence[ToolSpec]) -> str:
    """Return about what a request holds of these tools, for estimating its size."""
    return "".join(f"{spec.name} {spec.description} {spec.schema}" for spec in specs)


EVIDENCE_TOOLS = [
    ToolSpec(tool.name, tool.description, tool.arguments.flat_schema()) for tool in EVIDENCE_TABLE.values()
]
SOURCE_TOOLS = [ToolSpec(tool.name, tool.description, tool.arguments.flat_schema()) for tool in SOURCE_TABLE.values()]
