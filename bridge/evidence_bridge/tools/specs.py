"""What a model is told of each tool."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from evidence_server.host import EVIDENCE_TABLE, SOURCE_TABLE


@dataclass(frozen=True)
class ToolSpec:
    """`schema` is the JSON Schema of the tool's arguments."""

    name: str
    description: str
    schema: dict[str, Any]


def offered_text(specs: Iterable[ToolSpec]) -> str:
    """About what a request holds of these tools, for estimating its size."""
    return "".join(f"{spec.name} {spec.description} {spec.schema}" for spec in specs)


EVIDENCE_TOOLS = [
    ToolSpec(tool.name, tool.description, tool.arguments.flat_schema()) for tool in EVIDENCE_TABLE.values()
]
SOURCE_TOOLS = [ToolSpec(tool.name, tool.description, tool.arguments.flat_schema()) for tool in SOURCE_TABLE.values()]
