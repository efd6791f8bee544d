"""Writing fixed files so that none is ever lost or half written."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path

from trainlint.errors import InputError


def check_writable(path: Path) -> None:
    """Raises InputError. A rename would get past a read-only file, which its owner does not want."""
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        raise InputError.from_os(error, path, "not fixed") from error
    if not mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(path, os.W_OK):
        raise InputError("not fixed: the file is read-only", path)


def replace_files(contents: Mapping[Path, tuple[bytes, bytes]]) -> None:
    """Change each file from its old bytes to its new ones. Raises InputError.

    One fix may span several files, so none is replaced until all the new ones are safely on disk.
    """
    staged: dict[Path, tuple[str, str]] = {}
    try:
        for path, (_, new) in contents.items():
            target = os.path.realpath(path)
            handle, draft = tempfile.mkstemp(prefix=".trainlint-", dir=os.path.dirname(target))
            staged[path] = draft, target
            with os.fdopen(handle, "wb") as file:
                file.write(new)
                file.flush()
                os.fsync(handle)
            _copy_permissions(target, draft)
        for path, (old, _) in contents.items():
            if path.read_bytes() != old:
                raise InputError("not fixed: it changed while it was being checked", path)
        for path in contents:
            os.replace(*staged[path])
            del staged[path]
    except OSError as error:
        raise InputError.from_os(error, path, "not fixed") from error
    finally:
        for draft, _ in staged.values():
            with contextlib.suppress(OSError):
                os.unlink(draft)


def _copy_permissions(original: str, draft: str) -> None:
    status = os.stat(original)
    if hasattr(os, "chown"):
        # Only root may give a file away, but any member of a group may keep the group.
        for owner, group in (-1, status.st_gid), (status.st_uid, -1):
            with contextlib.suppress(OSError):
                os.chown(draft, owner, group)
    shutil.copystat(original, draft)  # the mode, and access lists where the system has them
    os.utime(draft)
