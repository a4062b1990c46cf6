"""The evidence and source tools as a stage describes them: briefly, since every request pays for their words again."""

from evidence_bridge.tools.specs import ToolSpec
from evidence_server.host import EVIDENCE_TABLE, SOURCE_TABLE

# The arguments that their name, or their tool's description, explains well enough. A wrong value gets the rules.
_SELF_EVIDENT = ("path", "page", "term", "ignore_case", "chunks", "compact", "unread")


def reading_tools(*, source_access: bool) -> list[ToolSpec]:
    """Return the tools with which a session reads. They take the same arguments as anywhere else."""
    table = EVIDENCE_TABLE | SOURCE_TABLE if source_access else EVIDENCE_TABLE
    specs = []
    for tool in table.values():
        schema = tool.arguments.flat_schema()
        for name, field in schema["properties"].items():
            if name in _SELF_EVIDENT:
                del field["description"]
        specs.append(ToolSpec(tool.name, tool.brief or tool.description, schema))
    return specs
