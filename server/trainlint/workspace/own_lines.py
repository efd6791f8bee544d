"""Keeps a diagnosis that a job has printed into its own log from being diagnosed in turn."""

import re
from collections.abc import Iterable, Iterator

MARK = b"trainlint> "

_OWN_LINE = re.compile(b"\n" + MARK + b"[^\n]*")
_PACKED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")


def without_own_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each line that starts with the mark is emptied, so the others keep their numbers. The first line is left."""
    held = b""  # the start of a line that is, or may turn out to be, marked
    is_packed = None
    for chunk in chunks:
        if is_packed is None:
            is_packed = chunk.startswith(_PACKED)
        if not is_packed:
            chunk, held = held + chunk, b""
            last = chunk.rfind(b"\n")
            if last >= 0 and MARK.startswith(start := chunk[last + 1 : last + 1 + len(MARK)]):
                chunk, held = chunk[:last], b"\n" + start
            if b">" in chunk and MARK in chunk:  # one byte is found many times faster
                chunk = _OWN_LINE.sub(b"\n", chunk)
        if chunk:
            yield chunk
    if held:
        yield held.removesuffix(MARK)
