"""Capturing: choose the source, read it, and publish it in the store."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from evidence_server.errors import EvidenceError
from evidence_server.globs import Exclusions
from evidence_server.limits import LIMITS
from evidence_server.manifest import Manifest
from evidence_server.storing.store import StrPath, locate_store, publish, scratch


def capture(
    repo: StrPath = ".",
    *,
    staged: bool = False,
    commit: str | None = None,
    base: str | None = None,
    head: str | None = None,
    patch: StrPath | BinaryIO | None = None,
    exclude: Sequence[str] = (),
    context: int | None = None,
    store: StrPath | None = None,
) -> str:
    """Capture one change and return its token. With no source, it is the working tree against HEAD."""
    return capture_manifest(repo, staged, commit, base, head, patch, exclude, context, store)[0]


def capture_manifest(
    repo: StrPath,
    staged: bool,
    commit: str | None,
    base: str | None,
    head: str | None,
    patch: StrPath | BinaryIO | None,
    exclude: Sequence[str],
    context: int | None,
    store: StrPath | None,
) -> tuple[str, Manifest]:
    if staged + (commit is not None) + (base is not None) + (patch is not None) > 1:
        raise EvidenceError("invalid_arguments", "give only one of --staged, --commit, --base and --patch")
    if head is not None and base is None:
        raise EvidenceError("invalid_arguments", "--head needs --base; for one commit use --commit")
    if context is not None and patch is not None:
        raise EvidenceError("invalid_arguments", "a patch file's context is fixed, so --context cannot apply")
    if context is not None and not 0 <= context <= LIMITS.context_lines:
        raise EvidenceError("invalid_arguments", f"--context takes 0 to {LIMITS.context_lines} lines")
    exclusions = Exclusions((exclude,) if isinstance(exclude, str) else tuple(exclude))
    folder = locate_store(store)
    # Imported on use: serving a stored capture needs none of this, and each source needs half.
    from evidence_server.capturing.diff import assemble

    if patch is not None:
        from evidence_server.capturing.patches.series import read_patch

        diff = read_patch(patch, exclusions)
    else:
        from evidence_server.capturing.gitsource import read_git
        from evidence_server.capturing.repository import Repository

        repository = Repository(Path(repo))
        repository.refuse_inside(folder)
        if commit is not None:
            source = repository.commit(commit)
        elif base is not None:
            source = repository.range(base, "HEAD" if head is None else head)
        else:
            source = repository.uncommitted("staged" if staged else "worktree")
        with scratch(folder) as work:
            diff = read_git(repository, source, exclusions, 3 if context is None else context, work)
    manifest, sections = assemble(diff)
    return publish(folder, manifest, sections), manifest
