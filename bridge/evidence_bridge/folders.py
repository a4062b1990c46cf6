"""The bridge's folders beside the store, for event logs and remembered reviews, and the removal of old logs."""

import os
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from blake3 import blake3

from evidence_server import EvidenceError
from evidence_server.host import Checkout, is_locked, platforms

_DEFAULT_LOG = re.compile(r"[0-9]{8}T[0-9]{6}Z-[0-9a-f]{8}-[0-9a-f]{8}\.jsonl")


def folder_beside(store: Path, purpose: str) -> Path:
    """Return the path `STORE-PURPOSE`. It may not exist yet."""
    return store.with_name(f"{store.name}-{purpose}")


def new_event_log(store: Path, token: str) -> Path:
    """Return a new path for a stage's default log, named so that `remove_old_event_logs` knows it. No file is made."""
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{token[:8]}-{uuid.uuid4().hex[:8]}.jsonl"
    return folder_beside(store, "events") / name


def memory_file(store: Path, repo: Path, revision: str = "HEAD") -> Path:
    """Return the file, perhaps absent, that remembers a branch's review. Raises `capture_failed` with no repository."""
    return folder_beside(store, "reviews") / memory_name(Checkout.line_of_work(repo, revision))


def memory_name(line_of_work: str) -> str:
    """Return the name of the file that remembers the review of a line of work."""
    return f"{blake3(os.fsencode(line_of_work)).hexdigest(16)}.json"


def remove_old_event_logs(store: Path, older_than: float) -> int:
    """Remove the stages' default logs that were last written so many seconds ago or more, and count them.

    Files with other names stay, and so does one that a running stage has locked. Raises `store_failed`.
    """
    removed = 0
    for file in folder_beside(store, "events").glob("*"):
        if not _DEFAULT_LOG.fullmatch(file.name) or file.is_symlink() or not file.is_file():
            continue
        try:
            age = time.time() - file.stat().st_mtime
            if age >= older_than and not is_locked(file):
                file.unlink()
                removed += 1
        except FileNotFoundError:
            pass  # another `prune` was quicker
        except OSError as error:
            if not platforms.is_in_use(error):
                raise EvidenceError("store_failed", f"cannot remove {file}: {error.strerror}") from error
    return removed
