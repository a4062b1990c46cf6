"""What an operator or a host can choose for a stage."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evidence_bridge.stages.events import TurnEvent
from evidence_bridge.turns.options import TurnOptions
from evidence_server import EvidenceError
from evidence_server.host import LIMITS, Exclusions

StrPath = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class StageOptions(TurnOptions):
    """The options of a draft or a review.

    `exclude` hides source files, and `include_credentials` lets the source tools show credential files.

    `instructions` replaces the task, and `focus` adds to it. `description` is the text in which the author says what
    the change is for. `token_budget` caps input plus output tokens, over all sessions. With `keep_working`, the
    checkout may change while the stage runs.

    The fields from `jobs` on apply to a review alone. With no `jobs`, four sessions run at a time, or one for a
    provider on this machine. `only` narrows the required reading. `result` is a file to save the review in, and `since`
    one to build on. `remember` does both, with a file beside the store for the current branch of `repo`.
    """

    timeout: float | None = 1800
    on_event: Callable[[TurnEvent], object] | None = None
    repo: StrPath | None = None
    sealed: bool = False
    exclude: Sequence[str] = ()
    include_credentials: bool = False
    instructions: str | None = None
    focus: str | None = None
    description: str | None = None
    conventions: bool = True
    token_budget: int | None = None
    keep_working: bool = False
    events: StrPath | None = None
    jobs: int | None = None
    max_sessions: int = 32
    include_generated: bool = False
    only: Sequence[str] = ()
    remember: bool = False
    result: StrPath | None = None
    since: StrPath | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        # A string is a sequence too, but of letters.
        for name, patterns in (("exclude", self.exclude), ("only", self.only)):
            object.__setattr__(self, name, (patterns,) if isinstance(patterns, str) else tuple(patterns))
        if not all(pattern.strip() for pattern in self.only):
            raise EvidenceError("invalid_arguments", "--only needs a path or a glob, and one is empty")
        Exclusions(self.only)  # a glob may be too long
        if self.remember and (self.result or self.since):
            raise EvidenceError("invalid_arguments", "--remember chooses the file, so it takes no --result or --since")
        if any(tool.mutating for tool in self.tools):
            raise EvidenceError("invalid_arguments", "a stage is read-only, and accepts no mutating tool")
        if self.max_sessions < 1 or (self.jobs is not None and self.jobs < 1):
            raise EvidenceError("invalid_arguments", "jobs and max_sessions must be at least 1")
        if self.token_budget is not None and self.token_budget < 1:
            raise EvidenceError("invalid_arguments", "token_budget must be at least 1")
        if self.focus and len(self.focus) > LIMITS.instructions_chars:
            raise EvidenceError("invalid_arguments", f"focus takes at most {LIMITS.instructions_chars} characters")
