"""How git writes the message of a commit that is being made, for a hook that fills it in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evidence_server.git.process import Git


@dataclass(frozen=True)
class CommitSettings:
    """`comment` starts a line that git drops. `template` is the path in `commit.template`, if that is set."""

    file: Path
    comment: bytes
    encoding: str
    template: Path | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Those in force at the top of a working tree, which is where git runs a hook."""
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
