"""The runtime's home folder beside the store, and the clean-up that keeps captured text out of it.

A session has an empty working folder in the home, `session-ID`, and the runtime keeps the session's history in
`session-state/ID`. That history holds captured text, so it must not outlive the session.

A process locks its working folder for as long as the session lives. The kernel drops the lock when the process
dies, so an unlocked folder is abandoned. Nothing else in the home is removed: the login and the configuration stay.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from evidence_bridge.folders import folder_beside
from evidence_server import EvidenceError
from evidence_server.host import is_locked, locked, platforms

_STATES = "session-state"
_OPERATION_LOCKS = ".session-operation-locks"


def copilot_home(store: Path) -> Path:
    """Return the home of the runtimes that work on this store. It may not exist yet."""
    return folder_beside(store, "copilot")


@contextmanager
def session_folder(home: Path, session_id: str) -> Iterator[Path]:
    """Make and lock a session's empty working folder. On leaving, remove it and the runtime's state of the session.

    Enter it before the runtime opens the session. Raises `store_failed` if the folder cannot be made.
    """
    folder = home / f"session-{session_id}"
    with ExitStack() as stack:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The home's lock keeps a clean-up away until the new folder has a lock of its own.
            with locked(home, shared=True):
                folder.mkdir(mode=0o700)
                stack.callback(platforms.remove_tree, folder)
                stack.enter_context(locked(folder))
        except OSError as error:
            raise EvidenceError("store_failed", f"cannot write in the Copilot home {home}: {error.strerror}") from error
        try:
            yield folder
        finally:
            _remove_state(home / _STATES / session_id)


def remove_abandoned_sessions(home: Path) -> int:
    """Remove what killed runs left in the home, and count the folders that were removed.

    Live sessions stay, and so do any that a person ran in this home. What cannot be removed is left for the next
    time: cleaning up after another run never fails this one.
    """
    abandoned = []
    with suppress(OSError), locked(home):
        for state in _folders(home / _STATES, "[!.]*"):
            if _is_abandoned(state, home / f"session-{state.name}"):
                abandoned.append(state)
                _remove_state(state)
        for folder in _folders(home, "session-*"):
            if folder.name != _STATES and not is_locked(folder):
                abandoned.append(folder)
                platforms.remove_tree(folder)
    return sum(not folder.exists() for folder in abandoned)


def _folders(parent: Path, pattern: str) -> list[Path]:
    """Return the matching folders. A link is none, so nothing outside the home is ever removed."""
    return [path for path in parent.glob(pattern) if path.is_dir() and not platforms.is_link(path)]


def _is_abandoned(state: Path, working_folder: Path) -> bool:
    """Return whether this is the state of a session that we opened, and that has ended."""
    if working_folder.exists():
        return not is_locked(working_folder)
    try:
        workspace = (state / "workspace.yaml").read_bytes()
    except OSError:
        # Either a runtime is opening this session now, or one wrote here after the session was removed.
        return not any(is_locked(hold) for hold in state.glob("inuse.*.hold"))
    # A person's own session works in a folder of theirs.
    return os.fsencode(working_folder.name) in workspace


def _remove_state(state: Path) -> None:
    platforms.remove_tree(state)
    with suppress(OSError):
        (state.parent / _OPERATION_LOCKS / f"{state.name}.lock").unlink()
