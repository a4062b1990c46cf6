"""The store: one write-once folder for each capture, named by its token.

A capture is whole or absent. Both files are written and synced in a scratch folder, and one rename
publishes them. A process holds a lock on its scratch folder, so an unlocked one is abandoned.
"""

import fcntl
import os
import re
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from blake3 import blake3

from evidence_server.errors import EvidenceError
from evidence_server.limits import LIMITS, mib
from evidence_server.manifest import MANIFEST_FILE, PATCH_FILE, Manifest
from evidence_server.storing.locks import is_locked, locked

TOKEN = re.compile(r"[0-9a-f]{64}")
_SCRATCH = ".evidence-tmp-"

StrPath = str | os.PathLike[str]


def locate_store(store: StrPath | None) -> Path:
    """The store's real path: the one given, else `EVIDENCE_STORE`, else one in the user's data folder."""
    chosen = store or os.environ.get("EVIDENCE_STORE")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_data_path("evidence-server") / "store"
    return Path(os.path.realpath(os.path.expanduser(chosen)))


@contextmanager
def _as_store_failure(store: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EvidenceError(
            "store_failed",
            f"cannot write in the store {store}: {error.strerror}. Mend that, or choose another with --store",
        ) from error


@contextmanager
def scratch(store: Path) -> Iterator[Path]:
    """A private, locked folder in the store, removed afterwards. An `OSError` meanwhile becomes `store_failed`."""
    with _as_store_failure(store):
        store.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The store's lock keeps `prune` away until the new folder has a lock of its own.
        with locked(store, fcntl.LOCK_SH) as store_fd:
            # It is also removed if the process ends normally while a daemon thread still works in it.
            temporary = tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=store, ignore_cleanup_errors=True)
            folder = Path(temporary.name)
            try:
                with locked(folder, fcntl.LOCK_EX):
                    fcntl.flock(store_fd, fcntl.LOCK_UN)
                    yield folder
            finally:
                temporary.cleanup()


def publish(store: Path, manifest: Manifest, patch: Iterable[bytes]) -> str:
    """Store a capture, or repair the stored one, and return its token."""
    encoded = manifest.encode()
    if len(encoded) > LIMITS.manifest_bytes:
        raise EvidenceError(
            "too_large", f"the manifest would pass {mib(LIMITS.manifest_bytes)}. Capture the change in parts"
        )
    token = blake3(encoded).hexdigest()
    with scratch(store) as work:
        fresh = work / "capture"
        target = store / token
        fresh.mkdir(mode=0o700)
        _write(fresh / PATCH_FILE, patch)
        _write(fresh / MANIFEST_FILE, [encoded])
        with locked(fresh, fcntl.LOCK_SH) as fresh_fd:
            os.fsync(fresh_fd)
        with locked(store, fcntl.LOCK_EX) as store_fd:
            if _same(fresh, target):
                os.utime(target)  # `prune` goes by the last time it was captured
                return token
            with suppress(FileNotFoundError):
                target.rename(work / "damaged")
            fresh.rename(target)
            os.fsync(store_fd)
    return token


def _write(path: Path, parts: Iterable[bytes]) -> None:
    """Write and sync a new file that only its owner can read."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with open(fd, "wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())


def _hash(path: Path) -> str | None:
    """The hash of a regular file of a size we might have written."""
    with suppress(OSError):
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= LIMITS.manifest_bytes:
            return blake3(path.read_bytes()).hexdigest()
    return None


def _same(fresh: Path, target: Path) -> bool:
    if target.is_symlink():
        return False
    return all(_hash(target / name) == _hash(fresh / name) for name in (MANIFEST_FILE, PATCH_FILE))


def prune(store: Path, older_than: float) -> list[str]:
    """Remove captures older than so many seconds and abandoned scratch folders; return their names."""
    if not store.exists():
        return []
    removed = []
    with scratch(store) as work, locked(store, fcntl.LOCK_EX):
        for folder in sorted(store.iterdir()):
            with suppress(FileNotFoundError):  # a running capture has just removed its scratch folder
                if _can_go(folder, older_than):
                    folder.rename(work / folder.name)  # so that it never stands half removed
                    removed.append(folder.name)
    return removed


def _can_go(folder: Path, older_than: float) -> bool:
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode):
        return False
    if folder.name.startswith(_SCRATCH):
        return not is_locked(folder)
    age = time.time() - status.st_mtime
    return age >= older_than and _is_capture(folder)


def _is_capture(folder: Path) -> bool:
    """Whether we made this folder. The store may be one that holds other things too."""
    if not TOKEN.fullmatch(folder.name):
        return False
    names = {entry.name for entry in folder.iterdir()}
    if names == {MANIFEST_FILE}:  # a capture that lost its patch
        return _hash(folder / MANIFEST_FILE) == folder.name
    return names == {MANIFEST_FILE, PATCH_FILE}
