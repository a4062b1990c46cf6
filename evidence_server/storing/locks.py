"""Locks on folders and files. The kernel drops them when their process dies, so they tell live from abandoned."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, mode: int) -> Iterator[int]:
    """Hold an `flock` of this mode on an existing folder or file, and yield its descriptor."""
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.flock(fd, mode)
        yield fd
    finally:
        os.close(fd)


def is_locked(path: Path) -> bool:
    """Whether anyone holds a lock on the path, this process included. A missing path is not locked."""
    try:
        with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
