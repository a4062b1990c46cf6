"""The capture that an MCP server makes at its first tool call, with what its overview should say of the checkout."""

from collections.abc import Callable
from pathlib import Path

from evidence_server.capturing.capture import capture_manifest
from evidence_server.capturing.watcher import Watcher, can_move, disk_differs
from evidence_server.errors import EvidenceError
from evidence_server.escapes import shorten, show_line
from evidence_server.git.repository import Repository
from evidence_server.serving.freshness import Freshness
from evidence_server.serving.workspace import Workspace
from evidence_server.storing.evidence import open_evidence

_NAME_BYTES = 200
_SNAPSHOT = "snapshot: captured at this server's first call; later edits need a new launch"
_OTHER_CHECKOUT = "checkout: the files on disk are not the captured revision, so your own tools may show other code"


class FirstCapture:
    """The change as it is now. Making one raises `EvidenceError` if it cannot be captured.

    `about` are lines for the overview. `freshness` is None if the source cannot move. `hint` says why it may be empty.
    """

    def __init__(self, workspace: Workspace, own_log: Path | None, warn: Callable[[str], None]) -> None:
        options = self._options = workspace.options
        token, manifest = capture_manifest(options, warn, own_log)
        self.evidence = open_evidence(token, store=options.store, include_credentials=options.include_credentials)
        self._workspace = workspace
        self._folder = Path(options.repo or ".")
        self._repository = Repository(self._folder)
        self.about = [self._name()]
        self.hint: str | None = None
        self.freshness: Freshness | None = None
        if manifest.changes:
            self.about.append(_SNAPSHOT)
            if self._checkout_differs():
                self.about.append(_OTHER_CHECKOUT)
            if can_move(options):
                self._watcher = Watcher(options, self.evidence, own_log)
                self.freshness = Freshness(self._has_moved, warn)
        elif options.is_working_tree_alone and (hint := self._repository.branch_hint()):
            self.hint = f"{self._short(hint)} to this server, in the client's configuration"

    def _has_moved(self) -> bool:
        folder = Path(self._workspace.options.repo or ".")
        has_left = folder != self._folder and Repository(folder).git_dir != self._repository.git_dir
        return has_left or self._watcher.has_moved()

    def _name(self) -> str:
        repository = self._repository
        head = self.evidence.manifest.source.head
        branch = (repository.branch() or "").removeprefix("refs/heads/")
        text = f"repository: {self._short(str(repository.root or self._folder.absolute()))}, "
        text += f"on branch {self._short(branch)}" if branch else "with a detached HEAD"
        if head and (own := repository.branch_at(head)) and own != branch:
            text += f"; the change is that of branch {self._short(own)}"
        return text

    def _short(self, name: str) -> str:
        return shorten(show_line(self.evidence.secrets.hide(name)), _NAME_BYTES)

    def _checkout_differs(self) -> bool:
        head = self.evidence.manifest.source.head
        if self._repository.root is None or not (head or self._options.staged):
            return False
        try:
            return disk_differs(self._repository, self.evidence.folder.parent, head)
        except EvidenceError:
            return True  # a caution too many is harmless, and the capture itself is sound
