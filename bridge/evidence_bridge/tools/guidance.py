"""What a model with the evidence tools is told, when they are given to it through the Copilot runtime."""

from evidence_bridge.credentials import MASK
from evidence_server.host import TOOL_GUIDANCE

MASKS = (
    f"{MASK} in a tool result is text that the runtime masked as a possible secret. It is not in the code, so do not "
    "report it or guess at it."
)
GUIDANCE = f"{TOOL_GUIDANCE}\n{MASKS}"
