"""The store, as the place beside which a host keeps its Copilot home and its event logs."""

from contextlib import AbstractContextManager
from pathlib import Path

from evidence_server.storing import beside
from evidence_server.storing.store import StrPath, locate_store


class Store:
    """The store in `folder`, else the one that `EVIDENCE_STORE` names, else the user's own."""

    def __init__(self, folder: StrPath | None = None) -> None:
        self.folder = locate_store(folder)
        self.copilot_home = beside.copilot_home(self.folder)

    def new_event_log(self, token: str) -> Path:
        """A path for a stage's log that `prune --events` will know as ours."""
        return beside.new_event_log(self.folder, token)

    def session_folder(self, session_id: str) -> AbstractContextManager[Path]:
        """A session's empty working folder. Leaving removes it, and the history that the runtime kept."""
        return beside.session_folder(self.folder, session_id)

    def remove_abandoned_sessions(self) -> None:
        """Remove the captured text that killed stages left in the Copilot home. It never fails."""
        beside.remove_abandoned_sessions(self.folder)
