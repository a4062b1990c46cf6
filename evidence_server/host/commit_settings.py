"""git's settings for the message of a commit that is being made, for the hook that fills it in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evidence_server.git.process import Git


@dataclass(frozen=True)
class CommitSettings:
    """Where git keeps the message of a new commit, and how it reads it.

    `comment` starts a line that git drops. `template` is the path in `commit.template`, if that is set.
    """

    file: Path
    comment: bytes
    encoding: str
    template: Path | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the settings in force at the top of a working tree, which is where git runs a hook."""
        git = Git(folder)

        def answer(*arguments: str) -> str:
            return os.fsdecode(git.run(*arguments).rstrip(b"\n"))

        template = answer("config", "--type=path", "--default=", "commit.template")
        return cls(
            file=folder / answer("rev-parse", "--git-path", "COMMIT_EDITMSG"),
            comment=git.run("stripspace", "--comment-lines", stdin=b"\n").rstrip(b"\n"),
            encoding=answer("config", "--default=UTF-8", "i18n.commitEncoding"),
            template=folder / template if template else None,
        )
