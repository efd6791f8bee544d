"""Removes trainlint's own output from a log. A job may print its diagnosis into the log that it checked."""

import re

MARK = b"trainlint> "

_OWN_LINE = re.compile(b"\n" + MARK + b"[^\n]*")
_WINDOW = 2048


class OwnLines:
    """Empties each line that starts with `MARK`, except the log's first line. Line numbers do not change."""

    def __init__(self) -> None:
        self._held = b""  # the unfinished last line, if it may start with the mark

    def feed(self, block: bytes) -> bytes:
        block, self._held = self._held + block, b""
        last = block.rfind(b"\n")
        if last >= 0 and MARK.startswith(start := block[last + 1 : last + 1 + len(MARK)]):
            block, self._held = block[:last], b"\n" + start
        return _OWN_LINE.sub(b"\n", block) if _has_mark(block) else block

    def finish(self) -> bytes:
        return self._held.removesuffix(MARK)


def _has_mark(block: bytes) -> bool:
    """Searches only near each ">", because searching for one byte is much faster than searching for a word."""
    end = 0
    while (at := block.find(b">", end)) >= 0:
        end = at + _WINDOW
        if block.find(MARK, max(0, at - len(MARK)), end + len(MARK)) >= 0:
            return True
    return False
