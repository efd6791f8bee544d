"""Between our spans and LSP's positions, whose columns count UTF-16 units and whose lines end at a lone `\\r` too."""

import re
from bisect import bisect_right

from lsprotocol import types

from trainlint.findings import Span
from trainlint.text import LineIndex

BYTE_ORDER_MARK = "\ufeff"

_LINE_END = re.compile(r"\r\n?|\n")
_BLOCK = 1 << 16


class Ranges:
    """For a text as the editor has it, which may start with a byte order mark that spans do not count."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._shift = int(text.startswith(BYTE_ORDER_MARK))
        self._index = LineIndex(text[self._shift :])
        self._starts = [0, *(match.end() for match in _LINE_END.finditer(text))]

    def of(self, span: Span) -> types.Range:
        start, end = self._index.offsets(span)
        return types.Range(self._position(start + self._shift), self._position(end + self._shift))

    def _position(self, offset: int) -> types.Position:
        line = bisect_right(self._starts, offset) - 1
        before = self._text[self._starts[line] : offset].removesuffix("\r")  # LSP has no place inside `\r\n`
        return types.Position(line, len(before.encode("utf-16-le")) // 2)


def offset_at(text: str, position: types.Position) -> int:
    """A position past the end of its line, or of the text, means that end."""
    start = _line_start(text, position.line)
    ahead = _LINE_END.split(text[start : start + position.character], maxsplit=1)[0]
    return start + len(ahead.encode("utf-16-le")[: 2 * position.character].decode("utf-16-le", "ignore"))


def _line_start(text: str, line: int) -> int:
    """Counts whole blocks, since this runs on the event loop and the text may be a log of many megabytes."""
    start = 0
    while start + _BLOCK < len(text):
        end = start + _BLOCK + (text[start + _BLOCK] == "\n")
        ends = text.count("\n", start, end)
        if text.find("\r", start, end) >= 0:
            ends += text.count("\r", start, end) - text.count("\r\n", start, end)
        if ends >= line:
            break
        start, line = end, line - ends
    for _ in range(line):
        if (match := _LINE_END.search(text, start)) is None:
            return len(text)
        start = match.end()
    return start
