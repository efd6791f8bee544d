"""Fits a fix that was made for the joined cells into the cells, or refuses it."""

from dataclasses import replace
from pathlib import Path

from trainlint.findings import Edit, Fix
from trainlint.notebooks.cells import Cells
from trainlint.notebooks.magics import displayed_lines, python_cell
from trainlint.text import LineIndex


def confined(fix: Fix, path: Path, cells: Cells) -> Fix | None:
    """None where an edit would span cells or rewrite a magic, or where code would move from one cell to another."""
    own = {edit: _confined(edit, cells) for edit in fix.edits if edit.path == path}
    if None in own.values():
        return None
    touched = {cells.index_at(edit.span.line) for edit in own}
    if len(touched) > 1 and any(not edit.text and edit.span.line < edit.span.end_line for edit in own):
        return None
    safe = fix.safe and not any(_hides_display(edit, cells) for edit in own)
    return replace(fix, safe=safe, edits=tuple(own.get(edit) or edit for edit in fix.edits))


def _confined(edit: Edit, cells: Cells) -> Edit | None:
    index = cells.index_at(edit.span.line)
    source, base = cells.sources[index], cells.starts[index]
    cell, lines = python_cell(source), LineIndex(cells.text)
    start, end = (offset - base for offset in lines.offsets(edit.span))
    text = edit.text.replace("\r\n", "\n")
    if not source.strip() or not cell.is_python or start < 0 or end > len(source) + 1 or _has_magic(edit, cells):
        return None
    if end > len(source):  # it reaches over the line end that joins the cells, which is not the cell's
        if start == end and cell.is_indented and not text[:1].isspace():
            return None
        if start == end:
            start, text = len(source), "\n" + text
        elif not text and start:
            start -= 2 if source.endswith("\r\n", 0, start) else 1
        end, text = len(source), text.rstrip("\n")
    return Edit(
        edit.path, lines.span(base + start, base + end), text.replace("\n", "\r\n") if "\r\n" in source else text
    )


def _has_magic(edit: Edit, cells: Cells) -> bool:
    """Whether the edit touches IPython syntax, which the analyser saw only as replacement text."""
    index, span = cells.place(edit.span)
    source = cells.sources[index]
    if edit.span[:2] == edit.span[2:] and span.line == 1 and source.lstrip().startswith("%%"):
        return edit.span.line == cells.first_lines[index]
    if edit.span.line - cells.first_lines[index] > source.count("\n"):
        return False
    written, seen = (LineIndex(text) for text in (source, python_cell(source).text))
    return written.text[slice(*written.offsets(span))] != seen.text[slice(*seen.offsets(span))]


def _hides_display(edit: Edit, cells: Cells) -> bool:
    index = cells.index_at(edit.span.line)
    shown = displayed_lines(cells.sources[index])
    return bool(shown) and edit.span.line - cells.first_lines[index] >= shown.stop
