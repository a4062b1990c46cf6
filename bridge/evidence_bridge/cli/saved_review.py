"""Finds a branch's remembered review, and a result's capture, for `report`, `dismiss` and `post`."""

from pathlib import Path

import click

from evidence_bridge.cli.output import tell
from evidence_bridge.folders import memory_file
from evidence_bridge.results.result import StageResult
from evidence_server import Evidence, EvidenceError, open_evidence
from evidence_server.cli.paths import PATH
from evidence_server.host import locate_store

repo_option = click.option(
    "--repo", metavar="DIR", type=PATH, help="Whose remembered review to use. [default: the current folder]"
)


def remembered(repo: Path | None, store: str | None) -> Path:
    """Return the file that `--remember` wrote for the current branch. Raises `invalid_result` if there is none."""
    cure = "Run `evidence review --remember` on it, or name the file that --result wrote"
    try:
        file = memory_file(locate_store(store), repo or Path("."))
    except EvidenceError as error:
        raise EvidenceError("invalid_result", f"no file was named, and {error.message.partition('. ')[0]}") from None
    if not file.exists():
        raise EvidenceError("invalid_result", f"no review of this branch is remembered. {cure}")
    return file


def capture_of(result: StageResult, store: str | None) -> Evidence | None:
    """Return a result's capture, or None if it cannot be opened. It only adds code excerpts to a report."""
    if result.manifest is None:
        return None
    try:
        return open_evidence(result.manifest, store=store)
    except EvidenceError as error:
        if error.code != "evidence_missing":
            tell(f"warning: no code is shown, since the capture cannot be opened: {error.message}")
        return None
