"""Where `--remember` keeps a review: in a file beside the store, for each branch of each worktree.

A branch that has no review yet starts from that of the work which it continues.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evidence_bridge.findings.digests import digest
from evidence_bridge.findings.present_lines import Version, on_present_lines
from evidence_bridge.folders import memory_file
from evidence_bridge.results.loader import load_result
from evidence_bridge.results.result import StageResult
from evidence_bridge.stages.options import StageOptions
from evidence_server import EvidenceError
from evidence_server.host import Lineage


def remembering(options: StageOptions, store: Path, revision: str = "HEAD") -> StageOptions:
    """Return the options with the remembered file as their `result` and `since`, if they ask to `remember`.

    It is that of the branch which `revision` names, else of the current one.
    """
    if not options.remember:
        return options
    if options.repo is None:
        raise EvidenceError("invalid_arguments", "--remember goes by the repository and its branch, so give --repo")
    file = memory_file(store, Path(options.repo), revision)
    return replace(options, remember=False, result=file, since=file)


def holds_a_review(result: StageResult) -> bool:
    """Return false for what is left by runs that had no change, or that failed before they read any."""
    return bool(result.saved or result.state.findings or result.state.cleared)


def repository_of(lineage: Lineage) -> str:
    """Return the digest by which a result names its repository, whose path is private."""
    return digest([lineage.repository])


def forerunner(folder: Path, lineage: Lineage, version: Version) -> StageResult | None:
    """Return the newest review in `folder` of the work that this change continues, if there is one."""
    found = []
    for file in folder.glob("*.json"):
        # One that cannot be opened is another branch's, and is an error there.
        with suppress(EvidenceError, OSError):
            result = load_result(file)
            if holds_a_review(result) and _is_continued(result, lineage, version):
                found.append((file.stat().st_mtime_ns, file.name, result))
    return max(found)[2] if found else None


def _is_continued(result: StageResult, lineage: Lineage, version: Version) -> bool:
    state = result.state
    if state.head is None or state.repository not in (None, repository_of(lineage)):
        return False
    if state.head in lineage.commits:
        return True
    if state.head != lineage.base:
        return False
    present = on_present_lines([record for record in state.findings if record.state == "open"], version)
    return any(record.line for record in present)
