"""The `capture` function, which checks the options, reads the change that they choose, and stores it."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from evidence_server.capturing.assembly import Diff, assemble
from evidence_server.capturing.gitdiff.comparison import read_git
from evidence_server.capturing.options import SourceOptions
from evidence_server.capturing.privacy.screen import Screen
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_line
from evidence_server.git.repository import Repository
from evidence_server.manifest import Manifest, Source
from evidence_server.patterns.exclusions import Exclusions, refuse_local_paths
from evidence_server.storing.store import StrPath, locate_store, publish

_DEFAULT_CONTEXT = 3


def capture(
    repo: StrPath | None = None,
    *,
    staged: bool = False,
    uncommitted: bool = False,
    branch: bool = False,
    commit: str | None = None,
    base: str | None = None,
    head: str | None = None,
    patch: StrPath | BinaryIO | None = None,
    exclude: Sequence[str] = (),
    context: int | None = None,
    store: StrPath | None = None,
    include_credentials: bool = False,
) -> str:
    """Capture one change and return its token. The arguments are the command line's source options.

    With no source, the change is the working tree against HEAD. `base` starts it at the merge base
    with that revision, and it then ends at `head`, the index (`staged`) or the working tree (`uncommitted`).
    `branch` is `uncommitted` with the default branch as its base. With no `repo` it is the current folder's, unless
    git's variables name another. Raises `EvidenceError` if the change cannot be captured whole.
    """
    options = SourceOptions(**locals())  # the arguments are its fields
    token, _ = capture_manifest(options, _log_warning)
    return token


def capture_manifest(
    options: SourceOptions, warn: Callable[[str], None], own_log: Path | None = None
) -> tuple[str, Manifest]:
    """Capture one change, and return its token and its manifest.

    `warn` is told if the change may not be the one that was meant. That depends on where the
    command ran, so it cannot be a notice: the same change must give the same token.
    `own_log` is the caller's event log, which is no part of the change unless git tracks it.
    """
    options.check()
    store = locate_store(options.store)
    if options.patch is not None:
        from evidence_server.capturing.patches.series import read_patch  # a capture from git starts sooner without it

        diff = read_patch(options.patch, Exclusions(options.exclude), options.include_credentials)
    else:
        repository = Repository(Path(options.repo or "."))
        if options.repo is None:
            repository.refuse_unnamed()
        repository.refuse_other_workspace()
        refuse_local_paths(options.exclude, repository.root)
        diff = read_repository(repository, options, store, own_log)
        _check_folder(repository, is_empty=not diff.files, warn=warn)
        if not diff.files and options.is_working_tree_alone and (hint := repository.branch_hint()):
            warn(hint)
    manifest, sections = assemble(diff)
    for pattern in options.exclude:
        alone = Exclusions(pattern)
        if not any(change.path in alone for change in manifest.changes):
            warn(f"--exclude {pattern} matches no changed path")
    return publish(store, manifest, sections), manifest


def read_repository(repository: Repository, options: SourceOptions, store: Path, own_log: Path | None) -> Diff:
    """Return the change that the options name now. Nothing is added to the store."""
    source = resolve(repository, options)
    # A committed change is captured as it is, since that is what was asked for.
    screen = Screen(Exclusions(options.exclude), credentials=not options.include_credentials and source.head is None)
    context = _DEFAULT_CONTEXT if options.context is None else options.context
    diff = read_git(repository, source, screen, context, store, own_log)
    if base := options.base or source.base_name:
        diff.notices += repository.stale_base_notices(base, source)
    return diff


def resolve(repository: Repository, options: SourceOptions) -> Source:
    """The commits that the options name now."""
    if options.branch:
        return repository.whole_branch()
    if options.commit is not None:
        return repository.commit(options.commit)
    if options.staged:
        return repository.uncommitted("staged", base=options.base)
    if options.uncommitted or options.base is None:
        return repository.uncommitted("worktree", base=options.base)
    return repository.range(options.base, "HEAD" if options.head is None else options.head)


def _check_folder(repository: Repository, *, is_empty: bool, warn: Callable[[str], None]) -> None:
    """Refuse an empty change, or warn of any other, if git ignores the folder that we were given.

    From an ignored folder git finds the repository around it, whose "no changes" would be a false all-clear.
    """
    folder = repository.ignored_folder()
    if folder is None:
        return
    if is_empty:
        raise EvidenceError(
            "capture_failed",
            f"{folder} is ignored by the git repository {repository.root}, so no change in it can be seen, and that "
            "repository has no changes. For a Jujutsu or other workspace, pipe its diff into --patch -, as in "
            "`jj diff --git | evidence capture --patch -`. If you meant that repository, name its root with --repo",
        )
    warn(f"captured the repository {repository.root}, which ignores {folder} and cannot see the work in it")


def _log_warning(message: str) -> None:
    logging.getLogger("evidence_server").warning("%s", show_line(message))
