"""Joins a notebook's cells into one text. A marker line, which no real file contains, comes before each cell."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from trainlint.findings import Span

MARK = "#\0\n"


def joined(sources: Iterable[str]) -> str:
    """Pass an empty string for a cell without Python code, so that the cell numbers stay right."""
    return "".join(MARK + source.replace("\0", "\ufffd") + "\n" for source in sources) or joined([""])


class Cells:
    """Cells are indexed from 0."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.sources = [piece.removesuffix("\n") for piece in text.split(MARK)[1:]]
        # Where each cell's source starts, and where one more would.
        self.first_lines = list(accumulate((source.count("\n") + 2 for source in self.sources), initial=2))
        self.starts = list(accumulate((len(source) + 1 + len(MARK) for source in self.sources), initial=len(MARK)))

    def index_at(self, line: int) -> int:
        """The index of the cell that contains a line. A marker line belongs to the cell above it."""
        return min(max(bisect_right(self.first_lines, line) - 1, 0), len(self.sources) - 1)

    def place(self, span: Span) -> tuple[int, Span]:
        """The cell in which a span starts, and the part of the span that lies in it."""
        index = self.index_at(span.line)
        lines = self.sources[index].split("\n")

        def within(line: int, column: int) -> tuple[int, int]:
            line -= self.first_lines[index] - 1
            if line > len(lines):
                return len(lines), len(lines[-1]) + 1
            return (line, min(column, len(lines[line - 1]) + 1)) if line > 0 else (1, 1)

        return index, Span(*within(span.line, span.column), *within(span.end_line, span.end_column))

    def code_span(self, line: int) -> Span:
        """The code on a line of the joined text."""
        index = self.index_at(line)
        text = self.sources[index].split("\n")[line - self.first_lines[index]].rstrip()
        return Span(line, len(text) - len(text.lstrip()) + 1, line, len(text) + 1)


def cells_of(text: str) -> Cells | None:
    """The cells of a joined text, or None if the text is not from a notebook."""
    return _cells(text) if text.startswith(MARK) else None


_cells = lru_cache(maxsize=16)(Cells)
