"""Locks on folders and files. The kernel drops them when their process dies, so they tell live from abandoned."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evidence_server import platforms


@contextmanager
def locked(path: Path, *, shared: bool = False) -> Iterator[None]:
    """Wait for a lock on an existing folder or file, and hold it. Release it before removing or renaming the path."""
    fd = platforms.open_to_lock(path, create=True)
    try:
        platforms.lock(fd, shared=shared)
        yield
    finally:
        os.close(fd)


def is_locked(path: Path) -> bool:
    """Whether anyone holds a lock on the path, this process included. A missing path is not locked."""
    try:
        fd = platforms.open_to_lock(path, create=False)
    except FileNotFoundError:
        return False
    except OSError as error:
        if platforms.is_in_use(error):
            return True
        raise
    try:
        platforms.lock(fd, wait=False)
    except BlockingIOError:
        return True
    finally:
        os.close(fd)
    return False
