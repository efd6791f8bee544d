"""Finds LSP ranges in a log on disk, which may be too large for memory."""

from bisect import bisect_left
from collections.abc import Callable, Collection
from typing import IO

from lsprotocol import types

from trainlint.checking.growing_logs import SAMPLE, is_transcoded
from trainlint.findings import Span
from trainlint.lsp.documents.positions import LineMark, Ranges
from trainlint.workspace.files import CHUNK_BYTES

MAX_LINE_BYTES = 16 << 20


def ranges_in(
    file: IO[bytes], spans: Collection[Span], marks: list[LineMark], raise_if_cancelled: Callable[[], None]
) -> dict[Span, types.Range]:
    """An editor starts a line at each redraw of a progress bar, where a span does not.

    `marks` are the line marks that are known in the file, in bytes. Those that are found are added.
    """
    is_encoded = is_transcoded(file.read(SAMPLE))
    lines = sorted({line for span in spans for line in (span.line, span.end_line)})
    starts = {} if is_encoded else {line: _start_of(line, file, marks, raise_if_cancelled) for line in lines}

    def position(line: int, column: int) -> types.Position:
        if (start := starts.get(line)) is None:
            return types.Position(line - 1, column - 1)
        file.seek(start.offset)
        text = file.readline(min(4 * column, MAX_LINE_BYTES)).decode("utf-8", "replace")
        within = Ranges(text).of(Span(1, column, 1, column)).start
        return types.Position(start.line_breaks + within.line, within.character)

    return {span: types.Range(position(*span[:2]), position(*span[2:])) for span in spans}


def _start_of(
    line: int, file: IO[bytes], marks: list[LineMark], raise_if_cancelled: Callable[[], None]
) -> LineMark | None:
    mark = marks[max(bisect_left(marks, line - 1, key=lambda mark: mark.line_feeds) - 1, 0)]
    file.seek(mark.offset)
    while block := file.read(CHUNK_BYTES):
        raise_if_cancelled()
        if block.endswith(b"\r"):  # `\r\n` must stay together
            block += file.readline(CHUNK_BYTES)
        if line - 1 <= mark.line_feeds + block.count(b"\n"):
            return _past(mark, block[: len(block) - len(block.split(b"\n", line - 1 - mark.line_feeds)[-1])])
        mark = _past(mark, block)
        if mark.offset > marks[-1].offset and not block.endswith(b"\r"):
            marks.append(mark)
    return None


def _past(mark: LineMark, block: bytes) -> LineMark:
    line_feeds = block.count(b"\n")
    line_breaks = line_feeds + block.count(b"\r") - block.count(b"\r\n")
    return LineMark(mark.offset + len(block), mark.line_feeds + line_feeds, mark.line_breaks + line_breaks)
