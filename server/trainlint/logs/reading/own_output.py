"""Keeps a diagnosis that a job has printed into its own log from being diagnosed in turn."""

import re

MARK = b"trainlint> "

_OWN_LINE = re.compile(b"\n" + MARK + b"[^\n]*")
_WINDOW = 2048


class OwnLines:
    """Empties each line that starts with the mark, so the others keep their numbers. The first line is left."""

    def __init__(self) -> None:
        self._held = b""  # the start of a line that is, or may turn out to be, marked

    def feed(self, block: bytes) -> bytes:
        block, self._held = self._held + block, b""
        last = block.rfind(b"\n")
        if last >= 0 and MARK.startswith(start := block[last + 1 : last + 1 + len(MARK)]):
            block, self._held = block[:last], b"\n" + start
        return _OWN_LINE.sub(b"\n", block) if _has_mark(block) else block

    def finish(self) -> bytes:
        return self._held.removesuffix(MARK)


def _has_mark(block: bytes) -> bool:
    """One byte is found many times faster than a word, so the mark is looked for only from each ">" on."""
    end = 0
    while (at := block.find(b">", end)) >= 0:
        end = at + _WINDOW
        if block.find(MARK, max(0, at - len(MARK)), end + len(MARK)) >= 0:
            return True
    return False
