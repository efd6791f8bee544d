"""Picks the passages of a log that are worth parsing: its start, its end, and what stands around an error word.

Nearly all of a large log is progress lines that differ only in their numbers. So each block is first reduced to its
distinct lines without digits, and the words are looked for in that.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trainlint.logs.decoding import Charset
from trainlint.logs.patterns import Lazy
from trainlint.logs.progress import NAN_LOSS_BYTES

BEFORE = 2048  # bytes kept before a word: the line that introduces an error, and the last step
AFTER = 8192  # and after it: the rest of the message, and whether the run went on
_STEP = 1 << 18
_LONGEST_PASSAGE = 1 << 17
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
_BARE_NAN = Lazy(rb"(?:nan|NaN|NAN|Nan)(?![a-z])")
_OUTLINE_TABLE = bytes.maketrans(b"\r\xa0", b"\n ")
_OUTLINE_DROPS = b"0123456789#\xc2\xe2\x96" + bytes(range(0x88, 0x90))  # digits and the blocks of progress bars


class Passage(NamedTuple):
    text: str
    line: int
    column: int
    skipped: int  # lines left out before it
    nan_losses: int  # NaN losses among them


def _outline(data: bytes) -> bytes:
    return data.translate(_OUTLINE_TABLE, _OUTLINE_DROPS)


class Scanner:
    """Is fed the bytes of one log in order, and holds less than a megabyte of them."""

    def __init__(self, words: Iterable[str]) -> None:
        spellings = {word.encode(name) for word in words for name in ("utf-8", "gb18030")}
        self._words = [(_outline(word), {word, word.replace(b" ", _NO_BREAK_SPACE)}) for word in spellings]
        self._charset = Charset()
        self._buffer = b""
        self._scanned = 0  # of the buffer
        self._wanted = [(0, AFTER)]  # ranges of the buffer, in order and apart
        self._nan_until = 0  # no NaN stands in the buffer past this
        self._line = self._column = 1
        self._skipped = self._nan_losses = 0

    def feed(self, data: bytes) -> Iterator[Passage]:
        self._buffer += data
        if len(self._buffer) - self._scanned >= _STEP:
            self._scan()
            # The last bytes stay: they may be the log's end, or stand before a word that is yet to come.
            limit = len(self._buffer) - AFTER
            if self._wanted and self._wanted[-1][1] > limit and limit - self._wanted[-1][0] < _LONGEST_PASSAGE:
                limit = min(limit, self._wanted[-1][0])
            yield from self._release(self._boundary(limit))

    def finish(self) -> Iterator[Passage]:
        self._scan()
        self._want([(len(self._buffer) - AFTER, len(self._buffer))])
        yield from self._release(len(self._buffer))

    def _scan(self) -> None:
        buffer, start = self._buffer, max(0, self._scanned - 128)
        outline = b"\n".join(set(_outline(buffer[start:]).split(b"\n")))
        outline = outline.replace(b" Error: .", b"")  # a metric, as in "Test Error: 0.25"
        if b"nan" in outline.lower() and _BARE_NAN.re.search(outline):
            self._nan_until = len(buffer)
        found = []
        for short, spellings in self._words:
            if short in outline:
                for word in spellings:
                    at = buffer.find(word, start)
                    while at >= 0:
                        last = buffer.rfind(word, at, at + AFTER)
                        found.append((at - BEFORE, last + AFTER))
                        at = buffer.find(word, last + 1)
        self._want(found)
        self._scanned = len(buffer)

    def _want(self, ranges: list[tuple[int, int]]) -> None:
        merged: list[tuple[int, int]] = []
        for start, end in sorted(self._wanted + ranges):
            if merged and start <= merged[-1][1] + BEFORE:
                merged[-1] = merged[-1][0], max(merged[-1][1], end)
            else:
                merged.append((max(start, 0), end))
        self._wanted = merged

    def _release(self, limit: int) -> Iterator[Passage]:
        done = 0
        for start, end in self._wanted:
            start, end = max(done, self._boundary(min(start, limit))), min(self._boundary(end), limit)
            if start < end:
                yield from self._skip(self._buffer[done:start])
                yield self._take(self._buffer[start:end])
                done = end
        yield from self._skip(self._buffer[done:limit])
        self._buffer = self._buffer[limit:]
        self._scanned -= limit
        self._nan_until -= limit
        self._wanted = [(max(0, start - limit), end - limit) for start, end in self._wanted if end > limit]

    def _boundary(self, at: int) -> int:
        """A place at or shortly before `at` that cuts no line, or failing that no word, or no character."""
        if at <= 0 or at >= len(self._buffer):
            return max(0, min(at, len(self._buffer)))
        for separator in (b"\n", b"\r", b" "):
            if (found := self._buffer.rfind(separator, max(0, at - BEFORE), at)) >= 0:
                return found + 1
        return next((i for i in range(at, max(0, at - 4), -1) if self._buffer[i] & 0xC0 != 0x80), at)

    def _skip(self, data: bytes) -> Iterator[Passage]:
        """Passes over quiet text. Of its NaN losses only the first is parsed: there may be millions."""
        if self._nan_until > 0 and (first := NAN_LOSS_BYTES.re.search(data)):
            start = max(data.rfind(b"\n", 0, first.start()), data.rfind(b"\r", 0, first.start())) + 1
            if first.start() - start > BEFORE:
                start = first.start()
            end = data.find(b"\n", first.end(), first.end() + 200) + 1 or first.end()
            self._pass(data[:start])
            yield self._take(data[start:end])
            data = data[end:]
            self._nan_losses += len(NAN_LOSS_BYTES.re.findall(data))
        self._pass(data)

    def _pass(self, data: bytes) -> None:
        lines = data.count(b"\n")
        last_line = data[data.rfind(b"\n") + 1 :]
        self._skipped += lines + last_line.count(b"\r")
        self._advance(lines, len(self._charset.decode(last_line)))

    def _take(self, data: bytes) -> Passage:
        text = self._charset.decode(data)
        passage = Passage(text, self._line, self._column, self._skipped, self._nan_losses)
        self._skipped = self._nan_losses = 0
        self._advance(text.count("\n"), len(text) - text.rfind("\n") - 1)
        return passage

    def _advance(self, lines: int, columns: int) -> None:
        self._line += lines
        self._column = (1 if lines else self._column) + columns
