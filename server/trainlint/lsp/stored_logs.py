"""LSP's ranges in a log that lies on disk and may be far too large to hold."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import IO

from lsprotocol import types

from trainlint.findings import Span
from trainlint.lsp.positions import Ranges
from trainlint.workspace.files import CHUNK_BYTES

MAX_LINE_BYTES = 16 << 20


def ranges_in(file: IO[bytes], spans: Collection[Span], checkpoint: Callable[[], None]) -> dict[Span, types.Range]:
    """An editor starts a line at each redraw of a progress bar, where a span does not."""
    head = file.read(CHUNK_BYTES)
    encoded = head.startswith((b"\x1f\x8b", b"\xff\xfe", b"\xfe\xff"))  # gzip or UTF-16
    file.seek(0)
    lines = {line for span in spans for line in (span.line, span.end_line)}
    starts = {} if encoded else dict(_starts(file, lines, checkpoint))

    def position(line: int, column: int) -> types.Position:
        if line not in starts:
            return types.Position(line - 1, column - 1)
        offset, shown_line = starts[line]
        file.seek(offset)
        text = file.readline(min(4 * column, MAX_LINE_BYTES)).decode("utf-8", "replace")
        within = Ranges(text).of(Span(1, column, 1, column)).start
        return types.Position(shown_line + within.line, within.character)

    return {span: types.Range(position(*span[:2]), position(*span[2:])) for span in spans}


def _starts(
    file: IO[bytes], lines: Iterable[int], checkpoint: Callable[[], None]
) -> Iterator[tuple[int, tuple[int, int]]]:
    """For each line, its offset and the number that an editor gives it."""
    wanted = sorted(lines, reverse=True)
    line, shown, offset = 1, 0, 0
    while wanted and (block := file.read(CHUNK_BYTES)):
        checkpoint()
        if block.endswith(b"\r"):  # `\r\n` must stay together
            block += file.readline(CHUNK_BYTES)
        ends = block.count(b"\n")
        while wanted and wanted[-1] <= line + ends:
            start = len(block) - len(block.split(b"\n", wanted[-1] - line)[-1])
            yield wanted.pop(), (offset + start, shown + _breaks(block[:start]))
        line, shown, offset = line + ends, shown + _breaks(block), offset + len(block)


def _breaks(block: bytes) -> int:
    return block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")
