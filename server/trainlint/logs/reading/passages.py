"""Decodes the parts of a log that are to be parsed, and counts the rest, so that each part knows where it stands."""

from collections.abc import Iterator
from typing import NamedTuple

from trainlint.logs.parsing.progress import NAN_LOSS_BYTES
from trainlint.logs.reading.decoding import decode_passage

_MOST_UNCOUNTED = 1 << 20
_BEFORE_NAN, _AFTER_NAN = 2048, 200  # bytes of its line


class Passage(NamedTuple):
    text: str
    line: int
    column: int
    skipped: int = 0  # lines left out before it
    nan_losses: int = 0  # NaN losses among them
    is_news: bool = True  # False where each of its kinds of error stands earlier in the log too
    has_nan: bool = True  # False where it holds no NaN loss
    kinds: set[bytes] | None = None  # of the errors in the sieve's pieces that it overlaps
    line_ends: int | None = None  # where they have been counted
    tracebacks: int = 0  # that start in those pieces

    @property
    def last_line(self) -> int:
        ends = self.text.count("\n") if self.line_ends is None else self.line_ends
        return self.line + ends - self.text.endswith("\n")


class PassageCursor:
    """Every byte of a log is either taken or skipped, in order."""

    def __init__(self) -> None:
        self._line = self._column = 1
        self._uncounted = b""  # of the line in hand: most lines end before their columns are asked for
        self._skipped = self._nan_losses = 0

    def take(self, data: bytes) -> Passage:
        self._count_columns()
        text, ends = decode_passage(data), _count(b"\n", data)
        passage = Passage(text, self._line, self._column, self._skipped, self._nan_losses, line_ends=ends)
        self._skipped = self._nan_losses = 0
        self._advance(ends, len(text) - text.rfind("\n") - 1)
        return passage

    def skip(self, data: bytes, has_nan: bool) -> Iterator[Passage]:
        """Passes over quiet text. Of its NaN losses only the first is parsed: there may be millions."""
        if has_nan and (first := NAN_LOSS_BYTES.re.search(data)):
            start = max(data.rfind(b"\n", 0, first.start()), data.rfind(b"\r", 0, first.start())) + 1
            if first.start() - start > _BEFORE_NAN:
                start = first.start()
            end = data.find(b"\n", first.end(), first.end() + _AFTER_NAN) + 1 or first.end()
            self._pass(data[:start])
            yield self.take(data[start:end])
            data = data[end:]
            self._nan_losses += len(NAN_LOSS_BYTES.re.findall(data))
        self._pass(data)

    def _pass(self, data: bytes) -> None:
        lines = _count(b"\n", data)
        last_line = data[data.rfind(b"\n") + 1 :]
        self._skipped += lines + _count(b"\r", last_line)
        self._advance(lines, 0)
        self._uncounted += last_line
        if len(self._uncounted) > _MOST_UNCOUNTED:
            self._count_columns()

    def _count_columns(self) -> None:
        self._column += len(decode_passage(self._uncounted))
        self._uncounted = b""

    def _advance(self, lines: int, columns: int) -> None:
        if lines:
            self._line, self._column, self._uncounted = self._line + lines, 1, b""
        self._column += columns


def _count(byte: bytes, data: bytes) -> int:
    """`replace` is a few times faster than `count`, unless the byte is very common."""
    if data.count(byte, 0, 512) > 32:
        return data.count(byte)
    return len(data) - len(data.replace(byte, b""))
