"""Capturing the change at an MCP server's first tool call, with what its overview should say of the checkout."""

from collections.abc import Callable
from pathlib import Path

from evidence_server.capturing.capture import capture_manifest
from evidence_server.capturing.watcher import Watcher, can_move, disk_differs
from evidence_server.errors import EvidenceError
from evidence_server.escapes import shorten, show_line
from evidence_server.git.repository import Repository
from evidence_server.secrets.finder import Secrets
from evidence_server.serving.freshness import Freshness
from evidence_server.serving.launch import Served
from evidence_server.serving.readers import Readers
from evidence_server.serving.workspace import Workspace
from evidence_server.storing.evidence import Evidence, open_evidence
from evidence_server.tools.evidence.table import Tools

_NAME_BYTES = 200
_SNAPSHOT = "snapshot: captured at this server's first call; later edits need a new launch"
_OTHER_CHECKOUT = "checkout: the files on disk are not the captured revision, so your own tools may show other code"


def captured(workspace: Workspace, page_bytes: int, own_log: Path | None, warn: Callable[[str], None]) -> Served:
    """Capture the change as it is now, and return it ready to serve. Raises `EvidenceError`."""
    options = workspace.options
    token, manifest = capture_manifest(options, warn, own_log)
    evidence = open_evidence(token, store=options.store, include_credentials=options.include_credentials)
    view = Tools(evidence, page_bytes=page_bytes).view
    repository = Repository(Path(options.repo or "."))
    view.about = [_named(repository, Path(options.repo or "."), manifest.source.head, evidence.secrets)]
    if not manifest.changes:
        hint = repository.branch_hint() if options.is_working_tree_alone else None
        hint = hint and f"{_short(hint, evidence.secrets)} to this server, in the client's configuration"
        return Served(Readers(view), hint=hint)
    view.about.append(_SNAPSHOT)
    if _checkout_differs(repository, evidence, staged=options.staged):
        view.about.append(_OTHER_CHECKOUT)
    watcher = Watcher(options, evidence, own_log)

    def has_moved() -> bool:
        folder = workspace.options.repo
        has_left = folder != options.repo and Repository(Path(folder or ".")).git_dir != repository.git_dir
        return has_left or watcher.has_moved()

    return Served(Readers(view), Freshness(has_moved, warn) if can_move(options) else None)


def _named(repository: Repository, folder: Path, head: str | None, secrets: Secrets) -> str:
    branch = (repository.branch() or "").removeprefix("refs/heads/")
    text = f"repository: {_short(str(repository.root or folder.absolute()), secrets)}, "
    text += f"on branch {_short(branch, secrets)}" if branch else "with a detached HEAD"
    if head and (own := repository.branch_at(head)) and own != branch:
        text += f"; the change is that of branch {_short(own, secrets)}"
    return text


def _short(name: str, secrets: Secrets) -> str:
    return shorten(show_line(secrets.hide(name)), _NAME_BYTES)


def _checkout_differs(repository: Repository, evidence: Evidence, *, staged: bool) -> bool:
    head = evidence.manifest.source.head
    if repository.root is None or not (head or staged):
        return False
    try:
        return disk_differs(repository, evidence.folder.parent, head)
    except EvidenceError:
        return True  # a caution too many is harmless, and the capture itself is sound
