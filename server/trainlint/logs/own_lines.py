"""Keeps a diagnosis that a job has printed into its own log from being diagnosed in turn."""

import re

MARK = b"trainlint> "

_OWN_LINE = re.compile(b"\n" + MARK + b"[^\n]*")


class OwnLines:
    """Empties each line that starts with the mark, so the others keep their numbers. The first line is left."""

    def __init__(self) -> None:
        self._held = b""  # the start of a line that is, or may turn out to be, marked

    def feed(self, block: bytes) -> bytes:
        block, self._held = self._held + block, b""
        last = block.rfind(b"\n")
        if last >= 0 and MARK.startswith(start := block[last + 1 : last + 1 + len(MARK)]):
            block, self._held = block[:last], b"\n" + start
        has_mark = b">" in block and MARK in block  # one byte is found many times faster
        return _OWN_LINE.sub(b"\n", block) if has_mark else block

    def finish(self) -> bytes:
        return self._held.removesuffix(MARK)
