"""The options that choose a change. The command line, `capture` and the watcher all hand on this one record."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from evidence_server.errors import EvidenceError
from evidence_server.limits import LIMITS
from evidence_server.storing.store import StrPath


@dataclass(frozen=True)
class SourceOptions:
    """The options that choose a change, as they were given.

    `manifest` names a finished capture, in place of a change to capture.
    """

    repo: StrPath | None = None
    staged: bool = False
    uncommitted: bool = False
    branch: bool = False
    commit: str | None = None
    base: str | None = None
    head: str | None = None
    patch: StrPath | BinaryIO | None = None
    manifest: str | None = None
    exclude: Sequence[str] = ()
    context: int | None = None
    store: StrPath | None = None
    include_credentials: bool = False

    @property
    def checkout(self) -> Path | None:
        """The folder that the change comes from, if one is named or implied."""
        if self.repo is None and (self.manifest is not None or self.patch is not None):
            return None
        return Path(self.repo or ".")

    @property
    def is_working_tree_alone(self) -> bool:
        """Whether they choose the default change, the working tree against HEAD."""
        named = (self.base, self.commit, self.patch, self.manifest)
        return not (self.staged or self.branch) and all(value is None for value in named)

    def check(self) -> None:
        """Raise `invalid_arguments` unless they choose exactly one change."""
        on_disk = self.uncommitted or self.branch
        ends = [self.staged, on_disk, self.head is not None, self.commit is not None, self.patch is not None]
        if sum(ends) > 1:
            raise _invalid("give only one of --branch, --staged, --uncommitted, --head, --commit and --patch")
        if self.branch and self.base is not None:
            raise _invalid("--branch finds its own base. To name one, give --base REV --uncommitted in its place")
        if self.base is not None and (self.commit is not None or self.patch is not None):
            raise _invalid("give only one of --base, --commit and --patch")
        if self.head is not None and self.base is None:
            raise _invalid("--head needs --base; for one commit use --commit")
        if self.context is not None and self.patch is not None:
            raise _invalid("a patch file's context is fixed, so --context cannot apply")
        if self.context is not None and not 0 <= self.context <= LIMITS.context_lines:
            raise _invalid(f"--context takes 0 to {LIMITS.context_lines} lines")


def _invalid(message: str) -> EvidenceError:
    return EvidenceError("invalid_arguments", message)
