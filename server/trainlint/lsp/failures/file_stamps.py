"""Tells whether a file has changed, with no file events."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from trainlint.workspace.files import Workspace


class Stamp(NamedTuple):
    modified: int
    size: int
    inode: int


UNKNOWN = Stamp(0, -1, 0)  # no file has it


def stamps_of(paths: Iterable[Path]) -> dict[Path, Stamp | None]:
    """None for a file that is gone. Each is opened: NFS may answer a plain `stat` from its cache for a minute."""
    disk = Workspace()
    stamps: dict[Path, Stamp | None] = {}
    for path in paths:
        try:
            with disk.open_stored(path) as file:
                status = os.fstat(file.fileno())
            stamps[path] = Stamp(status.st_mtime_ns, status.st_size, status.st_ino)
        except OSError:
            stamps[path] = None
    return stamps
