"""Capture a change as hashed evidence, open it by its token, and call the three tools on it."""

from typing import TYPE_CHECKING

from evidence_server.capturing.capture import capture
from evidence_server.errors import EvidenceError
from evidence_server.storing.evidence import Evidence, open_evidence

if TYPE_CHECKING:
    from evidence_server.answering.tools import Reply, Tools
else:

    def __getattr__(name: str) -> object:
        # The tools need pydantic, whose import would be a fifth of a large capture's time.
        if name in ("Reply", "Tools"):
            from evidence_server.answering import tools

            return getattr(tools, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["Evidence", "EvidenceError", "Reply", "Tools", "capture", "open_evidence"]
