"""The evidence tools in GitHub Copilot sessions, in three layers: SDK tools, one turn, and the two stages.

Its names are those of `exports.py`. That is imported on first use, so that a command that only reports a result, or
prunes, does not load the stages.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evidence_bridge.exports import *  # noqa: F403
else:

    def __dir__() -> list[str]:
        return [name for name in dir(import_module(f"{__name__}.exports")) if not name.startswith("_")]

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name not in __dir__():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.exports"), name)
