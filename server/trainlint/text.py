"""Between offsets in a text and the spans that findings carry."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from trainlint.findings import Edit, Span

LINE_END = re.compile(r"\r\n?|\n")  # as Python and LSP see it; the lines of a span end only at `\n`


class LineIndex:
    def __init__(self, text: str) -> None:
        self.text = text
        self._starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))[:-1]

    def span(self, start: int, end: int) -> Span:
        return Span(*self._position(start), *self._position(end))

    def offsets(self, span: Span) -> tuple[int, int]:
        return self._offset(span.line, span.column), self._offset(span.end_line, span.end_column)

    def _position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def _offset(self, line: int, column: int) -> int:
        if line > len(self._starts):
            return len(self.text)
        return min(self._starts[line - 1] + column - 1, len(self.text))


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits that do not overlap. Insertions at one place keep their order."""
    index = LineIndex(text)
    pieces: list[str] = []
    done = 0
    for (start, end), replacement in sorted(((index.offsets(e.span), e.text) for e in edits), key=lambda e: e[0]):
        if start < done:
            raise ValueError("edits overlap")
        pieces += text[done:start], replacement
        done = end
    return "".join([*pieces, text[done:]])


def common_lines(one: list[str], other: list[str]) -> tuple[int, int]:
    """How many lines two texts share at their start, and how many of the other lines at their end."""

    def common_start(a: list[str], b: list[str]) -> int:
        return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))

    head = common_start(one, other)
    return head, common_start(one[head:][::-1], other[head:][::-1])
