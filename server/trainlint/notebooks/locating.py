"""Finds the frames of a cell's traceback in the cells as they are now."""

from trainlint.notebooks.cells import Cells
from trainlint.notebooks.magics import python_cell
from trainlint.notebooks.tracebacks import QuotedFrame


def line_in(cells: Cells, index: int, frame: QuotedFrame) -> int | None:
    """The frame's line in the joined text, if that cell still has all the lines that the frame quotes."""
    source = cells.sources[index]
    lines, seen = source.split("\n"), python_cell(source).text.split("\n")
    if frame.is_timed:
        return _timed_line(lines, frame, cells.first_lines[index])

    def has(number: int, code: str) -> bool:
        if not 0 <= number < len(lines):
            return not code.strip()
        if "get_ipython()" in code and lines[number] != seen[number]:
            return _may_be_magic(lines[number], code)
        return "".join(code.split()) == "".join(lines[number].split())

    # IPython numbers a cell without its leading blank lines, and a magic's continued lines as one.
    fitting = [
        number
        for number in range(len(lines) if frame.code else 0)
        if has(number, frame.code) and all(has(number + n - frame.line, code) for n, code in frame.quoted.items())
    ]
    nearest = min(fitting, key=lambda number: abs(number + 1 - frame.line), default=None)
    return None if nearest is None else cells.first_lines[index] + nearest


def line_anywhere(cells: Cells, home: int, frame: QuotedFrame) -> int | None:
    """The frame's line in any cell. If several cells match, the nearest one above the failed cell is used."""
    order = [home] if frame.is_timed else [*range(home, -1, -1), *range(home + 1, len(cells.sources))]
    return next(filter(None, (line_in(cells, index, frame) for index in order)), None)


def _may_be_magic(line: str, code: str) -> bool:
    """IPython quotes a magic as the call that it has made of it."""
    name = line.partition("%")[2].lstrip("%").partition(" ")[0].strip()
    return "_magic(" not in code or f"'{name}'" in code


def _timed_line(lines: list[str], frame: QuotedFrame, first: int) -> int | None:
    magics = [number for number, line in enumerate(lines) if "%time" in line]
    if len(magics) != 1:
        return None
    if not lines[magics[0]].lstrip().startswith("%%"):
        return first + magics[0]
    body = next((number for number in range(magics[0] + 1, len(lines)) if lines[number].strip()), len(lines))
    return first + body + frame.line - 1 if 0 < frame.line <= len(lines) - body else first + magics[0]
