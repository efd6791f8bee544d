"""Tells which of a hundred words a piece of a log may hold, for little more than the price of reading it.

Nearly all of a large log is lines that come again and again with other numbers. So each line is reduced to its outline,
without digits and padding, and the words are looked for only in outlines that have not been met before.
"""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import filterfalse
from typing import NamedTuple

from trainlint.logs.patterns import Lazy

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
_LINE_ENDS = bytes.maketrans(b"\r", b"\n")
_BARS = b"\xe2\x96" + bytes(range(0x88, 0x90))
_DROPPED = b"0123456789.%/+=|[]# \t\xc2\xa0" + _BARS
_NAN = b"nan"  # stands for any spelling of a NaN loss
_NAN_LOSS = Lazy(rb"(?:loss|Loss|LOSS).{0,56}(?:nan|NaN|NAN|Nan)|Gnannan")  # `progress.NAN_LOSS`, in outline
_NO_METRIC = Lazy(rb"Error(?:(?<! Error)|(?!: \d*+\.))")  # as "Test Error: 0.25" is
_MOST_LINES, _MOST_BYTES = 50_000, 4_000_000  # of known outlines; past either, all are forgotten


class Sifted(NamedTuple):
    words: list[bytes]  # all that are there, and perhaps more
    has_nan: bool
    is_news: bool  # a line with one of the words has not been met before
    error_lines: set[bytes]  # their outlines


def _outline(data: bytes) -> bytes:
    return data.translate(_LINE_ENDS, _DROPPED)


class Sieve:
    """For the pieces of one log, in UTF-8 or GBK."""

    def __init__(self, words: Iterable[str]) -> None:
        self._spellings: dict[bytes, set[bytes]] = {}
        for word in words:
            for spelling in {word.encode(), word.encode("utf-8" if word.isascii() else "gb18030")}:
                self._spellings.setdefault(_outline(spelling), set()).add(spelling)
        self._ascii = [word for word in self._spellings if word.isascii()]
        self._quiet: set[bytes] = set()
        self._loud: dict[bytes, set[bytes]] = {}  # each with the outlines of its words
        self._bytes = 0

    def sift(self, piece: bytes) -> Sifted:
        if self._bytes > _MOST_BYTES or len(self._quiet) + len(self._loud) > _MOST_LINES:
            self._quiet, self._loud, self._bytes = set(), {}, 0
        lines = self.error_lines(piece)
        if not lines:
            return Sifted([], False, False, lines)
        is_news = self._learn(lines.difference(self._loud))
        found = set[bytes]().union(*filter(None, map(self._loud.get, lines)))
        if b"Error" in found and not _NO_METRIC.re.search(piece):
            found.remove(b"Error")
        words = [word for short in found for word in self._spellings.get(short, ())]
        if words and b"\xa0" in piece:
            words += [word.replace(b" ", _NO_BREAK_SPACE) for word in words if b" " in word]
        return Sifted(words, _NAN in found, is_news, lines & self._loud.keys())

    def error_lines(self, text: bytes) -> set[bytes]:
        """The outlines of all lines that are not known to be without a word."""
        return set(filterfalse(self._quiet.__contains__, BytesIO(_outline(text) + b"\n")))

    def _learn(self, lines: set[bytes]) -> bool:
        """Whether one of these new lines has a word."""
        if not lines:
            return False
        text = b"".join(lines)
        self._bytes += len(text)
        words = list(filter(text.__contains__, self._ascii if text.isascii() else self._spellings))
        for word in words:
            for line in _lines_with(word, text):
                self._loud.setdefault(line, set()).add(word)
        if _NAN in text.lower():
            for line in filter(_NAN_LOSS.re.search, lines):
                self._loud.setdefault(line, set()).add(_NAN)
        self._quiet |= lines.difference(self._loud)
        return bool(words)


def _lines_with(word: bytes, text: bytes) -> Iterator[bytes]:
    end = 0
    while (at := text.find(word, end)) >= 0:
        end = text.find(b"\n", at) + 1
        yield text[text.rfind(b"\n", 0, at) + 1 : end]
