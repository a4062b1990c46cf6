"""Where `--remember` keeps a review: in a file beside the store, for each branch of each worktree.

A branch that has no review yet starts from that of the work which it continues. Any branch takes in the open findings
that such work has left on its lines, as after a merge.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evidence_bridge.findings.digests import digest
from evidence_bridge.findings.merge import with_additions
from evidence_bridge.findings.present_lines import on_present_lines
from evidence_bridge.findings.record import Record
from evidence_bridge.folders import memory_file, memory_name
from evidence_bridge.results.gaps import limitation
from evidence_bridge.results.loader import load_result
from evidence_bridge.results.result import StageResult, carried_over
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_bridge.stages.options import StageOptions
from evidence_server import EvidenceError
from evidence_server.host import Checkout, Lineage

_INHERITED = "This branch had no review yet, so it starts from the remembered one of the work that it continues"
_COMMIT = re.compile(r'"(?:head|base)": "([0-9a-f]+)"')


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


def with_related_reviews(own: StageResult, file: Path, repo: Path, version: CapturedVersion) -> StageResult:
    """Return what a review builds on, of which `own` is its branch's, from this file.

    That is `own` or else the newest related review, with the findings that others have open on a line of this change.
    """
    lineage = Checkout.lineage(repo, version.diffs.manifest.source)
    related = _related_reviews(file, lineage, version)
    gaps = []
    if related and not _holds_a_review(own):
        own = carried_over(related.pop(0))
        gaps.append(limitation(_INHERITED))
    findings = own.state.findings
    for other in related:
        findings = with_additions(findings, _open_on_its_lines(other, version))
    repository = digest([lineage.repository])  # since its path is private
    return own.but(state=replace(own.state, findings=findings, gaps=gaps, repository=repository, head=lineage.head))


def _holds_a_review(result: StageResult) -> bool:
    """Return false for what is left by runs that had no change, or that failed before they read any."""
    return bool(result.saved or result.state.findings or result.state.cleared)


def _related_reviews(own: Path, lineage: Lineage, version: CapturedVersion) -> list[StageResult]:
    """Return the reviews beside the file `own` that are of work which this change continues, the newest first."""
    kin = set(map(memory_name, lineage.kin))
    commits = {*lineage.commits, lineage.base}
    found = []
    for file in set(own.parent.glob("*.json")) - {own}:
        # One that cannot be opened is another branch's, and is an error there.
        with suppress(EvidenceError, OSError):
            # Most are of other work, and need not be loaded.
            if file.name not in kin and commits.isdisjoint(_COMMIT.findall(file.read_text("latin-1"))):
                continue
            result = load_result(file)
            if _holds_a_review(result) and (file.name in kin or _is_continued(result, lineage, version)):
                found.append((file.stat().st_mtime_ns, file.name, result))
    return [result for _, _, result in sorted(found, reverse=True)]


def _is_continued(result: StageResult, lineage: Lineage, version: CapturedVersion) -> bool:
    state = result.state
    if state.head is None or state.repository not in (None, digest([lineage.repository])):
        return False
    if state.head in lineage.commits:
        return not _is_of_other_edits(result, version)
    return state.head == lineage.base and bool(_open_on_its_lines(result, version))


def _is_of_other_edits(result: StageResult, version: CapturedVersion) -> bool:
    """Return whether a review is only of uncommitted work, of which this change has no file and no finding's line.

    Such work shares its commit with every other branch that starts there.
    """
    if result.saved is None or result.saved.settings.base != result.state.head:
        return False
    records = on_present_lines([record for record in result.state.findings if record.state == "open"], version)
    paths = [*(file.path for file in result.saved.files), *(record.path for record in records)]
    return not any(version.new_name(path) in version.diffs.changes for path in paths)


def _open_on_its_lines(result: StageResult, version: CapturedVersion) -> list[Record]:
    """Return a review's open findings that have a line in this change, in their own file."""
    records = [record for record in result.state.findings if record.state == "open"]
    present = on_present_lines(records, version)
    return [record for record, now in zip(records, present, strict=True) if now.line and not now.moved_from]
