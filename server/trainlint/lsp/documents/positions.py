"""Converts between spans and LSP positions.

LSP counts columns in UTF-16 units, and also ends a line at a lone `\\r`.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from lsprotocol import types

from trainlint.findings import Span
from trainlint.text import LINE_END

BYTE_ORDER_MARK = "\ufeff"
BLOCK = 1 << 12
TOP = types.Range(types.Position(0, 0), types.Position(0, 0))

_LINE_FEED = re.compile(r"\n")


class LineMark(NamedTuple):
    """An offset, never inside `\\r\\n`, with the number of lines before it as a span counts and as LSP counts."""

    offset: int
    line_feeds: int
    line_breaks: int


START = LineMark(0, 0, 0)


class Ranges:
    """For a text as the editor has it, which may start with a byte order mark that spans do not count.

    It keeps a line mark for each block, so that a log that has grown costs only its new blocks.
    """

    def __init__(self, text: str, known: Sequence[LineMark] = (START,)) -> None:
        self.text = text
        self._ranges: dict[Span, types.Range] = {}  # a cache: many logs may point to the same lines
        self._marks = marks = list(known)
        while (end := marks[-1].offset + BLOCK) < len(text):
            start, line_feeds, line_breaks = marks[-1]
            end += text.startswith("\r\n", end - 1)
            marks.append(
                LineMark(end, line_feeds + text.count("\n", start, end), line_breaks + breaks_in(text, start, end))
            )

    def edited(self, start: int, end: int, new: str) -> "Ranges":
        kept = self._marks[: max(bisect_left(self._marks, start, key=lambda mark: mark.offset), 1)]
        return Ranges("".join(filter(None, (self.text[:start], new, self.text[end:]))), kept)

    def of(self, span: Span) -> types.Range:
        if span not in self._ranges:
            start, end = self._offset(*span[:2]), self._offset(*span[2:])
            self._ranges[span] = types.Range(self.position(start), self.position(end))
        return self._ranges[span]

    def position(self, offset: int) -> types.Position:
        text = self.text
        offset -= offset > 0 and text.startswith("\r\n", offset - 1)  # LSP has no place inside it
        mark = self._marks[bisect_right(self._marks, offset, key=lambda mark: mark.offset) - 1]
        line = mark.line_breaks + breaks_in(text, mark.offset, offset)
        return types.Position(line, len(text[self._line_start(line) : offset].encode("utf-16-le")) // 2)

    def offset_at(self, position: types.Position) -> int:
        """A position past the end of its line, or of the text, means that end."""
        start = self._line_start(position.line)
        ahead = LINE_END.split(self.text[start : start + position.character], maxsplit=1)[0]
        return start + len(ahead.encode("utf-16-le")[: 2 * position.character].decode("utf-16-le", "ignore"))

    def _line_start(self, line: int) -> int:
        mark = self._marks[max(bisect_left(self._marks, line, key=lambda mark: mark.line_breaks) - 1, 0)]
        return self._after(LINE_END, mark.offset, line - mark.line_breaks)

    def _offset(self, line: int, column: int) -> int:
        mark = self._marks[max(bisect_left(self._marks, line - 1, key=lambda mark: mark.line_feeds) - 1, 0)]
        start = self._after(_LINE_FEED, mark.offset, line - 1 - mark.line_feeds)
        return min(start + column - 1 + (line == 1 and self.text.startswith(BYTE_ORDER_MARK)), len(self.text))

    def _after(self, line_end: re.Pattern[str], start: int, count: int) -> int:
        for _ in range(count):
            if (match := line_end.search(self.text, start)) is None:
                return len(self.text)
            start = match.end()
        return start


def breaks_in(text: str, start: int, end: int) -> int:
    ends = text.count("\n", start, end)
    if text.find("\r", start, end) >= 0:
        ends += text.count("\r", start, end) - text.count("\r\n", start, end)
    return ends


def share_a_line(one: types.Range, other: types.Range) -> bool:
    return one.start.line <= other.end.line and other.start.line <= one.end.line
