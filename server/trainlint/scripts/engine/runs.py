"""The command lines with which a project's launch files start a script."""

import ast
from pathlib import Path
from typing import NamedTuple

from trainlint.scripts.syntax.source import Node, Place, Source

UNKNOWN = "\0"  # stands in an argument for a piece that is not known


class Given(NamedTuple):
    """An argument, with the offsets of its word in the launch file."""

    text: str
    start: int
    end: int


class Run(NamedTuple):
    path: Path
    text: str
    arguments: tuple[Given, ...]

    def place(self, given: Given) -> Place:
        line = self.text.count("\n", 0, given.start) + 1
        node = ast.Constant(given.text, lineno=line, col_offset=given.start, end_col_offset=given.end)
        return Place(_LaunchText(self.path, self.text), node)


class _LaunchText(Source):
    """Lets a launch file be pointed at and edited as a script is. Its nodes carry offsets into the whole text."""

    def __init__(self, path: Path, text: str) -> None:
        super().__init__(path, "")
        self.text = text

    def start(self, node: Node) -> int:
        return node.col_offset

    def end(self, node: Node) -> int:
        return node.end_col_offset or node.col_offset
