"""Picks the passages of a log that are worth parsing: its start, its end, and what stands around an error word."""

from collections.abc import Iterator
from typing import NamedTuple

from trainlint.logs.patterns import LazyPattern
from trainlint.logs.reading.passages import Passage, PassageCursor
from trainlint.logs.reading.word_scan import WordScan, merged

BEFORE = 2048  # bytes kept before a word: the line that introduces an error, and the last step
AFTER = 8192  # and after it: the rest of the message, and whether the run went on
_LONGEST_PASSAGE = 1 << 17
BLOCK = 1 << 18  # bytes that are scanned before passages are given out
PIECE = 1 << 15  # and that are sifted at a time
_LONGEST_WORD = 128
_FEWEST_IN_STEP = 8
_HEADER = rb"Traceback \(most recent call last\):"
_IN_STEP = LazyPattern(rb"%b(?:\r?\n.{0,120}?%b){%d}" % (_HEADER, _HEADER, _FEWEST_IN_STEP - 1))
_ROUND = 512  # bytes that a rank may print between two frames
_LONGEST_REACH = 1 << 21


class _ErrorPiece(NamedTuple):
    """A range of the buffer that has error lines."""

    start: int
    end: int
    kinds: set[bytes]
    tracebacks: int


class PassageScanner:
    """Is fed the bytes of one log in order, in pieces of any size, and holds less than two megabytes of them."""

    def __init__(self, sieve: WordScan) -> None:
        self._sieve = sieve
        self._cursor = PassageCursor()
        self._buffer = b""
        self._scanned = 0  # of the buffer
        self._wanted = [(0, AFTER)]  # ranges of the buffer, in order and apart
        self._nan_until = 0  # no NaN loss stands in the buffer past this
        self._news: list[int] = []  # where words stand beside an error of a new kind
        self._pieces: list[_ErrorPiece] = []
        self._reach = AFTER

    def feed(self, data: bytes) -> Iterator[Passage]:
        rest = memoryview(data)
        while rest:
            room = BLOCK + self._scanned - len(self._buffer)
            self._buffer += rest[:room]
            if len(rest) < room:
                return
            rest = rest[room:]
            self._scan(self._boundary(len(self._buffer) - 1, AFTER - BEFORE))
            # The last bytes stay: they may be the log's end, or stand before a word that is yet to come.
            limit = len(self._buffer) - AFTER
            if self._wanted and self._wanted[-1][1] > limit and limit - self._wanted[-1][0] < _LONGEST_PASSAGE:
                limit = min(limit, self._wanted[-1][0])
            yield from self._release(self._boundary(limit))

    def finish(self) -> Iterator[Passage]:
        self._scan(len(self._buffer))
        self._want([(max(0, len(self._buffer) - AFTER), len(self._buffer))])
        yield from self._release(len(self._buffer))

    def _scan(self, end: int) -> None:
        """Up to `end`, in pieces of whole lines, so that words are located only where there are some."""
        if not self._wanted:
            self._reach = AFTER
        found: list[tuple[int, int]] = []
        while (start := self._scanned) < end:
            self._scanned = end if start + PIECE + BEFORE >= end else self._boundary(start + PIECE, PIECE // 2)
            if start and self._buffer[start - 1] not in b"\r\n":
                start = max(0, start - _LONGEST_WORD)
            found += self._around_words(start, self._buffer[start : self._scanned])
        self._want(found)

    def _around_words(self, start: int, piece: bytes) -> Iterator[tuple[int, int]]:
        sifted = self._sieve.sift(piece)
        if not sifted.headers:
            return
        self._pieces.append(_ErrorPiece(start, start + len(piece), sifted.kinds, sifted.headers.count(1)))
        if sifted.has_nan:
            self._nan_until = start + len(piece)
        if b"\1" * _FEWEST_IN_STEP in sifted.headers and _IN_STEP.re.search(piece):
            # Each line of their tracebacks comes once for every rank, so the next frame is far away.
            self._reach = min(self._reach + _ROUND * piece.count(b"Traceback ("), _LONGEST_REACH)
        for first, last in sifted.stretches:
            yield max(0, start + first - BEFORE), start + last + self._reach
            if sifted.is_news:
                self._news += start + first, start + last

    def _want(self, ranges: list[tuple[int, int]]) -> None:
        self._wanted = merged(self._wanted + ranges, BEFORE)

    def _release(self, limit: int) -> Iterator[Passage]:
        done = 0
        for start, end in self._wanted:
            start, end = max(done, self._boundary(min(start, limit))), min(self._boundary(end), limit)
            if start < end:
                yield from self._cursor.skip(self._buffer[done:start], self._nan_until > 0)
                yield self._passage(start, end)
                done = end
        yield from self._cursor.skip(self._buffer[done:limit], self._nan_until > 0)
        self._buffer = self._buffer[limit:]
        self._scanned -= limit
        self._nan_until -= limit
        self._news = [at - limit for at in self._news if at >= limit]
        self._pieces = [p._replace(start=p.start - limit, end=p.end - limit) for p in self._pieces if p.end > limit]
        self._wanted = [(max(0, start - limit), end - limit) for start, end in self._wanted if end > limit]

    def _passage(self, start: int, end: int) -> Passage:
        pieces = [piece for piece in self._pieces if piece.start < end and piece.end > start]
        return self._cursor.take(self._buffer[start:end])._replace(
            is_news=any(start <= at < end for at in self._news),
            has_nan=self._nan_until > 0,
            kinds=set[bytes]().union(*(piece.kinds for piece in pieces)),
            tracebacks=sum(piece.tracebacks for piece in pieces),
        )

    def _boundary(self, at: int, within: int = BEFORE) -> int:
        """A place at or shortly before `at` that cuts no line, or failing that no word, or no character."""
        if at <= 0 or at >= len(self._buffer):
            return max(0, min(at, len(self._buffer)))
        for separator in (b"\n", b"\r", b" "):
            if (found := self._buffer.rfind(separator, max(0, at - within), at)) >= 0:
                return found + 1
        return next((i for i in range(at, max(0, at - 4), -1) if self._buffer[i] & 0xC0 != 0x80), at)
