"""What an operator or a host can choose for a stage."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from evidence_bridge.turns.lifecycle import TurnOptions
from evidence_server import EvidenceError
from evidence_server.host import LIMITS

StrPath = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class StageOptions(TurnOptions):
    """`exclude` hides source files, and `include_credentials` lets the source tools show credential files.

    `instructions` replaces the task, and `focus` adds to it.

    The fields from `jobs` on apply to a review alone. With no `jobs`, four sessions run at a time, or one for a
    provider on this machine. `result` is a file to save the review in, and `since` one to build on.
    """

    timeout: float | None = 1800
    repo: StrPath | None = None
    sealed: bool = False
    exclude: Sequence[str] = ()
    include_credentials: bool = False
    instructions: str | None = None
    focus: str | None = None
    conventions: bool = True
    events: StrPath | None = None
    jobs: int | None = None
    max_sessions: int = 32
    include_generated: bool = False
    result: StrPath | None = None
    since: StrPath | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        # A string is a sequence too, but of letters.
        patterns = (self.exclude,) if isinstance(self.exclude, str) else tuple(self.exclude)
        object.__setattr__(self, "exclude", patterns)
        if any(tool.mutating for tool in self.tools):
            raise EvidenceError("invalid_arguments", "a stage is read-only, and accepts no mutating tool")
        if self.max_sessions < 1 or (self.jobs is not None and self.jobs < 1):
            raise EvidenceError("invalid_arguments", "jobs and max_sessions must be at least 1")
        if self.focus and len(self.focus) > LIMITS.instructions_chars:
            raise EvidenceError("invalid_arguments", f"focus takes at most {LIMITS.instructions_chars} characters")
