"""Capture a change as hashed evidence, open it by its token, and call the three tools on it.

Each name is imported on first use. The tools need pydantic, whose import would be a fifth of a large capture's time.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Evidence", "EvidenceError", "Reply", "Tools", "capture", "open_evidence"]

_MODULES = {
    "Evidence": "storing.evidence",
    "EvidenceError": "errors",
    "Reply": "tools.evidence.table",
    "Tools": "tools.evidence.table",
    "capture": "capturing.capture",
    "open_evidence": "storing.evidence",
}

if TYPE_CHECKING:
    from evidence_server.capturing.capture import capture
    from evidence_server.errors import EvidenceError
    from evidence_server.storing.evidence import Evidence, open_evidence
    from evidence_server.tools.evidence.table import Reply, Tools
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
