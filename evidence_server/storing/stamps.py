"""Telling by `stat` alone that a file has been written or replaced."""

import os
from typing import NamedTuple, Self

from evidence_server import platforms


class Stamp(NamedTuple):
    """A file's `stat` fields, which differ after any write, unless that came within one step of the clock."""

    mode: int
    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        changed = platforms.last_write_ns(status.st_mtime_ns, status.st_ctime_ns)
        return cls(status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, changed)
