"""What a stage keeps beside the store: the Copilot home, and the default event logs.

A Copilot session has an empty working folder in the home, `session-ID`, and the runtime keeps the session's
history in `session-state/ID`. That history holds captured text, so it must not outlive the session.

A process locks its working folder for as long as the session lives. The kernel drops the lock when the process
dies, so an unlocked folder is abandoned. Nothing else in the home is removed: the login and the configuration stay.
"""

import fcntl
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from evidence_server.errors import EvidenceError
from evidence_server.storing.locks import is_locked, locked

_STATES = "session-state"
_OPERATION_LOCKS = ".session-operation-locks"
_SESSION_ID = re.compile(r"[\w-]+", re.ASCII)
# How a session's workspace.yaml names one of our working folders. YAML may quote the path, or fold it at spaces.
_WORKS_IN_OUR_FOLDER = re.compile(rb"^cwd:.*(?:\n .*)*/(session-[\w-]+)['\"]?$", re.MULTILINE)
# Release 0.1.0 gave its working folders a random name, and did not lock them.
_OLD_FOLDER = re.compile(r"session-[a-z0-9_]{8}")
# That release waited this long for the runtime to open a session in a new folder.
_OLD_OPENING_SECONDS = 60
_DEFAULT_LOG = re.compile(r"[0-9]{8}T[0-9]{6}Z-[0-9a-f]{8}-[0-9a-f]{8}\.jsonl")


def copilot_home(store: Path) -> Path:
    """The runtime's home, `STORE-copilot`. It may not exist yet."""
    return store.with_name(f"{store.name}-copilot")


def events_folder(store: Path) -> Path:
    """Where a stage logs its events unless it is given a file: `STORE-events`. It may not exist yet."""
    return store.with_name(f"{store.name}-events")


def new_event_log(store: Path, token: str) -> Path:
    """A new path for a stage's default log, named so that `remove_old_event_logs` knows it. No file is made."""
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{token[:8]}-{uuid.uuid4().hex[:8]}.jsonl"
    return events_folder(store) / name


@contextmanager
def session_folder(store: Path, session_id: str) -> Iterator[Path]:
    """Make and lock a session's empty working folder. On leaving, remove it and the runtime's state of the session.

    Enter it before the runtime opens the session. Raises `store_failed` if the folder cannot be made.
    """
    home = copilot_home(store)
    folder = home / f"session-{session_id}"
    if not _SESSION_ID.fullmatch(session_id) or folder.name == _STATES:
        raise ValueError(f"{session_id!r} cannot be a session's id")
    with ExitStack() as stack:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The home's lock keeps a clean-up away until the new folder has a lock of its own.
            with locked(home, fcntl.LOCK_SH):
                folder.mkdir(mode=0o700)
                stack.enter_context(locked(folder, fcntl.LOCK_EX))
        except OSError as error:
            raise EvidenceError("store_failed", f"cannot write in the Copilot home {home}: {error.strerror}") from error
        try:
            yield folder
        finally:
            _remove_state(home / _STATES / session_id)
            shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned_sessions(store: Path) -> list[Path]:
    """Remove what killed stages left in the Copilot home, and return the folders that were removed.

    Live sessions stay, and so do any that a person ran in this home. What cannot be removed is left for the next
    time: cleaning up after another run never fails this one.
    """
    home = copilot_home(store)
    abandoned: list[Path] = []
    with suppress(OSError), locked(home, fcntl.LOCK_EX):
        abandoned = _abandoned_folders(home)
        for folder in abandoned:
            if folder.parent == home:
                shutil.rmtree(folder, ignore_errors=True)
            else:
                _remove_state(folder)
    return [folder for folder in abandoned if not os.path.lexists(folder)]


def _abandoned_folders(home: Path) -> list[Path]:
    """The abandoned session states, then the abandoned working folders."""
    abandoned = []
    # Whether each working folder that a state names is still in use.
    in_use: dict[Path, bool] = {}
    for state in _folders(home / _STATES, "[!.]*"):
        folder = _working_folder(home, state)
        if folder is None:
            continue
        if _OLD_FOLDER.fullmatch(folder.name) and _held_by_runtime(state):
            in_use[folder] = True
        else:
            in_use[folder] = is_locked(folder)
        if not in_use[folder]:
            abandoned.append(state)

    for folder in _folders(home, "session-*"):
        if folder.name == _STATES:
            continue
        if folder not in in_use:
            in_use[folder] = is_locked(folder) or _may_be_opening(folder)
        if not in_use[folder]:
            abandoned.append(folder)
    return abandoned


def _folders(parent: Path, pattern: str) -> list[Path]:
    return [path for path in sorted(parent.glob(pattern)) if path.is_dir() and not path.is_symlink()]


def _working_folder(home: Path, state: Path) -> Path | None:
    """The working folder of the session that has this state, or None if no stage opened that session."""
    folder = home / f"session-{state.name}"
    if folder.exists():
        return folder
    try:
        workspace = (state / "workspace.yaml").read_bytes()
    except OSError:
        # Either a runtime is opening this session now, or one wrote here after the session was removed.
        return None if _held_by_runtime(state) else folder
    named = _WORKS_IN_OUR_FOLDER.search(workspace)
    return home / named[1].decode() if named else None


def _held_by_runtime(state: Path) -> bool:
    return any(is_locked(hold) for hold in state.glob("inuse.*.hold"))


def _may_be_opening(folder: Path) -> bool:
    """Whether release 0.1.0 may have just made this folder, for a session that has no state yet."""
    return bool(_OLD_FOLDER.fullmatch(folder.name)) and _age(folder) < _OLD_OPENING_SECONDS


def _age(path: Path) -> float:
    return time.time() - path.lstat().st_mtime


def _remove_state(state: Path) -> None:
    shutil.rmtree(state, ignore_errors=True)
    with suppress(OSError):
        (state.parent / _OPERATION_LOCKS / f"{state.name}.lock").unlink()


def remove_old_event_logs(store: Path, older_than: float) -> list[Path]:
    """Remove the default event logs that were last written so many seconds ago or more, and return them.

    Files with other names stay, and so does the log of a stage that is still running. Raises `store_failed`.
    """
    removed = []
    for log in sorted(events_folder(store).glob("*.jsonl")):
        if not _DEFAULT_LOG.fullmatch(log.name) or log.is_symlink() or not log.is_file():
            continue
        try:
            if _age(log) >= older_than and not is_locked(log):
                log.unlink()
                removed.append(log)
        except FileNotFoundError:
            pass  # another `prune` was quicker
        except OSError as error:
            raise EvidenceError("store_failed", f"cannot remove the event log {log}: {error.strerror}") from error
    return removed
