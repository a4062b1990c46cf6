"""Where `--remember` keeps a review: in a file beside the store, for each branch of each worktree."""

from dataclasses import replace
from pathlib import Path

from evidence_bridge.folders import memory_file
from evidence_bridge.stages.options import StageOptions
from evidence_server import EvidenceError


def remembering(options: StageOptions, store: Path, revision: str = "HEAD") -> StageOptions:
    """The options with that file as their `result` and `since`, if they ask to `remember`.

    It is that of the branch which `revision` names, else of the current one.
    """
    if not options.remember:
        return options
    if options.repo is None:
        raise EvidenceError("invalid_arguments", "--remember goes by the repository and its branch, so give --repo")
    file = memory_file(store, Path(options.repo), revision)
    return replace(options, remember=False, result=file, since=file)
