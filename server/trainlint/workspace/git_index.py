"""Reads the tracked paths from git's index file.

Git never ignores a tracked file, even if a pattern matches it, so a folder check must not skip it. trainlint starts no
other program, so it cannot ask git.
"""

import re
from collections.abc import Iterator

_STATUS_BYTES = 40
_EXTENDED = 0x40


def tracked_paths(index: bytes, configuration: bytes) -> frozenset[bytes]:
    """The tracked files and their parent folders. For a damaged index, the entries that can be read."""
    is_sha256 = re.search(rb"(?i)objectformat *= *sha256", configuration)
    paths: set[bytes] = set()
    for path in _entries(index, 32 if is_sha256 else 20):
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition(b"/")[0]
    return frozenset(paths)


def _entries(index: bytes, hash_bytes: int) -> Iterator[bytes]:
    version = int.from_bytes(index[4:8])
    if not index.startswith(b"DIRC") or version not in (2, 3, 4):
        return
    entry, path = 12, b""
    try:
        for _ in range(int.from_bytes(index[8:12])):
            flags = entry + _STATUS_BYTES + hash_bytes
            start = flags + (4 if index[flags] & _EXTENDED else 2)
            dropped = len(path)
            if version == 4:  # a path is stored as the number of bytes to drop from the previous path, and a suffix
                dropped, start = _number(index, start)
            end = index.index(b"\0", start)
            path = path[: len(path) - dropped] + index[start:end]
            entry = end + 1 if version == 4 else entry + (end - entry) // 8 * 8 + 8
            yield path
    except (IndexError, ValueError):
        return


def _number(index: bytes, start: int) -> tuple[int, int]:
    """Reads one of git's variable-length integers. Returns its value and the offset after it."""
    value = -1
    for at in range(start, start + 4):
        value = (value + 1) << 7 | index[at] & 0x7F
        if index[at] < 0x80:
            return value, at + 1
    raise ValueError("longer than any path")
