"""Locks on folders and files. The kernel drops them when their process dies, so they tell live from abandoned."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evidence_server import platforms


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a lock on an existing folder or file. Release it before removing or renaming the path.

    Without `wait` it only tries: it makes nothing, and a lock that is in the way raises `BlockingIOError`.
    """
    fd = platforms.open_to_lock(path, create=wait)
    try:
        platforms.lock(fd, shared=shared, wait=wait)
        yield
    finally:
        os.close(fd)


def is_locked(path: Path) -> bool:
    """Whether anyone holds a lock on the path, this process included. A missing path is not locked."""
    try:
        with locked(path, wait=False):
            return False
    except FileNotFoundError:
        return False
    except OSError as error:
        if isinstance(error, BlockingIOError) or platforms.is_in_use(error):
            return True
        raise
