"""Converts a span to the place that the user sees. In a notebook, that is a cell and a line in it."""

from pathlib import Path
from typing import NamedTuple

from trainlint.findings import SourceLine, Span
from trainlint.workspace.files import Workspace


class CellPlace(NamedTuple):
    cell: int | None  # from 1, counting every cell
    span: Span

    @property
    def line(self) -> str:
        """The text after `name:` in a location, such as `12` or `cell 3:12`."""
        return str(self.span.line) if self.cell is None else f"cell {self.cell}:{self.span.line}"


def place_of(workspace: Workspace, path: Path, span: Span) -> CellPlace:
    cells = workspace.cells(path)
    if cells is None:
        return CellPlace(None, span)
    index, within = cells.place(span)
    return CellPlace(index + 1, within)


def place_of_line(workspace: Workspace, source: SourceLine) -> CellPlace:
    return place_of(workspace, source.path, Span(source.line, 1, source.line, 1))
