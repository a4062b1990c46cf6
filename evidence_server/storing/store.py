"""Writing captures into the store, one write-once folder for each token, and pruning old ones.

A capture is whole or absent. Both files are written and synced in a scratch folder, and one rename
publishes them. A process holds a lock on its scratch folder, so an unlocked one is abandoned.
"""

import os
import re
import stat
import tempfile
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from blake3 import blake3

from evidence_server import platforms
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

        chosen = platformdirs.user_data_path("evidence-server", appauthor=False) / "store"
    return Path(os.path.realpath(os.path.expanduser(chosen)))


@contextmanager
def scratch(store: Path) -> Iterator[Path]:
    """A private, locked folder in the store, removed afterwards. An `OSError` meanwhile becomes `store_failed`."""
    if len(str(store)) > platforms.LONGEST_STORE:
        raise EvidenceError(
            "store_failed",
            f"the path of the store {store} is too long for git on this system. "
            f"Choose one of at most {platforms.LONGEST_STORE} characters with --store or EVIDENCE_STORE",
        )
    try:
        with ExitStack() as stack:
            store.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The store's lock keeps `prune` away until the new folder has a lock of its own.
            with locked(store, shared=True):
                folder = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=store))
                # It is also removed if the process ends normally while a daemon thread still works in it.
                stack.callback(weakref.finalize(stack, platforms.remove_tree, folder))
                stack.enter_context(locked(folder))
            yield folder
    except OSError as error:
        cure = "Mend that, or choose another with --store"
        raise EvidenceError("store_failed", f"cannot write in the store {store}: {error.strerror}. {cure}") from error


def publish(store: Path, manifest: Manifest, patch: Iterable[bytes]) -> str:
    """Store a capture, or repair the stored one, and return its token."""
    encoded = manifest.encode()
    if len(encoded) > LIMITS.manifest_bytes:
        raise EvidenceError(
            "too_large", f"the manifest would pass {mib(LIMITS.manifest_bytes)}. Capture the change in parts"
        )
    token = blake3(encoded).hexdigest()
    target = store / token
    with scratch(store) as work, locked(store):
        hashes = _hash(target / MANIFEST_FILE), _hash(target / PATCH_FILE)
        if hashes == (token, manifest.patch.hash) and not platforms.is_link(target):
            os.utime(target)  # it counts as captured now, which is what `prune` goes by
            return token
        fresh = work / "capture"
        fresh.mkdir(mode=0o700)
        _write(fresh / PATCH_FILE, patch)
        _write(fresh / MANIFEST_FILE, [encoded])
        platforms.sync_folder(fresh)
        with suppress(FileNotFoundError):
            platforms.replace(target, work / "damaged")
        platforms.replace(fresh, target)
        platforms.sync_folder(store)
    return token


def _write(path: Path, parts: Iterable[bytes]) -> None:
    """Write and sync a new file that only its owner can read."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(parts)
        file.flush()
        platforms.sync(file.fileno())


def _hash(path: Path) -> str | None:
    """Return the hash of a regular file of a size that we might have written, else None."""
    with suppress(OSError):
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= LIMITS.manifest_bytes:
            return blake3(path.read_bytes()).hexdigest()
    return None


def prune(store: Path, older_than: float) -> int:
    """Remove captures older than so many seconds and abandoned scratch folders; return how many."""
    if not store.exists():
        return 0
    removed = 0
    with scratch(store) as work, locked(store):
        for folder in sorted(store.iterdir()):
            try:
                if _can_go(folder, older_than):
                    folder.rename(work / folder.name)  # so that it never stands half removed
                    removed += 1
            except FileNotFoundError:
                pass  # a running capture has just removed its scratch folder
            except OSError as error:
                if not platforms.is_in_use(error):
                    raise
    return removed


def _can_go(folder: Path, older_than: float) -> bool:
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or platforms.is_link(folder):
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
