"""Writes ignore comments, at places where the analysers read them and where they do not change the program."""

import re
from pathlib import Path
from typing import NamedTuple

from trainlint.findings import Span
from trainlint.link.launches import is_yaml
from trainlint.notebooks.cells import Cells, cells_of
from trainlint.notebooks.magics import python_cell
from trainlint.text import LineIndex

_LINE_END = re.compile(r"\r?\n|\Z")
_LISTED = re.compile(r"#\s*trainlint\s*:\s*ignore\[[^\]]+(?=\]\s*$)")
_CELL_MAGICS = re.compile(r"(?:\s*%%.*\n)*")
_PREAMBLE = re.compile(r"(?:(?:#.*\n)?[ \t]*#.*coding[:=].*\n|#!.*\n)?")  # it works only in the first two lines


class Insertion(NamedTuple):
    offset: int
    text: str


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def in_file(text: str, rule: str) -> Insertion:
    if cells := cells_of(text):
        return _in_notebook(cells, rule)
    preamble = _PREAMBLE.match(text)
    return Insertion(preamble.end() if preamble else 0, f"# trainlint: ignore-file[{rule}]{newline_of(text)}")


def _in_notebook(cells: Cells, rule: str) -> Insertion:
    """In the first cell with Python, beneath its cell magics, which have to come first."""
    with_code = (n for n, source in enumerate(cells.sources) if python_cell(source).text.strip() not in ("", "pass"))
    index = next(with_code, 0)
    source = cells.sources[index]
    magics = _CELL_MAGICS.match(source)
    offset = magics.end() if magics else 0
    indent = re.sub(r"(?s)\S.*", "", source[offset:]).rpartition("\n")[2]  # IPython dedents by the first line
    return Insertion(cells.starts[index] + offset, f"{indent}# trainlint: ignore-file[{rule}]{newline_of(source)}")


def on_script_line(text: str, line: int, rule: str) -> Insertion | None:
    """A comment at the first line end, from `line` on, that is not in a string and not after a backslash."""
    from trainlint.scripts.syntax.tokens import FLAGS, STRING_OR_COMMENT

    if cells := cells_of(text):
        index = cells.index_at(line)
        found = on_script_line(cells.sources[index], line - cells.first_lines[index] + 1, rule)
        return found and Insertion(cells.starts[index] + found.offset, found.text)
    end = _line_end(text, _line_start(text, line))
    tokens = re.finditer(STRING_OR_COMMENT, text, FLAGS)
    token = next(tokens, None)
    while True:
        while token is not None and token.end() < end:
            token = next(tokens, None)
        if token is not None and token["comment"] and token.end() == end:
            return _extended(text, token.start(), end, rule) or _appended(end, rule)
        if not (token is not None and token.start() < end < token.end()) and not text.endswith("\\", 0, end):
            return _appended(end, rule)
        if end == len(text):
            return None
        end = _line_end(text, text.index("\n", end) + 1)


def on_launch_line(path: Path, text: str, line: int, rule: str) -> Insertion | None:
    """A comment above the command, or else after it. None if a comment would change what runs."""
    from trainlint.launch import LaunchFile

    if is_yaml(path):
        return _appended(_line_end(text, _line_start(text, line)), rule)
    file = LaunchFile(path, text)
    spans = (file.index.span(command.start, command.end) for command in file.commands)
    first, last = next(((s.line, s.end_line) for s in spans if s.line <= line <= s.end_line), (line, line))
    start = _line_start(text, first)
    candidates = [_appended(_line_end(text, _line_start(text, last)), rule)]
    before = text[_line_start(text, first - 1) : start] if first > 1 else ""
    if before.lstrip().startswith("# trainlint"):  # a new line would separate that comment from its command
        if extended := _extended(text, start - len(before), start, rule):
            return extended
    elif not before.rstrip().endswith("\\") and not text.startswith("#!", start):
        own = text[start : _line_end(text, start)]
        indent = own[: len(own) - len(own.lstrip())]
        candidates.insert(0, Insertion(start, f"{indent}# trainlint: ignore[{rule}]{newline_of(text)}"))
    for offset, comment in candidates:
        mark = offset + comment.index("#")
        comments = LaunchFile(path, text[:offset] + comment + text[offset:]).syntax.comments
        if not text.endswith("\\", 0, offset) and any(begin <= mark < end for begin, end in comments):
            return Insertion(offset, comment)
    return None


def _extended(text: str, start: int, end: int, rule: str) -> Insertion | None:
    listed = _LISTED.search(text, start, end)
    return Insertion(listed.end(), f", {rule}") if listed else None


def _appended(end: int, rule: str) -> Insertion:
    return Insertion(end, f"  # trainlint: ignore[{rule}]")


def _line_start(text: str, line: int) -> int:
    return LineIndex(text).offsets(Span(line, 1, line, 1))[0]


def _line_end(text: str, start: int) -> int:
    found = _LINE_END.search(text, start)
    return found.start() if found else len(text)
